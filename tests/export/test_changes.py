"""The report and the slides on a later table."""

import re
from pathlib import Path
from zipfile import ZipFile

import pandas as pd

from kmeans_core.cli import main


def test_they_show_a_columns_title_and_nothing_of_an_ignored_column(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = range(100)
    frame = pd.DataFrame({"patient": [f"p{row}" for row in rows]})
    frame["vis_n"] = [f"{row % 2 * 50 + row / 100}" for row in rows]
    frame["salary"] = [f"{row}.5" for row in rows]
    frame.to_csv("before.csv", index=False)
    frame.loc[7, ["vis_n", "salary"]] = "unsure", "bankrupt"
    frame.to_csv("earlier.csv", index=False)
    frame.loc[9, "patient"] = "p8"
    frame.to_csv("after.csv", index=False)
    flags = "--features vis_n --column-title vis_n Visits --ignore salary patient --model m.json"
    assert main(f"cluster before.csv -k 2 -o a.csv {flags}".split()) == 0
    flags = "--since earlier.csv --id patient --report r.html --slides s.pptx"
    assert main(f"assign m.json after.csv -o b.csv {flags}".split()) == 0
    with ZipFile("s.pptx") as deck:
        slides = b"".join(deck.read(name) for name in deck.namelist() if "slides/slide" in name)
    for words in (Path("r.html").read_text("utf-8"), slides.decode()):
        assert not re.search("salary|bankrupt|vis_n|“patient”", words)
        assert "“Visits”" in words
        assert "rows are not matched" in words
        assert "“unsure”" in words
