"""Sending downloads as they are: compressing a large CSV takes ten times as long as making it."""

from starlette.middleware import Middleware
from starlette.types import ASGIApp, Receive, Scope, Send


def _without_compression(app: ASGIApp) -> ASGIApp:
    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            scope["headers"] = [pair for pair in scope["headers"] if pair[0] != b"accept-encoding"]
        await app(scope, receive, send)

    return handle


UNCOMPRESSED = Middleware(_without_compression)
