"""The app's navigation, and warming up while the first page loads.

The server listens before any heavy library is loaded.
"""

import asyncio
import gc
import os
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

from pages.parts import frontend, visitors

PAGES = {
    "data": "Data",
    "cluster": "Cluster",
    "choose_k": "Choose k",
    "compare": "Compare starts",
    "export": "Export",
    "assign": "Assign new rows",
}
MIDDLEWARE = [
    Middleware(visitors.with_cookie),
    Middleware(frontend.with_receipts_and_no_compression),
]


def main() -> None:
    from pages.parts import layout

    # An emoji, because a Material icon would be fetched from Google.
    st.set_page_config(page_title="K-means Workbench", page_icon="🔷", layout="wide")
    folder = Path(__file__).resolve().parent / "pages"
    pages = [
        st.Page(folder / f"{name}.py", title=title, url_path=name, default=name == "data")
        for name, title in PAGES.items()
    ]
    layout.run(st.navigation(pages, position="top"))


def _warm_up() -> None:
    # Garbage collection would scan every imported object, both now and after each Streamlit run, so
    # it is paused during the imports and their objects are then frozen.
    gc.disable()
    try:
        # The first run imports this same module first, so the two threads cannot deadlock on
        # imports.
        import_module("pages.parts.layout")
    finally:
        gc.freeze()
        gc.enable()
    from kmeans_core.engine import warm_up

    warm_up()
    import_module("scipy.sparse.csgraph")
    import_module("scipy.optimize")  # used to match the clusters before and after a change
    gc.collect()
    gc.freeze()


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    # Our own threads use all cores. OpenBLAS's threads would only spin on small matrix products.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    threading.Thread(target=_warm_up, name="warm-up", daemon=True).start()
    releasing = asyncio.create_task(visitors.release_the_absent())
    yield
    releasing.cancel()


# With a plain script beside a pages/ folder, a deep link to a cold server would skip `main`.
app = st.App(main, lifespan=lifespan, middleware=MIDDLEWARE)
