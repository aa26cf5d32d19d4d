"""A run as a table, in the units of the analyst's own columns."""

import numpy as np
import pandas as pd

from kmeans_core.comparing.race import Lane, Race
from kmeans_core.model.placement import names_beside_added
from kmeans_core.preprocessing.matrix import as_compared
from kmeans_core.preprocessing.preparation import Category, Feature
from kmeans_core.tables.values import dates_from
from kmeans_core.tables.weighted import Floats


def iteration_table(race: Race, lane: Lane) -> pd.DataFrame:
    """One row for each centre at each iteration. Iteration 0 is the start.

    Centres are numbered in the order picked. Under cosine a centre is a direction, given here
    at the size of an average row.
    """
    k, preparation = race.clustering.k, race.clustering.matrix.preparation
    centers = np.concatenate([step.centers for step in lane.history])
    if race.clustering.settings.metric == "cosine":
        size = race.view.center_length or np.linalg.norm(race.X, axis=1).mean()
        centers = as_compared(centers, "cosine") * size
    lead = {
        "iteration": np.repeat(np.arange(len(lane.history)), k),
        "cost": np.repeat([step.cost for step in lane.history], k),
        "rows_reassigned": np.repeat([step.reassigned for step in lane.history], k),
        "centre": np.tile(np.arange(1, k + 1), len(lane.history)),
    }
    names = names_beside_added([feature.name for feature in preparation.features], list(lead))
    values = {
        name: _decoded(feature, centers[:, span])
        for name, feature, span in zip(names, preparation.features, preparation.spans, strict=True)
    }
    return pd.DataFrame(lead | values)


def _decoded(feature: Feature, coordinates: Floats) -> object:
    if isinstance(feature, Category):
        levels = np.array(feature.slots, object)[coordinates.argmax(axis=1)]
        return np.where(coordinates.any(axis=1), levels, None)  # A median may hold no level.
    values = feature.decode(coordinates[:, 0])
    return dates_from(values) if feature.type.kind == "date" else values
