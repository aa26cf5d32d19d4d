import io
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

DATA = Path(__file__).parents[2] / "data"
PENGUINS = pd.read_csv(DATA / "penguins.csv").dropna()


def test_size_limits_are_set_refused_and_dropped_in_the_sidebar(visitor):
    visitor.open("cluster").click("Even out the sizes")
    assert "3 clusters of 4, 4 and 3" in visitor.text
    assert "held to 3 to 4 rows" in visitor.text
    assert "2 clusters of 5 and 6" in visitor.set("slider", "Clusters (k)", 2).text
    visitor.set("slider", "Clusters (k)", 3)
    assert "3 × 4 = 12" in visitor.set("number_input", "Smallest cluster", 4.0).text
    assert "but the table has 11 rows" in visitor.open("choose_k").text  # No k can hold 4 each.
    assert "3 clusters of 6, 3 and 2" in visitor.open("cluster").click("Drop the limits").text


@pytest.fixture
def typing(visitor):
    visitor.upload("penguins.csv", PENGUINS.to_csv(index=False)).set("slider", "Clusters", 3)
    return visitor.open("export")


def opened(visitor):
    """AppTest does not keep a panel open from one run to the next."""
    visitor.app.session_state["typing tool"] = True
    return visitor


def test_the_typing_tool_is_tuned_and_tried_on_a_short_table(typing):
    assert "not fitted to" in opened(typing).run().text
    assert "With 1 of the" in opened(typing).set("slider", "Columns", 1).text
    book = openpyxl.load_workbook(io.BytesIO(typing.download("Typing tool")))
    asked = [book["One row"]["A10"].value]
    short = pd.concat([PENGUINS[asked][:4], PENGUINS[asked][:1] * 100])
    opened(typing).upload("short.csv", short.to_csv(index=False), "A table with only")
    assert "4 of 5 rows got a cluster" in typing.text
    assert "The model needs" in opened(typing).set("slider", "Columns", 3).text


def test_one_cluster_has_no_typing_tool(typing):
    assert "Typing tool" in typing.text
    assert "Typing tool" not in typing.set("slider", "Clusters", 1).text
