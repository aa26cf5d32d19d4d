"""Assigning a workbook reads the sheet that the model was made from."""

import pandas as pd
import pytest

from kmeans_core import Settings, cluster_table, read_table
from kmeans_core.cli import main


@pytest.mark.parametrize(
    ("sheets", "flags", "rows"),
    [
        ({"North": 30, "south": 9}, [], 9),
        ({"North": 30, "South": 9}, ["--sheet", "North"], 30),
        ({"North": 30, "West": 9}, [], 30),
    ],
)
def test_the_command_takes_the_models_sheet_unless_told_otherwise(tmp_path, sheets, flags, rows):
    def book(name, sizes):
        with pd.ExcelWriter(tmp_path / name) as writer:
            for sheet, size in sizes.items():
                frame = pd.DataFrame({"x": [at * at % 17 for at in range(size)], "who": "a"})
                frame.to_excel(writer, sheet_name=sheet, index=False)
        return str(tmp_path / name)

    model, out = tmp_path / "model.json", tmp_path / "out.csv"
    cluster_table(read_table(book("a.xlsx", {"South": 12})), Settings(["x"])).model.save(model)
    assert main(["assign", str(model), book("b.xlsx", sheets), "--out", str(out), *flags]) == 0
    assert len(pd.read_csv(out)) == rows
