"""Releasing a visitor's data after their tab has closed.

Streamlit keeps a closed tab's session so that it can reconnect, and drops an overdue one only when
another tab closes. On a quiet server the last visitors' tables would stay in memory for good.
"""

import asyncio
import ctypes
import gc
import platform
from dataclasses import dataclass

import streamlit as st
from streamlit.runtime import Runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.state import SessionState

# An overdue session can no longer be closed, so it is closed a round before its time is up.
ROUNDS_A_LIFETIME = 4


@dataclass
class Visitor:
    state: SessionState
    rounds_away: int = 0


_visitors: dict[str, Visitor] = {}


def note_visitor() -> None:
    context = get_script_run_ctx()
    if context and (served := Runtime.instance().get_app_session(context.session_id)):
        _visitors[context.session_id] = Visitor(served.session_state)


async def release_the_absent() -> None:
    """Runs on the server's event loop for as long as it serves."""
    lifetime = max(1, st.get_option("server.disconnectedSessionTTL"))
    while True:
        await asyncio.sleep(lifetime / ROUNDS_A_LIFETIME)
        if [session_id for session_id in list(_visitors) if _release_if_gone(session_id)]:
            _return_memory()


def _release_if_gone(session_id: str) -> bool:
    runtime, visitor = Runtime.instance(), _visitors[session_id]
    visitor.rounds_away = 0 if runtime.is_active_session(session_id) else visitor.rounds_away + 1
    if visitor.rounds_away < ROUNDS_A_LIFETIME - 1:
        return False
    del _visitors[session_id]
    runtime.close_session(session_id)
    # The server holds on to the last session that it served, and `clear` would leave its widgets'
    # callbacks, which refer to the data.
    SessionState.__init__(visitor.state)
    return True


def _return_memory() -> None:
    import pyarrow

    gc.unfreeze()  # The first visitors came before the freeze at start-up.
    gc.collect()
    gc.freeze()
    pyarrow.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":  # It keeps freed memory for itself unless asked.
        ctypes.CDLL(None).malloc_trim(0)
