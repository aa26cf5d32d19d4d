import pandas as pd
import pytest
from playwright.sync_api import expect

from benchmarks.driving import go_to, settle

pytestmark = pytest.mark.slow


@pytest.fixture
def race(server, page):
    page.goto(server.url)
    settle(page)
    go_to(page, "Compare starts")
    page.get_by_role("button", name="Replay the worked example").click()
    page.locator(".race-lanes").get_by_text("Farthest-first from Bullmastiff").wait_for()
    settle(page)
    return page.locator(".st-key-race")


def panels(race):
    """Where each panel's marks are, and in which colours, once they have come to rest."""
    race.page.wait_for_function(
        """() => {
            const chart = document.querySelector('.js-plotly-plot');
            return !chart._transitioning && !chart._transitionData._frameQueue?.length;
        }"""
    )
    read = """marks => marks.map(mark => {
        const { e, f } = mark.transform.baseVal[0].matrix;
        return [Math.round(e), Math.round(f), mark.style.fill];
    })"""
    return [race.locator(f".subplot.{name} .point").evaluate_all(read) for name in ("xy", "x2y2")]


def at(race, label):
    expect(race.locator("label")).to_have_text(label)
    return panels(race)


def press(race, name):
    race.get_by_role("button", name=name).click()


def test_buttons_slider_and_keys_drive_both_panels_without_the_server(race, page):
    page.evaluate("WebSocket.prototype.send = () => { window.sent = true }; 0")
    finish = at(race, "Finish")
    press(race, "Next")
    at(race, "Pick 1 of 3: a row's size shows its odds")
    race.get_by_role("slider").fill("5")
    picked = at(race, "Pick 3 of 3")
    page.keyboard.press("ArrowRight")
    assigned = at(race, "Start: assign rows")
    page.keyboard.press("PageDown")
    moved = at(race, "Iteration 1: move centres")
    for side in (0, 1):
        assert picked[side] != assigned[side] != moved[side]
    race.get_by_role("slider").fill("10")
    press(race, "Previous")
    left, right = at(race, "Iteration 2: move centres")
    assert left == finish[0]
    assert right != finish[1]

    race.get_by_role("slider").press(" ")
    assert at(race, "Finish") == finish
    expect(race.get_by_text("Settled after 3 iterations")).to_be_visible()
    assert not page.evaluate("window.sent")


def test_the_race_plays_in_fullscreen_and_after_it(race, page):
    height = "document.querySelector('.main-svg').height.baseVal.value"
    before = page.evaluate(height)
    for button, size in (("Fullscreen", ">"), ("Exit fullscreen", "==")):
        press(race, button)
        page.wait_for_function(f"{height} {size} {before}")
        finish = at(race, "Finish")
        press(race, "Play")
        page.keyboard.press("Home")
        assert at(race, "Pick 1 of 3: a row's size shows its odds") != finish
        page.keyboard.press("End")


def test_on_a_phone_the_two_status_lines_keep_apart(race, page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("document.querySelector('.race-lanes').clientWidth < 390")
    ends = """lines => lines.map(line => {
        const text = new Range();
        text.selectNodeContents(line);
        return [text.getBoundingClientRect().left, text.getBoundingClientRect().right];
    })"""
    left, right = race.locator(".race-lanes > div").evaluate_all(ends)
    assert left[0] < left[1] <= right[0] < right[1] <= 390


def click_on(page, mark):
    page.mouse.move(0, 0)  # Firefox reports no move to where the pointer already is.
    mark.hover(force=True)
    page.locator(".hovertext").first.wait_for()
    page.mouse.down()
    page.mouse.up()


def test_three_clicks_pick_the_worked_examples_poor_start(race, page):
    dogs = race.locator(".subplot.xy .trace:has(.textpoint)").first.locator(".point")
    title = race.locator(".race-lanes b").first
    # The side has Bullmastiff already, which the first click takes out.
    for row, expected in ((3, "seed"), (3, "Bullmastiff"), (4, "1 more"), (1, "2 more")):
        click_on(page, dogs.nth(row))
        expect(title).to_contain_text(expected, timeout=60_000)
        settle(page)
    expect(race.locator(".race-lanes span").first).to_contain_text("Settled after 3 iterations")


def test_the_picture_and_the_player_stay_in_step_when_a_label_goes(race, page):
    race.get_by_role("slider").fill("0")
    picking = panels(race)
    page.get_by_role("combobox", name="Labels").press("Backspace")
    expect(race.locator("label")).to_have_text("Finish", timeout=60_000)
    assert panels(race) != picking


def test_a_clicked_run_is_replayed_as_often_as_it_is_clicked(race, page):
    for _ in range(2):
        spread = page.locator(".js-plotly-plot").nth(1)
        spread.scroll_into_view_if_needed()
        dot = spread.locator(".subplot.xy .point").nth(7)
        dot.hover(force=True)
        run = spread.locator(".hovertext").text_content().split(":")[0].lower()
        click_on(page, dot)
        expect(race.locator(".race-lanes")).to_contain_text(f", {run}", timeout=60_000)
        settle(page, 1500)
        side = "Left" if run in race.locator(".race-lanes b").first.text_content() else "Right"
        box = page.get_by_role("combobox", name=f"{side} run")
        box.scroll_into_view_if_needed()  # Scrolling would close its list.
        settle(page)
        box.click()
        page.get_by_role("option", name="Worst").click()
        expect(race.locator(".race-lanes")).not_to_contain_text(f", {run}", timeout=60_000)
        settle(page)


def test_a_runs_iterations_download(race, page):
    page.get_by_text("Tables of iterations").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the right run").click()
    table = pd.read_csv(download.value.path())
    assert table["weight (pounds)"][:6].tolist() == [120, 8, 20, 107, 7.5, 43]
