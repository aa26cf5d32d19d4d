import inspect
import io
import os
import runpy
import signal
import subprocess
import sys
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest

from kmeans_core import Settings, cluster_table, load_model, read_table, suggest_settings
from kmeans_core.cli import commands, main
from kmeans_core.cli.arguments import parse
from kmeans_core.cli.settings import OVERRIDES
from kmeans_core.export.formats import FORMATS, ExportOptions

DATA = Path(__file__).parents[2] / "data"
PENGUINS = (DATA / "penguins.csv").read_bytes()
COMMAND = [sys.executable, "-m", "kmeans_core"]
BILL = "bill_length_mm"
read_excel = partial(pd.read_excel, engine="openpyxl")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_bytes(PENGUINS)
    return tmp_path


@pytest.fixture
def run(capfdbinary):
    def run(line, status=0):
        try:
            found = main(line.split())
        except SystemExit as stop:
            found = stop.code
        out, err = capfdbinary.readouterr()
        assert found == status, err
        return out, err.decode()

    return run


def expected(**changes):
    table = read_table("in.csv")
    return cluster_table(table, replace(suggest_settings(table), **changes))


def chosen(flags):
    """The settings that the command used, as its script spells them out."""
    assert (
        main(["cluster", "in.csv", "-q", "-o", "o.csv", "--snippet", "s.py", *flags.split()]) == 0
    )
    return runpy.run_path("s.py")["settings"]


def test_it_gives_the_apps_result_and_says_what_it_did(run):
    out, err = run("cluster in.csv")
    clustering = expected()
    found = pd.read_csv(io.BytesIO(out), dtype={"cluster": "Int32"})
    assert found["cluster"].tolist() == clustering.rows["cluster"].tolist()
    for text in ("Read 344 rows", f"Features: “{BILL}”", "(a year): “year”", "2 rows left out"):
        assert text in err
    assert clustering.review.verdict.sentence in err
    assert run("cluster in.csv --quiet") == (out, "")


def test_it_writes_the_same_files_as_the_page(run):
    flags = " ".join(f"--{form.name} x{form.ending}" for form in FORMATS)
    out, _ = run(f"cluster in.csv -k 4 -o o.csv --report-labels --sql-table birds {flags}")
    assert out == b""
    clustering, choices = (
        expected(k=4),
        ExportOptions(report_labels=True, sql_table="birds", overrides={}),
    )
    for form in FORMATS:
        written, wanted = Path(f"x{form.ending}").read_bytes(), form.data(clustering, choices)
        if form.ending.endswith(".xlsx"):  # It holds the time of writing.
            written, wanted = (str(read_excel(io.BytesIO(d), None)) for d in (written, wanted))
        if form.ending.endswith(".pptx"):
            decks = (ZipFile(io.BytesIO(data)) for data in (written, wanted))
            written, wanted = (deck.read("ppt/slides/slide3.xml") for deck in decks)
        assert written == wanted, form.name
    assert Path("o.csv").read_bytes() == Path("x-clusters.csv").read_bytes()


@pytest.mark.parametrize(
    ("name", "read"),
    [("o.parquet", pd.read_parquet), ("o.XLSX", read_excel), ("o.tsv", pd.read_table)],
)
def test_the_ending_of_out_picks_the_format(run, name, read):
    run(f"cluster in.csv --out {name}")
    assert read(name)["cluster"].dropna().tolist() == expected().rows["cluster"].dropna().tolist()


def test_the_analysts_words_are_printed_and_exported(run):
    words = "--name 2 Giants --description 2 Heavy --action 2 Weigh --row-name birds --title Colony"
    _, err = run(f"cluster in.csv -k 3 -o o.csv --report r.html {words}")
    assert "  2 · Giants: " in err
    assert " birds\n    Heavy\n    What to do: Weigh\n" in err
    assert "<h1>Colony</h1>" in Path("r.html").read_text("utf-8")


def test_every_setting_has_a_flag():
    settings = chosen(
        f"--features {BILL} year sex --labels island -k 2 --init random --metric manhattan --seed 4"
        " --scale robust --center mean --no-search --max-iter 9 --tol 0.5 --start-rows 1 3"
        f" --log {BILL} --importance year 2.5 --order sex male female --weight body_mass_g"
        " --missing drop --set-aside 7 --cap year"
    )
    assert settings == Settings(
        *([BILL, "year", "sex"], ["island"], 2, "random", "manhattan", 4, "robust", "mean"),
        *(False, 9, 0.5, [0, 2], [BILL], {"year": 2.5}, {"sex": ["male", "female"]}),
        *("body_mass_g", "drop", [6]),
        cap=["year"],
    )
    flags = {*vars(parse(["cluster", "in.csv"])), "filters", "roll_up"}  # See test_logs.py.
    assert {field.name for field in fields(Settings)} <= flags
    given = chosen(f"--features {BILL} year --start-center -1 2 --start-center 3 -4.5")
    assert (given.k, given.init) == (2, ((-1, 2), (3, -4.5)))


def test_the_guess_gives_way_to_flags():
    guess = chosen("")
    assert guess == suggest_settings(read_table("in.csv"))
    assert chosen(f"--features species {BILL}").labels == ("island", "sex")
    assert chosen(f"--labels {BILL}").features == guess.features[1:]
    assert chosen(f"--weight {BILL}").features == guess.features[1:]
    assert chosen("--labels").labels == ()
    Path("in.csv").write_text("x,y,paid\n1.5,2,0\n2.5,3,1\n3.5,9,0\n4.5,7,1\n")
    assert (chosen("").k, chosen("--features paid").k) == (2, 2)


def test_every_reader_override_has_a_flag(run):
    assert set(OVERRIDES) == set(inspect.signature(read_table).parameters) - {
        *("path_or_bytes", "name", "progress")
    }
    Path("odd.txt").write_bytes("a\tb\tc\nnº\tx\ty\n1\t1,500\t2\n2\t8,250\t3\n".encode("cp850"))
    out, _ = run(
        "cluster odd.txt -k 2 --header-row 2 --separator tab --decimal , --encoding cp850"
        " --type nº text --features x"
    )
    assert out.decode().startswith("nº,x,y,cluster,")
    assert pd.read_csv(io.BytesIO(out))["x"].tolist() == [1.5, 8.25]
    with pd.ExcelWriter("two.xlsx") as book:
        pd.read_csv("in.csv").to_excel(book, sheet_name="all", index=False)
        pd.read_csv("in.csv").head(9).to_excel(book, sheet_name="few", index=False)
    assert "Read 9 rows" in run("cluster two.xlsx --sheet few")[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cluster absent.csv", "absent.csv"),
        ("cluster in.csv -k 0", "k must be"),
        ("cluster in.csv -k 400", "342"),
        ("cluster in.csv --features bill_length", f"Did you mean “{BILL}”"),
        (f"cluster in.csv --features {BILL} --labels {BILL}", "both a feature and a label"),
        ("cluster in.csv --log year", "Add “year” to --features"),
        (f"cluster in.csv --importance {BILL} much", "must be a number"),
        ("cluster in.csv --set-aside 0", "counted from 1"),
        ("cluster in.csv --start-center 1 --init random", "whole start"),
        ("cluster in.csv --metric taxi", "invalid choice"),
        ("cluster in.csv --type year colour", "colour"),
        ("cluster in.csv --out o.xls", "not .xls"),
        ("assign in.csv in.csv", "model"),
        ("cluster in.csv --report r.pdf", "--report writes .html files, not .pdf"),
        ("cluster in.csv --out new/", "not the name of a file"),
        (f"cluster in.csv --features {BILL},year", "not commas"),
        ("assign in.csv m.json", "The model comes first"),
        ("clustr in.csv", "Did you mean cluster?"),
        ("in.csv -k 3", "begin with: kmeans-workbench cluster"),
    ],
)
def test_a_refusal_exits_with_2_and_writes_nothing(run, line, message):
    out, err = run(line, status=2)
    assert message in err
    assert (out, os.listdir()) == (b"", ["in.csv"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--out in.csv", "overwrite the input"),
        ("--report sub/../in.csv", "overwrite the input"),
        ("--out soft.csv", "overwrite the input"),
        ("--model hard.csv", "overwrite the input"),
        ("--out a.csv --centers-csv ./a.csv", "Two outputs"),
        ("--out sub/a.csv --model alias/a.csv", "Two outputs"),
        ("--sql -", "Two outputs"),
        ("--out o.csv --model absent/m.json", "no folder"),
        ("--out sub", "is a folder"),
    ],
)
def test_output_paths_are_checked_before_any_work(run, flags, message):
    os.mkdir("sub")
    os.symlink("sub", "alias")
    os.symlink("in.csv", "soft.csv")
    os.link("in.csv", "hard.csv")
    before = sorted(Path().rglob("*"))
    _, err = run(f"cluster in.csv {flags}", status=2)
    assert message in err
    assert "Read 344" not in err
    assert (sorted(Path().rglob("*")), Path("in.csv").read_bytes()) == (before, PENGUINS)


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt, 130), (OSError("disk full"), 2)])
def test_a_write_that_stops_leaves_the_old_file(run, monkeypatch, error, status):
    def fail(_):
        raise error

    monkeypatch.setattr(os, "fsync", fail)
    Path("o.csv").write_text("old")
    run("cluster in.csv --out o.csv", status)
    assert (sorted(os.listdir()), Path("o.csv").read_text()) == (["in.csv", "o.csv"], "old")


def test_assign_repeats_the_fit_and_guards_the_model(run):
    fitted, _ = run(f"cluster in.csv --metric manhattan --features {BILL} island --model m.json")
    assigned, err = run("assign m.json in.csv")
    assert assigned == fitted
    assert f"1 · {load_model('m.json').names[0]}" in err
    assert "overwrite the input m.json" in run("assign m.json in.csv --out m.json", status=2)[1]
    Path("new.csv").write_text("island,other\nDream,1\nBiscoe,2\n")
    assert BILL in run("assign m.json new.csv", status=2)[1]


def test_a_drive_that_numbers_every_file_0_still_tells_them_apart(run, monkeypatch):
    def unnumbered(path, **options):
        mode, _, *rest = os.stat(path, **options)
        return os.stat_result((mode, 0, *rest))

    Path("o.csv").write_text("old")
    monkeypatch.setattr(Path, "stat", unnumbered)
    run("cluster in.csv --out o.csv")
    assert "overwrite the input" in run("cluster in.csv --out ./in.csv", status=2)[1]


@pytest.mark.parametrize(("system", "flag"), [("linux", "'row 1'"), ("win32", '"row 1"')])
def test_a_suggested_flag_is_quoted_for_this_systems_shell(run, monkeypatch, system, flag):
    run("cluster in.csv")  # Libraries that look at the system load now.
    monkeypatch.setattr(sys, "platform", system)
    assert f"--peers {flag}" in run("cluster in.csv --peers Adelie", status=2)[1]


def test_a_terminal_is_not_steered_by_the_files_text(run):
    pd.DataFrame({"x\x1b[2J": [1.5, 3, 9, 9.5], "y": [2, 4.5, 9, 8]}).to_parquet("odd.parquet")
    _, err = run("cluster odd.parquet")
    assert "[2J" in err
    assert "\x1b" not in err


def test_with_standard_error_closed_no_note_lands_among_the_rows(run, monkeypatch):
    rows, _ = run("cluster in.csv")
    monkeypatch.setattr(sys, "stderr", None)
    assert run("cluster in.csv") == (rows, "")


def test_with_standard_output_closed_the_rows_need_a_path(run, monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert "Standard output is closed" in run("cluster in.csv", status=2)[1]
    run("cluster in.csv --out o.csv")


def test_a_terminal_sees_each_step_and_then_has_it_wiped(run, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    _, err = run("cluster in.csv --out o.csv")
    assert all(step in err for step in ("Reading…", "Clustering…", "Writing…"))
    assert not any("…" in line.split("\r")[-1] for line in err.split("\n"))


def test_without_a_command_it_opens_the_app(run, monkeypatch):
    calls = []
    monkeypatch.setattr(commands, "open_app", lambda *arguments: calls.append(arguments))
    run("")
    run("in.csv --port 8600 --no-browser")
    assert calls == [(None, None, True), (Path("in.csv"), 8600, False)]


@pytest.mark.parametrize("command", ["", "cluster", "assign"])
def test_help(run, command):
    assert run(f"{command} --help")[0].startswith(b"usage: kmeans-workbench")


def test_a_pipeline_that_closes_early_is_quiet():
    header, rows = PENGUINS.split(b"\n", 1)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "cluster", "-", "--quiet"], **pipes) as process:
        process.stdin.write(header + b"\n" + rows * 20)
        process.stdin.close()
        assert process.stdout.readline().startswith(header + b",cluster,")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe and SIGINT")
def test_ctrl_c_is_quiet():
    os.mkfifo("slow.csv")
    command = [*COMMAND, "cluster", "slow.csv", "--out", "o.csv"]
    # A shell's background job ignores Ctrl-C, and so would its children.
    process = subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with process, open("slow.csv", "wb"):
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", 130)
    assert not Path("o.csv").exists()


def test_redirecting_the_rows_onto_the_input_is_refused():
    with open("in.csv", "ab") as file:
        done = subprocess.run([*COMMAND, "cluster", "in.csv"], stdout=file, stderr=subprocess.PIPE)
    assert (done.returncode, Path("in.csv").read_bytes()) == (2, PENGUINS)


def test_the_plain_path_imports_no_heavy_library():
    program = (
        "import sys; from kmeans_core.cli import main; main(['cluster', 'in.csv', '-o', 'o.csv']);"
        "print(*{'jinja2', 'plotly', 'pydantic', 'sqlglot', 'streamlit', 'xlsxwriter'}"
        " & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert (done.stdout.strip(), Path("o.csv").exists()) == (b"", True)
