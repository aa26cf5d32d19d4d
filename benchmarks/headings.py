"""Does the guess go by values? python -m benchmarks.headings FOLDER... [--drop COLUMN]

Each table is guessed twice, once with every heading replaced by a meaningless one. The features
should be the same, apart from outcomes, which only a name can show, and what restates them.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from string import ascii_lowercase

import numpy as np

from benchmarks.measure import print_table
from kmeans_core import InputError, read_table
from kmeans_core.selection.roles import guess_roles
from kmeans_core.tables.table import as_table, quoted


def differences(path: Path, dropped: Sequence[str]) -> list[str]:
    """The columns that are a feature under one set of headings alone."""
    table = read_table(path)
    frame = table.frame.drop(columns=dropped, errors="ignore").drop(index=list(table.flagged))
    letters = np.random.default_rng(0).choice(list(ascii_lowercase), (frame.shape[1], 7))
    real = {"".join(word) + "x": name for word, name in zip(letters, frame.columns, strict=True)}
    roles = guess_roles(as_table(frame))
    blind = guess_roles(as_table(frame.set_axis(list(real), axis="columns")))
    changed = {*roles.features} ^ {real[name] for name in blind.features}
    return [n for n in frame if n in changed and "outcome" not in roles.left_out.get(n, "")]


def compared(paths: Sequence[Path], dropped: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    for path in paths:
        try:
            yield path.name, differences(path, dropped)
        except InputError:  # not a table
            continue


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", metavar="FOLDER", nargs="+", type=Path, help="or single files")
    parser.add_argument("--drop", nargs="*", default=["truth"], help="columns of known classes")
    options = parser.parse_args()
    paths = [
        p for at in options.places for p in (sorted(at.glob("[!.]*")) if at.is_dir() else [at])
    ]
    results = list(compared([path for path in paths if path.suffix != ".json"], options.drop))
    lines = [(name, quoted(changed)) for name, changed in results if changed]
    print_table("Features that depend on the headings", ("Table", "Columns"), iter(lines))
    print(f"The same on {len(results) - len(lines)} of {len(results)} tables. Target: nine in ten.")


if __name__ == "__main__":
    main()
