"""A model as a JSON file: what it holds, its checks, and migrations from earlier formats."""

import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from kmeans_core.errors import InputError
from kmeans_core.limits import MAX_BYTES
from kmeans_core.model.fitted import FittedModel, Points
from kmeans_core.model.training import FARTHEST, Training
from kmeans_core.preprocessing.edits import cluster_count
from kmeans_core.preprocessing.pipeline import Pipeline, steps_from
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.preprocessing.stored import StoredFormError, UnknownFieldError, parsed, plain
from kmeans_core.tables.table import ColumnType
from kmeans_core.wording import shortened

Stored = dict[str, Any]


def migrated(document: Stored, version: int) -> Stored:
    try:
        for migrate in _MIGRATIONS[version - 1 :]:
            document = migrate(document)
    except KeyError as error:
        raise StoredFormError(f"{error.args[0]} is missing") from error
    except (TypeError, ValueError, AttributeError) as error:
        raise StoredFormError(f"it is not laid out as format {version} ({error})") from error
    return document


def _from_format_1(document: Stored) -> Stored:
    """Each feature held all of its own preparation, which steps now share out."""
    preparation, training = document.pop("preparation"), document["training"]
    features = {feature["name"]: feature for feature in preparation["features"]}
    columns = {column["name"]: column["type"] for column in training["columns"]}
    measures = {name: own for name, own in features.items() if own["role"] == "measure"}
    categories = {name: own for name, own in features.items() if name not in measures}

    def picked(of: Stored, *keys: str) -> Stored:
        return {name: {key: own[key] for key in keys} for name, own in of.items()}

    steps: list[Stored] = [{"step": "flagged_since", "rows": training["rows"]}]
    if digests := preparation["set_aside"]:
        marks = {"columns": columns, "digests": digests}
        steps.append({"step": "set_aside", "rows": {"by_all": marks}})
    if answers := {name: own["order"] for name, own in measures.items() if own["order"]}:
        steps.append({"step": "order", "answers": answers})
    if categories:
        steps.append({"step": "levels", "slots": picked(categories, "levels", "rare")})
    logs = {name: own["log_unit"] for name, own in measures.items() if own["log_unit"] is not None}
    if logs:
        steps.append({"step": "log", "units": logs})
    heights = {name: own["height"] for name, own in categories.items()}
    units = picked(measures, "offset", "divisor")
    steps.append({"step": "scale", "units": units, "heights": heights})
    return document | {
        "features": {name: own["type"] for name, own in features.items()},
        "steps": steps,
        "training": training | {"columns": columns},
    }


_MIGRATIONS: list[Callable[[Stored], Stored]] = [_from_format_1]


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
    descriptions: tuple[str, ...] = ()
    actions: tuple[str, ...] = ()
    halves: tuple[Points, ...] = ()
    edited_centers: Points = ()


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
    try:
        k = cluster_count(k, settings.edits)
    except InputError as error:
        yield str(error)
    splits = sum(edit.action == "split" for edit in settings.edits)
    shapes = [np.shape(points) for points in (*model.halves, model.edited_centers)]
    if shapes != [(2, width)] * splits + [(k, width) if settings.edits else (0,)]:
        yield "its centres do not match its merges and splits"
    for optional in ("descriptions", "actions"):
        if len(getattr(model, optional)) not in (0, k):
            yield f"it should hold {k} {optional}, or none"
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


PRODUCT = "kmeans-workbench model"
LINE_WIDTH = 100


def to_json(model: FittedModel) -> str:
    return _laid_out({"kind": PRODUCT, "format": FORMAT, **document_of(model)}) + "\n"


def load(path_or_bytes: str | os.PathLike[str] | bytes) -> FittedModel:
    data = path_or_bytes if isinstance(path_or_bytes, bytes) else _contents(path_or_bytes)
    _check_size(len(data))
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        if PRODUCT.encode() in data[:200]:
            raise _damaged(f"it is cut short or is not valid JSON ({error})") from error
        document = None
    if not isinstance(document, dict) or document.pop("kind", None) != PRODUCT:
        raise InputError(
            "This is not a model file. A model is the JSON file that the Export page or "
            "“kmeans-workbench cluster --model” saves."
        )
    version = document.pop("format", None)
    if type(version) is not int or version < 1:
        raise _damaged("it does not say which format it has")
    if version > FORMAT:
        raise _newer(f"format {version}")
    try:
        return model_in(migrated(document, version))
    except UnknownFieldError as error:
        raise _newer(str(error)) from error
    except StoredFormError as error:
        raise _damaged(str(error)) from error


def _laid_out(value: object, indent: str = "") -> str:
    """Indented JSON, in which a list of plain values, such as a centre, takes one line."""
    inner = indent + "  "
    if isinstance(value, tuple) and value and isinstance(value[0], tuple | dict):
        items = ",\n".join(inner + _laid_out(item, inner) for item in value)
        return f"[\n{items}\n{indent}]"
    line = json.dumps(value, ensure_ascii=False, default=lambda scalar: scalar.item())
    if not isinstance(value, dict) or len(indent + line) <= LINE_WIDTH:
        return line
    fields = ",\n".join(
        f"{inner}{_laid_out(key)}: {_laid_out(item, inner)}" for key, item in value.items()
    )
    return f"{{\n{fields}\n{indent}}}"


def _contents(path: str | os.PathLike[str]) -> bytes:
    try:
        _check_size(Path(path).stat().st_size)
        return Path(path).read_bytes()
    except OSError as error:
        name = shortened(os.fspath(path), 200)
        raise InputError(f"The model “{name}” could not be read: {error.strerror}.") from error


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"The model file is larger than the limit of {MAX_BYTES >> 30} GB.")


def _damaged(fault: str) -> InputError:
    return InputError(
        f"The model file is damaged: {shortened(fault, 300).rstrip('.')}. "
        "Use another copy, or save the model again."
    )


def _newer(what: str) -> InputError:
    return InputError(
        f"The model file has {shortened(what, 100)}, from a newer release. "
        "This one cannot read it: upgrade K-means Workbench to open it."
    )
