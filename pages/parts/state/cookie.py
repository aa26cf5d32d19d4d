"""The cookie by which a browser finds its work again."""

import hashlib
import secrets

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Set on the way in, over anything that the client sent under these names.
TOKEN, RETURNING = "X-Workbench-Token", "X-Workbench-Returning"


def token() -> tuple[str | None, bool]:
    """This browser's secret, and whether it had one before this tab connected."""
    headers = st.context.headers
    return headers.get(TOKEN), headers.get(RETURNING) == "1"


def _with_cookie(app: ASGIApp) -> ASGIApp:
    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "websocket":
            await app(scope, receive, send)
            return
        connection = HTTPConnection(scope)
        # Cookies know no ports, so the name keeps two apps on one host apart.
        origin = connection.headers.get("origin", "")
        name = f"workbench-{hashlib.sha256(origin.encode()).hexdigest()[:12]}"
        known = connection.cookies.get(name)
        value = known or secrets.token_urlsafe(32)
        headers = MutableHeaders(scope=scope)
        headers[TOKEN], headers[RETURNING] = value, "1" if known else "0"
        # With no Path, it is sent to the socket's folder alone, wherever a proxy has put that.
        cookie = f"{name}={value}; HttpOnly; SameSite=Strict"
        cookie += "; Secure" if origin.startswith("https:") else ""

        async def answer(message: Message) -> None:
            if message["type"] == "websocket.accept" and not known:
                sent = message.get("headers") or ()
                message["headers"] = [*sent, (b"set-cookie", cookie.encode())]
            await send(message)

        await app(scope, receive, answer)

    return handle


COOKIE = Middleware(_with_cookie)
