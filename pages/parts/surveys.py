"""What a survey calls for: picking batteries, missing codes, and centring."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from kmeans_core.selection.first_guess import roles_of
from kmeans_core.selection.surveys import Battery
from kmeans_core.tables.table import quoted
from pages.parts import widgets
from pages.parts.show import literal, titles
from pages.parts.state import session

MANY_COLUMNS = 15  # Fewer are quickly picked one by one.
CODES = ("-1", "-9", "-99", "-999", "0", "8", "9", "98", "99", "999")


def pick_many() -> None:
    """Beside the list of features."""
    current = session.current()
    columns, batteries = list(current.table.types), _batteries()
    if not batteries and len(columns) < MANY_COLUMNS:
        return
    label = "Pick a battery or a range" if batteries else "Pick a range of columns"
    popover = st.popover(label, width="stretch", key=current.key("many"), on_change="rerun")
    if not popover.open:
        return
    with popover:
        features = current.settings.features
        for battery in batteries:
            st.checkbox(
                literal(battery.title),
                **widgets.bound(
                    f"battery {battery.columns[0]}",
                    set(battery.columns) <= set(features),
                    partial(_switch, battery.columns),
                ),
            )
        title = titles(columns)
        ends = [
            st.selectbox(end, columns, None, title, current.key(end), placeholder="A column")
            for end in ("From", "To")
        ]
        places = sorted(columns.index(end) for end in ends if end is not None)
        chosen = columns[places[0] : places[1] + 1] if places[1:] else []
        with st.container(horizontal=True):
            only = f"Use only these {len(chosen)}" if chosen else "Use only these"
            st.button(only, disabled=not chosen, on_click=_use, args=(chosen,), type="primary")
            st.button("Add them", disabled=not chosen, on_click=_switch, args=(chosen, True))


def _batteries() -> Sequence[Battery]:
    current = session.current()
    return roles_of(current.workspace, current.settings).survey.batteries


def _switch(columns: Sequence[str], on: bool) -> None:
    others = [name for name in session.current().settings.features if name not in columns]
    _use([*others, *columns] if on else others)


def _use(columns: Sequence[str]) -> None:
    current = session.current()
    current.change(features=[name for name in columns if name != current.settings.weight])


def preparing() -> None:
    """Among the settings that prepare the features."""
    current = session.current()
    settings, types = current.settings, current.table.types
    title, codes = titles(types), dict(settings.missing_codes)
    every = "Every feature"
    name = st.selectbox(
        "Missing codes in",
        [None, *types],
        format_func=lambda name: every if name is None else title(name),
        key=current.key("coded"),
    )
    shown = list(settings.feature_codes if name is None else codes.get(name, ()))

    def declare(chosen: Sequence[str]) -> None:
        if name is None:
            current.change(feature_codes=chosen)
        else:
            current.change(missing_codes=codes | {name: chosen})

    st.multiselect(
        "Values that stand for no answer",
        list(dict.fromkeys([*shown, *CODES])),
        placeholder="Pick or type, such as 99 or Refused",
        accept_new_options=True,
        select_all=False,
        **widgets.bound(f"codes {name}", shown, declare),
    )
    if codes:
        st.caption(literal(f"{quoted(codes, 3)} have codes of their own."))
    numeric = [
        n for n in settings.features if types[n].kind == "number" or n in dict(settings.orders)
    ]
    if settings.center_rows or _batteries():
        st.multiselect(
            "Centre each row on its own mean of",
            list(dict.fromkeys([*numeric, *settings.center_rows])),
            format_func=title,
            help="For ratings: someone who rates everything high then counts by what they rate "
            "highest.",
            **widgets.setting("center_rows"),
        )
