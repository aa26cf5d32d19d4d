import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_no_two_classes_share_a_name():
    sources = [*ROOT.glob("kmeans_core/**/*.py"), *ROOT.glob("pages/**/*.py")]
    names = Counter(
        name
        for file in sources
        for name in re.findall(r"(?m)^class (\w+)", file.read_text("utf-8"))
    )
    assert len(names) > 50
    assert [name for name, count in names.items() if count > 1] == []
