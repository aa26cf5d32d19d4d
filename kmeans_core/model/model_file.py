"""A model as a JSON file, and back.

The file mirrors the fields of `Model` and of what it holds. Changing the name, the type or the
choices of one makes a new format, which tests/reuse/test_stored_formats.py notices. Then raise
`FORMAT`, and bring older documents up to date in `_model_in`.
"""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kmeans_core.errors import InputError
from kmeans_core.limits import MAX_BYTES
from kmeans_core.model.model import Model, Points
from kmeans_core.preprocessing.preparation import Category, Feature
from kmeans_core.tables.values import positions
from kmeans_core.wording import shortened

if TYPE_CHECKING:
    from pydantic import TypeAdapter

PRODUCT = "kmeans-workbench model"
FORMAT = 1
LINE_WIDTH = 100
MAX_COUNT = 2**53


def to_json(model: Model) -> str:
    return _laid_out({"kind": PRODUCT, "format": FORMAT, **asdict(model)}) + "\n"


def load_model(path_or_bytes: str | os.PathLike[str] | bytes) -> Model:
    """The model in a file that `Model.save` wrote."""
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
    model = _model_in(document)
    for fault in _inconsistencies(model):
        raise _damaged(fault)
    return model


def _laid_out(value: object, indent: str = "") -> str:
    """Indented JSON, in which a list of plain values, such as a centre, takes one line."""
    inner = indent + "  "
    if isinstance(value, tuple) and value and isinstance(value[0], tuple | dict):
        items = ",\n".join(inner + _laid_out(item, inner) for item in value)
        return f"[\n{items}\n{indent}]"
    line = json.dumps(value, ensure_ascii=False, default=lambda scalar: scalar.item())
    if not isinstance(value, dict) or len(indent + line) <= LINE_WIDTH:
        return line
    fields = ",\n".join(f'{inner}"{key}": {_laid_out(item, inner)}' for key, item in value.items())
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


def _model_in(document: dict[str, Any]) -> Model:
    from pydantic import ValidationError

    version = document.pop("format", None)
    if type(version) is not int or version < 1:
        raise _damaged("it does not say which format it has")
    if version > FORMAT:
        raise InputError(
            f"The model file has format {shortened(str(version), 12)}, from a newer release. "
            f"This one reads up to format {FORMAT}: upgrade K-means Workbench to open it."
        )
    try:
        (model,) = _validator().validate_json(json.dumps([document]))
    except ValidationError as error:
        # Where a field has several possible types, the deepest complaint is the telling one.
        fault = max(error.errors(), key=lambda found: len(found["loc"]))
        place = ".".join(map(str, fault["loc"][1:])) or "its content"
        raise _damaged(f"{place}: {fault['msg'].removeprefix('Value error, ')}") from error
    except RecursionError as error:
        raise _damaged("it is nested too deeply") from error
    # A lost field must not quietly take its default.
    for place in _absent(asdict(model), document, ""):
        raise _damaged(f"{place} is missing")
    return model


@cache
def _validator() -> "TypeAdapter[tuple[Model]]":
    from pydantic import ConfigDict, TypeAdapter

    # A dataclass cannot be given a configuration itself, but inherits that of a tuple around it.
    config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)
    return TypeAdapter(tuple[Model], config=config)


def _absent(expected: object, found: Any, place: str) -> Iterator[str]:
    if isinstance(expected, dict):
        for key, value in expected.items():
            if key in found:
                yield from _absent(value, found[key], f"{place}{key}.")
            else:
                yield place + key
    elif isinstance(expected, tuple) and expected and isinstance(expected[0], dict):
        for position, pair in enumerate(zip(expected, found, strict=True)):
            yield from _absent(*pair, f"{place}{position}.")


def _inconsistencies(model: Model) -> Iterator[str]:
    """The ways in which fields, each of the right type, disagree. Only the first can be trusted."""
    settings, preparation, training = model.settings, model.preparation, model.training
    names = [feature.name for feature in preparation.features]
    types = {column.name: column.type for column in training.columns}
    if not names:
        yield "it has no features"
    if len(set(names)) < len(names) or len(types) < len(training.columns):
        yield "a column is listed twice"
    if not set(names) <= set(settings.features):
        yield "its features are not those of its settings"
    if unknown := [name for name in settings.named_columns if name not in types]:
        yield f"its settings name “{unknown[0]}”, which is not among its columns"
    if preparation.missing != settings.missing:
        yield "its settings and its preparation treat blanks differently"
    if settings.start_rows or settings.set_aside:
        yield "its settings hold row positions"
    if not all(re.fullmatch("[0-9a-f]{16}", digest) for digest in preparation.set_aside):
        yield "a row set aside has no valid digest"
    for feature in preparation.features:
        if feature.type != types[feature.name] or feature.type.decimal not in (".", ","):
            yield f"the type of “{feature.name}” is unclear"
        yield from (f"“{feature.name}” {fault}" for fault in _feature_faults(feature))

    k, width = settings.k, len(preparation.coordinates)
    if len(model.centers) != k or not _has_width(model.centers, width):
        yield f"it should hold {k} centres of {width} numbers each"
    if len(model.start) > k or not _has_width(model.start, width):
        yield "its start rows do not match its centres"
    by_cluster = (training.counts, training.weights, training.mean_distances, training.radii)
    if any(len(figures) != k for figures in (model.names, *by_cluster)):
        yield f"it should hold the names and figures of {k} clusters"
    if any(len(f) != width for f in (training.present, training.means, training.spreads)):
        yield f"it should hold the figures of {width} coordinates"
    placed = sum(training.counts)
    counts = (*training.counts, *training.present)
    if not 0 < placed <= training.rows < MAX_COUNT or not all(0 <= n <= placed for n in counts):
        yield "its counts of rows do not add up"
    if min(*training.radii, *training.mean_distances, *training.spreads) < 0:
        yield "a distance is negative"
    with np.errstate(over="ignore"):
        if not np.isfinite(np.square(model.centers + model.start).sum()):
            yield "a centre is too large to measure from"


def _feature_faults(feature: Feature) -> Iterator[str]:
    if isinstance(feature, Category):
        levels, scale = feature.levels + feature.rare, feature.height
        if scale * scale == np.inf:
            yield "has a scale that is too large to measure with"
    else:
        levels, scale = feature.order, feature.divisor
        if feature.log_unit is not None and feature.log_unit <= 0:
            yield "has a log unit that is not above 0"
    if scale <= 0:
        yield "has a scale that is not above 0"
    has_levels = feature.type.kind in ("text", "boolean")
    if bool(levels) != has_levels or (isinstance(feature, Category) and not has_levels):
        yield f"is not prepared as a {feature.type.kind} column"
    if len(positions(levels)) < len(levels):
        yield "lists a value twice"


def _has_width(points: Points, width: int) -> bool:
    return all(len(point) == width for point in points)
