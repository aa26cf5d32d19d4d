"""Getting the kernels ready behind the first page."""

import asyncio
import gc
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from kmeans_core.engine import warm_up
from kmeans_core.engine.silhouette import warm_up as warm_up_silhouette
from pages.parts.leaving import release_the_absent


def _warm_up() -> None:
    warm_up()
    warm_up_silhouette()
    # Streamlit collects garbage after every run, which would otherwise walk all that is imported.
    gc.freeze()


_warming = threading.Thread(target=_warm_up, name="warm-up", daemon=True)


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    _warming.start()
    releasing = asyncio.create_task(release_the_absent())
    yield
    releasing.cancel()


def is_warming(wait: float) -> bool:
    """Whether the kernels are still not ready after waiting for up to `wait` seconds."""
    if _warming.is_alive():
        _warming.join(wait)
    return _warming.is_alive()
