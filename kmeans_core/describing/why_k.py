"""Why there are this many clusters, for the report and the workbook."""

from kmeans_core.clustering.clustering import Clustering
from kmeans_core.clustering.sampled import pick_k
from kmeans_core.errors import InputError
from kmeans_core.validation.picking import USUAL_KS
from kmeans_core.wording import counted

# Past this many coordinates, trying every k takes longer than all the rest of a report.
MOST_COORDINATES = 300


def why_this_k(clustering: Clustering) -> str:
    """The reason for the suggested k, and whether this is that one."""
    untried = "No other number was tried for this file; the app's Choose k page compares them."
    if clustering.matrix.X.shape[1] > MOST_COORDINATES:
        return untried
    try:
        found = clustering.matrix.memo.get(
            ("suggested k", clustering.settings.metric),
            lambda: pick_k(clustering.source, clustering.settings),
        )
    except InputError:
        return untried
    best, tried = found.ranking[0], f"Of {min(USUAL_KS)} to {max(USUAL_KS)} clusters"
    if best == clustering.k:
        return f"{tried}, the Workbench suggests {best}. {found.reason}"
    return (
        f"The analyst chose {counted(clustering.k, 'cluster')}. {tried}, the Workbench would "
        f"suggest {best}: {found.reason[0].lower()}{found.reason[1:]}"
    )
