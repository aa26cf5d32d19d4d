"""Comparing starts: two runs step by step, and many runs as evidence."""

from kmeans_core.starts.comparison import Comparison
from kmeans_core.starts.trial import compare_inits

__all__ = ["Comparison", "compare_inits"]
