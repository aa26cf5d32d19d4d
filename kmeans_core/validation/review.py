"""All that is asked of one fit: does it repeat, do gaps separate it, and how does it score?"""

from dataclasses import dataclass, field
from functools import cached_property

from kmeans_core.memo import Memo
from kmeans_core.progress import Progress, silent
from kmeans_core.validation.grouping import Grouping
from kmeans_core.validation.scores import Silhouettes, silhouettes
from kmeans_core.validation.stability import Refit, Stability, first_draws, resampled
from kmeans_core.validation.verdict import Verdict, judge


@dataclass(frozen=True, eq=False)
class Review:
    """Each answer is worked out when first asked for, and once."""

    grouping: Grouping
    refit: Refit
    memo: Memo = field(default_factory=Memo)

    @cached_property
    def verdict(self) -> Verdict:
        return judge(self.grouping)

    @property
    def stability(self) -> Stability:
        """The first reading, which has fewer draws where a refit is slow."""
        return self.stability_after(first_draws(self.grouping))

    def stability_after(self, draws: int, progress: Progress = silent) -> Stability:
        """From so many draws, of which those made before are not made again."""
        return resampled(self.grouping, self.refit, draws, progress, self.memo)

    def silhouettes(self, progress: Progress = silent) -> Silhouettes | None:
        """None if there is only one cluster."""
        return self.memo.get("silhouettes", lambda: silhouettes(self.grouping, progress))

    @property
    def sentences(self) -> tuple[str, ...]:
        """Whether the split repeats, then whether gaps separate it."""
        if self.grouping.k == 1:
            return (self.verdict.sentence,)
        return tuple(f"{found.title}. {found.sentence}" for found in (self.stability, self.verdict))
