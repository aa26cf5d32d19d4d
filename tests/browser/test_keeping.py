import time

import pytest
from playwright.sync_api import expect

from benchmarks.crowd import SHORT_STAY
from benchmarks.driving import go_to, nudge, serve, settle, upload, visit
from benchmarks.tables import write_table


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
    page.locator(".js-plotly-plot").get_by_text("Regulars").wait_for()

    page.reload()
    page.locator(".js-plotly-plot").get_by_text("Regulars").wait_for()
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


@pytest.mark.slow
def test_expired_work_goes_with_its_downloads(page, tmp_path):
    with serve(env=SHORT_STAY) as server:
        page.goto(server.url)
        upload(page, write_table(tmp_path, 200, 3, False))
        go_to(page, "Cluster")
        address = downloaded_address(page)
        page.goto("about:blank")
        time.sleep(15)
        assert page.request.get(address).status == 404
        page.goto(server.url)
        page.get_by_text("earlier work has expired").wait_for()
        expect(page.get_by_test_id("stSidebar")).to_contain_text("dogs.csv")
