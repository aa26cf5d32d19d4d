"""A clustering in a few sentences, for the page, the exports and the command."""

from kmeans_core.clustering.clustering import Clustering
from kmeans_core.wording import INIT_TITLES, STOP_REASONS, counted, number, percent


def headline(clustering: Clustering) -> str:
    """How many rows fell into how many clusters, on what."""
    features = [feature.name for feature in clustering.matrix.pipeline.features]
    basis = " and ".join(features) if len(features) <= 2 else f"{len(features)} features"
    sizes = [f"{count:,}" for count in clustering.counts.tolist()]
    spread = ""
    if 1 < clustering.k <= 6:
        between = "; " if clustering.counts.max() >= 1000 else ", "  # apart from thousands marks
        spread = f" of {between.join(sizes[:-1])} and {sizes[-1]}"
    elif len(set(sizes)) > 1:
        spread = f" of {clustering.counts.min():,} to {clustering.counts.max():,}"
    rows = counted(int(clustering.counts.sum()), "row")
    return f"{rows} in {counted(clustering.k, 'cluster')}{spread}, by {basis}."


def cautions(clustering: Clustering) -> list[str]:
    """What a reader of the result must be warned of."""
    level = clustering.level_finding
    return [*clustering.warnings, *([level.sentence] if level else [])]


def run_account(clustering: Clustering) -> str:
    """The cost, why the run stopped, and what the search gained over the plain run."""
    fit, settings = clustering.fit, clustering.settings
    cost = f"Cost {number(fit.cost, 6)} ({settings.distance.cost_meaning})."
    if settings.set_aside and settings.scale != "none":
        cost += " The rows that remain are scaled afresh, so it cannot be compared with all rows'."
    stop = STOP_REASONS[fit.stop]
    start = "the given centres"
    if isinstance(settings.init, str) and len(settings.start_rows) < settings.k:
        start = f"the {INIT_TITLES[settings.init]} start with seed {settings.seed}"
    plain = f"The plain run from {start} took {counted(fit.plain.n_iter, 'iteration')}"
    if not settings.search:
        return f"{cost} {plain}, and stopped because {stop}."
    if fit.offsets is not None:
        return f"{cost} It is the lowest that the search found within the size limits."
    gain = 1 - fit.cost / fit.plain.cost if fit.plain.cost else 0.0
    outcome = f"cut that by {percent(gain)}" if gain > 1e-9 else "found nothing better"
    return (
        f"{cost} {plain} and cost {number(fit.plain.cost, 6)}; the search {outcome}. "
        f"The last run stopped because {stop}."
    )
