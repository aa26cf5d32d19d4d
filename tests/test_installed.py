"""The product as users install it: from a wheel or a git URL, away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ("kmeans_core", "pages", "data", ".streamlit")
OPEN_THE_APP = """
import sys
from streamlit.testing.v1 import AppTest
from kmeans_core.files import APP_FOLDER
sys.path.insert(0, str(APP_FOLDER))
app = AppTest.from_string("from streamlit_app import main; main()", default_timeout=120).run()
print(APP_FOLDER, [element.value for element in app.markdown])
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    for name in SOURCES:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "streamlit_app.py"):
        shutil.copy(ROOT / name, folder)
    (folder / "data" / "private.csv").write_text("left here by accident")
    return folder


def from_wheel(checkout):
    run(sys.executable, "-m", "build", "--no-isolation", cwd=checkout)
    return str(next((checkout / "dist").glob("*.whl")))


def from_git(checkout):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        run(*git, *step, cwd=checkout)
    return f"git+{checkout.as_uri()}"


@pytest.mark.parametrize("source", [from_git, from_wheel])
def test_the_command_and_the_app_work_once_installed(source, checkout, tmp_path):
    site = tmp_path / "site"
    pip = (sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation")
    run(*pip, "--no-index", "--target", site, source(checkout))
    packages = {path.name for path in site.iterdir() if path.suffix != ".dist-info"}
    assert packages == {"kmeans_core", "bin"}
    assert not list(site.rglob("private.csv"))
    assert (site / "kmeans_core/_app/.streamlit/config.toml").is_file()

    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site), "PYTHONUTF8": "1"}}
    rows = run(site / "bin" / "kmeans-workbench", "cluster", ROOT / "data" / "dogs.csv", **away)
    assert rows.startswith("breed,height (inches),weight (pounds),cluster,")
    assert len(rows.splitlines()) == 12
    shown = run(sys.executable, "-c", OPEN_THE_APP, **away)
    assert shown.startswith(str(site))
    assert "Read 11 rows" in shown
