"""Users' text shows as it was written on every page, and makes the browser fetch nothing."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.driving import go_to, settle, upload

pytestmark = pytest.mark.slow

FEATURES = ["![i](/probe.png)", "<b>tall</b> %{x}", "$a$ **b** 身高 😀"]
LABEL, GROUP = "<img src=/probe> :red[who]", "[link](/probe)"
LEVELS = ["<a href='/probe'>go</a>", "# `c` _d_ :smile:", "=1+1 $$"]
# What the text would turn into if it were read as Markdown or HTML.
MARKUP = """() => {
    const all = selector => [...document.querySelectorAll(selector)];
    const styled = all('strong, em, b, tspan, .stMarkdownColoredText');
    return [
        ...all('img[src*="probe"], a[href*="probe"], .main-svg a, .katex'),
        ...styled.filter(node => ['b', 'd', 'tall', 'who'].includes(node.textContent)),
    ].map(node => node.outerHTML);
}"""


def shown(page):
    assert page.evaluate(MARKUP) == []
    assert page.get_by_test_id("stException").count() == 0
    return page.locator("body").text_content()


def test_hostile_names_stay_text_on_every_page(page, server, tmp_path):
    groups = np.arange(30) % 3
    values = np.random.default_rng(0).normal(size=(30, 3)) + 9 * np.eye(3)[groups]
    frame = pd.DataFrame(values.round(2), columns=FEATURES)
    frame.insert(0, LABEL, [f"{LEVELS[group]} {row}" for row, group in enumerate(groups)])
    frame[GROUP] = np.array(LEVELS)[groups]
    frame[f"{server.url}/probe"] = [f"{server.url}/probe" if group else "no" for group in groups]
    file = tmp_path / "_a_ $b$.csv"
    frame.to_csv(file, index=False)

    page.goto(server.url)
    upload(page, file)
    assert all(name in shown(page) for name in [*FEATURES, LABEL, GROUP])
    go_to(page, "Cluster")
    name = page.get_by_role("textbox", name="Cluster 1")
    name.fill(FEATURES[1])
    name.press("Enter")
    page.locator(".kw-overview .kw-name").first.get_by_text(FEATURES[1]).wait_for()
    assert all(level in shown(page) for level in LEVELS)
    for tab in page.get_by_role("tab").all():
        tab.click()
        settle(page)
        assert FEATURES[2] in shown(page)
    for title in ("Choose k", "Compare starts", "Export", "Assign new rows"):
        go_to(page, title)
        assert file.name in shown(page)
    page.locator("input[type=file]").first.set_input_files(file)
    page.locator(".js-plotly-plot").get_by_text(f"1 · {FEATURES[1]}").last.wait_for()
    shown(page)
