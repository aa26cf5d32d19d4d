"""Starting the app and driving it in Chromium, for browser tests and benchmarks alike."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from playwright.sync_api import Browser, Page, sync_playwright

ROOT = Path(__file__).resolve().parents[1]
HOST = "127.0.0.1"
BROWSER_FLAGS = (
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-background-networking",
    "--disable-component-update",
)


@dataclass(frozen=True)
class Server:
    url: str
    pid: int


def chromium_path() -> str | None:
    names = ("chromium", "chromium-browser", "google-chrome")
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=BROWSER_FLAGS)
        yield browser
        browser.close()


def firefox_path() -> str | None:
    return next(filter(None, map(shutil.which, ("firefox-esr", "firefox"))), None)


@contextmanager
def firefox() -> Iterator[Browser]:
    """The system's own Firefox, over WebDriver BiDi. With no DNS it cannot call home."""
    with sync_playwright() as playwright:
        browser = playwright.firefox.launch(
            channel="moz-firefox",
            executable_path=firefox_path(),
            firefox_user_prefs={"network.dns.disabled": True},
        )
        yield browser
        browser.close()


def streamlit_command(script: Path = ROOT / "streamlit_app.py") -> list[str]:
    return [
        *(sys.executable, "-m", "streamlit", "run", str(script), "--server.headless=true"),
        *(f"--server.address={HOST}", "--browser.gatherUsageStats=false", "--server.port"),
    ]


@contextmanager
def serve(
    command: Sequence[str] | None = None,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
) -> Iterator[Server]:
    """Run `command` with a free port as its last argument, until the block ends."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    process = subprocess.Popen(
        [*(command or streamlit_command()), str(port)],
        env={**os.environ, **(env or {})},
        cwd=cwd,
        stdout=subprocess.DEVNULL,
    )
    try:
        _wait_for_port(port, process)
        yield Server(f"http://{HOST}:{port}", process.pid)
    finally:
        # A first start has a child that compiles, and would slow whatever is timed next.
        if "NUMBA_CACHE_DIR" in (env or {}):
            for child in psutil.Process(process.pid).children():
                with suppress(psutil.NoSuchProcess):
                    child.kill()
        process.kill()
        process.wait()


def _wait_for_port(port: int, process: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex((HOST, port)) == 0:
                return
        time.sleep(0.02)
    raise RuntimeError("The server did not start.")


def visit(browser: Browser, url: str) -> Page:
    page = browser.new_page(viewport={"width": 1400, "height": 900})
    page.set_default_timeout(600_000)
    page.goto(url)
    return page


def settle(page: Page, quiet_ms: int = 400) -> None:
    """Wait until the script has been at rest for a moment."""
    page.evaluate("window.restingSince = 0")
    page.wait_for_function(
        """quiet => {
            const resting = document.querySelector('[data-test-script-state="notRunning"]')
                && document.querySelector('h1')
                && !document.querySelector('[data-testid="stSkeleton"]');
            window.restingSince = resting ? window.restingSince || performance.now() : 0;
            return resting && performance.now() - window.restingSince > quiet;
        }""",
        arg=quiet_ms,
        polling=25,
    )


def upload(page: Page, file: Path) -> None:
    """Upload a table on the Data page, and wait until it is the current one."""
    page.locator("input[type=file]").first.set_input_files(file)
    page.get_by_test_id("stSidebar").get_by_text(file.name).wait_for()
    settle(page)


def open_page(page: Page, title: str) -> None:
    """Switch page through the navigation, which keeps the session."""
    page.get_by_role("link", name=title, exact=True).first.click()
    page.get_by_role("heading", name=title, level=1).wait_for()


def go_to(page: Page, title: str) -> None:
    """As `open_page`, and wait until the page is at rest."""
    open_page(page, title)
    settle(page)


def nudge(page: Page, slider: str, key: str = "ArrowRight") -> None:
    """Move a slider by one step."""
    page.get_by_role("slider", name=slider).first.press(key)
