"""The clusters side by side, what calls for a decision, and how the answer came about."""

from functools import partial

import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.plots import grids
from kmeans_core.profiling.cards import telling_lines
from kmeans_core.profiling.members import outliers
from kmeans_core.profiling.summary import lone_feature_notes, run_account
from kmeans_core.profiling.worth import findings, outcome_levels, worth_notes
from kmeans_core.wording import counted
from pages.parts import downloads, show, widgets
from pages.parts.cluster import listing
from pages.parts.data import guessing, left_out
from pages.parts.state import session

GRID_FEATURES = 3  # With no more than this, the chart and the cards say it all.
GRID_LINES = 8
START = {"init", "seed", "start_rows", "search"}
METHOD = "method"  # the key of the panel on how the clusters were made


def show_overview(clustering: Clustering) -> None:
    st.html(grids.overview(clustering))
    if sentences := findings(clustering):
        st.markdown("\n\n".join(map(show.literal, sentences)))


def offer_worth_and_rows(clustering: Clustering) -> None:
    # Closed until it is wanted, since it sends every column's name to the browser.
    panel = st.popover(
        "Amounts and outcomes", key=session.current().key("worth"), on_change="rerun"
    )
    downloads.rows_button(clustering.table, clustering.placement, clustering.names)
    if panel.open:
        with panel:
            _mark_columns(clustering)


def _mark_columns(clustering: Clustering) -> None:
    current, columns = session.current(), clustering.columns
    types, title = clustering.table.types, columns.titles.__getitem__
    st.multiselect(
        "Amounts to total",
        [name for name in types if types[name].kind == "number"],
        format_func=title,
        placeholder="Such as revenue",
        wrap=True,
        **widgets.setting("amounts"),
    )
    if len(clustering.settings.amounts) > 1:
        about = "For parts of one whole, such as spend by product."
        st.checkbox("Add them up into one", help=about, **widgets.setting("add_amounts"))
    st.multiselect(
        "Outcomes to compare",
        list(types),
        format_func=title,
        placeholder="Such as churn",
        wrap=True,
        **widgets.setting("outcomes"),
    )

    def lead_with(name: str, level: str) -> None:
        current.change(outcome_levels=dict(current.settings.outcome_levels) | {name: level})

    for name, (levels, leading) in outcome_levels(clustering).items():
        st.selectbox(
            show.literal(f"For “{title(name)}”, give the share of"),
            format_func=partial(columns.level_words, name),
            **widgets.picked(f"level of {name}", levels, leading, partial(lead_with, name)),
        )
    calm = "These lead the cards and every export. They never change the clusters."
    show.messages(notes=[calm, *worth_notes(clustering)])


def show_telling_lines(clustering: Clustering) -> None:
    if len(clustering.columns.features) > GRID_FEATURES and (
        lines := telling_lines(clustering, GRID_LINES)
    ):
        st.html(grids.profile_grid(clustering, lines))
        st.caption(
            "The features that mark the clusters most: orange is above the overall figure, and "
            "blue below. The Profiles tab has them all."
        )


def show_notices(clustering: Clustering) -> None:
    show.messages(clustering.warnings, lone_feature_notes(clustering))
    if far := outliers(clustering):
        notice, action = st.columns([3, 1], vertical_alignment="center")
        notice.info(show.literal(far.sentence))
        with action:
            listing.set_aside_button(far.rows.tolist(), "outliers")
    _response_style(clustering)


def _response_style(clustering: Clustering) -> None:
    """Under the chart: clusters that are only levels of rating, and people who did not vary."""
    current, ratings = session.current(), clustering.ratings
    if not set(clustering.settings.center_rows).isdisjoint(clustering.settings.features):
        st.button("Stop centring each row", on_click=current.change, kwargs={"center_rows": ()})
    if finding := clustering.level_finding:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.info(f"{finding.sentence} Centring compares what each person prefers instead.")
            changes = {"center_rows": finding.items}
            st.button("Centre within each person", on_click=current.change, kwargs=changes)
    if len(ratings.straight):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(ratings.straight_sentence)
            listing.set_aside_button(ratings.straight.tolist(), "straight-liners")


def offer_to_bring_back() -> None:
    current = session.current()
    if aside := current.settings.set_aside:
        label = f"Bring back the {counted(len(aside), 'row')} set aside"
        st.button(label, on_click=current.change, kwargs={"set_aside": ()}, type="tertiary")


def is_about_the_run() -> bool:
    """Whether the start and the cost are the lesson: on a sample, or when the start just moved."""
    current = session.current()
    return bool(current.sample or current.analysis.step.settings & START)


def is_method_open() -> bool:
    return bool(st.session_state.get(METHOD))


def show_run(clustering: Clustering) -> None:
    search, change = clustering.settings.search, session.current().change
    with st.container(gap=None):
        st.caption(run_account(clustering))
        label = "Show the plain run" if search else "Search for better clusters"
        st.button(label, on_click=change, kwargs={"search": not search}, type="tertiary")


def show_method(clustering: Clustering, *, with_run: bool) -> None:
    """What was left out or filled stays in view. The cost and the choices wait to be asked for."""
    settings = clustering.settings
    show.messages(notes=clustering.notes)
    left_out.show_left_out(clustering.matrix.rows)
    transformed = {"logged": settings.log, "capped": settings.cap}
    counts = [
        f"{counted(len(names), 'feature')} {how}" for how, names in transformed.items() if names
    ]
    label = "How the clusters were made" + (f": {', '.join(counts)}" if counts else "")
    if not session.current().sample:
        panel = st.expander(label, is_method_open(), key=METHOD, on_change="rerun")
        if panel.open:
            with panel:
                if with_run:
                    show_run(clustering)
                guessing.show()
