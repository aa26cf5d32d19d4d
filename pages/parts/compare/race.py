"""The race: what runs on each side, the animated figure, and the tables of iterations."""

from dataclasses import replace
from functools import partial

import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.engine import INITS
from kmeans_core.export.csv_file import frame_csv
from kmeans_core.progress import Progress
from kmeans_core.samples import DOGS
from kmeans_core.starts.comparison import RANKS, Rank, start_title
from kmeans_core.starts.race import WORKED_EXAMPLE, Lane, Race, iteration_table, run_race
from kmeans_core.starts.trial import DEFAULT_INITS, Start, trial_of
from pages.parts import downloads, show, widgets
from pages.parts.compare.player import show_player
from pages.parts.compare.state import SIDES, Side, adopt, choices
from pages.parts.state import session, work

DOG_STARTS = dict(
    zip(
        ("Farthest-first from Bullmastiff", "Bullmastiff, Chihuahua, Boston Terrier"),
        WORKED_EXAMPLE,
        strict=True,
    )
)
KEY = (
    "Squares are the starting picks, numbered in order. Diamonds are the centres, with their "
    "trails. A row swells when it changes cluster."
)
RUN_HELP = (
    "The run with one seed, or this start's best, typical (median) or worst run in the "
    "evidence below."
)
OPEN_HELP = "Puts this run's start and seed in the sidebar, and turns the search off."


def show_race(clustering: Clustering) -> None:
    starts = _starts()
    for place, column in enumerate(st.columns(2)):
        with column:
            _show_side(place, starts)
    with work.working("Running the two starts…") as progress:
        chosen = tuple(_start(clustering, side, starts, progress) for side in choices().sides)
        race = run_race(clustering, chosen, progress)
    show_player(race)
    for column, side, lane in zip(st.columns(2), SIDES, race.lanes, strict=True):
        if column.button(f"Open the {side.lower()} run on Cluster", help=OPEN_HELP):
            adopt(lane.start)
            st.switch_page(show.page_path("cluster"))
    st.markdown(race.account)
    show.messages(notes=[" ".join([KEY, *race.notes])])
    with st.container():
        if session.current().sample == DOGS:
            st.button(
                "Replay the worked example",
                on_click=_open_worked_example,
                help="Two starts that end in the same clusters: one in one update, one in three. "
                "This puts the sample's own settings back.",
            )
    tables = st.expander("Tables of iterations", key="iteration tables", on_change="rerun")
    if tables.open:
        with tables:
            for side, lane in zip(SIDES, race.lanes, strict=True):
                _show_table(race, lane, side.lower())


def _starts() -> dict[str, Start]:
    """What a side can run, by the name that `Side.start` holds."""
    current = session.current()
    starts: dict[str, Start] = {init: Start(init) for init in INITS}
    settings = current.settings
    if settings.start_rows and isinstance(settings.init, str):
        starts["The sidebar's start rows"] = Start(settings.init, rows=settings.start_rows)
    return starts | DOG_STARTS if current.sample == DOGS else starts


def _show_side(place: int, starts: dict[str, Start]) -> None:
    chosen = choices()
    if chosen.sides[place].start not in starts:
        chosen.sides[place] = Side(DEFAULT_INITS[place])
    side, name = chosen.sides[place], SIDES[place]
    fixed = bool(starts[side.start].rows)
    titles = {key: key if start.rows else start_title(start.init) for key, start in starts.items()}
    runs: dict[str, Rank | int | None] = {f"Seed {chosen.first_seed}": None}
    if isinstance(side.run, int):
        runs[f"Seed {side.run}"] = side.run
    runs |= {rank.capitalize(): rank for rank in RANKS}

    def change_start(start: str) -> None:
        keep = side.run in RANKS and not starts[start].rows
        chosen.sides[place] = Side(start, side.run if keep else None)

    left, right = st.columns([3, 2], gap="xsmall")
    left.selectbox(
        f"{name} start",
        format_func=lambda key: titles.get(key, key),
        **widgets.picked(f"{name} start", titles, side.start, change_start),
    )
    right.selectbox(
        f"{name} run",
        help=RUN_HELP,
        disabled=fixed,
        **widgets.picked(
            f"{name} run",
            runs,
            next(title for title, run in runs.items() if run == side.run),
            lambda title: setattr(side, "run", runs[title]),
        ),
    )


def _start(
    clustering: Clustering, side: Side, starts: dict[str, Start], progress: Progress
) -> Start:
    start, seeds = starts[side.start], choices().seeds
    if not isinstance(side.run, str):
        return replace(start, seed=seeds[0] if side.run is None else side.run)
    runs = trial_of(clustering.matrix, clustering.settings).compare([start.init], seeds, progress)
    return replace(start, seed=runs.seed_of(start.init, side.run))


def _open_worked_example() -> None:
    session.current().analysis.start_over()
    choices().sides = [Side(title) for title in DOG_STARTS]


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
