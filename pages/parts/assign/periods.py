"""Who moved between two periods of one log."""

import datetime
from dataclasses import dataclass, field
from functools import partial

import streamlit as st

from kmeans_core.errors import InputError
from kmeans_core.model.model import Model
from kmeans_core.model.moves import Moves
from kmeans_core.model.pairing import Periods, dated_roll_up
from kmeans_core.model.refit import Changes
from kmeans_core.preprocessing.log_plan import OTHER_LENGTH, day_number
from kmeans_core.progress import Progress
from kmeans_core.wording import counted
from pages.parts import show, widgets
from pages.parts.assign import moving
from pages.parts.assign.new_rows import ANY_DAY, Results
from pages.parts.data import restoring
from pages.parts.state import session


@dataclass(eq=False)
class ChosenPeriods:
    """What is None follows from the log and the model."""

    earlier: datetime.date | None = None
    later: datetime.date | None = None
    days: int | None = None
    results: Results = field(default_factory=Results)


def show_periods(model: Model) -> bool:
    """Of the open table. False, with nothing shown, unless that is a log for this model."""
    current = session.current()
    log, chosen = current.source, current.page_state(ChosenPeriods)
    try:
        periods = Periods.of(model, log)
    except InputError:
        return False
    st.subheader(show.literal(f"Who moved between two periods of {log.name}"), anchor=False)
    boxes = st.container(horizontal=True, vertical_alignment="bottom")
    moves: Moves | str
    try:
        periods = Periods.of(model, log, chosen.earlier, chosen.later, chosen.days)
    except InputError as error:
        moves = str(error)
    else:

        def compare(_: Progress) -> Moves:
            return model.moves_within(log, periods.earlier, periods.later, days=periods.days)

        moves = chosen.results.get("moves", (model, log, periods), "Comparing…", compare)
    with boxes:
        _show_boxes(chosen, periods)
    if isinstance(moves, str):
        st.error(show.literal(moves))
        return True

    moving.show_headline(moves)
    show.messages(moves.after.cautions)
    moving.show_moves(moves)
    trained = dated_roll_up(model)
    is_as_long = abs(periods.days - trained.trained_days) <= OTHER_LENGTH * trained.trained_days
    if not is_as_long and restoring.ASSIGNING not in current.store.uploads:
        boxes.button(
            f"Cluster on the last {counted(periods.days, 'day')}",
            on_click=partial(current.change, roll_up=moves.after.model.settings.roll_up),
            help="Totals and counts compare fairly only over periods as long as the clusters'.",
        )
    # Neither the model's own period nor one of another length can show that the clusters hold.
    if is_as_long and trained.period and trained.period.as_of != day_number(periods.later):
        moving.show_drift(moves.after)
        moving.show_findings(moves.after, moves, chosen.results, current.read_from)
    else:
        moving.show_buttons(Changes(moves.after, moves), current.read_from)
    return True


def _show_boxes(chosen: ChosenPeriods, periods: Periods) -> None:
    for side in ("earlier", "later"):
        day = getattr(chosen, side) or datetime.date.fromisoformat(getattr(periods, side))
        bound = widgets.bound(f"{side} period", day, partial(setattr, chosen, side))
        st.date_input(f"The {side} period ends on", width=200, **ANY_DAY, **bound)
    bound = widgets.bound(
        "period days", chosen.days or periods.days, partial(setattr, chosen, "days")
    )
    st.number_input("Days in each", 1, 99_999, width=160, **bound)
