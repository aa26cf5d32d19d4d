"""Getting the kernels ready behind the first page."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from kmeans_core.engine import warm_up
from kmeans_core.engine.silhouette import warm_up as warm_up_silhouette


def _warm_up() -> None:
    warm_up()
    warm_up_silhouette()


_warming = threading.Thread(target=_warm_up, name="warm-up", daemon=True)


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    _warming.start()
    yield


def is_warming(wait: float) -> bool:
    """Whether the kernels are still not ready after waiting for up to `wait` seconds."""
    if _warming.is_alive():
        _warming.join(wait)
    return _warming.is_alive()
