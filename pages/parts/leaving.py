"""Releasing a visitor's data after their tab has closed.

Streamlit keeps a closed tab's session so that it can reconnect, and drops an overdue one only when
another tab closes. On a quiet server the last visitors' tables would stay in memory for good.
"""

import asyncio
import gc

import streamlit as st
from streamlit.runtime import Runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

# An overdue session can no longer be closed, so it is closed a round before its time is up.
ROUNDS_A_LIFETIME = 4

_rounds_away: dict[str, int] = {}


def note_visitor() -> None:
    if context := get_script_run_ctx():
        _rounds_away[context.session_id] = 0


async def release_the_absent() -> None:
    """Runs on the server's event loop for as long as it serves."""
    lifetime = max(1, st.get_option("server.disconnectedSessionTTL"))
    while True:
        await asyncio.sleep(lifetime / ROUNDS_A_LIFETIME)
        runtime = Runtime.instance()
        for visitor, rounds in list(_rounds_away.items()):
            _rounds_away[visitor] = 0 if runtime.is_active_session(visitor) else rounds + 1
        gone = [v for v, rounds in list(_rounds_away.items()) if rounds >= ROUNDS_A_LIFETIME - 1]
        for visitor in gone:
            del _rounds_away[visitor]
            runtime.close_session(visitor)
        if gone:
            _return_memory()


def _return_memory() -> None:
    import pyarrow

    gc.collect()
    pyarrow.default_memory_pool().release_unused()
