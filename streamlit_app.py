"""The app's navigation and the frame that all pages share."""

from pathlib import Path

import streamlit as st

from pages.parts.server import startup
from pages.parts.server.frontend import RECEIPTS, UNCOMPRESSED
from pages.parts.server.visitors import COOKIE

PAGES = {
    "data": "Data",
    "cluster": "Cluster",
    "choose_k": "Choose k",
    "compare": "Compare starts",
    "export": "Export",
    "assign": "Assign new rows",
}
MIDDLEWARE = [COOKIE, RECEIPTS, UNCOMPRESSED]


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


# With a plain script beside a pages/ folder, a deep link to a cold server would skip the frame.
app = st.App(main, lifespan=startup.lifespan, middleware=MIDDLEWARE)
