"""The answer at the top of Compare starts, which is known only once the evidence is in."""

import time
from functools import cache

import streamlit as st

from kmeans_core.progress import Progress
from pages.parts.state import work


class Headline:
    """The last answer stays until there is something new to say, so the race does not jump."""

    def __init__(self) -> None:
        self._slot = cache(st.container().empty)
        self._answered = False

    def say(self, answer: str, lead: str = "") -> None:
        self._answered = True
        self._write(
            f"{lead} **{answer}** [See the evidence](#evidence), or watch two runs:".strip()
        )

    def waiting(self, progress: Progress) -> Progress:
        """`progress`, which also takes the last answer down if the new one is slow to come."""
        due, said = time.monotonic() + work.QUIET_SECONDS, ""

        def report(share: float) -> None:
            nonlocal said
            progress(share)
            text = f"[The evidence](#evidence) is {share:.0%} in. Meanwhile, watch two runs:"
            if not self._answered and text != said and time.monotonic() > due:
                self._write(said := text)

        return report

    def _write(self, text: str) -> None:
        self._slot().markdown(text)
