"""Picking one k from those that were scored."""

from collections.abc import Sequence
from dataclasses import dataclass

from kmeans_core.validation.scores import Score

LOPSIDED = 0.9  # A cluster with more than this share of the rows leaves little to compare.
NEARLY = 0.8  # of the best silhouette, which a finer clear split must keep


@dataclass(frozen=True)
class Suggestion:
    ranking: tuple[int, ...]  # the best k first
    reason: str


def suggest(scores: Sequence[Score]) -> Suggestion:
    """The best silhouette among the k that show groups, or a finer split that is as real.

    Silhouette alone rewards cutting off outliers, and lumping groups that are near each other
    when others are far.
    """
    split = [score for score in scores if score.silhouette == score.silhouette]
    if len(split) < 2:
        return Suggestion(((split or scores)[0].k,), "It is the only split that was scored.")
    highest = max(split, key=lambda score: score.silhouette)
    leader, best = _pick(split)
    ranking = [best.k]
    while len(ranking) < min(3, len(split)):
        ranking.append(_pick([score for score in split if score.k not in ranking])[1].k)
    value = f"{best.silhouette:.2f}"
    if best is not leader:
        reason = (
            f"It is the finest split into clear groups, with a silhouette of {value}. "
            f"k = {leader.k} scores {leader.silhouette:.2f}, but merges groups that lie apart."
        )
    elif best is not highest and best.verdict.groups == 1:
        reason = (
            f"It has the highest silhouette ({value}) of the splits that divide most rows. "
            f"k = {highest.k} scores {highest.silhouette:.2f}, but only sets a few rows apart."
        )
    elif best is not highest:
        reason = (
            f"It has the highest silhouette ({value}) of the splits that show real groups. "
            f"k = {highest.k} scores {highest.silhouette:.2f}, but does not."
        )
    elif best.verdict.groups == 1:
        reason = f"It has the highest silhouette ({value}), though no k here shows groups for sure."
    else:
        reason = f"It has the highest silhouette ({value}): rows sit best in their own cluster."
    return Suggestion(tuple(ranking), reason)


def _standing(score: Score) -> tuple[bool, bool, float]:
    # Some k of a long sweep will show a doubtful valley by chance, so those earn no preference.
    real = score.verdict.groups > 1
    return real, real or score.largest_share <= LOPSIDED, score.silhouette


def _pick(scores: Sequence[Score]) -> tuple[Score, Score]:
    """The leader by silhouette, and the choice."""
    leader = max(scores, key=_standing)
    finer = [
        score
        for score in scores
        if score.k > leader.k
        and score.verdict.level == "clear"
        and score.verdict.groups > leader.verdict.groups
        and score.silhouette >= NEARLY * leader.silhouette
    ]
    return leader, max(finer, key=lambda s: (s.verdict.groups, s.silhouette), default=leader)
