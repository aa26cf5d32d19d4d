"""K-means Workbench: find the groups in a table."""

from kmeans_core.analysis.clustering import Clustering, cluster_table
from kmeans_core.analysis.judging.sweep import Sweep, choose_k
from kmeans_core.analysis.model import Model
from kmeans_core.analysis.settings import Settings, suggest_settings
from kmeans_core.engine import Fit, initial_centers, kmeans, lloyd
from kmeans_core.engine.silhouette import silhouette
from kmeans_core.errors import InputError
from kmeans_core.tables.reading import read_table
from kmeans_core.tables.table import Table

__all__ = [
    "Clustering",
    "Fit",
    "InputError",
    "Model",
    "Settings",
    "Sweep",
    "Table",
    "choose_k",
    "cluster_table",
    "initial_centers",
    "kmeans",
    "lloyd",
    "read_table",
    "silhouette",
    "suggest_settings",
]
