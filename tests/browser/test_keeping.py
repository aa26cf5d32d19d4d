import time

import pytest
from playwright.sync_api import expect

from benchmarks.crowd import SHORT_STAY
from benchmarks.driving import ROOT, go_to, nudge, serve, settle, streamlit_command, upload, visit
from benchmarks.tables import write_table

pytestmark = pytest.mark.slow

# The app, with a page that names the tables that are still in memory.
WATCHED_APP = """
import weakref

import streamlit as st
from starlette.responses import PlainTextResponse
from starlette.routing import Route

import streamlit_app
from kmeans_core.tables.table import Table

tables = weakref.WeakSet()
Table.__new__ = lambda cls, *_, **__: tables.add(made := object.__new__(cls)) or made
names = Route("/tables", lambda _: PlainTextResponse(str([table.name for table in tables])))
app = st.App(
    streamlit_app.main,
    lifespan=streamlit_app.lifespan,
    middleware=streamlit_app.MIDDLEWARE,
    routes=[names],
)
"""


def downloaded_address(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the rows").click()
    download.value.path()
    return download.value.url


def holds_a_file(page, server):
    return "UploadedFileManager" in page.request.get(f"{server.url}/_stcore/metrics").text()


def test_work_outlives_a_reload_in_this_browser_alone_until_it_is_forgotten(
    browser, page, server, tmp_path
):
    file = write_table(tmp_path, 200, 3, False)
    page.goto(server.url)
    upload(page, file)
    expect(page.get_by_test_id("stFileUploader")).not_to_contain_text(file.name)
    assert not holds_a_file(page, server)
    go_to(page, "Cluster")
    nudge(page, "Seed")
    settle(page)
    page.get_by_role("textbox", name="Cluster 1").fill("Regulars")
    page.keyboard.press("Enter")
    page.locator(".kw-overview").get_by_text("Regulars").wait_for()

    page.reload()
    page.locator(".kw-overview").get_by_text("Regulars").wait_for()
    assert page.get_by_role("slider", name="Seed").input_value() == "1"
    stranger = visit(browser, page.url)
    stranger.get_by_test_id("stSidebar").get_by_text("dogs.csv").wait_for()
    stranger.close()

    settle(page)
    address = downloaded_address(page)
    page.get_by_role("button", name="Forget my work").click()
    page.get_by_role("button", name="Forget every table now").click()
    page.get_by_text("have been forgotten").wait_for()
    assert page.request.get(address).status == 404


def test_forgotten_and_expired_tables_leave_memory_with_their_downloads(page, tmp_path):
    def released_soon():
        deadline = time.monotonic() + 60
        while file.name in page.request.get(f"{server.url}/tables").text():
            assert time.monotonic() < deadline, "The table is still in memory."
            time.sleep(1)

    def work():
        page.goto(server.url)
        upload(page, file)
        go_to(page, "Cluster")
        assert file.name in page.request.get(f"{server.url}/tables").text()
        return downloaded_address(page)

    file, script = write_table(tmp_path, 200, 3, False), tmp_path / "watched.py"
    script.write_text(WATCHED_APP)
    with serve(streamlit_command(script), SHORT_STAY | {"PYTHONPATH": str(ROOT)}) as server:
        work()
        other = page.context.new_page()
        other.goto(server.url)
        other.get_by_test_id("stSidebar").get_by_text(file.name).wait_for()
        page.get_by_role("button", name="Forget my work").click()
        page.get_by_role("button", name="Forget every table now").click()
        released_soon()
        other.get_by_text("have been forgotten").wait_for()
        other.close()

        address = work()
        page.goto("about:blank")
        released_soon()
        assert page.request.get(address).status == 404
        page.goto(server.url)
        page.get_by_text("earlier work has expired").wait_for()
