"""Widgets that show a value from the session and hand on each change, but keep no value."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import streamlit as st

from kmeans_core.errors import InputError
from kmeans_core.steering.analysis import Upload
from pages.parts import visitors
from pages.parts.session import current
from pages.parts.show import literal


def bound(name: str, value: object, on_change: Callable[[Any], object]) -> dict[str, Any]:
    """The arguments that make a widget show `value` and hand each new one to `on_change`.

    If that raises an `InputError`, the widget goes back, and the reason is shown next to it.
    """
    shown_as = "default" if isinstance(value, list) else "value"
    return {"key": current().bindings.bind(name, value, on_change), shown_as: value}


def clearable(name: str, value: object, on_change: Callable[[Any], object]) -> dict[str, Any]:
    """As `bound`, for a number or date box that may be emptied, which a default would prevent."""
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
    key = current().bindings.bind(name, value, on_change)
    return {"key": key, "options": options, "index": index}


def setting(
    field_name: str, options: Iterable[object] | None = None, widget: str = ""
) -> dict[str, Any]:
    """The arguments that tie a widget to a setting. A second widget for it needs a name."""
    value, change = getattr(current().settings, field_name), setter(field_name)
    if options is not None:
        return picked(field_name, options, value, change)
    return bound(widget or field_name, list(value) if isinstance(value, tuple) else value, change)


def setter(field_name: str) -> Callable[[Any], None]:
    """A function that gives this setting a new value."""
    return lambda new: current().change(**{field_name: new})


def button(
    label: str, action: Callable[[], object], key: str | None = None, **options: Any
) -> None:
    """A button whose `action` runs at the start of the next run, after any widget changes."""
    st.button(label, key, on_click=current().bindings.clicked.append, args=(action,), **options)


def changing(words: str | None = None, /, **changes: Any) -> Callable[[], None]:
    """An action that changes these settings. The Undo button shows `words`, or else the changes."""
    return lambda: current().change(words, **changes)


def offer(text: str, label: str, action: Callable[[], object], key: str = "") -> None:
    """A line of Markdown, with a borderless button at its end."""
    with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
        st.markdown(text, width="stretch")
        button(label, action, current().key(f"{label} {key}"), type="tertiary")


def popover(label: str, name: str, **options: Any) -> Any:
    """A popover whose `open` tells whether its content is needed."""
    return st.popover(label, key=current().key(name), on_change="rerun", **options)


@contextmanager
def applying() -> Iterator[None]:
    """Wrap a change made midway through a page: rerun on success, or show the `InputError` here."""
    try:
        yield
    except InputError as error:
        st.error(literal(str(error)))
    else:
        st.rerun()


def uploader(label: str, name: str, take: Callable[[Upload], object], **options: Any) -> None:
    """An uploader that passes each file to `take`, then empties itself so no stale name shows."""
    counter = f"{name} uploads"
    key = f"{name} file {st.session_state.get(counter, 0)}"  # Only a new key empties an uploader.

    def arrived() -> None:
        if file := st.session_state.get(key):
            take(Upload(file.getvalue(), file.name))
            st.session_state[counter] = st.session_state.get(counter, 0) + 1
            visitors.drop_uploads()

    st.file_uploader(label, key=key, on_change=arrived, **options)
