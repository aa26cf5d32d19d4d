"""Which widget shows which value, and what the analyst has changed in them."""

import itertools
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from kmeans_core.errors import InputError

# A tab that outlives the server sends its old widgets' values, which must reach no new widget.
_widget_numbers = itertools.count(time.time_ns())


@dataclass(eq=False)
class Binding:
    """A widget, the value that it was last known to have, and what takes a new one."""

    key: str
    value: object
    on_change: Callable[[Any], object]


@dataclass(eq=False)
class Bindings:
    by_name: dict[str, Binding] = field(default_factory=dict)
    complaints: dict[str, str] = field(default_factory=dict)  # why a widget's value was not taken

    def clear(self) -> None:
        self.by_name, self.complaints = {}, {}

    def bind(self, name: str, value: object, on_change: Callable[[Any], object]) -> str:
        """The widget's key. A value that the analyst did not enter there gets a new widget.

        The browser sends all its widgets' values with every change. Were the old widget told the
        new value, a quick second change would send the old one back, as if the analyst had chosen
        it.
        """
        known = self.by_name.get(name)
        key = known.key if known and known.value == value else f"{name} {next(_widget_numbers)}"
        self.by_name[name] = Binding(key, value, on_change)
        return key

    def take_changes(self) -> None:
        """Hand on what the analyst has changed since the last run.

        Streamlit's own callbacks would lose a change whenever the next one cuts its run short.
        """
        self.complaints = {}
        for name, binding in list(self.by_name.items()):
            new = st.session_state.get(binding.key, binding.value)
            if new != binding.value and name in self.by_name:
                try:
                    binding.on_change(new)
                except InputError as error:
                    self.complaints[name] = str(error)
                finally:
                    binding.value = new
