"""K-means Workbench: find the groups in a table."""

from kmeans_core.analysis.clustering import Clustering, cluster_table
from kmeans_core.analysis.comparing import Comparison, compare_inits
from kmeans_core.analysis.judging.sweep import Sweep, choose_k
from kmeans_core.analysis.model import Model
from kmeans_core.analysis.reuse.model_file import load_model
from kmeans_core.analysis.settings import Settings, suggest_settings
from kmeans_core.engine import Fit, initial_centers, kmeans, lloyd
from kmeans_core.engine.silhouette import silhouette
from kmeans_core.errors import InputError
from kmeans_core.tables.reading import read_table
from kmeans_core.tables.table import Table

__all__ = [
    "Clustering",
    "Comparison",
    "Fit",
    "InputError",
    "Model",
    "Settings",
    "Sweep",
    "Table",
    "choose_k",
    "cluster_table",
    "compare_inits",
    "initial_centers",
    "kmeans",
    "lloyd",
    "load_model",
    "read_table",
    "silhouette",
    "suggest_settings",
]
