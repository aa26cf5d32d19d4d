"""The race: the figure under its own controls, which play it in the browser without the server."""

import json
from dataclasses import replace
from functools import partial
from hashlib import sha256
from pathlib import Path

import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.export.csv_file import frame_csv
from kmeans_core.plots.race import HEIGHT, race_figure
from kmeans_core.plots.race_panel import has_territories
from kmeans_core.plots.style import CONFIG
from kmeans_core.progress import Progress
from kmeans_core.samples import DOGS
from kmeans_core.starts.race import WORKED_EXAMPLE, Frame, Lane, Race, iteration_table, run_race
from kmeans_core.starts.trial import Start, trial_of
from pages.parts import downloads, session, show
from pages.parts.compare.sides import SIDES, Side, current_view, show_side

PLAYER = {
    kind: Path(__file__).with_name(f"player.{kind}").read_text(encoding="utf-8")
    for kind in ("html", "css", "js")
}
KEY = "Squares are the picks, numbered in order. Diamonds are the centres, with their trails."
GROUPS = "The groups are the clusters of the Cluster page."
OPEN_HELP = "Puts this run's start and seed in the sidebar, and turns the search off."


def show_race(clustering: Clustering, seeds: range, is_quick: bool) -> Race:
    """Unless the evidence `is_quick` to come, the race opens on the sidebar's seed."""
    current_view().fit_to(clustering)
    for place, column in enumerate(st.columns(2)):
        with column:
            show_side(place, offer_telling=is_quick)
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
    show.messages(notes=[" ".join([KEY, *shading, swelling, GROUPS, *race.notes])])
    tables = st.expander("Tables of iterations", key="iteration tables", on_change="rerun")
    if tables.open:
        with tables:
            for side, lane in zip(SIDES, race.lanes, strict=True):
                _show_table(race, lane, side.lower())


def _start(
    clustering: Clustering, place: int, seeds: range, is_quick: bool, progress: Progress
) -> Start:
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
    # Whenever either changes, both do: the chart is redrawn, and the player returns to its frame.
    stamp = sha256((json.dumps(film) + figure.to_json()).encode()).hexdigest()
    figure.layout.meta = film["stamp"] = stamp
    # Its styles also reach the container around it, which is what goes fullscreen.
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
    """This page keeps its two runs, although the sidebar changes."""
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
