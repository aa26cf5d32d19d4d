"""Which two periods of one log are compared."""

from dataclasses import dataclass

import numpy as np

from kmeans_core.errors import InputError
from kmeans_core.model.assignment import assign
from kmeans_core.model.model import Model
from kmeans_core.model.moves import Moves, dated_roll_up, moves_between
from kmeans_core.preprocessing.log_plan import OTHER_LENGTH, YEARLY, day_number, written_day
from kmeans_core.preprocessing.steps.filters import FilterStep
from kmeans_core.tables.reading import column_as
from kmeans_core.tables.table import Table, match_columns, quoted
from kmeans_core.tables.values import Values, values_of

YEAR = 365  # days


@dataclass(frozen=True)
class TwoPeriods:
    """Two windows of one log, each `days` long. `earlier` and `later` are their last days."""

    earlier: str
    later: str
    days: int

    @classmethod
    def of(
        cls,
        model: Model,
        log: Table,
        earlier: object = None,
        later: object = None,
        days: int | None = None,
    ) -> "TwoPeriods":
        """The given periods or, by default, the log's last window and the one before it.

        Each is as long as the model's period if the log holds about two, and else half the log.
        A curve over the year is compared with the same months of an earlier year.
        """
        first, last = log_span(model, log)
        end = last if later is None else day_number(str(later))
        step = dated_roll_up(model)
        span, least_apart = end - first + 1, YEAR if step.plan.curve in YEARLY else 0
        if 0 < span <= least_apart:
            raise InputError(
                f"A curve by {step.plan.curve} compares only with another year's, and the log "
                f"runs from {written_day(first)} to {written_day(end)}."
            )
        if days is None:
            days = step.plan.days or step.trained_days
            if 2 * days > (1 + OTHER_LENGTH) * span:
                days = max(1, span // 2)
            days = min(days, span - least_apart) if least_apart else days
        start = end - max(days, least_apart) if earlier is None else day_number(str(earlier))
        if not first <= start < end:
            raise InputError(
                f"The log runs from {written_day(first)} to {written_day(last)}. The earlier "
                f"period must end within it and before the later, which ends on {written_day(end)}."
            )
        return cls(written_day(start), written_day(end), days)

    def are_as_long_as(self, model: Model) -> bool:
        """Totals and counts compare fairly only over a period as long as the model's."""
        trained = dated_roll_up(model).trained_days
        return abs(self.days - trained) <= OTHER_LENGTH * trained

    def can_judge(self, model: Model) -> bool:
        """Whether the later period can test the model: a new as-of day, and a similar length."""
        trained = dated_roll_up(model).period
        is_later = trained is not None and trained.as_of != day_number(self.later)
        return is_later and self.are_as_long_as(model)

    def moves(self, model: Model, log: Table) -> Moves:
        before, after = (model.as_of(day, self.days) for day in (self.earlier, self.later))
        return moves_between(assign(before, log), assign(after, log))


def log_span(model: Model, log: Table) -> tuple[int, int]:
    """A log's first and last day, counted from 1970, within the model's filters on the date."""
    step = dated_roll_up(model)
    date = str(step.plan.date)
    dates = column_as(log, match_columns([date], log.types)[0], step.types[date])[0].dropna()
    days = np.floor(values_of(dates).numbers)
    for filters in model.pipeline.steps:
        for condition in filters.conditions if isinstance(filters, FilterStep) else ():
            if condition.filter.column == date:
                days = days[condition.passes(Values(days))]
    if not len(days):
        kept = " that the model's filter keeps" if len(dates) else ""
        raise InputError(f"No line has a date in {quoted([date])}{kept}.")
    return int(days.min()), int(days.max())
