"""A real spreadsheet program opens our files, and we read the ones that it saves."""

import csv
import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pptx
import pytest

from kmeans_core import Settings, cluster_table, read_table
from tests.export.files import saved_csv, saved_slides, saved_workbook

pytestmark = pytest.mark.slow

SHOPS = """shop,share,sales,branch,talk,opened,low
=1+1,5.9%,"$1,200.50",00007,36:00:00,2021-03-04,<1
@ada,41.0%,$3.00,00014,0:41:10,1999-12-31,4
Zürich,7.2%,-$80.25,00021,1:00:00,2024-02-29,12
"""
# Commas, quotes, UTF-8, cells as they are shown, and every sheet.
AS_SHOWN = "csv:Text - txt - csv (StarCalc):44,34,76,1,,1033,false,true,true,false,false,-1"


@pytest.fixture(scope="module")
def fit():
    return cluster_table(read_table(SHOPS.encode()), Settings(["share", "sales"], k=2))


@pytest.fixture(scope="module")
def convert(tmp_path_factory):
    if not (office := shutil.which("soffice")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("LibreOffice is not on PATH")
    folder = tmp_path_factory.mktemp("office")

    def run(name, data, to):
        (folder / name).write_bytes(data)
        profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
        command = [office, profile, "--headless", "--convert-to", to, "--outdir", "out", name]
        subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=300)
        return folder / "out"

    return run


def test_the_workbook_opens_and_shows_the_cells_as_they_were_written(fit, convert):
    out = convert("book.xlsx", saved_workbook(fit), AS_SHOWN)
    assert fit.names[0] in (out / "book-Summary.csv").read_text("utf-8")
    shown = csv.reader((out / "book-Rows.csv").read_text("utf-8").splitlines())
    assert [[cell.strip() for cell in row[:7]] for row in shown] == [
        *csv.reader(SHOPS.splitlines())
    ]


@pytest.mark.parametrize("ending", ["ods", "xls", "xlsx"])
def test_the_workbook_saved_again_holds_the_same_values_and_units(fit, convert, ending):
    out = convert("again.xlsx", saved_workbook(fit), ending)
    table = read_table(out / f"again.{ending}", sheet="Rows")
    pd.testing.assert_frame_equal(table.frame[list(fit.table.frame)], fit.table.frame)
    assert {name: table.types[name] for name in fit.table.types} == fit.table.types


def test_no_cell_of_the_csv_is_run(fit, convert):
    out = convert("rows.csv", saved_csv(fit), "xlsx")
    assert read_table(out / "rows.xlsx").frame.iloc[0, 0].endswith("=1+1")


def test_no_table_of_a_crowded_deck_grows_past_its_place(convert):
    long = "高价值且对价格不敏感的会员 who compare every price on their phones "
    frame = pd.DataFrame(np.random.default_rng(0).random((240, 14)) * 1e5).add_prefix(long)
    words = {number: f"{number} {long}" for number in range(1, 13)}
    clustering = cluster_table(frame, Settings(list(frame)[:11], k=12)).renamed(words)
    out = convert("deck.pptx", saved_slides(clustering.described(words, actions=words)), "pptx")
    slides = pptx.Presentation(out / "deck.pptx").slides
    tables = [shape for slide in slides for shape in slide.shapes if shape.has_table]
    assert len(tables) > 5
    for shape in tables:  # LibreOffice saves the heights that the rows took.
        assert shape.top.pt + sum(row.height.pt for row in shape.table.rows) < 466


def test_the_decks_scatter_keeps_a_first_segment_that_is_not_the_largest(convert):
    x = np.repeat([0, 10, 20], [50, 40, 30]) + np.linspace(0, 1, 120)
    clustering = cluster_table(pd.DataFrame({"x": x, "y": x[::-1]}), Settings(["x", "y"], k=3))
    out = convert("points.pptx", saved_slides(clustering.merged(2, 3)), "pptx")
    slides = pptx.Presentation(out / "points.pptx").slides
    charts = [shape.chart for slide in slides for shape in slide.shapes if shape.has_chart]
    (plot,) = (chart.plots[0] for chart in charts if "SCATTER" in chart.chart_type.name)
    assert [pd.Series(series.values).count() for series in plot.series] == [50, 70, 2]
