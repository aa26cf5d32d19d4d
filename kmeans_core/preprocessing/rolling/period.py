"""The days that a log covers, and the one from which they are counted back."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kmeans_core.preprocessing.row_settings import RollUp, day_of
from kmeans_core.tables.values import EPOCH, dates_from
from kmeans_core.wording import counted

# February against a long month differs by 11%, which is no reason to warn.
OTHER_LENGTH = 0.15


@dataclass(frozen=True)
class Period:
    """In days since 1970."""

    first: int
    last: int
    as_of: int

    @classmethod
    def of(cls, first: int, last: int, plan: RollUp, trained: "Period | None") -> Self:
        """A later log has an as-of date of its own, as far past its end as the first log's was."""
        if trained is None:
            as_of = last if plan.as_of is None else (day_of(plan.as_of) - EPOCH.date()).days
        else:
            as_of = trained.as_of if last == trained.last else last + trained.lead
        return cls(first, last, as_of)

    @property
    def lead(self) -> int:
        return max(0, self.as_of - self.last)

    def counted_days(self, plan: RollUp) -> tuple[int, int]:
        """The first and the last day on which lines count."""
        start = self.first if plan.days is None else max(self.first, self.as_of - plan.days + 1)
        return start, min(self.last, self.as_of)

    def length(self, plan: RollUp) -> int:
        start, end = self.counted_days(plan)
        return max(0, end - start + 1)

    def words(self, plan: RollUp) -> str:
        start, end, as_of = map(written_day, (*self.counted_days(plan), self.as_of))
        return f"{counted(self.length(plan), 'day')}, {start} to {end}, as of {as_of}"

    def warnings_against(self, trained: "Period", plan: RollUp) -> tuple[str, ...]:
        now, then = self.length(plan), trained.length(plan)
        if abs(now - then) <= OTHER_LENGTH * then:
            return ()
        cure = "Add earlier lines" if now < then else "Remove the earliest lines"
        return (
            f"This log covers {counted(now, 'day')}, and the model's covered {then:,}. Totals and "
            f"counts shift for that reason alone, and the clusters with them. {cure}, so that "
            "the periods match.",
        )


def written_day(day: int) -> str:
    return str(dates_from(np.array([float(day)])).to_numpy()[0].astype("datetime64[D]"))
