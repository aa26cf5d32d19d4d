"""The parts of the Choose k page: cards for the best values of k, the score and the measures."""

from collections.abc import Callable
from dataclasses import dataclass, field

import streamlit as st

from kmeans_core.limits import MAX_K
from kmeans_core.memory import Memo
from kmeans_core.metrics import Metric
from kmeans_core.plots.style import color
from kmeans_core.plots.sweep import score_plot, suggestion_plot
from kmeans_core.profiling.table_sweep import Split, TableSweep
from kmeans_core.selection.stability import Stability
from kmeans_core.selection.sweep import Sweep
from kmeans_core.steering.choices import Choices
from kmeans_core.wording import number, percent
from pages.parts import cluster_tabs, show

LISTED = 10  # the most clusters that a card lists
SCORE_HELP = (
    "The score multiplies four parts. **Evidence**: how much likelier the rows are as k bell "
    "curves than as one, allowing for k. **Separation**: halved unless every two clusters lie "
    "farther apart than slices of one cloud would. **Detail**: two clusters count for less, as "
    "they often say only high against low, and so do over six that do not lie apart. "
    "**Repeatability**, which counts twice: how well the clusters come back when the rows are "
    "resampled. The score is worked out on a sample, whatever the seed, start and size limits."
)


@dataclass(frozen=True)
class Measure:
    """The title, help text and number format of a column of `Sweep.table`."""

    title: str
    meaning: str
    written: Callable[[float], str] = number


MEASURES = {
    "silhouette": Measure(
        "Silhouette",
        "How much nearer rows are to their own cluster than to the next, from −1 to 1.",
        "{:.3f}".format,
    ),
    "cost": Measure(
        "Cost", "What k-means lowers. It falls as k grows, so look for where the fall flattens."
    ),
    "variance_explained": Measure(
        "Variance explained",
        "The share of the rows' spread that lies between the clusters. Euclidean by nature.",
        "{:.1%}".format,
    ),
    "calinski_harabasz": Measure(
        "Calinski-Harabasz",
        "The spread between clusters against that within, allowing for k. Euclidean by nature.",
    ),
    "davies_bouldin": Measure(
        "Davies-Bouldin",
        "How much each cluster resembles its nearest rival. Euclidean by nature.",
        "{:.3f}".format,
    ),
    "smallest_cluster": Measure(
        "Smallest cluster",
        "Its rows or, with a weight column, their weight. A tiny cluster is often just outliers.",
    ),
}


def show_best_few(swept: TableSweep, adopt: Callable[[int], None]) -> None:
    """Show a card for each of the best few values of k, ordered by k as in the flow diagram."""
    grid = st.grid(max(2, len(swept.best_few)), min_column_width=250, border=True)
    for k, stability in sorted(swept.best_few.items()):
        with grid.cell():
            _card(swept.splits[k], stability, k == swept.sweep.suggested, adopt)


def _card(
    split: Split, stability: Stability | None, is_best: bool, adopt: Callable[[int], None]
) -> None:
    k = split.score.k
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**k = {k}**" + (" :blue[· suggested]" if is_best else ""), width="stretch")
        label = f"Use k = {k}"
        st.button(label, type="primary" if is_best else "secondary", on_click=adopt, args=(k,))
    if stability:
        st.markdown(
            f"{cluster_tabs.badge(stability)} :gray[{percent(stability.mean)} overlap]  \n"
            + cluster_tabs.badge(split.score.verdict)
        )
    lines = [
        f':color[◆]{{foreground="{color(label)}"}} **{percent(share)}** {show.literal(name)}'
        for label, (name, share) in enumerate(zip(split.names[:LISTED], split.shares, strict=False))
    ]
    if k > LISTED:
        lines.append(f":gray[and {k - LISTED} more, the smallest {percent(split.shares.min())}]")
    st.markdown("  \n".join(lines))


def show_score(swept: TableSweep, has_limits: bool) -> None:
    sweep = swept.sweep
    if len(sweep.suggestion.candidates) < 2:
        return
    overlaps = {k: stability.mean if stability else 0 for k, stability in swept.best_few.items()}
    objections = " ".join(
        sweep.suggestion.against(k, overlaps[k] >= overlaps[sweep.suggested])
        for k in sorted(overlaps.keys() - {sweep.suggested})
    )
    hint = f" :gray[· {objections}]" if objections else ""
    st.markdown(f"**Why k = {sweep.suggested}**{hint}", help=SCORE_HELP)
    show.chart(suggestion_plot(sweep.suggestion), "score")
    if has_limits:
        st.caption("The scores are those of the clusters without your size limits.")
    if sweep.suggestion.table["passed_over"].any():
        it = "without them it" if has_limits else "it"
        st.caption(f"A pale k is passed over, as {it} leaves a cluster too small to be a group.")


def show_measures(sweep: Sweep, metric: Metric) -> None:
    # A learned metric rescales by the clusters' spread, so its cost is about the same at any k.
    falling = "variance_explained" if metric.learned else "cost"
    hints = {falling: "find the elbow", "silhouette": "higher is better"}
    for (column, hint), place in zip(hints.items(), st.columns(2), strict=True):
        measure = MEASURES[column]
        place.markdown(f"**{measure.title}** :gray[· {hint}]", help=measure.meaning)
        with place:
            show.chart(score_plot(sweep, column), f"sweep {column}")
    learned = " Each k learns its own shape, so costs do not compare." if metric.learned else ""
    st.caption(
        "Gaps at each k: ● clear, ◆ weak, ○ none. The band marks the suggestion. The cost is the "
        f"{metric.cost_meaning}, and the silhouette uses {metric.title} distance.{learned}"
    )
    headings = {
        column: st.column_config.NumberColumn(measure.title, help=measure.meaning)
        for column, measure in MEASURES.items()
    }
    formats = {column: measure.written for column, measure in MEASURES.items()}
    show.table(
        sweep.table[["k", "verdict", *MEASURES]].style.format(formats, na_rep=""),
        column_config={"verdict": "Gaps", **headings},
        hide_index=True,
    )


@dataclass
class SweepView:
    """What the page remembers between runs: the range of k, and the results so far."""

    ks: tuple[int, int] | None = None  # the lowest and highest k; None for the guess's range
    choices: Choices | None = None  # the choices that `results` were computed for
    results: Memo = field(default_factory=Memo)

    def results_under(self, choices: Choices) -> Memo:
        if choices != self.choices:
            self.choices, self.results = choices, Memo(2 * MAX_K)
        return self.results
