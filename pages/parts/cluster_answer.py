"""The Cluster page's overview, cards and notices, and the comparison with a pinned solution."""

from collections import defaultdict
from functools import partial
from typing import Any

import streamlit as st

from kmeans_core.clustering import Clustering
from kmeans_core.errors import InputError
from kmeans_core.plots import grids
from kmeans_core.profiling.members import outliers
from kmeans_core.profiling.summary import (
    Card,
    cards,
    lone_feature_notes,
    run_account,
    telling_lines,
)
from kmeans_core.profiling.worth import findings, outcome_levels, worth_notes
from kmeans_core.steering.captions import TextKind
from kmeans_core.steering.choices import differences
from kmeans_core.tables.table import quoted
from kmeans_core.wording import counted, shortened
from pages.parts import cluster_chart, data_features, data_rows, downloads, session, show, widgets
from pages.parts.cluster_tabs import first_stability
from pages.parts.show import literal

GRID_FEATURES = 3  # With this many features or fewer, the profile grid is not shown.
GRID_LINES = 8
CARDS_PER_PAGE = 12
RUN_SETTINGS = {"init", "seed", "start_rows", "search"}
METHOD = "method"  # the key of the panel on how the clusters were made


def show_overview(clustering: Clustering) -> None:
    st.html(grids.overview(clustering))
    if sentences := findings(clustering):
        st.markdown("\n\n".join(map(show.literal, sentences)))


def offer_worth_and_rows(clustering: Clustering) -> None:
    # Filled only when open, since its lists send every column's name to the browser.
    panel = widgets.popover("Amounts and outcomes", "worth")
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
    about = "These lead the cards and every export. They never change the clusters."
    show.messages(notes=[about, *worth_notes(clustering)])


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
    """Warn of outliers, clusters that differ only in rating level, and straight-lined answers."""
    settings, ratings = clustering.settings, clustering.ratings
    line = partial(st.container, horizontal=True, vertical_alignment="center")
    show.messages(clustering.warnings, lone_feature_notes(clustering))
    if far := outliers(clustering):
        with line():
            st.info(show.literal(far.sentence))
            cluster_chart.set_aside_button(far.rows.tolist(), "outliers")
    if not set(settings.center_rows).isdisjoint(settings.features):
        widgets.button("Stop centring each row", widgets.changing(center_rows=()))
    if finding := clustering.level_finding:
        with line():
            st.info(f"{finding.sentence} Centring compares what each person prefers instead.")
            widgets.button("Centre within each person", widgets.changing(center_rows=finding.items))
    if len(ratings.straight):
        with line():
            st.caption(ratings.straight_sentence)
            cluster_chart.set_aside_button(ratings.straight.tolist(), "straight-liners")


def offer_to_bring_back() -> None:
    if aside := session.current().settings.set_aside:
        label = f"Bring back the {counted(len(aside), 'row')} set aside"
        widgets.button(label, widgets.changing(set_aside=()), type="tertiary")


def is_about_the_run() -> bool:
    """Whether to show the start and cost: for a sample, or if the last step set a run setting."""
    current = session.current()
    return bool(current.sample or current.analysis.step.settings & RUN_SETTINGS)


def is_method_open() -> bool:
    return bool(st.session_state.get(METHOD))


def show_run(clustering: Clustering) -> None:
    search = clustering.settings.search
    with st.container(gap=None):
        st.caption(run_account(clustering))
        label = "Show the plain run" if search else "Search for better clusters"
        widgets.button(label, widgets.changing(search=not search), type="tertiary")


def show_method(clustering: Clustering, *, with_run: bool) -> None:
    """Say what was left out or filled. The cost and the guess's choices are in a closed panel."""
    settings = clustering.settings
    show.messages(notes=clustering.notes)
    data_rows.show_left_out(clustering.matrix.rows)
    if session.current().sample:
        return
    transformed = {"logged": settings.log, "capped": settings.cap}
    counts = [
        f"{counted(len(names), 'feature')} {how}" for how, names in transformed.items() if names
    ]
    label = "How the clusters were made" + (f": {', '.join(counts)}" if counts else "")
    panel = st.expander(label, is_method_open(), key=METHOD, on_change="rerun")
    if panel.open:
        with panel:
            if with_run:
                show_run(clustering)
            data_features.show_guess()


def show_cards(clustering: Clustering) -> None:
    with st.container():
        _offer_to_merge_namesakes(clustering)
        labels = range(clustering.k)
        if clustering.k > CARDS_PER_PAGE:
            pages = [labels[at : at + CARDS_PER_PAGE] for at in labels[::CARDS_PER_PAGE]]
            titles = {f"{page[0] + 1} to {page[-1] + 1}": page for page in pages}
            labels = titles[st.selectbox("Clusters", list(titles), width=160)]
    grid = st.grid(2 if clustering.k in (2, 4) else 3, min_column_width=280, border=True)
    for card in cards(clustering, labels):
        with grid.cell():
            _card(clustering, card)


def _card(clustering: Clustering, card: Card) -> None:
    current, number = session.current(), card.number

    def box(kind: TextKind, text: str) -> dict[str, Any]:
        return widgets.bound(f"{kind} {number}", text, partial(current.write, number, kind))

    st.text_input(
        literal(f"Cluster {number}: {card.size}"), max_chars=120, **box("name", card.name)
    )
    st.html(grids.card_body(card))
    with st.container(horizontal=True, gap="medium", height="stretch", vertical_alignment="bottom"):
        panel = widgets.popover("Describe", f"describe {number}", type="tertiary")
        if clustering.k > 1:
            _merge_menu(clustering, number)
        split, key = partial(current.analysis.split, number), current.key(f"split {number}")
        widgets.button("Split in two", split, key, type="tertiary", disabled=card.rows < 2)
    if panel.open:
        about, action = box("description", card.description), box("action", card.action)
        panel.text_input("Description", placeholder="Who they are, in a line", width=420, **about)
        panel.text_input("Action", placeholder="What to do about them", width=420, **action)


def _merge_menu(clustering: Clustering, number: int) -> None:
    current = session.current()
    key = current.key(f"merge {number}")
    st.menu_button(
        "Merge with",
        [other for other in range(1, clustering.k + 1) if other != number],
        key=key,
        type="tertiary",
        format_func=lambda other: literal(clustering.titles[other - 1]),
        on_click=lambda: current.bindings.clicked.append(
            partial(current.analysis.merge, number, st.session_state[key])
        ),
    )


def _offer_to_merge_namesakes(clustering: Clustering) -> None:
    by_name = defaultdict(list)
    for number, name in enumerate(clustering.names, 1):
        by_name[name.casefold()].append(number)
    for a, b, *_ in (numbers for numbers in by_name.values() if len(numbers) > 1):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.info(literal(f"Clusters {a} and {b} are both called {clustering.called(a - 1)}."))
            merge = partial(session.current().analysis.merge, a, b, clustering.names[a - 1])
            widgets.button(f"Merge {a} and {b}", merge, type="primary")


def show_changes() -> None:
    """Say how many rows the last change moved, and which names have no cluster now."""
    analysis = session.current().analysis
    waiting = [shortened(caption.heading, 40) for caption in analysis.solution().waiting]
    sentences = [analysis.step.effect or ""]
    if waiting:
        verb = (
            "are waiting for their clusters" if len(waiting) > 1 else "is waiting for its cluster"
        )
        sentences.append(f"{quoted(waiting)} {verb} to come back.")
    if any(sentences):
        st.caption(show.literal(" ".join(sentences)))


def pin_button() -> None:
    analysis = session.current().analysis
    if analysis.choices.pinned is None:
        about = "Keep these clusters in view while you change anything, then keep either."
        icon = ":material/keep:"
        widgets.button("Pin to compare", analysis.pin, help=about, type="tertiary", icon=icon)


def show_pinned() -> None:
    analysis = session.current().analysis
    if (choices := analysis.pinned_choices) is None:
        return
    with st.container(border=True, gap="xsmall"):
        heading = st.container(horizontal=True, vertical_alignment="center")
        summary = heading.container()
        with heading:
            widgets.button("Keep the pinned", analysis.keep_pinned)
            widgets.button("Keep the current", analysis.keep_current)
        with session.working("Clustering the pinned solution…") as progress:
            current = analysis.clustering(progress)
            pinned = analysis.solution_of(choices, progress).clustering
        changes = differences(pinned.settings, current.settings)
        if not changes and choices.reading == analysis.choices.reading:
            summary.markdown("**Pinned.** Change anything, and the two stand side by side here.")
            return
        since = show.literal("; ".join(changes) or "how the file is read")
        summary.markdown(f"**Pinned and current.** Changed since: {since}.")
        sides = st.grid(2, min_column_width=400, gap=("small", "medium"))
        for title, clustering in (("Pinned", pinned), ("Current", current)):
            with sides.cell():
                _side(title, clustering)
        _from_and_to(pinned, current)


def _side(title: str, clustering: Clustering) -> None:
    """Show one solution's clusters, with the size, worth and stability of each."""
    overlaps = first_stability(clustering).means if clustering.k > 1 else None
    st.markdown(f"**{title}** :gray[· {counted(clustering.k, 'cluster')}]")
    st.html(grids.overview(clustering, overlaps))


def _from_and_to(pinned: Clustering, current: Clustering) -> None:
    try:
        overlap = pinned.compare(current)
    except InputError as error:
        st.caption(show.literal(str(error)))
        return
    both = current.counted(int(overlap.table.to_numpy().sum()))
    st.markdown(
        f"**From and to** :gray[· from the pinned (down) to the current (across). "
        f"{overlap.moved:,} of the {show.literal(both)} in both changed cluster.]"
    )
    st.html(grids.from_and_to(pinned, current, overlap.table.to_numpy()))
