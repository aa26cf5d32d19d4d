"""The one way that a file comes in."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from pages.parts.state import visitors
from pages.parts.state.analysis import Upload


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
