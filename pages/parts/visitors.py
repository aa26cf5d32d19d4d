"""Finding a browser's work again by a cookie, and releasing all of it when its time is up.

Streamlit keeps a closed tab's session so that it can reconnect, and drops an overdue one only when
another tab closes. It drops a download only after two more runs. On a quiet server, the last
visitors' data would stay in memory for good.
"""

import asyncio
import ctypes
import gc
import hashlib
import os
import platform
import secrets
import threading
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.runtime import Runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.state import SessionState

from kmeans_core.memory import MEMORY_BYTES

if TYPE_CHECKING:  # The server starts before the core is imported.
    from kmeans_core.steering.analysis import Analysis, Upload

KEEP_HOURS = float(os.environ.get("KMEANS_WORKBENCH_KEEP_HOURS") or 8)
KEEPING = (
    f"Work is kept in memory for {KEEP_HOURS:g} {'hour' if KEEP_HOURS == 1 else 'hours'} after its "
    "last tab closes, while the app and the browser keep running."
)
# The time between clean-ups. A download is fetched at once, and freed after two.
ROUND_SECONDS = 15
RELOAD_SECONDS = 5  # Work is always kept at least this long, so that it survives a reload.
ABSENT_BYTES = 2 * MEMORY_BYTES  # the total for the files and tables of visitors who have left
# Request headers that `with_cookie` sets, overwriting any that the client sent under these names.
TOKEN, RETURNING = "X-Workbench-Token", "X-Workbench-Returning"


@dataclass(eq=False)
class UserStore:
    """All that one browser has worked on. It outlives a reload, and its tabs share it."""

    analyses: list["Analysis"] = field(default_factory=list)  # the one last used comes first
    uploads: dict[str, Any] = field(default_factory=dict)  # by uploader: a model, or new rows
    page_states: dict[tuple[int, type], Any] = field(default_factory=dict)  # by analysis and type
    expired: bool = False  # whether earlier work has expired and the visitor has yet to be told
    times_cleared: int = 0
    last_seen: float = field(default_factory=time.time)  # A monotonic clock stops in sleep.

    @property
    def files(self) -> list["Analysis"]:
        """The analyses whose files are still held."""
        return [analysis for analysis in self.analyses if analysis.readings.file]

    @property
    def size(self) -> int:
        """The bytes of its files and tables."""
        return sum(
            len(analysis.readings.file or b"") + analysis.readings.table_bytes
            for analysis in self.analyses
        )

    def find(self, upload: "Upload", sheet: str | None) -> "Analysis | None":
        """The earlier analysis of this file and sheet, if there is one."""
        return next((old for old in self.analyses if old.readings.come_from(upload, sheet)), None)

    def bring_forward(self, analysis: "Analysis") -> list["Analysis"]:
        """Make this the open analysis, and fit the others into the memory budget.

        Returns those whose files were closed to make room. Their choices stay.
        """
        if self.analyses[:1] == [analysis]:
            return []
        others = [other for other in self.analyses if other is not analysis]
        self.analyses, closed = [analysis, *others], []
        # The previous file is kept whatever its size, so that opening a wrong one can be undone.
        last_file = next((other for other in others if other.readings.file), None)
        others.sort(key=lambda other: not other.is_touched)
        table_room = result_room = MEMORY_BYTES // 4
        for other in others:  # Files get room first, as tables can be read from them again.
            file_bytes = len(other.readings.file or b"")
            if file_bytes > table_room and other is not last_file:
                other.drop_tables()
                other.readings.origin = None
                closed.append(other)
            else:
                table_room = max(0, table_room - file_bytes)
        for other in others:
            if other.readings.table_bytes > table_room:
                other.drop_tables()
            table_room -= other.readings.table_bytes
            result_room -= other.shrink(result_room)
        return closed

    def clear(self) -> None:
        self.analyses, self.uploads, self.page_states = [], {}, {}
        self.times_cleared += 1


def token() -> tuple[str | None, bool]:
    """This browser's secret, and whether it had one before this tab connected."""
    headers = st.context.headers
    return headers.get(TOKEN), headers.get(RETURNING) == "1"


def with_cookie(app: ASGIApp) -> ASGIApp:
    """Middleware that gives each browser a secret in a cookie, and passes it on to `token`."""

    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "websocket":
            await app(scope, receive, send)
            return
        connection = HTTPConnection(scope)
        # Cookies ignore ports, so the origin goes in the name to keep two apps on one host apart.
        origin = connection.headers.get("origin", "")
        name = f"workbench-{hashlib.sha256(origin.encode()).hexdigest()[:12]}"
        known = connection.cookies.get(name)
        value = known or secrets.token_urlsafe(32)
        headers = MutableHeaders(scope=scope)
        headers[TOKEN], headers[RETURNING] = value, "1" if known else "0"
        # With no Path, the cookie is sent only to the WebSocket's folder, wherever a proxy puts it.
        cookie = f"{name}={value}; HttpOnly; SameSite=Strict"
        cookie += "; Secure" if origin.startswith("https:") else ""

        async def answer(message: Message) -> None:
            if message["type"] == "websocket.accept" and not known:
                sent = message.get("headers") or ()
                message["headers"] = [*sent, (b"set-cookie", cookie.encode())]
            await send(message)

        await app(scope, receive, answer)

    return handle


@dataclass
class Tab:
    """A Streamlit session, as the server sees it from outside any run."""

    state: SessionState
    store: UserStore
    times_cleared: int
    last_seen: float = field(default_factory=time.time)


_stores: dict[str, UserStore] = {}  # by the cookie's token
_tabs: dict[str, Tab] = {}  # by Streamlit's session
_released = threading.Event()  # set if any data was released since the last clean-up


def browser_store() -> UserStore:
    secret, returning = token()
    store = _stores.setdefault(secret, UserStore(expired=returning)) if secret else UserStore()
    store.last_seen = time.time()
    return store


def register_tab(store: UserStore) -> None:
    context = get_script_run_ctx()
    if context and (served := Runtime.instance().get_app_session(context.session_id)):
        _tabs[context.session_id] = Tab(served.session_state, store, store.times_cleared)


def drop_uploads() -> None:
    """Remove this tab's uploads from Streamlit, which would keep them until the tab closes."""
    if context := get_script_run_ctx():
        context.uploaded_file_mgr.remove_session_files(context.session_id)


def drop_tab_data() -> None:
    """Drop what Streamlit holds for this tab, and every finished download."""
    st.session_state.clear()
    if (context := get_script_run_ctx()) and (tab := _tabs.get(context.session_id)):
        _wipe(tab.state)
    drop_uploads()
    _released.set()
    for _ in range(2):  # The first pass marks unused files, and the second deletes them.
        Runtime.instance().media_file_mgr.remove_orphaned_files()


async def release_the_absent() -> None:
    """Periodically release closed tabs and expired work, on the server's event loop."""
    keep = max(RELOAD_SECONDS, KEEP_HOURS * 3600)
    # Streamlit cannot close a session that is past its TTL, so close it at half that time.
    grace = max(1, st.get_option("server.disconnectedSessionTTL")) / 2
    was_released = False
    while True:
        await asyncio.sleep(min(ROUND_SECONDS, keep / 2, grace / 2))
        for session_id in list(_tabs):
            _release_tab(session_id, min(grace, keep))
        _release_stores(keep)
        is_released = _released.is_set()
        _released.clear()
        Runtime.instance().media_file_mgr.remove_orphaned_files()
        if is_released or was_released:  # Twice, as a run in progress still held its table.
            _return_memory()
        was_released = is_released


def _release_tab(session_id: str, grace: float) -> None:
    """Close the session if its tab has been gone for `grace` seconds, or its work is forgotten."""
    runtime, tab = Runtime.instance(), _tabs[session_id]
    forgotten = tab.times_cleared != tab.store.times_cleared
    if served := runtime.get_app_session(session_id):
        tab.last_seen = tab.store.last_seen = time.time()
        if forgotten:  # The work was cleared in another tab.
            served.request_rerun(None)
    elif forgotten or time.time() - tab.last_seen >= grace:
        del _tabs[session_id]
        runtime.close_session(session_id)
        _wipe(tab.state)  # The server holds on to the last session that it served.
        if not any(other.store is tab.store for other in _tabs.values()):
            for analysis in tab.store.analyses:
                analysis.shrink(0)  # Results can be worked out again, unlike the choices.
        _released.set()


def _wipe(state: SessionState) -> None:
    # `clear` would leave the callbacks of every widget ever shown, and they refer to the data.
    SessionState.__init__(state)


def _release_stores(keep: float) -> None:
    """Clear expired stores, and the least recently used ones if they exceed `ABSENT_BYTES`."""
    now, attended, room = time.time(), [tab.store for tab in _tabs.values()], ABSENT_BYTES
    for secret, store in sorted(_stores.items(), key=lambda pair: -pair[1].last_seen):
        if store in attended or now - store.last_seen < RELOAD_SECONDS:
            continue
        if now - store.last_seen > keep or room <= 0:
            del _stores[secret]
            store.clear()
            _released.set()
        room -= store.size


def _return_memory() -> None:
    """Collect garbage, and hand the freed memory back to the operating system."""
    import pyarrow

    gc.unfreeze()  # The freeze at start-up may have included the first visitors' data.
    gc.collect()
    gc.freeze()
    pyarrow.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":  # It keeps freed memory for itself unless asked.
        ctypes.CDLL(None).malloc_trim(0)
