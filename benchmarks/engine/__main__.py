"""The engine against its peers: python -m benchmarks.engine [--data FOLDER] [SECTION ...]

Needs the `bench` extra. FOLDER holds the public sets as NAME.csv.gz (columns x1, x2, ... and
truth) and best_known.json; without it, the sections that need it are left out.
"""

import argparse
from functools import partial
from pathlib import Path

from benchmarks.engine import first_start, quality, speed
from kmeans_core.engine import warm_up

MADE_UP = {
    "lloyd": speed.iterations,
    "small": speed.small,
    "metrics": speed.metrics,
    "seeding": speed.seeding,
    "scaling": speed.scaling,
    "default": quality.default,
    "first": first_start.first_command,
}
PUBLIC = {"labelled": quality.labelled, "gaps": quality.gaps, "estimator": quality.estimator}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(MADE_UP | PUBLIC))
    parser.add_argument("--data", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    sections = dict(MADE_UP)
    if arguments.data:
        sections |= {name: partial(section, arguments.data) for name, section in PUBLIC.items()}
    for name in set(arguments.sections) - set(sections):
        parser.error(f"{name} needs --data" if name in PUBLIC else f"no section is called {name}")
    warm_up()
    for name in arguments.sections or sections:
        sections[name]()


if __name__ == "__main__":
    main()
