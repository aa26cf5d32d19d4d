"""A run as a table, in the units of the analyst's own columns."""

import numpy as np
import pandas as pd

from kmeans_core.comparing.race import Lane, Race
from kmeans_core.model.placement import names_beside_added
from kmeans_core.preprocessing.matrix import as_compared


def iteration_table(race: Race, lane: Lane) -> pd.DataFrame:
    """One row for each centre at each iteration. Iteration 0 is the start.

    Centres are numbered in the order picked. Under cosine a centre is a direction, given here
    at the size of an average row.
    """
    k, pipeline = race.clustering.k, race.clustering.matrix.pipeline
    centers = np.concatenate([step.centers for step in lane.history])
    if race.clustering.settings.distance.directional:
        size = race.view.center_length or np.linalg.norm(race.X, axis=1).mean()
        centers = as_compared(centers, race.clustering.settings.metric) * size
    lead = {
        "iteration": np.repeat(np.arange(len(lane.history)), k),
        "cost": np.repeat([step.cost for step in lane.history], k),
        "rows_reassigned": np.repeat([race.reassigned(lane, i) for i in range(lane.n_iter + 1)], k),
        "centre": np.tile(np.arange(1, k + 1), len(lane.history)),
    }
    names = names_beside_added(list(pipeline.types), list(lead))
    decoded = zip(names, pipeline.features, pipeline.decode(centers).values(), strict=True)
    return pd.DataFrame(lead | {name: feature.written(own) for name, feature, own in decoded})
