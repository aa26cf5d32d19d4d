"""Putting text, charts and tables on a page, with users' text kept literal."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from kmeans_core.plots.style import CONFIG
from kmeans_core.tables.titles import short_titles, stems_and_items

PREVIEW_CELLS = 20_000
# Streamlit makes links, emoji and arrows of these even when they are escaped.
_ACTIVE = re.compile(r"://|www\.|@|:\S*:|:\S*\[|--|<-|->|[<>~]=", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*_\[\]<>#|~$&{}]|^[-+=:]|(?<=^\d)[.)]$|(?<=^\d\d)[.)]$")


def literal(text: str) -> str:
    """Markdown that shows `text` as it is. Use it for anything that may hold users' words."""
    return " ".join(map(_literal_word, text.split()))


def _literal_word(word: str) -> str:
    if not _ACTIVE.search(word):
        return _MARKUP.sub(r"\\\g<0>", word)
    fence = "`" * (1 + max(map(len, re.findall("`+", word)), default=0))
    return f"{fence} {word} {fence}"


def messages(warnings: Iterable[str] = (), notes: Iterable[str] = ()) -> None:
    """Warnings in one box, and notes in small print."""
    if lines := [literal(warning) for warning in warnings]:
        st.warning("  \n".join(lines))
    if lines := [literal(note) for note in notes]:
        st.caption("  \n".join(lines))


def chart(figure: go.Figure, key: str, **options: Any) -> Any:
    height = figure.layout.height or "content"
    return st.plotly_chart(figure, key=key, config=CONFIG, **{"height": height, **options})


def table(frame: pd.DataFrame, **options: Any) -> Any:
    """Show a table as plain text. Long headings are shortened to the parts that differ."""
    headings = dict(options.pop("column_config", {}))
    names = [name for name in frame.columns if isinstance(name, str)]
    for name, title in short_titles(names).items():
        config = headings.get(name, {})
        if title != name and isinstance(config, dict) and not config.get("label"):
            headings[name] = config | {"label": title, "help": literal(name)}
    return st.dataframe(frame, placeholder="", column_config=headings, **options)


def rows(
    frame: pd.DataFrame,
    rounded: Iterable[str] = (),
    wording: Mapping[str, str] | None = None,
    **options: Any,
) -> Any:
    """A table of rows or centres, with plain headings for the columns that clustering adds.

    The `rounded` columns show as many decimals as it takes to tell their values apart.
    `wording` has the analyst's words for some columns.
    """
    figure = partial(st.column_config.NumberColumn, format="%.3f")
    headings: dict[str, Any] = dict(wording or {})
    headings |= {name: figure(headings.get(name), format=_format(frame[name])) for name in rounded}
    headings |= {
        "cluster": "Cluster",
        "cluster_name": "Cluster name",
        "cluster_rows": "Rows",
        "cluster_weight": "Weight",
        "cluster_distance": figure("Distance", help="To the cluster's centre, after scaling"),
        "cluster_second": "Next nearest",
        "cluster_margin": figure("Margin", help="How much farther the next nearest centre is"),
        "cluster_note": "Note",
    }
    return table(frame, column_config=headings, **options)


def preview_length(columns: int) -> int:
    """How many rows to send to the browser to preview a table with this many columns."""
    return max(20, min(1000, PREVIEW_CELLS // columns))


def _format(column: pd.Series) -> str:
    spread = column.max() - column.min() or column.abs().max()
    decimals = max(0, 2 - math.floor(math.log10(spread))) if 0 < spread < math.inf else 0
    return f"%,.{decimals}f" if decimals < 10 else "%g"


def titles(names: Iterable[str]) -> Callable[[str], str]:
    """A `format_func` that shortens long column names but keeps them distinct."""
    short = short_titles(names)
    return lambda name: short.get(name, name)


def chips(names: Sequence[str]) -> Callable[[str], str]:
    """As `titles`, for the narrow sidebar: what a name shares with others is left out entirely."""
    parts, short = stems_and_items(names), short_titles(names)
    items = Counter(item for _, item in parts.values())
    short |= {name: f"…{item}" for name, (stem, item) in parts.items() if stem and items[item] == 1}
    return lambda name: short.get(name, name)


def page_path(name: str) -> Path:
    """What `st.page_link` and `st.switch_page` take for the page at address `name`."""
    return Path(__file__).resolve().parents[1] / f"{name}.py"
