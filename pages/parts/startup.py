"""Getting the kernels ready behind the first page."""

import asyncio
import gc
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from kmeans_core.analysis.clustering import cluster_table
from kmeans_core.analysis.judging.verdict import verdict_of
from kmeans_core.analysis.samples import DOGS
from kmeans_core.engine import warm_up
from kmeans_core.engine.silhouette import warm_up as warm_up_silhouette
from kmeans_core.figures.scatter import scatter
from pages.parts.leaving import release_the_absent


def _warm_up() -> None:
    # A small job loads the libraries that the first upload and the first chart would wait for.
    table = DOGS.table()
    warm_up()
    clustering = cluster_table(table, DOGS.settings)
    scatter(clustering).figure.to_json()
    verdict_of(clustering)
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
