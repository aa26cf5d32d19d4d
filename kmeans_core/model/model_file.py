"""A model as a JSON file, and back. `schema.py` says what the file holds."""

import json
import os
from pathlib import Path

from kmeans_core.errors import InputError
from kmeans_core.limits import MAX_BYTES
from kmeans_core.model.fitted import FittedModel
from kmeans_core.model.migrations import migrated
from kmeans_core.model.schema import FORMAT, document_of, model_in
from kmeans_core.stored import StoredFormError, UnknownFieldError
from kmeans_core.wording import shortened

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
