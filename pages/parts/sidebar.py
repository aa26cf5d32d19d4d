"""The sidebar: the open table, Undo, the settings that every page shares, and saving."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from kmeans_core.engine import INITS
from kmeans_core.limits import MAX_K
from kmeans_core.metrics import METRICS
from kmeans_core.preprocessing.settings import SCALES
from kmeans_core.profiling.members import row_labels
from kmeans_core.profiling.row_search import matching_rows
from kmeans_core.steering import saved_work
from kmeans_core.steering.analysis import Analysis
from kmeans_core.tables.table import quoted
from kmeans_core.wording import INIT_TITLES, SCALE_TITLES, counted
from pages.parts import data_sources, downloads, session, visitors, widgets
from pages.parts.show import chips, literal, titles
from pages.parts.widgets import setting

SLIDER_K = 30  # the k slider's usual end. A number box takes any larger k.
LISTED_ROWS = 500
MANY_COLUMNS = 15  # From this many columns up, features can be picked as a range.
GIVEN = "given centres"  # the start shown for a restored model with explicit initial centres
SIZE_LIMITS = {"min_size": "Smallest cluster", "max_size": "Largest cluster"}

HELP = {
    "features": "The columns that decide which rows are alike, such as height and weight.",
    "labels": "Columns that name or describe a row, such as breed. They never affect the clusters.",
    "k": "How many clusters to make. The Choose k page suggests a number.",
    "init": "How the first centres are picked. **Uniform**: anywhere in the data's range. "
    "**Random**: any k rows. **Farthest-first**: always the row farthest from those picked. "
    "**k-means++**: far rows are likelier. **Greedy k-means++**: the best of several such draws.",
    "metric": "How distance is measured. "
    + " ".join(f"**{metric.title.capitalize()}**: {metric.about}." for metric in METRICS.values()),
    "seed": "Fixes the random picks. The same seed always gives the same clusters.",
    "scale": "Puts features in different units on an equal footing. **Standard**: by standard "
    "deviation. **Min-max**: by range. **Robust**: by the middle half, ignoring outliers.",
    "center": "Automatic takes medians for Manhattan and means otherwise: they cost the least.",
    "search": "After the plain k-means run, try moving centres about and keep what costs less.",
    "tol": "Stop when the cost falls by less than this share. At 0, run until no row moves.",
    "start_rows": "These rows are the first centres. If they are fewer than k, the start picks "
    "the rest.",
}


def show_table_name() -> None:
    """Show the table's name, and all that decides which of its rows count."""
    current = session.current()
    settings, plan = current.settings, current.settings.roll_up
    rows = counted(len(current.table.frame), "row")
    rows += f", one for each {quoted([plan.per])}" if plan else ""
    rows += f", weighted by {quoted([settings.weight])}" if settings.weight else ""
    limits = [f"Filter: {test.words}" for test in settings.filters]
    if plan and plan.days:
        limits.append(f"Window: the last {counted(plan.days, 'day')}")
    if plan and plan.as_of:
        limits.append(f"As of {plan.as_of}")
    title = _titles().get(current.analysis, current.analysis.title)
    lines = [f"**{literal(title)}**", literal(rows), *(f":blue[{literal(x)}]" for x in limits)]
    st.markdown("  \n".join(lines))


def _titles() -> dict[Analysis, str]:
    """The open files' titles. Files with the same name also get a number and their row count."""
    files = sorted(session.current().store.files, key=lambda analysis: analysis.serial)
    totals, seen, titles = Counter(analysis.title for analysis in files), Counter[str](), {}
    for analysis in files:
        titles[analysis] = analysis.title
        seen[analysis.title] += 1
        if totals[analysis.title] > 1:
            titles[analysis] += (
                f" (no. {seen[analysis.title]}, {counted(analysis.readings.rows, 'row')})"
            )
    return titles


def show_switcher() -> None:
    """List the other open files, if there are any. Samples have their own list."""
    current = session.current()
    others = {title: other for other, title in _titles().items() if other is not current.analysis}
    if others:
        st.selectbox(
            "Earlier tables",
            placeholder="Go back to an earlier table",
            label_visibility="collapsed",
            **widgets.picked("earlier", others, None, lambda title: current.open(others[title])),
        )


def show_undo_and_redo() -> None:
    """Show Undo and Redo, even when disabled, so that the sliders below them do not move."""
    analysis = session.current().analysis
    undo = "Undo", analysis.undo_words, analysis.undo
    redo = "Redo", analysis.redo_words, analysis.redo
    with st.container(gap=None, key="history"):
        for verb, words, action in (undo, redo):
            widgets.button(
                f"{verb}: {literal(words)}" if words else verb,
                action,
                verb,
                type="tertiary",
                icon=f":material/{verb.lower()}:",
                disabled=words is None,
                wrap=False,
            )


def show_save_button() -> None:
    analysis = session.current().analysis
    if analysis.readings.file or analysis.is_touched:
        build, name = partial(saved_work.save, analysis), saved_work.file_name(analysis)
        label = "Save work, with the data"
        downloads.button(build, name, "application/zip", label=label, type="tertiary")


def show_forget_button() -> None:
    store = session.current().store
    if store.uploads or any(other.readings.file or other.is_touched for other in store.analyses):
        with st.popover("Forget my work", type="tertiary", key=f"forget {store.times_cleared}"):
            st.markdown(f"{visitors.KEEPING} To keep it for longer, save it, and upload that file.")
            st.button("Forget every table now", type="primary", on_click=store.clear)


def show_settings(assigning: bool) -> Callable[[], None]:
    """Show the settings of the open table or, on the Assign page, of a saved model.

    Returns a function that fills the "More settings" panel, so that the caller can draw the page
    first.
    """
    if assigning and (saved := session.current().store.uploads.get(data_sources.ASSIGNING)):
        _saved_model(saved)
        return lambda: None
    with st.container():
        _settings()
        panel = st.expander("More settings")

    return partial(_more_settings, panel)


def _saved_model(saved: data_sources.ModelFile) -> None:
    st.markdown(f"**{literal(saved.name)}**  \n:gray[Saved model]")
    if saved.model:
        st.markdown(literal(data_sources.describe(saved.model)))
    st.caption("A saved model's settings are fixed. The other pages keep their own table.")


def _settings() -> None:
    current = session.current()
    table, settings = current.table, current.settings
    columns = list(table.types)
    chip = current.workspace.memo.get(("chips", *columns), lambda: chips(columns))
    pick_columns = partial(st.multiselect, options=columns, format_func=chip, wrap=True)
    pick_columns("Features", help=HELP["features"], **setting("features"))
    _pick_many()
    pick_columns("Labels", help=HELP["labels"], **setting("labels"))
    most = max(2, min(SLIDER_K, len(table.frame)), settings.k)
    st.slider("Clusters (k)", 1, most, help=HELP["k"], **setting("k"))
    _init_slider()
    st.select_slider(
        "Metric",
        list(METRICS),
        format_func=lambda name: METRICS[name].title,
        help=HELP["metric"],
        **setting("metric"),
    )
    st.slider("Seed", 0, max(100, settings.seed), help=HELP["seed"], **setting("seed"))


def _pick_many() -> None:
    """Offer to pick features by battery of survey questions, or as a range of columns."""
    current = session.current()
    columns, batteries = list(current.table.types), current.roles.survey.batteries
    if not batteries and len(columns) < MANY_COLUMNS:
        return
    label = "Pick a battery or a range" if batteries else "Pick a range of columns"
    popover = widgets.popover(label, "many", width="stretch")
    if not popover.open:
        return
    with popover:
        features = current.settings.features
        for battery in batteries:
            is_used = set(battery.columns) <= set(features)
            switch = partial(_switch, battery.columns)
            bound = widgets.bound(f"battery {battery.columns[0]}", is_used, switch)
            st.checkbox(literal(battery.title), **bound)
        title = titles(columns)
        ends = [
            st.selectbox(end, columns, None, title, current.key(end), placeholder="A column")
            for end in ("From", "To")
        ]
        places = sorted(columns.index(end) for end in ends if end is not None)
        chosen = columns[places[0] : places[1] + 1] if len(places) == 2 else []
        with st.container(horizontal=True):
            only = f"Use only these {len(chosen)}" if chosen else "Use only these"
            widgets.button(only, partial(_use, chosen), disabled=not chosen, type="primary")
            widgets.button("Add them", partial(_switch, chosen, True), disabled=not chosen)


def _switch(columns: Sequence[str], on: bool) -> None:
    """Add these columns to the features, or take them out."""
    others = [name for name in session.current().settings.features if name not in columns]
    _use([*others, *columns] if on else others)


def _use(columns: Sequence[str]) -> None:
    current = session.current()
    current.change(features=[name for name in columns if name != current.settings.weight])


def _init_slider() -> None:
    current = session.current()
    init = current.settings.init
    shown = init if isinstance(init, str) else GIVEN
    st.select_slider(
        "Start (init)",
        list(dict.fromkeys([*INITS, shown])),
        format_func=lambda option: INIT_TITLES.get(option, option),
        help=HELP["init"],
        **widgets.bound(
            "init", shown, lambda new: current.change(init=init if new == GIVEN else new)
        ),
    )


def _more_settings(panel: DeltaGenerator) -> None:
    with panel:
        _method()
        _start_rows()
        _size_limits()


def _method() -> None:
    st.selectbox(
        "Scaling",
        format_func=SCALE_TITLES.__getitem__,
        help=HELP["scale"],
        **setting("scale", SCALES),
    )
    st.selectbox(
        "Centre type",
        format_func=lambda center: (center or "automatic").capitalize(),
        help=HELP["center"],
        **setting("center", (None, "mean", "median")),
    )
    st.toggle("Search for better clusters", help=HELP["search"], **setting("search"))
    st.number_input("Iteration limit", min_value=0, step=1, **setting("max_iter"))
    st.number_input("Tolerance", 0.0, step=0.0001, format="%g", help=HELP["tol"], **setting("tol"))
    if len(session.current().table.frame) > SLIDER_K:
        st.number_input(f"Exact k, up to {MAX_K}", 1, MAX_K, **setting("k", widget="exact k"))


def _start_rows() -> None:
    current = session.current()
    table, settings = current.table, current.settings
    rows = np.arange(min(LISTED_ROWS, len(table.frame)))
    if len(rows) < len(table.frame):
        text = st.text_input("Look up start rows", key=current.key("start lookup"))
        if text.strip():
            rows = matching_rows(table, text, settings)[:LISTED_ROWS]
    rows = np.union1d(rows, np.array(settings.start_rows, np.intp))
    names = row_labels(table, settings.labels[:1], rows)
    if len(set(names)) < len(names):
        names = [f"{name} [{row + 1}]" for name, row in zip(names, rows, strict=True)]
    named = dict(zip(rows.tolist(), names, strict=True))
    st.multiselect(
        "Start rows",
        list(named),
        format_func=lambda row: named.get(row, ""),
        help=HELP["start_rows"],
        wrap=True,
        select_all=False,
        **setting("start_rows"),
    )


def _size_limits() -> None:
    current = session.current()
    unit = "weight" if current.settings.weight else "rows"
    about = f"In {unit}, or below 1 as a share: 0.1 is 10%. Every row keeps a cluster."
    for name, label in SIZE_LIMITS.items():
        box = st.container()  # made first, so that an error shows under its number box
        options = widgets.clearable(name, getattr(current.settings, name), widgets.setter(name))
        box.number_input(
            label, 0.0, step=1.0, format="%.10g", placeholder="No limit", help=about, **options
        )
    if current.settings.limits_sizes:
        drop = widgets.changing("drop the size limits", min_size=None, max_size=None)
        widgets.button("Drop the limits", drop)
    widgets.button("Even out the sizes", current.analysis.even_out_sizes)
