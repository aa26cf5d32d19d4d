"""Many visitors at once, each with another file: python -m benchmarks.crowd [VISITORS]"""

import argparse
import random
import re
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import psutil
from playwright.sync_api import Browser, Page, expect

from benchmarks.driving import Server, chromium, go_to, nudge, serve, settle, upload, visit
from benchmarks.measure import print_table
from benchmarks.tables import write_table
from kmeans_core import cluster_table, read_table, suggest_settings
from kmeans_core.profiling.summary import run_account

SHORT_STAY = {"KMEANS_WORKBENCH_KEEP_HOURS": "0"}
K, SEED = "Clusters (k)", "Seed"
SIZES = (150, 1_200, 8_000, 30_000, 100_000)


def arrive(browser: Browser, server: Server, file: Path) -> Page:
    page = visit(browser, server.url)
    upload(page, file)
    go_to(page, "Cluster")
    return page


def positions(page: Page) -> dict[str, int]:
    sliders = {name: page.get_by_role("slider", name=name).first for name in (K, SEED)}
    return {name: int(slider.input_value()) for name, slider in sliders.items()}


def fidget(pages: Sequence[Page], files: Sequence[Path], choose: random.Random) -> None:
    """Move everyone's sliders in turn without waiting for any result, then check each page."""
    wanted = [positions(page) for page in pages]
    for _ in range(3):
        for page, position in zip(pages, wanted, strict=True):
            for slider in choose.choices([K, SEED], k=3):
                step = choose.choice([1, -1]) if position[slider] > 2 else 1
                nudge(page, slider, "ArrowRight" if step > 0 else "ArrowLeft")
                position[slider] += step
    for page, file, position in zip(pages, files, wanted, strict=True):
        check(page, file, position[K], position[SEED])


def check(page: Page, file: Path, k: int, seed: int) -> None:
    """No move was lost, and the page shows this file's own result."""
    settle(page)
    assert positions(page) == {K: k, SEED: seed}
    table = read_table(file)
    clustering = cluster_table(table, replace(suggest_settings(table), k=k, seed=seed))
    body = page.locator("body")
    if not page.get_by_text("The plain run from").is_visible():
        page.get_by_text("How the clusters were made").click()
    expect(body).to_contain_text(run_account(clustering), timeout=60_000)
    # In any order: a cluster that survives a move keeps its number.
    for name, count in zip(clustering.names, clustering.counts, strict=True):
        row = page.locator(".kw-overview tbody tr").filter(has_text=name)
        expect(row.filter(has_text=f"{count:,}").first).to_be_attached()
    assert set(re.findall(r"\d+x\d+[-\w]*\.csv", body.inner_text())) == {file.name}


def memory(server: Server) -> str:
    return f"{psutil.Process(server.pid).memory_info().rss / 1e6:,.0f} MB"


def crowd(browser: Browser, folder: Path, visitors: int) -> list[list[str]]:
    files = [
        write_table(folder, SIZES[visitor % len(SIZES)] + visitor, 4 + visitor, visitor % 2 > 0)
        for visitor in range(visitors)
    ]
    choose, rows = random.Random(0), []
    with serve(env=SHORT_STAY) as server:
        arrive(browser, server, files[0]).close()
        time.sleep(10)
        rows.append(["Idle", memory(server)])
        for wave in ("First", "Second"):
            pages = [arrive(browser, server, file) for file in files]
            rows.append([f"{wave} crowd has uploaded", memory(server)])
            for round_ in (1, 2, 3):
                fidget(pages, files, choose)
                rows.append([f"Round {round_} of slider moves, all results right", memory(server)])
            for page in pages:
                page.close()
            time.sleep(10)
            rows.append([f"{wave} crowd has left", memory(server)])
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("visitors", nargs="?", type=int, default=10)
    count = parser.parse_args().visitors
    with chromium() as started, tempfile.TemporaryDirectory() as scratch:
        rows = crowd(started, Path(scratch), count)
    print_table(f"{count} visitors at once", ["When", "Server's memory"], rows)
