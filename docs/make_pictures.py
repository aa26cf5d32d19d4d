"""Make the manual's pictures again, from the samples. Needs Chromium, LibreOffice and pdftoppm.

python -m docs.make_pictures            all of them
python -m docs.make_pictures race       those of one scene
"""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import plotly.graph_objects as go
from PIL import Image
from playwright.sync_api import Locator, Page
from plotly.subplots import make_subplots

from benchmarks.driving import ROOT, chromium, go_to, serve, settle, upload
from kmeans_core import initial_centers, kmeans, lloyd
from kmeans_core.plots.style import color
from kmeans_core.samples import SAMPLES

FOLDER = ROOT / "docs" / "images"
WINDOW = {"width": 1440, "height": 860}
MARGIN = 8
RACE_HEIGHT = 490  # without the chart of costs
DRAWING_MS = 1500  # A chart is drawn some time after the script has come to rest.
# For the tutorial's customers, in the order of their cards: name, description and action.
SEGMENTS = (
    ("Lapsed", "They tried us early in the year and have not come back.", "Send one offer."),
    ("Occasional", "They came lately, and buy a little now and then.", "Suggest a subscription."),
    ("Regulars", "They order every month, and fill the basket.", "Thank them, and keep them."),
)


def picture_of(target: Page | Locator) -> Image.Image:
    return Image.open(io.BytesIO(target.screenshot())).convert("RGB")


def with_palette(picture: Image.Image) -> Image.Image:
    """A third of the bytes. This way of picking the colours keeps the pale ones."""
    return picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1)


def save(picture: Image.Image, name: str) -> None:
    with_palette(picture).save(FOLDER / f"{name}.png", optimize=True)


def rest(page: Page) -> None:
    page.mouse.move(0, 0)
    page.evaluate("document.activeElement.blur()")
    settle(page, DRAWING_MS)


def shoot_window(page: Page, name: str) -> None:
    rest(page)
    save(picture_of(page), name)


def shoot_part(page: Page, top: Locator, bottom: Locator, name: str) -> None:
    """The page without its sidebar, from one element down to another."""
    page.set_viewport_size(WINDOW | {"height": 3000})
    page.get_by_test_id("stMain").evaluate("main => main.scrollTo(0, 0)")
    rest(page)
    left = page.get_by_test_id("stSidebar").bounding_box()["width"] + 50
    first, last = top.first.bounding_box(), bottom.first.bounding_box()
    box = left, first["y"] - MARGIN, WINDOW["width"] - 50, last["y"] + last["height"] + MARGIN
    save(picture_of(page).crop(box), name)
    page.set_viewport_size(WINDOW)


def box_around(page: Page, text: str) -> Locator:
    """The nearest element with a border around these words."""
    page.get_by_text(text).first.evaluate(
        """element => {
            document.querySelector("[data-pictured]")?.removeAttribute("data-pictured");
            const isBox = (e) => e.offsetHeight > 100 && e.clientTop > 0;
            while (!isBox(element)) element = element.parentElement;
            element.dataset.pictured = "";
        }"""
    )
    return page.locator("[data-pictured]")


def click(page: Page, label: str, position: int = 0) -> None:
    page.get_by_role("button", name=label).nth(position).click()
    settle(page)


def type_in(page: Page, label: str, text: str) -> None:
    box = page.get_by_role("textbox", name=label).first
    box.fill(text)
    box.press("Enter")
    settle(page)


def select(page: Page, label: str, option: str) -> None:
    box = page.get_by_role("combobox", name=label).first
    box.scroll_into_view_if_needed()  # Scrolling would close the list.
    settle(page)
    box.click()
    box.fill(option)
    page.get_by_role("option", name=option).first.click()
    settle(page)


def first_finding(deck: Path) -> Image.Image:
    """The slide after the title, as LibreOffice draws it."""
    profile = f"-env:UserInstallation={(deck.parent / 'profile').as_uri()}"
    convert = ["soffice", profile, "--headless", "--convert-to", "pdf", deck.name]
    subprocess.run(convert, cwd=deck.parent, check=True, capture_output=True)
    draw = ["pdftoppm", "-png", "-f", "2", "-l", "2", "-scale-to", "900", deck.with_suffix(".pdf")]
    slide = subprocess.run(draw, check=True, capture_output=True).stdout
    return Image.open(io.BytesIO(slide)).convert("RGB")


def tutorial(page: Page) -> None:
    upload(page, ROOT / "data" / "orders.csv")
    shoot_window(page, "data")
    click(page, "Cluster each")
    go_to(page, "Cluster")
    shoot_window(page, "cluster")
    go_to(page, "Choose k")
    shoot_part(page, page.get_by_text("Suggested: k"), box_around(page, "Use k = "), "choose-k")

    go_to(page, "Cluster")
    for position, (name, description, action) in enumerate(SEGMENTS):
        type_in(page, f"Cluster {position + 1}:", name)
        click(page, "Describe", position)
        type_in(page, "Description", description)
        type_in(page, "Action", action)
        page.keyboard.press("Escape")
        settle(page)
    card = box_around(page, "Cluster 1:")
    shoot_part(page, card, card, "cards")

    go_to(page, "Export")
    type_in(page, "Title", "Who buys from us")
    with page.expect_download() as download, tempfile.TemporaryDirectory() as folder:
        click(page, "Slides")
        download.value.save_as(deck := Path(folder) / "deck.pptx")
        save(first_finding(deck), "slide")

    go_to(page, "Assign new rows")
    flow = page.get_by_role("tab", name="Flow")
    shoot_part(page, flow, page.get_by_test_id("stPlotlyChart"), "moves")


def columns(page: Page) -> None:
    upload(page, ROOT / "data" / "penguins.csv")
    tab = page.get_by_role("tab", name="Columns")
    shoot_part(page, tab, page.get_by_test_id("stDataFrame").locator("visible=true"), "columns")
    go_to(page, "Cluster")
    click(page, "Pin to compare")
    click(page, "Split in two")
    both = box_around(page, "Pinned and current")
    shoot_part(page, both, both, "pinned")


def survey(page: Page) -> None:
    select(page, "Or pick a sample", "Shopper survey")
    go_to(page, "Cluster")
    click(page, "Centre within each person")
    tab = page.get_by_role("tab", name="Who is in each cluster")
    tab.click()
    shoot_part(page, tab, page.get_by_text("In brackets is its index"), "who")


def curves(page: Page) -> None:
    upload(page, ROOT / "data" / "orders.csv")
    click(page, "Cluster each")
    page.get_by_role("tab", name="Filter or roll up").click()
    select(page, "Curve over", "Month")
    select(page, "Keep only rows where", "Orders")
    select(page, "Test", "at least")
    type_in(page, "Value", "3")
    click(page, "Add the filter")
    go_to(page, "Cluster")
    chart = page.get_by_test_id("stPlotlyChart")
    shoot_part(page, chart, page.get_by_text("A line is"), "curves")


def race(page: Page) -> None:
    select(page, "Or pick a sample", "Separated blobs")
    go_to(page, "Compare starts")
    page.set_viewport_size(WINDOW | {"height": 1200})
    rest(page)
    stage, steps = page.locator(".st-key-race"), page.get_by_role("slider", name="Step")
    frames = []
    for step in range(int(steps.get_attribute("max")) + 1):
        steps.fill(str(step))
        page.wait_for_timeout(500)
        frame = picture_of(stage)
        frames.append(frame.crop((0, 0, frame.width, RACE_HEIGHT)))
    pauses = [800] * (len(frames) - 1) + [3500]
    # With one palette for all frames, the file holds only what changes between them.
    palette = frames[-1].quantize(200)
    first, *others = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(FOLDER / "race.gif", save_all=True, append_images=others, duration=pauses, loop=0)


def sample_points(title: str, rows: int) -> tuple[np.ndarray, int]:
    """A generated sample's points, and its k."""
    sample = next(sample for sample in SAMPLES if sample.title.startswith(title))
    frame = sample.source(rows, np.random.default_rng(sample.seed))
    return frame[["x", "y"]].to_numpy(), sample.settings.k


def panel(X: np.ndarray, labels: np.ndarray | None, centers: np.ndarray) -> list[go.Scatter]:
    dots = {"size": 5, "color": "#AAA" if labels is None else [color(int(at)) for at in labels]}
    diamonds = {"size": 13, "symbol": "diamond", "line": {"width": 1.5, "color": "black"}}
    diamonds["color"] = [color(label) for label in range(len(centers))]
    return [
        go.Scatter(x=points[:, 0], y=points[:, 1], mode="markers", marker=marker)
        for points, marker in ((X, dots), (centers, diamonds))
    ]


def draw_strip(page: Page, panels: dict[str, list[go.Scatter]], name: str) -> None:
    figure = make_subplots(cols=len(panels), subplot_titles=[*panels], horizontal_spacing=0.01)
    for column, traces in enumerate(panels.values(), 1):
        figure.add_traces(traces, rows=1, cols=column)
        figure.update_yaxes(scaleanchor=f"x{column}", col=column)
    box = {"showticklabels": False, "ticks": "", "mirror": True, "linecolor": "#CCC"}
    figure.update_xaxes(**box).update_yaxes(**box).update_annotations(font_size=14)
    figure.update_layout(template="simple_white", width=960, height=270, showlegend=False)
    figure.update_layout(margin={"l": 2, "r": 2, "t": 28, "b": 2})
    page.set_content(figure.to_html(config={"staticPlot": True}))
    save(picture_of(page.locator(".main-svg").first), name)


def diagrams(page: Page) -> None:
    page = page.context.new_page()
    X, k = sample_points("Separated blobs", 80)
    runs = [lloyd(X, initial_centers(X, k, init="random", seed=seed)) for seed in range(30)]
    run = min(runs, key=lambda run: (round(run.cost, 6), -run.n_iter))  # good, but slow
    start, moved = (step.centers for step in run.history[:2])
    nearest = np.linalg.norm(X[:, None] - start, axis=2).argmin(axis=1)
    steps = {
        "1. Pick centres": panel(X, None, start),
        "2. Assign rows": panel(X, nearest, start),
        "3. Move centres": panel(X, nearest, moved),
        "4. Repeat until settled": panel(X, run.labels, run.centers),
    }
    draw_strip(page, steps, "steps")

    failures = {}
    for title in ("Unequal sizes", "Stretched groups", "Rings", "Blobs with outliers"):
        X, k = sample_points(title, 600)
        fit = kmeans(X, k)
        failures[title] = panel(X, fit.labels, fit.centers)
    draw_strip(page, failures, "failures")


SCENES = {scene.__name__: scene for scene in (tutorial, columns, survey, curves, race, diagrams)}


def main() -> None:
    with serve(cwd=ROOT) as server, chromium() as browser:
        for name in sys.argv[1:] or SCENES:
            with browser.new_context(viewport=WINDOW, color_scheme="light") as visitor:
                visitor.set_default_timeout(120_000)
                page = visitor.new_page()
                page.goto(server.url)
                settle(page)
                SCENES[name](page)


if __name__ == "__main__":
    main()
