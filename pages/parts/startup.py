"""Getting ready behind the first page. The server listens before any heavy library is loaded."""

import asyncio
import gc
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module

from pages.parts.leaving import release_the_absent


def _warm_up() -> None:
    # The first run enters by the same module, so the two threads never import crosswise.
    import_module("pages.parts.loading")
    from kmeans_core.analysis.clustering import cluster_table
    from kmeans_core.analysis.judging.verdict import verdict_of
    from kmeans_core.analysis.samples import DOGS
    from kmeans_core.engine import silhouette, warm_up

    # A small job loads the libraries that the first upload and the first chart would wait for.
    table = DOGS.table()
    warm_up()
    verdict_of(cluster_table(table, DOGS.settings))
    silhouette.warm_up()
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
