import pandas as pd
import pytest
from playwright.sync_api import expect

from benchmarks.driving import go_to, settle


@pytest.fixture
def race(server, page):
    page.goto(server.url)
    settle(page)
    go_to(page, "Compare starts")
    page.get_by_role("button", name="Replay the worked example").click()
    page.locator(".annotation").get_by_text("Farthest-first from Bullmastiff").wait_for()
    settle(page)
    return page.locator(".js-plotly-plot").first


def panels(race):
    """Where each panel's marks are, and in which colours."""
    read = "marks => marks.map(mark => mark.getAttribute('transform') + mark.style.fill)"
    return [race.locator(f".subplot.{name} .point").evaluate_all(read) for name in ("xy", "x2y2")]


def step_to(race, step, label):
    rail = race.locator(".slider-rail-touch-rect")
    rail.click(
        position={"x": 10 + (rail.bounding_box()["width"] - 20) * step / 7, "y": 8}, force=True
    )
    race.page.wait_for_function(
        "([chart, step]) => chart._fullLayout._currentFrame == step && !chart._transitioning",
        arg=[race.element_handle(), step],
    )
    expect(race.locator(".slider-label").first).to_have_text(label)
    return panels(race)


def test_one_slider_and_one_button_drive_both_panels_without_the_server(page, request):
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", sent.append))
    race = request.getfixturevalue("race")
    finish, messages = panels(race), len(sent)
    labels = ["Start: pick the centres", "Start: assign rows", "Iteration 1: move centres"]
    picked, assigned, moved = (step_to(race, step, label) for step, label in enumerate(labels))
    for side in (0, 1):
        assert picked[side] != assigned[side] != moved[side]
    left, right = step_to(race, 4, "Iteration 2: move centres")
    assert left == finish[0]
    assert right != finish[1]

    race.get_by_text("Play").click(force=True)
    race.get_by_text("Settled after 3 iterations").wait_for()
    assert len(sent) == messages > 0


def test_a_clicked_run_is_replayed(race, page):
    spread = page.locator(".js-plotly-plot").nth(1)
    spread.scroll_into_view_if_needed()
    costs = spread.evaluate("chart => Array.from(chart._fullData[2].x)")
    spread.locator(".subplot.xy .point").nth(costs.index(max(costs))).hover(force=True)
    seed = spread.locator(".hovertext").text_content().split(":")[0].lower()
    page.mouse.down()
    page.mouse.up()
    expect(race.locator(".annotation").first).to_have_text(f"Random, {seed}", timeout=60_000)


def test_a_runs_iterations_download(race, page):
    page.get_by_text("Tables of iterations").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the right run").click()
    table = pd.read_csv(download.value.path())
    assert table["weight (pounds)"][:6].tolist() == [120, 8, 20, 107, 7.5, 43]
