"""Format 1 knew no flags: its reader deleted some totals and clustered others."""

import json
from dataclasses import replace
from pathlib import Path

import pandas as pd

from kmeans_core import load_model, read_table
from kmeans_core.clustering import restore

FOLDER = Path(__file__).parent / "formats" / "1"


def with_flags(last_row, flagged):
    table = read_table((FOLDER / "customers.csv").read_bytes() + last_row)
    return replace(table, flagged=dict.fromkeys(flagged, "a total of other rows"))


def test_totals_that_were_deleted_stay_out_and_those_that_were_clustered_stay_in():
    model = load_model(FOLDER / "defaults.json")
    rows = json.loads((FOLDER / "defaults.json").read_bytes())["training"]["rows"]
    expected = pd.read_csv(FOLDER / "defaults.csv", dtype={"cluster": "Int64"})["cluster"].tolist()
    last_row = (FOLDER / "customers.csv").read_bytes().splitlines(keepends=True)[1]
    for extra, flagged in ((b"", [0]), (last_row, [rows]), (last_row, [0, rows])):
        table, wanted = with_flags(extra, flagged), expected + [pd.NA] * bool(extra)
        restored = restore(model, table)
        assert restored.settings.bring_back == tuple(row for row in flagged if row < rows)
        assert restored.rows["cluster"].tolist() == wanted
        assert model.assign(table)["cluster"].tolist() == wanted
