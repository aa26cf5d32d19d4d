"""What a model file holds, and the checks that it passes on loading.

A step or a field with a default can be added within a format, since a file leaves out what is at
its default. Renaming or removing one, or changing a default, makes a new format: raise `FORMAT`,
and add to `migrations.py`. tests/reuse/test_stored_formats.py notices which has happened.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from kmeans_core.model.fitted import FittedModel, Points
from kmeans_core.model.training import FARTHEST, Training
from kmeans_core.preprocessing.pipeline import Pipeline, steps_from
from kmeans_core.settings import Settings
from kmeans_core.stored import StoredFormError, parsed, plain
from kmeans_core.tables.table import ColumnType

FORMAT = 2
MAX_COUNT = 2**53
# Always written, and required: were one lost, its default would quietly move rows.
ESSENTIAL_SETTINGS = ("features", "k", "metric", "missing")


@dataclass(frozen=True)
class Document:
    """The file's sections. Each step stores itself."""

    settings: Settings
    features: dict[str, ColumnType]
    steps: tuple[dict[str, Any], ...]
    centers: Points
    names: tuple[str, ...]
    start: Points
    training: Training
    offsets: tuple[float, ...] = ()


_SHARED = [field.name for field in fields(FittedModel) if field.name != "pipeline"]


def document_of(model: FittedModel) -> dict[str, Any]:
    document = Document(
        features=dict(model.pipeline.types),
        steps=tuple(step.stored() for step in model.pipeline.steps),
        **{name: getattr(model, name) for name in _SHARED},
    )
    return {**plain(document), "settings": plain(model.settings, ESSENTIAL_SETTINGS)}


def model_in(stored: dict[str, Any]) -> FittedModel:
    """From a document of the current format."""
    document = parsed(Document, stored)
    for name in ESSENTIAL_SETTINGS:
        if name not in stored["settings"]:
            raise StoredFormError(f"settings.{name} is missing")
    pipeline = Pipeline(document.features, steps_from(document.steps), document.settings.missing)
    model = FittedModel(pipeline=pipeline, **{name: getattr(document, name) for name in _SHARED})
    for fault in _inconsistencies(model):
        raise StoredFormError(fault)
    return model


def _inconsistencies(model: FittedModel) -> Iterator[str]:
    """The ways in which fields, each of the right type, disagree. Only the first can be trusted."""
    settings, pipeline, training = model.settings, model.pipeline, model.training
    yield from pipeline.faults()
    types = pipeline.selected_types(training.columns)
    if not pipeline.types.keys() <= set(settings.features):
        yield "its features are not those of its settings"
    if unknown := [name for name in settings.named_columns if name not in types]:
        yield f"its settings name “{unknown[0]}”, which is not among its columns"
    if settings != settings.without_positions():
        yield "its settings hold row positions"
    for name, column_type in pipeline.types.items():
        if column_type != types[name] or column_type.decimal not in (".", ","):
            yield f"the type of “{name}” is unclear"

    k, width = settings.k, len(pipeline.coordinates)
    if len(model.centers) != k or not _has_width(model.centers, width):
        yield f"it should hold {k} centres of {width} numbers each"
    if len(model.offsets) not in (0, k):
        yield f"it should hold {k} offsets, or none"
    if len(model.start) > k or not _has_width(model.start, width):
        yield "its start rows do not match its centres"
    by_cluster = (training.counts, training.weights, training.mean_distances, training.radii)
    if any(len(figures) != k for figures in (model.names, *by_cluster)):
        yield f"it should hold the names and figures of {k} clusters"
    if any(len(f) != width for f in (training.present, training.means, training.spreads)):
        yield f"it should hold the figures of {width} coordinates"
    placed = sum(training.counts)
    counts = (*training.counts, *training.present)
    nested = 0 < placed <= training.clustered_rows <= training.rows < MAX_COUNT
    if not nested or not all(0 <= n <= placed for n in counts):
        yield "its counts of rows do not add up"
    if min(*training.radii, *training.mean_distances, *training.spreads) < 0:
        yield "a distance is negative"
    with np.errstate(over="ignore"):
        overflows = not np.isfinite(np.square(model.centers + model.start).sum())
    # A sound model has such a centre only if its table had an absurd cell, which the spreads show.
    if overflows and max(training.spreads) < FARTHEST / MAX_COUNT:
        yield "a centre is too large to measure from"


def _has_width(points: Points, width: int) -> bool:
    return all(len(point) == width for point in points)
