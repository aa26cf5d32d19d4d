import pytest
from playwright.sync_api import expect

from benchmarks.driving import go_to, nudge, settle, upload
from benchmarks.tables import write_table

pytestmark = pytest.mark.slow

# Each text's colour, after its own and its ancestors' opacity, against what lies behind it.
# WCAG exempts disabled controls, whose faintness is what shows that they are disabled.
FAINT_TEXTS = """() => {
    const pen = new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true});
    const paint = (color, opacity) => {
        [pen.fillStyle, pen.globalAlpha] = [color, opacity];
        pen.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(value => value / 255)
            .map(value => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const faint = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        const own = texts.currentNode.parentElement, text = texts.currentNode.data;
        if (!/[a-z]{2}/i.test(text) || own.closest('svg, canvas, :disabled')
            || own.closest('[data-testid=stIconMaterial], [data-testid=stSliderThumbValue]')
            || !own.checkVisibility({opacityProperty: true, visibilityProperty: true})) continue;
        const chain = [];
        for (let at = own; at; at = at.parentElement) chain.unshift(getComputedStyle(at));
        const behind = chain.map(style => paint(style.backgroundColor, 1)).at(-1);
        const ink = paint(chain.at(-1).color, chain.reduce((all, s) => all * s.opacity, 1));
        const ratio = Math.max(ink / behind, behind / ink);
        if (ratio < 4.5) faint.push(`${text}: ${ratio.toFixed(1)}`);
    }
    return faint;
}"""


@pytest.mark.parametrize("scheme", ["light", pytest.param("dark", marks=pytest.mark.slow)])
def test_all_text_has_enough_contrast(page, server, scheme):
    page.emulate_media(color_scheme=scheme)
    page.goto(server.url)
    settle(page)
    assert page.evaluate(FAINT_TEXTS) == []
    go_to(page, "Cluster")
    assert page.evaluate(FAINT_TEXTS) == []


def test_the_first_screen_has_the_chart_and_every_cluster(page, server):
    page.set_viewport_size({"width": 1440, "height": 900})
    page.goto(f"{server.url}/cluster")
    for k in range(4, 9):
        settle(page)
        nudge(page, "Clusters (k)")
        expect(page.locator(".kw-overview tbody tr")).to_have_count(k, timeout=30_000)
    settle(page)
    expect(page.locator(".js-plotly-plot")).to_be_in_viewport(ratio=0.99)
    expect(page.locator(".kw-overview tbody tr").last).to_be_in_viewport(ratio=0.99)
    expect(page.get_by_role("textbox", name="Cluster 8: 1 ")).to_have_count(1)


def test_the_paste_box_closes_and_the_corrections_stay_open(page, server):
    page.goto(server.url)
    page.get_by_role("button", name="Or paste cells").click()
    page.get_by_role("textbox", name="Cells copied").fill("a\tb\n1\t2\n2\t9\n7\t4\n")
    page.get_by_role("button", name="Read the cells").click()
    expect(page.get_by_role("textbox", name="Cells copied")).to_be_hidden(timeout=30_000)
    page.get_by_text("Not read right?").click()
    settle(page, 1000)  # A list that is opened while the panel unfolds closes again.
    page.get_by_role("combobox", name="Header row").click()
    page.get_by_role("option", name="No header").click()
    page.get_by_text("Read 4 rows").wait_for()
    settle(page)
    expect(page.get_by_role("combobox", name="Header row")).to_be_visible()


def test_chips_show_what_tells_long_names_apart(page, server, tmp_path):
    stem, items = (
        "How much do you like each of these things? - ",
        ["Tea with milk", "Tea with lemon"],
    )
    rows = "".join(f"{row}.5,{row % 7}.25\n" for row in range(20))
    (tmp_path / "long.csv").write_text(",".join(stem + item for item in items) + f"\n{rows}")
    page.goto(server.url)
    upload(page, tmp_path / "long.csv")
    chips = page.get_by_test_id("stSidebar").locator("[data-tag] > span")
    assert chips.all_inner_texts() == [f"…{item}" for item in items]
    assert chips.evaluate_all(
        "all => all.every(own => getComputedStyle(own).textWrapMode == 'wrap')"
    )
    assert page.get_by_role("heading", level=1).bounding_box()["y"] < 90


def test_the_browser_reports_each_chart_that_it_has_drawn(page, server):
    with page.expect_response("**/chart-drawn?*") as first:
        page.goto(f"{server.url}/cluster")
    with page.expect_response(first.value.url) as second:
        nudge(page, "Clusters (k)")
    assert second.value.status == 204


def test_a_ticked_row_is_set_aside(page, server):
    page.goto(f"{server.url}/cluster")
    settle(page)
    members = page.get_by_test_id("stDataFrame").last
    members.scroll_into_view_if_needed()
    members.click(position={"x": 16, "y": 50})
    page.get_by_role("button", name="Set 1 row aside").click()
    page.get_by_text("10 rows in 3 clusters").wait_for()


def test_a_name_typed_without_enter_reaches_the_download(page, server, tmp_path):
    def typed_then_downloaded(box, text, button):
        page.get_by_role("textbox", name=box).fill("")
        page.keyboard.type(text)
        with page.expect_download() as download:
            page.get_by_test_id("stDownloadButton").get_by_role("button", name=button).click()
        return download.value.path().read_text("utf-8")

    page.goto(server.url)
    upload(page, write_table(tmp_path, 200, 3, False))
    go_to(page, "Cluster")
    assert "Regulars" in typed_then_downloaded("Cluster 1", "Regulars", "Download the rows")
    go_to(page, "Export")
    assert "customers" in typed_then_downloaded("Table", "customers", "SQL")
