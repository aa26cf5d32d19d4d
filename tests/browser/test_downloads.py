import io
import zipfile

import pandas as pd
import pptx
import pytest

from benchmarks.driving import go_to, settle, upload, visit
from kmeans_core import cluster_table, read_table, suggest_settings
from kmeans_core.export.formats import FORMATS

pytestmark = pytest.mark.slow

BOLD = "<b>Größe</b>"
TABLE = f"Name;{BOLD};Preis\n" + "".join(
    f"Kundin {row};{row % 3 * 10 + row / 100:.2f};{row % 3 * 5 + row % 4},5\n".replace(".", ",")
    for row in range(30)
)


def download(page, title, folder):
    with page.expect_download() as started:
        page.get_by_test_id("stDownloadButton").get_by_text(title, exact=True).click()
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


def parts(workbook):
    """All but the one that holds the time of writing."""
    with zipfile.ZipFile(workbook) as book:
        return {name: book.read(name) for name in book.namelist() if name != "docProps/core.xml"}


def test_every_download_and_the_report_offline(page, server, tmp_path):
    file = tmp_path / "kunden.csv"
    file.write_text(TABLE, "utf-8")
    table = read_table(file)
    clustering = cluster_table(table, suggest_settings(table))
    page.goto(server.url)
    settle(page)
    upload(page, file)
    go_to(page, "Export")
    for form in FORMATS:
        path = download(page, form.title, tmp_path)
        assert path.name == f"kunden{form.ending}"
        if form.name == "workbook":
            rows = pd.read_excel(path, "Rows", engine="openpyxl")
            assert rows["cluster"].tolist() == clustering.rows["cluster"].tolist()
        elif form.name == "typing-tool":
            assert parts(path) == parts(io.BytesIO(form.data(clustering)))
        elif form.name == "slides":
            assert pptx.Presentation(path).slides[0].shapes.title.text == "Segments in kunden.csv"
        else:
            assert path.read_bytes() == form.data(clustering), form.name
    assert b"Kundin" not in (tmp_path / "kunden-report.html").read_bytes()

    page.get_by_text("Show row labels").click()
    settle(page)
    report = download(page, "Report", tmp_path).as_uri()
    reader, requests, errors = page.context.new_page(), [], []
    reader.on("request", lambda request: requests.append(request.url))
    reader.on("pageerror", lambda error: errors.append(error))
    reader.on("console", lambda message: errors.append(message.text))
    reader.goto(report)
    reader.locator("#picture .point").first.wait_for()
    assert reader.locator("#picture .point").count() == 30 + 3
    assert reader.locator("#picture .xtitle").text_content() == BOLD
    assert "Most typical: Kundin" in reader.locator(".segment").first.inner_text()
    assert (requests, errors) == ([report], [])


def test_a_title_that_is_still_being_typed_reaches_the_download(page, server, tmp_path):
    page.goto(server.url)
    settle(page)
    go_to(page, "Export")
    page.get_by_label("Title", exact=True).fill("Dog sizes")
    with page.expect_download() as started:
        page.get_by_role("button", name="Report").click(delay=80)
    assert "<h1>Dog sizes</h1>" in started.value.path().read_text("utf-8")


def test_one_changed_cell_in_a_large_file_reaches_the_download(browser, server, tmp_path):
    rows = [f"customer {row:05},{row % 97},{row % 89 + 0.5}" for row in range(40_000)]
    file, pages = tmp_path / "same name.csv", []
    for mark in ("customer first", "customer other"):
        rows[9_000] = f"{mark},1,1.5"
        file.write_text("\n".join(["name,a,b", *rows]))
        page = visit(browser, server.url)
        upload(page, file)
        go_to(page, "Export")
        pages.append((mark, page))
    for mark, page in pages:
        with page.expect_download() as download:
            page.get_by_role("button", name="Rows as CSV").click()
        assert download.value.suggested_filename.endswith(".csv")
        assert mark in download.value.path().read_text("utf-8")
    for _, page in pages:
        page.close()
