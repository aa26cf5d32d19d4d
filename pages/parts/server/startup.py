"""Getting ready behind the first page. The server listens before any heavy library is loaded."""

import asyncio
import gc
import os
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module

from pages.parts.server.visitors import release_the_absent


def _warm_up() -> None:
    # Collecting garbage would walk all that is imported: now, and after each of Streamlit's runs.
    gc.disable()
    try:
        # The first run enters by the same module, so the two threads never import crosswise.
        import_module("pages.parts.data.loading")
    finally:
        gc.freeze()
        gc.enable()
    from kmeans_core.engine import warm_up

    warm_up()
    import_module("scipy.sparse.csgraph")
    import_module("scipy.optimize")  # It pairs the clusters before a change with those after.
    gc.collect()
    gc.freeze()


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    # Our own threads use the cores. OpenBLAS's would spin beside them on small products.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    threading.Thread(target=_warm_up, name="warm-up", daemon=True).start()
    releasing = asyncio.create_task(release_the_absent())
    yield
    releasing.cancel()
