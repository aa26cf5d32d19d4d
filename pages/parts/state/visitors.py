"""Finding a browser's work again, and releasing all of it when its time is up.

Streamlit keeps a closed tab's session so that it can reconnect, and drops an overdue one only when
another tab closes. It drops a download only after two more runs. On a quiet server, the last
visitors' data would stay in memory for good.
"""

import asyncio
import ctypes
import gc
import platform
import threading
import time
from dataclasses import dataclass, field

import streamlit as st
from streamlit.runtime import Runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.state import SessionState

from kmeans_core.memory import MEMORY_BYTES
from pages.parts.state import cookie
from pages.parts.state.store import KEEP_HOURS, UserStore

KEEPING = (
    f"Work is kept in memory for {KEEP_HOURS:g} hour{'s' * (KEEP_HOURS != 1)} after its last tab "
    "closes, while the app and the browser keep running."
)
ROUND_SECONDS = 15  # A download is fetched at once, and is gone two rounds later.
RELOAD_SECONDS = 5  # However short the time that work is kept for, it outlasts a reload.
ABSENT_BYTES = 2 * MEMORY_BYTES  # for the tables of all who have left, together


@dataclass
class Tab:
    state: SessionState
    store: UserStore
    times_cleared: int
    last_seen: float = field(default_factory=time.time)


_stores: dict[str, UserStore] = {}  # by the cookie's token
_tabs: dict[str, Tab] = {}  # by Streamlit's session
_dropped = threading.Event()  # whether a tab has let go of its data since the last round


def browser_store() -> UserStore:
    token, returning = cookie.token()
    store = _stores.setdefault(token, UserStore(expired=returning)) if token else UserStore()
    store.last_seen = time.time()
    return store


def note_tab(store: UserStore) -> None:
    context = get_script_run_ctx()
    if context and (served := Runtime.instance().get_app_session(context.session_id)):
        _tabs[context.session_id] = Tab(served.session_state, store, store.times_cleared)


def drop_uploads() -> None:
    """Take this tab's uploads from Streamlit, which would keep them all until the tab closes."""
    if context := get_script_run_ctx():
        context.uploaded_file_mgr.remove_session_files(context.session_id)


def drop_tab_data() -> None:
    """Drop what Streamlit holds for this tab, and every finished download."""
    st.session_state.clear()
    if (context := get_script_run_ctx()) and (tab := _tabs.get(context.session_id)):
        _wipe(tab.state)
    drop_uploads()
    _dropped.set()
    for _ in range(2):  # The first pass only marks.
        Runtime.instance().media_file_mgr.remove_orphaned_files()


async def release_the_absent() -> None:
    """Runs on the server's event loop for as long as it serves."""
    keep = max(RELOAD_SECONDS, KEEP_HOURS * 3600)
    # An overdue session can no longer be closed, so it is closed well before its time is up.
    grace = max(1, st.get_option("server.disconnectedSessionTTL")) / 2
    while True:
        await asyncio.sleep(min(ROUND_SECONDS, keep / 2, grace / 2))
        released = [_release_tab(session_id, min(grace, keep)) for session_id in list(_tabs)]
        released += [_release_stores(keep), _dropped.is_set()]
        _dropped.clear()
        Runtime.instance().media_file_mgr.remove_orphaned_files()
        if any(released):
            _return_memory()


def _release_tab(session_id: str, grace: float) -> bool:
    runtime, tab = Runtime.instance(), _tabs[session_id]
    forgotten = tab.times_cleared != tab.store.times_cleared
    if served := runtime.get_app_session(session_id):
        tab.last_seen = tab.store.last_seen = time.time()
        if forgotten:  # in another tab
            served.request_rerun(None)
        return False
    if not forgotten and time.time() - tab.last_seen < grace:
        return False
    del _tabs[session_id]
    runtime.close_session(session_id)
    _wipe(tab.state)  # The server holds on to the last session that it served.
    if not any(other.store is tab.store for other in _tabs.values()):
        tab.store.drop_results()  # They can be worked out again, unlike what the analyst chose.
    return True


def _wipe(state: SessionState) -> None:
    # `clear` would leave the callbacks of every widget ever shown, and they refer to the data.
    SessionState.__init__(state)


def _release_stores(keep: float) -> bool:
    """Clear the stores that are overdue, and those left longest ago if there is too little room."""
    now, attended = time.time(), [tab.store for tab in _tabs.values()]
    room, released = ABSENT_BYTES, False
    for token, store in sorted(_stores.items(), key=lambda pair: -pair[1].last_seen):
        if store in attended or now - store.last_seen < RELOAD_SECONDS:
            continue
        if now - store.last_seen > keep or room <= 0:
            del _stores[token]
            store.clear()
            released = True
        room -= store.table_bytes
    return released


def _return_memory() -> None:
    import pyarrow

    gc.unfreeze()  # The first visitors came before the freeze at start-up.
    gc.collect()
    gc.freeze()
    pyarrow.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":  # It keeps freed memory for itself unless asked.
        ctypes.CDLL(None).malloc_trim(0)
