"""Cluster numbers other than by size, so that a refit can keep those of an earlier model."""

from dataclasses import replace

import numpy as np

from kmeans_core.engine import Fit
from kmeans_core.settings import Settings


def in_numbering(fit: Fit, settings: Settings) -> Fit:
    """A fit that is numbered by size, under `settings.numbering` if that is for this k."""
    if len(settings.numbering) != settings.k:
        return fit
    numbers = np.array(settings.numbering, fit.labels.dtype) - 1
    order = np.argsort(numbers)
    history = tuple(step.in_order(order) for step in fit.history)
    return replace(fit, labels=numbers[fit.labels], history=history)
