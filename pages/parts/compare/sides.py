"""What runs on each side of the race. The evidence compares the same two starts."""

from dataclasses import dataclass, field, replace

import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.engine import INITS, Init
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.starts.comparison import RANKS, Rank
from kmeans_core.starts.judgement import start_title
from kmeans_core.starts.trial import DEFAULT_INITS, Start
from pages.parts import session, widgets

SIDES = ("Left", "Right")
BY_HAND, FROM_SIDEBAR, TELLING = "Picked by hand", "The sidebar's start rows", "Telling"
RUN_HELP = (
    "A telling run shows how this start differs from the other side's, if it does. The best, "
    "typical (median) and worst runs are those of the evidence below."
)


@dataclass(frozen=True)
class Side:
    init: Init
    run: Rank | int | None = None  # a rank, a seed, or None for a telling run
    rows: tuple[int, ...] = ()  # picked by hand; `init` picks the rest


@dataclass
class CompareView:
    sides: list[Side] = field(default_factory=lambda: [Side(init) for init in DEFAULT_INITS])
    others: list[Init] = field(default_factory=list)  # further starts in the evidence
    clicked: Side | None = None  # the side as the last click on a row left it
    seed_count: int | None = None  # None for as many as run in a moment
    sidebar: Start = field(default_factory=lambda: Start(DEFAULT_INITS[1]))  # as last seen

    @property
    def pair(self) -> tuple[Init, Init]:
        left, right = (side.init for side in self.sides)
        return (left, right) if left != right else (left, _rival_of(left))

    @property
    def inits(self) -> list[Init]:
        return [init for init in INITS if init in (*self.pair, *self.others)]

    def replay(self, init: Init, seed: int) -> str:
        """Put a run on the side that shows its start, or else on the left. Returns the side."""
        place = next((place for place, side in enumerate(self.sides) if side.init == init), 0)
        self.sides[place] = Side(init, seed)
        return SIDES[place]

    def follow(self, settings: Settings) -> None:
        """A new seed in the sidebar takes both sides along. A new start takes the right side."""
        old = self.sidebar
        new = Start(settings.init if isinstance(settings.init, str) else old.init, settings.seed)
        left, right = self.sides
        if new.init != old.init:
            left, right = left, Side(new.init, right.run)
            if left.init == new.init and not left.rows:
                left = Side(_rival_of(new.init), left.run)
        if new.seed != old.seed:
            left, right = replace(left, run=new.seed), replace(right, run=new.seed)
        self.sides, self.sidebar = [left, right], new

    def fit_to(self, clustering: Clustering) -> None:
        """Rows that no longer count cannot be centres."""
        points = clustering.matrix.row_points
        for place, side in enumerate(self.sides):
            rows = [row for row in side.rows if row < len(points) and points[row] >= 0]
            if len(kept := tuple(rows[: clustering.k])) < len(side.rows):
                self.sides[place] = replace(side, rows=kept)


def current_view() -> CompareView:
    return session.current().page_state(CompareView)


def show_side(place: int, offer_telling: bool) -> None:
    view, settings = current_view(), session.current().settings
    side, name = view.sides[place], SIDES[place]
    starts: dict[str, Side] = {
        start_title(init): Side(init, side.run if side.run in RANKS else None) for init in INITS
    }
    if side.rows:
        starts[BY_HAND] = side
    if settings.start_rows and isinstance(settings.init, str):
        starts[FROM_SIDEBAR] = Side(settings.init, settings.seed, settings.start_rows)
    seed = side.run if isinstance(side.run, int) else settings.seed
    runs: dict[str, Rank | int | None] = {TELLING: None} if offer_telling else {}
    runs |= {rank.capitalize(): rank for rank in RANKS}
    runs |= {f"Seed {number}": number for number in (settings.seed, seed)}
    shown_run = next((title for title, run in runs.items() if run == side.run), f"Seed {seed}")

    def set_start(title: str) -> None:
        view.sides[place] = starts[title]

    def set_run(title: str) -> None:
        view.sides[place] = replace(view.sides[place], run=runs[title])

    left, right = st.columns([3, 2], gap="xsmall")
    shown_start = BY_HAND if side.rows else start_title(side.init)
    left.selectbox(
        f"{name} start", **widgets.picked(f"{name} start", starts, shown_start, set_start)
    )
    right.selectbox(
        f"{name} run",
        help=RUN_HELP,
        disabled=bool(side.rows),
        **widgets.picked(f"{name} run", runs, shown_run, set_run),
    )


def _rival_of(init: Init) -> Init:
    return next(other for other in DEFAULT_INITS if other != init)
