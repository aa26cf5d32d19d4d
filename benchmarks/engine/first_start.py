"""The first command after installing, which finds no compiled kernels, against a later one."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.measure import duration, print_table, ratio

PENGUINS = Path(__file__).parents[2] / "data" / "penguins.csv"
REPEATS = 3


def _command(flags: list[str], empty_cache: bool) -> tuple[float, bytes]:
    """The time that the whole process takes, and the rows that it writes."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "rows.csv"
        command = [sys.executable, "-m", "kmeans_core", "cluster", PENGUINS, "--out", out, *flags]
        environment = os.environ | ({"NUMBA_CACHE_DIR": folder} if empty_cache else {})
        began = time.perf_counter()
        process = subprocess.Popen(
            command, env=environment, stderr=subprocess.DEVNULL, start_new_session=True
        )
        process.wait()
        seconds = time.perf_counter() - began
        with suppress(ProcessLookupError):  # It has left a process compiling.
            os.killpg(process.pid, signal.SIGKILL)
        return seconds, out.read_bytes()


def _row(flags: list[str]) -> list[str]:
    runs = [(_command(flags, True), _command(flags, False)) for _ in range(REPEATS)]
    (first, first_rows), (later, later_rows) = map(min, zip(*runs, strict=True))
    same = "yes" if first_rows == later_rows else "no"
    return [" ".join(flags) or "none", duration(first), duration(later), ratio(first / later), same]


def first_command() -> None:
    header = ["Flags", "Empty cache", "Later", "Ratio (target 3x)", "Same file"]
    print_table("The first command on penguins.csv", header, map(_row, ([], ["-k", "3"])))
