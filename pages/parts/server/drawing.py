"""Letting the browser draw a new chart before the rest of the page is worked out and sent.

A browser lays out all that has arrived before it paints, and on a laptop it shares the processor
with the server. So it reports back once it has drawn: see the script in `frame`.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import uuid4

import streamlit as st
from starlette.middleware import Middleware
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from pages.parts.state import cookie

LONGEST_WAIT = 1.0  # seconds. A tab in the background draws nothing.

_awaited: dict[str, threading.Event] = {}  # by ticket


@contextmanager
def first(content: object) -> Iterator[str]:
    """Yields a ticket for a chart's `layout.meta`. If `content` is new, ends once that is drawn."""
    ticket = st.session_state.setdefault("chart ticket", uuid4().hex)
    drawn = _awaited[ticket] = threading.Event()
    try:
        yield ticket
        is_browser = cookie.token()[0] is not None
        if is_browser and st.session_state.get("chart content") != content:
            st.session_state["chart content"] = content
            drawn.wait(LONGEST_WAIT)
    finally:
        if _awaited.get(ticket) is drawn:
            _awaited.pop(ticket, None)


def _with_receipts(app: ASGIApp) -> ASGIApp:
    # Unlike a route, this is found under any base path.
    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].endswith("/chart-drawn"):
            await app(scope, receive, send)
            return
        if drawn := _awaited.get(scope["query_string"].decode("latin-1")):
            drawn.set()
        await Response(status_code=204)(scope, receive, send)

    return handle


RECEIPTS = Middleware(_with_receipts)
