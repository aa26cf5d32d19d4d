"""A model as a JSON file: what it holds, its checks, and migrations from earlier formats."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import field, fields, make_dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kmeans_core.errors import InputError
from kmeans_core.limits import MAX_BYTES
from kmeans_core.model.model import Model
from kmeans_core.preprocessing.pipeline import Pipeline
from kmeans_core.preprocessing.records import StoredFormError, UnknownFieldError, parsed, plain
from kmeans_core.preprocessing.settings import Settings
from kmeans_core.preprocessing.step import STEPS, Step
from kmeans_core.tables.table import ColumnType, as_table
from kmeans_core.tables.values import Values
from kmeans_core.wording import shortened

Stored = dict[str, Any]

PRODUCT = "kmeans-workbench model"
FORMAT = 3  # Format 2 is the same without a checksum.
LINE_WIDTH = 100
MAX_COUNT = 2**53
# Always written, and required: if one were lost, its default would silently change clusters.
ESSENTIAL_SETTINGS = ("features", "k", "metric", "missing")
EDITABLE = ("names", "descriptions", "actions")  # outside the checksum
TRIAL_CELLS = {"number": 1.0, "date": pd.Timestamp("2020-01-01"), "text": "a", "boolean": True}

# The file's sections are the model's fields, with the pipeline split into `features` and `steps`.
_AS_IN_MODEL = [each for each in fields(Model) if each.name not in ("settings", "pipeline")]
Document = make_dataclass(
    "Document",
    [
        ("settings", Settings),
        ("features", dict[str, ColumnType]),
        ("steps", tuple[Stored, ...]),
        *((each.name, each.type, field(default=each.default)) for each in _AS_IN_MODEL),
    ],
)


def to_json(model: Model) -> str:
    steps = tuple({"step": step.kind, **plain(step)} for step in model.pipeline.steps)
    rest = (getattr(model, each.name) for each in _AS_IN_MODEL)
    document = Document(model.settings, dict(model.pipeline.types), steps, *rest)
    stored = {**plain(document), "settings": plain(model.settings, ESSENTIAL_SETTINGS)}
    heading = {"kind": PRODUCT, "format": FORMAT, "checksum": _checksum(stored)}
    return _laid_out(heading | stored) + "\n"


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
    version = document.pop("format", None)
    if type(version) is not int or version < 1:
        raise _damaged("it does not say which format it has")
    if version > FORMAT:
        raise _newer(f"format {version}")
    checksum = document.pop("checksum", None)
    try:
        model = _model_in(_from_format_1(document) if version == 1 else document)
        fault = next(_faults(model, has_checksum=version >= 3), None)
        if version >= 3 and checksum != _checksum(document):
            fault = "more than its names and descriptions have changed since it was saved"
    except UnknownFieldError as error:
        raise _newer(str(error)) from error
    except StoredFormError as error:
        raise _damaged(str(error)) from error
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise _damaged(f"its parts do not fit together ({error})") from error
    if fault:
        raise _damaged(fault)
    return model


def _checksum(stored: Stored) -> str:
    """A digest that survives an editor's changes of layout, of key order, and of 1.0 into 1."""
    fixed = {key: value for key, value in stored.items() if key not in EDITABLE}
    values = json.loads(json.dumps(fixed, default=_scalar), parse_int=float)
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def _model_in(stored: Stored) -> Model:
    document: Any = parsed(Document, stored)
    for name in ESSENTIAL_SETTINGS:
        if name not in stored["settings"]:
            raise StoredFormError(f"settings.{name} is missing")
    steps = tuple(_step_in(dict(step), f"steps.{at}") for at, step in enumerate(document.steps))
    pipeline = Pipeline(document.features, steps, document.settings.missing)
    rest = {each.name: getattr(document, each.name) for each in _AS_IN_MODEL}
    return Model(document.settings, pipeline, **rest)


def _step_in(stored: Stored, place: str) -> Step:
    if not isinstance(kind := stored.pop("step", None), str):
        raise StoredFormError(f"{place}.step is missing")
    if kind not in STEPS:
        raise UnknownFieldError(f"the step “{kind}”")
    return parsed(STEPS[kind], stored, place)


def _faults(model: Model, *, has_checksum: bool) -> Iterator[str]:
    """Yield faults in the parts that no checksum covers. Each check relies on earlier ones."""
    settings, pipeline, training = model.settings, model.pipeline, model.training
    k = len(training.counts)
    if len(model.names) != k or not {len(model.descriptions), len(model.actions)} <= {0, k}:
        yield f"it should hold the names and figures of {k} clusters"
    if has_checksum:
        return
    yield from (f"its “{kind}” step is missing" for kind in _missing_steps(model))
    if [step.stage for step in pipeline.steps] != sorted(step.stage for step in pipeline.steps):
        yield "its steps are out of order"
    types = pipeline.selected_types(training.columns)
    if unknown := [name for name in settings.named_columns if name not in types]:
        yield f"its settings name “{unknown[0]}”, which is not among its columns"
    for name, column_type in pipeline.types.items():
        if name not in settings.features or column_type != types[name]:
            yield f"the feature “{name}” is not as its settings and columns have it"
    width = len(pipeline.coordinates)
    if len(model.centers) != settings.k or {*map(len, model.centers + model.start)} != {width}:
        yield f"it should hold {settings.k} centres of {width} numbers each"
    by_cluster = training.weights, training.mean_distances, training.radii, model.centers
    by_coordinate = training.present, training.means, training.spreads
    if {*map(len, by_cluster)} != {k} or {*map(len, by_coordinate)} != {pipeline.spans[-1].stop}:
        yield f"it should hold the figures of {settings.k} clusters and {width} coordinates"
    placed = sum(training.counts)
    nested = 0 < placed <= training.clustered_rows <= training.rows < MAX_COUNT
    if not nested or not all(0 <= n <= placed for n in training.counts + training.present):
        yield "its counts of rows do not add up"
    if len(model.offsets) not in (0, k) or not _places_a_trial_row(model):
        yield "its steps and centres give a trial row no place"


def _missing_steps(model: Model) -> list[str]:
    """The kinds of step that the settings call for, but that the model lacks."""
    settings, steps = model.settings, model.pipeline.steps
    numeric = {feature.name for feature in model.pipeline.features if feature.is_numeric}
    wanted = {
        "roll_up": settings.roll_up,
        "missing_codes": settings.missing_codes,
        "tick_boxes": model.pipeline.types.keys() & set(chain(*settings.tick_boxes)),
        "log": numeric & set(settings.log),
        "center_rows": len(numeric & set(settings.center_rows)) > 1,
        "scale": True,
        "fill": settings.distance.learned,
        "shape": settings.distance.learned,
    }
    kinds = {step.kind for step in steps}
    missing = [kind for kind, is_wanted in wanted.items() if is_wanted and kind not in kinds]
    if not kinds & {"flagged", "flagged_since"}:
        missing.append("flagged")
    if sum(len(getattr(step, "conditions", ())) for step in steps) != len(settings.filters):
        missing.append("filter")
    return missing


def _places_a_trial_row(model: Model) -> bool:
    """Run dummy rows through the steps, so that inconsistent ones fail here, not on users' rows."""
    pipeline = model.pipeline
    cells = {name: [TRIAL_CELLS[column.kind]] for name, column in model.training.columns.items()}
    with suppress(InputError):  # A sound model may refuse these invented cells.
        pipeline.select(as_table(pd.DataFrame(cells)))
    if any(feature.holds_text for feature in pipeline.features):
        return False
    center = np.array(model.centers[:1])
    row = {}
    for name, column in pipeline.inputs.items():
        levels = ("a",) if column.kind in ("text", "boolean") else None
        row[name] = Values(np.array([0.0, np.nan]), levels)
    with np.errstate(divide="raise", over="ignore", invalid="ignore"):
        points = pipeline.points(row)
        pipeline.decode(center)
    return points.shape[1] == len(model.centers[0])


def _from_format_1(document: Stored) -> Stored:
    """The document in today's format. Format 1 had no steps, but a record for each feature."""
    preparation, training = document.pop("preparation"), document["training"]
    features = {feature["name"]: feature for feature in preparation["features"]}
    columns = {column["name"]: column["type"] for column in training["columns"]}
    measures = {name: old for name, old in features.items() if old["role"] == "measure"}
    categories = {name: old for name, old in features.items() if name not in measures}

    def picked(of: Stored, *keys: str) -> Stored:
        return {name: {key: old[key] for key in keys} for name, old in of.items()}

    steps: list[Stored] = [{"step": "flagged_since", "rows": training["rows"]}]
    if digests := preparation["set_aside"]:
        marks = {"columns": columns, "digests": digests}
        steps.append({"step": "set_aside", "rows": {"by_all": marks}})
    if answers := {name: old["order"] for name, old in measures.items() if old["order"]}:
        steps.append({"step": "order", "answers": answers})
    if categories:
        steps.append({"step": "levels", "slots": picked(categories, "levels", "rare")})
    logs = {name: old["log_unit"] for name, old in measures.items() if old["log_unit"] is not None}
    if logs:
        steps.append({"step": "log", "units": logs})
    heights = {name: old["height"] for name, old in categories.items()}
    units = picked(measures, "offset", "divisor")
    steps.append({"step": "scale", "units": units, "heights": heights})
    return document | {
        "features": {name: old["type"] for name, old in features.items()},
        "steps": steps,
        "training": training | {"columns": columns},
    }


def _laid_out(value: object, indent: str = "") -> str:
    """Indented JSON, in which a list of plain values, such as a centre, takes one line."""
    inner = indent + "  "
    if isinstance(value, tuple) and value and isinstance(value[0], tuple | dict):
        items = ",\n".join(inner + _laid_out(item, inner) for item in value)
        return f"[\n{items}\n{indent}]"
    line = json.dumps(value, ensure_ascii=False, default=_scalar)
    if not isinstance(value, dict) or len(indent + line) <= LINE_WIDTH:
        return line
    fields = ",\n".join(
        f"{inner}{_laid_out(key)}: {_laid_out(item, inner)}" for key, item in value.items()
    )
    return f"{{\n{fields}\n{indent}}}"


def _scalar(value: np.generic) -> object:
    return value.item()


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
