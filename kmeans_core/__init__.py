"""K-means Workbench: find the groups in a table.

Each name is imported when first used, so that nobody waits for libraries that they do not need.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kmeans_core.clustering import Clustering as Clustering
    from kmeans_core.clustering import cluster_table as cluster_table
    from kmeans_core.clustering import refit as refit
    from kmeans_core.engine import Fit as Fit
    from kmeans_core.engine import initial_centers as initial_centers
    from kmeans_core.engine import kmeans as kmeans
    from kmeans_core.engine import lloyd as lloyd
    from kmeans_core.engine.silhouette import silhouette as silhouette
    from kmeans_core.errors import InputError as InputError
    from kmeans_core.model.model import Model as Model
    from kmeans_core.model.model_file import load_model as load_model
    from kmeans_core.preprocessing.log_plan import RollUp as RollUp
    from kmeans_core.preprocessing.settings import Filter as Filter
    from kmeans_core.preprocessing.settings import Settings as Settings
    from kmeans_core.selection.first_guess import suggest_settings as suggest_settings
    from kmeans_core.selection.sweep import Sweep as Sweep
    from kmeans_core.selection.sweep import choose_k as choose_k
    from kmeans_core.starts import Comparison as Comparison
    from kmeans_core.starts import compare_inits as compare_inits
    from kmeans_core.tables.reading import read_table as read_table
    from kmeans_core.tables.table import Table as Table

_HOMES = {
    "clustering": ("Clustering", "cluster_table", "refit"),
    "starts": ("Comparison", "compare_inits"),
    "selection.sweep": ("Sweep", "choose_k"),
    "model.model": ("Model",),
    "model.model_file": ("load_model",),
    "preprocessing.log_plan": ("RollUp",),
    "preprocessing.settings": ("Filter", "Settings"),
    "selection.first_guess": ("suggest_settings",),
    "engine": ("Fit", "initial_centers", "kmeans", "lloyd"),
    "engine.silhouette": ("silhouette",),
    "errors": ("InputError",),
    "tables.reading": ("read_table",),
    "tables.table": ("Table",),
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = list(_HOME_OF)


def __getattr__(name: str) -> object:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
