"""A glance at a log's amounts, for guessing what marks its returns."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kmeans_core.preprocessing.row_settings import RETURN_WORDS, RollUp
from kmeans_core.tables.statistics import Floats
from kmeans_core.tables.values import spellings, values_of


def amounts_of(plan: RollUp, columns: Mapping[str, pd.Series]) -> Floats:
    with np.errstate(over="ignore"):
        return np.asarray(np.prod([values_of(columns[n]).numbers for n in plan.amount], axis=0))


def marks_return(column: pd.Series) -> NDArray[np.bool_]:
    values = values_of(column)
    if values.levels is None:
        return values.numbers < 0
    return ~np.isnan(values.recode(spellings(RETURN_WORDS)))
