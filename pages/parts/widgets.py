"""Widgets that show a value of the session, and do not own it."""

from collections.abc import Callable, Iterable
from typing import Any

import streamlit as st

from pages.parts.show import literal
from pages.parts.state.session import current


def bound(name: str, value: object, on_change: Callable[[Any], object]) -> dict[str, Any]:
    """The arguments that make a widget show `value` and hand each new one to `on_change`.

    If that raises an `InputError`, the widget goes back and `complain(name)` says why.
    """
    shown_as = "default" if isinstance(value, list) else "value"
    return {"key": current().bindings.bind(name, value, on_change), shown_as: value}


def picked(
    name: str, options: Iterable[object], value: object, on_change: Callable[[Any], object]
) -> dict[str, Any]:
    """As `bound`, for a selectbox or radio buttons."""
    options = list(options)
    index = options.index(value) if value in options else None
    return {
        "key": current().bindings.bind(name, value, on_change),
        "options": options,
        "index": index,
    }


def setting(
    field_name: str, options: Iterable[object] | None = None, widget: str = ""
) -> dict[str, Any]:
    """The arguments that tie a widget to a setting. A second widget for it needs a name."""
    session = current()
    value = getattr(session.settings, field_name)

    def change(new: object) -> None:
        session.change(**{field_name: new})

    if options is not None:
        return picked(field_name, options, value, change)
    return bound(widget or field_name, list(value) if isinstance(value, tuple) else value, change)


def complain(name: str) -> None:
    """Say why the widget's last value was not taken, if it was not."""
    if complaint := current().bindings.complaints.get(name):
        st.error(literal(complaint))
