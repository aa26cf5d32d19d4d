"""The best few k, side by side."""

from collections.abc import Callable

import streamlit as st

from kmeans_core.plots.style import color
from kmeans_core.selection.stability import Stability
from kmeans_core.selection.table_sweep import Split, TableSweep
from kmeans_core.wording import percent
from pages.parts.cluster import quality
from pages.parts.show import literal

LISTED = 10  # clusters a card


def show_best_few(found: TableSweep, adopt: Callable[[int], None]) -> None:
    """In the order of k, so that they read as the flow diagram does."""
    grid = st.grid(max(2, len(found.best_few)), min_column_width=250, border=True)
    for k, stability in sorted(found.best_few.items()):
        with grid.cell():
            _card(found.splits[k], stability, k == found.sweep.suggested, adopt)


def _card(
    split: Split, stability: Stability | None, best: bool, adopt: Callable[[int], None]
) -> None:
    k = split.score.k
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**k = {k}**" + " :blue[· suggested]" * best, width="stretch")
        kind = "primary" if best else "secondary"
        st.button(f"Use k = {k}", type=kind, on_click=adopt, args=(k,))  # type: ignore[arg-type]
    if stability:
        st.markdown(
            f"{quality.badge(stability)} :gray[{percent(stability.mean)} overlap]  \n"
            + quality.badge(split.score.verdict)
        )
    lines = [
        f':color[◆]{{foreground="{color(label)}"}} **{percent(share)}** {literal(name)}'
        for label, (name, share) in enumerate(zip(split.names[:LISTED], split.shares, strict=False))
    ]
    if k > LISTED:
        lines.append(f":gray[and {k - LISTED} more, the smallest {percent(split.shares.min())}]")
    st.markdown("  \n".join(lines))
