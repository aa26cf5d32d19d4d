"""The manual's examples run, and what it names exists: links, flags, paths and screen labels."""

import re
import shutil
import subprocess
import sys
from dataclasses import fields
from functools import cache
from pathlib import Path

import pytest

import kmeans_core

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]+")
COMMAND = re.compile(r"kmeans-workbench (cluster|assign) ")


def examples(page):
    """The page's Python blocks and commands, in order."""
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        if language == "python":
            yield language, code
        elif language == "sh":
            lines = code.replace("\\\n", " ").splitlines()
            yield from ((language, line) for line in lines if COMMAND.match(line))


def name(page):
    return page.name


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    for sample in (ROOT / "data").glob("*.csv"):
        shutil.copy(sample, tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in examples(page):
        if language == "python":
            exec(code, names)
        else:
            line = code.replace("kmeans-workbench", f'"{sys.executable}" -m kmeans_core', 1)
            done = subprocess.run(line, shell=True, capture_output=True)
            assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def text_of(page_name):
    return (ROOT / "docs" / page_name).read_text("utf-8")


@cache
def source():
    folders = ROOT / "pages", ROOT / "kmeans_core"
    files = [ROOT / "streamlit_app.py", *(f for folder in folders for f in folder.rglob("*.py"))]
    return "\n".join(file.read_text("utf-8") for file in files)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_words_in_bold_are_on_the_screen(page):
    labels = re.findall(r"\*\*(.+?)\*\*", page.read_text("utf-8"))
    assert [label for label in labels if label not in source()] == []


def test_every_picture_is_shown():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    pictures = (ROOT / "docs" / "images").iterdir()
    assert [picture.name for picture in pictures if f"images/{picture.name}" not in manual] == []


def test_the_reference_has_the_commands_flags_and_no_others():
    helps = [
        subprocess.check_output([sys.executable, "-m", "kmeans_core", *form, "--help"], text=True)
        for form in ([], ["cluster"], ["assign"])
    ]
    # The first spelling on each flag's own line of the help.
    flags = set(re.findall(r"^  (?:-\w[ A-Z]*, )?(--[a-z-]+)", "".join(helps), re.M))
    listed = set(FLAG.findall(text_of("command.md")))
    assert flags - listed == {"--k", "--search", "--version"}
    assert listed <= set(FLAG.findall("".join(helps)))


def test_the_reference_has_every_public_name_and_setting():
    records = kmeans_core.Settings, kmeans_core.RollUp
    names = {*kmeans_core.__all__, *(field.name for record in records for field in fields(record))}
    in_code_font = " ".join(re.findall(r"`([^`\n]+)`", text_of("python.md")))
    assert names - set(re.findall(r"\w+", in_code_font)) == set()


def test_what_the_architecture_points_to_is_there():
    text = text_of("architecture.md")

    def located(path):
        return next((p for p in (ROOT / path, ROOT / "kmeans_core" / path) if p.exists()), None)

    paths = re.findall(r"`([\w./]+(?:\.py|/))`", text)
    assert [path for path in paths if not located(path)] == []
    for word, path in re.findall(r"`(\w+)` in `([\w/]+\.py)`", text):
        assert re.search(rf"^(def |class )?{word}\b", located(path).read_text("utf-8"), re.M), word
