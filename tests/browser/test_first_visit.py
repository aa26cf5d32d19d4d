import pandas as pd
import pytest
from playwright.sync_api import expect

from benchmarks.driving import go_to, nudge, serve, settle, upload

TRACES = (
    "() => document.querySelector('.js-plotly-plot')?._fullData?.filter(t => t.customdata).length"
)


def shows_clusters(page, k):
    page.wait_for_function(f"() => ({TRACES})() === {k}")


@pytest.fixture
def shop(tmp_path):
    rows = [f"c{row},{row % 3 * 100 + row / 10},{row % 3 * 20 + row % 11}" for row in range(60)]
    (tmp_path / "shop.csv").write_text("\n".join(["name,spend,visits", *rows]))
    return tmp_path / "shop.csv"


def test_a_deep_link_to_a_cold_server_shows_the_page_in_its_frame(page):
    with serve() as cold:
        page.goto(f"{cold.url}/cluster")
        shows_clusters(page, 3)
        expect(page.get_by_test_id("stSidebar")).to_contain_text("dogs.csv")
        expect(page.locator(".js-plotly-plot")).to_contain_text("Bullmastiff")


def test_from_upload_through_a_slider_to_a_download(page, server, shop):
    page.goto(server.url)
    upload(page, shop)
    go_to(page, "Cluster")
    shows_clusters(page, 3)
    nudge(page, "Clusters (k)")
    shows_clusters(page, 4)
    settle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the rows").click()
    rows = pd.read_csv(download.value.path())
    assert rows["name"].tolist() == [f"c{row}" for row in range(60)]
    assert sorted(rows["cluster"].unique()) == [1, 2, 3, 4]


def test_a_box_around_points_lists_their_rows(page, server):
    page.goto(f"{server.url}/cluster")
    shows_clusters(page, 3)
    settle(page)
    box = page.locator(".nsewdrag").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.5, box["y"] + box["height"] * 0.4)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] - 1, box["y"] + 1, steps=8)
    page.mouse.up()
    page.get_by_text("Selected 2 rows.").wait_for()
    expect(page.get_by_test_id("stDataFrame").first).to_contain_text("Great Dane")
