"""Saved work: one zip archive with the table's file, the analyst's choices and the model.

An archive is untrusted input, so it holds only JSON and the table, each part is read in memory
within a size limit, and every field is checked.
"""

import io
import json
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from kmeans_core.errors import InputError
from kmeans_core.files import APP_FOLDER, download_name
from kmeans_core.limits import MAX_BYTES
from kmeans_core.model.model import Model
from kmeans_core.model.model_file import load_model
from kmeans_core.preprocessing.records import StoredFormError, UnknownFieldError, parsed, plain
from kmeans_core.preprocessing.settings import ROW_POSITIONS, Settings
from kmeans_core.samples import Sample
from kmeans_core.steering.analysis import Analysis, Upload
from kmeans_core.steering.captions import RowKey
from kmeans_core.steering.choices import SELECTING, TUNING, Choices
from kmeans_core.tables.reading.reader import ARCHIVE_ERRORS
from kmeans_core.tables.table import Kind
from kmeans_core.wording import shortened

FORMAT = 1
ENDING = ".kmwork"
CHOICES, TABLE, MODEL = "kmeans-workbench.json", "table", "model.json"  # the parts, in this order
MAX_JSON_BYTES = 128 * 1024**2  # room to list every row of the largest table
NAME_OFFSET = 30  # where a zip archive has the name of its first part


@dataclass(frozen=True)
class SavedWork:
    upload: Upload
    choices: Choices
    model: Model | None  # None if the choices gave no clusters


@dataclass(frozen=True)
class _Contents:
    """The archive's JSON part, apart from its format number."""

    name: str  # the name of the table's file
    sheet: str | None = None
    choices: Choices = field(default_factory=Choices)


@dataclass(frozen=True)
class _Reading:
    """The types that a stored reading is checked against."""

    header_row: int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    types: dict[str, Kind] | None = None


@dataclass(frozen=True)
class _Rows:
    """The type that a stored list of rows is checked against."""

    keys: tuple[RowKey, ...]


def file_name(analysis: Analysis) -> str:
    return download_name(analysis.readings.name, ENDING)


def save(analysis: Analysis) -> bytes:
    upload, choices = analysis.origin, analysis.choices
    if isinstance(upload, Sample):
        upload, choices = _file_of(upload), _without_reading(choices)
    contents = _Contents(upload.name, upload.sheet, choices)
    file = io.BytesIO()
    # The fastest compression level saves nearly as much space as the slowest.
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(CHOICES, json.dumps({"format": FORMAT, **plain(contents)}))
        archive.writestr(TABLE, upload.data)
        with suppress(InputError):
            model = analysis.solution_of(analysis.choices).clustering.model
            archive.writestr(MODEL, model.to_json())
    return file.getvalue()


def _file_of(sample: Sample) -> Upload:
    if isinstance(sample.source, str):
        return Upload((APP_FOLDER / "data" / sample.source).read_bytes(), sample.source)
    return Upload(sample.table().frame.to_parquet(index=False), f"{sample.title}.parquet")


def _without_reading(choices: Choices) -> Choices:
    """A sample's reading is its size and seed, which no longer apply once it is a file."""
    return replace(choices, reading={}, pinned=choices.pinned and _without_reading(choices.pinned))


def is_saved_work(data: bytes) -> bool:
    """Whether a file is saved work. Its first hundred bytes are enough to tell."""
    return data.startswith(b"PK\x03\x04") and data.startswith(CHOICES.encode(), NAME_OFFSET)


def load(data: bytes) -> SavedWork:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            contents = _contents(_part(archive, CHOICES, MAX_JSON_BYTES))
            table = _part(archive, TABLE, MAX_BYTES)
            has_model = MODEL in archive.namelist()
            model = load_model(_part(archive, MODEL, MAX_JSON_BYTES)) if has_model else None
    except InputError:
        raise
    except UnknownFieldError as error:
        raise _newer(str(error)) from error
    except StoredFormError as error:
        raise _damaged(str(error)) from error
    except (*ARCHIVE_ERRORS, KeyError) as error:
        raise _damaged("it is cut short, or a part cannot be read") from error
    upload = Upload(table, contents.name, contents.choices.reading, contents.sheet)
    return SavedWork(upload, contents.choices, model)


def _part(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    part = archive.getinfo(name)
    if part.file_size > limit:
        raise InputError(f"The saved work's “{name}” is larger than its limit, {limit >> 20:,} MB.")
    # With other compression methods, even a short read can decompress an unbounded amount.
    if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise StoredFormError("it is compressed in another way")
    with archive.open(part) as stream:
        return stream.read(part.file_size + 1)


def _contents(text: bytes) -> _Contents:
    document = json.loads(text)
    version = document.pop("format", None) if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise StoredFormError("it does not say which format it has")
    if version > FORMAT:
        raise _newer(f"format {version}")
    contents = parsed(_Contents, document)
    pinned = contents.choices.pinned
    pinned = pinned and replace(_typed(pinned), pinned=None)
    return replace(contents, choices=replace(_typed(contents.choices), pinned=pinned))


def _typed(choices: Choices) -> Choices:
    """The choices with their JSON values checked, and converted as `Settings` converts them."""
    tunings = {
        kind: replace(tuning, settings=_settings(tuning.settings, TUNING))
        for kind, tuning in choices.tunings.items()
    }
    reading = plain(parsed(_Reading, choices.reading, "reading"))
    selection = _settings(choices.selection, SELECTING)
    return replace(choices, reading=reading, selection=selection, tunings=tunings)


def _settings(stored: Mapping[str, Any], known: tuple[str, ...]) -> dict[str, Any]:
    if unknown := stored.keys() - known:
        raise UnknownFieldError(f"settings.{min(unknown)}")
    others = {name: value for name, value in stored.items() if name not in ROW_POSITIONS}
    settings = parsed(Settings, {"features": [], **others}, "settings")
    return {
        name: getattr(settings, name) if name in others else parsed(_Rows, {"keys": value}).keys
        for name, value in stored.items()
    }


def _damaged(fault: str) -> InputError:
    return InputError(
        f"The saved work is damaged: {shortened(fault, 300).rstrip('.')}. Use another copy."
    )


def _newer(what: str) -> InputError:
    return InputError(
        f"The saved work has {shortened(what, 100)}, from a newer release. "
        "Upgrade K-means Workbench to open it."
    )
