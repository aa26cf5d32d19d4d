"""The command, run in a folder of its own on files that a test hands it."""

import io
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd

from kmeans_core.cli import main


class Run(NamedTuple):
    printed: bytes  # on standard output
    said: str  # on standard error
    files: dict[str, bytes]

    @property
    def lines(self):
        return self.said.splitlines()

    @property
    def warnings(self):
        return [line.removeprefix("Warning: ") for line in self.lines if line.startswith("Warning")]


def as_bytes(content):
    """A DataFrame becomes Parquet, which keeps its types."""
    if isinstance(content, pd.DataFrame):
        return content.to_parquet(index=False)
    return content.encode() if isinstance(content, str) else content


def run_command(arguments, files):
    out, err = io.TextIOWrapper(io.BytesIO()), io.StringIO()
    with TemporaryDirectory() as folder, chdir(folder):
        for name, content in files.items():
            Path(name).write_bytes(as_bytes(content))
        with redirect_stdout(out), redirect_stderr(err):
            status = main(list(map(str, arguments)))
        assert status == 0, err.getvalue()
        written = {path.name: path.read_bytes() for path in Path().iterdir()}
    return Run(out.buffer.getvalue(), err.getvalue(), written)


def run_cluster(table, *flags, name="table"):
    return run_command(["cluster", name, *flags], {name: table})


def run_assign(model, table, *flags, since=None):
    files = {"model.json": model.to_json(), "table": table}
    if since is not None:
        files["earlier"], flags = since, (*flags, "--since", "earlier")
    return run_command(["assign", "model.json", "table", *flags], files)
