"""The race on Compare starts: what runs on each side, and the player that shows it."""

import json
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import sha256
from pathlib import Path

import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.engine import INITS, Init
from kmeans_core.export.row_files import frame_csv
from kmeans_core.plots.race import HEIGHT, race_figure
from kmeans_core.plots.race_panel import has_territories
from kmeans_core.plots.style import CONFIG
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.progress import Progress
from kmeans_core.samples import DOGS
from kmeans_core.starts.commentary import race_notes
from kmeans_core.starts.comparison import RANKS, Rank
from kmeans_core.starts.judgement import start_title
from kmeans_core.starts.race import WORKED_EXAMPLE, Frame, Lane, Race, iteration_table, run_race
from kmeans_core.starts.trial import DEFAULT_INITS, Start, trial_of
from pages.parts import downloads, session, show, widgets

SIDES = ("Left", "Right")
BY_HAND, FROM_SIDEBAR, TELLING = "Picked by hand", "The sidebar's start rows", "Telling"
RUN_HELP = (
    "A telling run shows how this start differs from the other side's, if it does. The best, "
    "typical (median) and worst runs are those of the evidence below."
)


@dataclass(frozen=True)
class Side:
    """What the analyst chose to run on one side of the race."""

    init: Init
    run: Rank | int | None = None  # a rank, a seed, or None for `Comparison.telling_seed`
    rows: tuple[int, ...] = ()  # start rows picked by hand; `init` picks the rest


@dataclass
class CompareView:
    """The state of this page, for one table."""

    sides: list[Side] = field(default_factory=lambda: [Side(init) for init in DEFAULT_INITS])
    others: list[Init] = field(default_factory=list)  # further starts in the evidence
    clicked: Side | None = None  # the side as the last click on a row left it
    seed_count: int | None = None  # None for the default, from `quick_seeds`
    sidebar: Start = field(default_factory=lambda: Start(DEFAULT_INITS[1]))  # its last seen values

    @property
    def pair(self) -> tuple[Init, Init]:
        """The two starts that the evidence always compares, which are never the same."""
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
        """Apply the sidebar's changes: a new seed to both sides, a new start to the right side."""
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

    def drop_unusable_rows(self, clustering: Clustering) -> None:
        """Drop the picked rows that are left out of the fit, and any after the first k."""
        points = clustering.matrix.row_points
        for place, side in enumerate(self.sides):
            rows = [row for row in side.rows if row < len(points) and points[row] >= 0]
            if len(usable := tuple(rows[: clustering.k])) < len(side.rows):
                self.sides[place] = replace(side, rows=usable)


def current_view() -> CompareView:
    return session.current().page_state(CompareView)


def _show_side(place: int, offer_telling: bool) -> None:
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


PLAYER = {
    kind: Path(__file__).with_name(f"player.{kind}").read_text(encoding="utf-8")
    for kind in ("html", "css", "js")
}
KEY = "Squares are the picks, numbered in order. Diamonds are the centres, with their trails."
GROUPS = "The groups are the clusters of the Cluster page{}."
OPEN_HELP = "Puts this run's start and seed in the sidebar, and turns the search off."


def show_race(clustering: Clustering, seeds: range, is_quick: bool) -> Race:
    """Run and show the race. It defaults to telling runs if `is_quick`, or the sidebar's seed."""
    current_view().drop_unusable_rows(clustering)
    for place, column in enumerate(st.columns(2)):
        with column:
            _show_side(place, offer_telling=is_quick)
    with session.working("Running the two starts…") as progress:
        starts = [_start(clustering, place, seeds, is_quick, progress) for place in (0, 1)]
        race = run_race(clustering, starts, progress)
    _show_player(race)
    return race


def show_race_notes(race: Race) -> None:
    with st.container(horizontal=True):
        for side, lane in zip(SIDES, race.lanes, strict=True):
            if st.button(f"Open the {side.lower()} run on Cluster", help=OPEN_HELP):
                _open_on_cluster(lane)
        if session.current().sample == DOGS:
            st.button(
                "Replay the worked example",
                on_click=_open_worked_example,
                help="Two starts that end in the same clusters: one in one update, one in three. "
                "This puts the sample's own settings back.",
            )
    shading = ["A shaded area is nearest to its centre."] if has_territories(race) else []
    swelling = "A row swells when it changes cluster."
    edits = session.current().settings.edits
    groups = GROUPS.format(", before your merges and splits" if edits else "")
    show.messages(notes=[" ".join([KEY, *shading, swelling, groups, *race_notes(race)])])
    tables = st.expander("Tables of iterations", key="iteration tables", on_change="rerun")
    if tables.open:
        with tables:
            for side, lane in zip(SIDES, race.lanes, strict=True):
                _show_table(race, lane, side.lower())


def _start(
    clustering: Clustering, place: int, seeds: range, is_quick: bool, progress: Progress
) -> Start:
    """The start and seed for one side. A ranked or telling run needs the evidence first."""
    view = current_view()
    side = view.sides[place]
    if isinstance(side.run, int):
        return Start(side.init, side.run, side.rows)
    if side.rows or (side.run is None and not is_quick):
        return Start(side.init, clustering.settings.seed, side.rows)
    runs = trial_of(clustering.matrix, clustering.settings).compare(view.pair, seeds, progress)
    if side.run:
        return Start(side.init, runs.seed_of(side.init, side.run))
    rival = next(init for init in view.pair if init != side.init)
    return Start(side.init, runs.telling_seed(side.init, rival))


def _show_player(race: Race) -> None:
    view = current_view()
    # While a start is being picked by hand, show the odds of the next pick.
    next_odds = Frame("odds", sum(len(side.rows) for side in view.sides if side is view.clicked))
    opening = race.frames.index(next_odds) if next_odds.picked and next_odds in race.frames else -1
    figure, film = race_figure(race, opening)
    film |= {"k": race.clustering.k, "rows": [lane.start.rows for lane in race.lanes]}
    # The chart and the player share a stamp, so that a change to either updates both: the chart is
    # redrawn, and the player returns to its frame.
    stamp = sha256((json.dumps(film) + figure.to_json()).encode()).hexdigest()
    figure.layout.meta = film["stamp"] = stamp
    # The styles are not isolated, as they must reach the outer container that goes fullscreen.
    player = st.components.v2.component("race_player", **PLAYER, isolate_styles=False)
    with st.container(key="race", gap=None):
        player(data=json.dumps(film), key="race_player", on_picked_change=_take_picked_rows)
        # The toolbar's own fullscreen would leave the controls behind.
        config = CONFIG | {"displayModeBar": False}
        st.plotly_chart(figure, key="race_chart", config=config, height=HEIGHT)


def _take_picked_rows() -> None:
    if picked := st.session_state["race_player"].picked:
        view, place = current_view(), picked["side"]
        view.sides[place] = view.clicked = replace(view.sides[place], rows=tuple(picked["rows"]))


def _open_on_cluster(lane: Lane) -> None:
    """Go to the Cluster page with this run's settings, without changing the two runs shown here."""
    current = session.current()
    current_view().sidebar = Start(lane.start.init, lane.start.seed)
    run = lane.applied_to(current.settings)
    chosen = ("init", "seed", "start_rows", "search", "numbering", "edits")
    current.change("show this run", **{name: getattr(run, name) for name in chosen})
    st.switch_page(show.page_path("cluster"))


def _open_worked_example() -> None:
    session.current().analysis.start_over()
    view = current_view()
    view.follow(DOGS.settings)
    view.sides = [Side(start.init, start.seed, start.rows) for start in WORKED_EXAMPLE]


def _show_table(race: Race, lane: Lane, side: str) -> None:
    table = iteration_table(race, lane)
    st.markdown(f"**{show.literal(lane.title)}** :gray[(iteration 0 is the start)]")
    headings = {
        "iteration": "Iteration",
        "cost": "Cost",
        "rows_reassigned": "Rows reassigned",
        "centre": "Centre",
    }
    show.table(table, hide_index=True, column_config=headings)
    build = partial(frame_csv, table, race.clustering.table.source)
    downloads.button(build, f"iterations_{side}.csv", label=f"Download the {side} run")
