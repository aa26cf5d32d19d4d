"""Widgets that show a value of the session, and do not own it."""

from collections.abc import Callable, Iterable
from typing import Any

import streamlit as st

from kmeans_core.steering.analysis import Upload
from pages.parts import visitors
from pages.parts.session import current
from pages.parts.show import literal


def bound(name: str, value: object, on_change: Callable[[Any], object]) -> dict[str, Any]:
    """The arguments that make a widget show `value` and hand each new one to `on_change`.

    If that raises an `InputError`, the widget goes back and `complain(name)` says why.
    """
    shown_as = "default" if isinstance(value, list) else "value"
    return {"key": current().bindings.bind(name, value, on_change), shown_as: value}


def clearable(name: str, value: object, on_change: Callable[[Any], object]) -> dict[str, Any]:
    """As `bound`, for a number box that may be emptied. One with a default snaps back to it."""
    key = current().bindings.bind(name, value, on_change)
    if key not in st.session_state:
        st.session_state[key] = value
    return {"key": key, "value": None}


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
    value, change = getattr(current().settings, field_name), setter(field_name)
    if options is not None:
        return picked(field_name, options, value, change)
    return bound(widget or field_name, list(value) if isinstance(value, tuple) else value, change)


def setter(field_name: str) -> Callable[[Any], None]:
    return lambda new: current().change(**{field_name: new})


def button(
    label: str, action: Callable[[], object], key: str | None = None, **options: Any
) -> None:
    """The next run begins with `action`, once it has taken what was typed before the click."""
    st.button(label, key, on_click=current().bindings.clicked.append, args=(action,), **options)


def changing(words: str | None = None, /, **changes: Any) -> Callable[[], None]:
    """An action that sets these settings. `words` say what Undo will undo, if they do not."""
    return lambda: current().change(words, **changes)


def offer(text: str, label: str, action: Callable[[], object], key: str = "") -> None:
    """A line of Markdown, with a quiet button at its end."""
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        st.markdown(text, width="stretch")
        button(label, action, current().key(f"{label} {key}"), type="tertiary")


def complain(name: str) -> None:
    """Say why the widget's last value was not taken, if it was not."""
    if complaint := current().bindings.complaints.get(name):
        st.error(literal(complaint))


def uploader(label: str, name: str, take: Callable[[Upload], object], **options: Any) -> None:
    """Hands each file to `take` and empties itself, so it never names a file that is not in use."""
    counter = f"{name} uploads"
    key = f"{name} file {st.session_state.get(counter, 0)}"  # Only a new key empties an uploader.

    def arrived() -> None:
        if file := st.session_state.get(key):
            take(Upload(file.getvalue(), file.name))
            st.session_state[counter] = st.session_state.get(counter, 0) + 1
            visitors.drop_uploads()

    st.file_uploader(label, key=key, on_change=arrived, **options)
