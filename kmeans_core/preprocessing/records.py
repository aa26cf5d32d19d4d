"""Helpers for frozen dataclasses: converting fields, and storing and parsing them as JSON."""

import json
from collections.abc import Callable, Iterable
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from typing import Annotated, Any, TypeVar, cast

Record = TypeVar("Record")


class StoredFormError(ValueError):
    """A stored record is invalid. The message says what is wrong, and where."""


class UnknownFieldError(StoredFormError):
    """A name that this release does not know, which a later one may have written."""


def convert_fields(record: Any) -> None:
    """Pass each field's value through the functions that it is `Annotated` with."""
    for field in fields(record):
        for convert in getattr(field.type, "__metadata__", ()):
            object.__setattr__(record, field.name, convert(getattr(record, field.name)))


def as_texts(names: str | Iterable[object] | None) -> tuple[str, ...]:
    if names is None:
        return ()
    return (names,) if isinstance(names, str) else tuple(map(str, names))


def distinct(items: Iterable[Record]) -> tuple[Record, ...]:
    return tuple(dict.fromkeys(items))


def optional(convert: Callable[[Any], object]) -> Callable[[Any], object]:
    """Wrap `convert` so that None passes through unchanged."""
    return lambda value: None if value is None else convert(value)


Names = Annotated[tuple[str, ...], as_texts, distinct]
OptionalName = Annotated[str | None, optional(str)]


def plain(value: object, always: tuple[str, ...] = ()) -> Any:
    """The value as dicts, tuples and scalars.

    A field at its default is left out, unless named in `always`, so that a release that lacks the
    field can still open the files that do not use it.
    """
    if is_dataclass(value):
        stored = {}
        for field in fields(value):
            item, factory = getattr(value, field.name), field.default_factory
            if field.name in always or item != (field.default if factory is MISSING else factory()):
                stored[field.name] = plain(item)
        return stored
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return tuple(map(plain, value)) if isinstance(value, tuple) else value


def parsed(record: type[Record], value: object, place: str = "") -> Record:
    """The inverse of `plain`: build a `record` from `value`. Errors name `place` as their path."""
    from pydantic import ValidationError  # Only loading pays for the import.

    try:
        loaded: Record = _validator(cast(Any, record)).validate_json(json.dumps([value]))[0]
    except ValidationError as error:
        # Where a field has several possible types, the deepest error says the most.
        fault = max(error.errors(), key=lambda each: len(each["loc"]))
        where = ".".join(map(str, (*filter(None, [place]), *fault["loc"][1:]))) or "its content"
        if fault["type"] == "unexpected_keyword_argument":
            raise UnknownFieldError(where) from error
        if fault["type"] == "missing":
            raise StoredFormError(f"{where} is missing") from error
        raise StoredFormError(f"{where}: {fault['msg'].removeprefix('Value error, ')}") from error
    except RecursionError as error:
        raise StoredFormError("it is nested too deeply") from error
    return loaded


@cache
def _validator(record: Any) -> Any:
    from pydantic import ConfigDict, TypeAdapter

    # A dataclass cannot be given a configuration itself, but inherits that of a tuple around it.
    config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)
    return TypeAdapter(tuple[record], config=config)
