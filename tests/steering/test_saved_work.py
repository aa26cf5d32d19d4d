"""Saved work opens whole, in this release and in every later one.

formats/N holds files as format N wrote them. Never edit or regenerate one: a new format gets a
new folder. NAME.csv has the rows that NAME.kmwork gave.
"""

import io
import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from kmeans_core import load_model
from kmeans_core.cli import main
from kmeans_core.steering import saved_work
from kmeans_core.steering.analysis import Analysis
from tests.cli.running import run_cluster

FORMATS = Path(__file__).parent / "formats"
FILES = sorted(FORMATS.glob("*/*.kmwork"))
CHOICES = "kmeans-workbench.json"
LOG = FORMATS / "1" / "log.kmwork"


def opened(data):
    saved = saved_work.load(data)
    analysis = Analysis(saved.upload, saved.upload.read())
    assert not analysis.resume(saved.choices, saved.model)
    return analysis


def parts(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewritten(edit, method=zipfile.ZIP_DEFLATED):
    """The stored log's work, after `edit` has changed its JSON."""
    contents, file = parts(LOG.read_bytes()), io.BytesIO()
    document = json.loads(contents[CHOICES])
    edit(document)
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, data in (contents | {CHOICES: json.dumps(document)}).items():
            archive.writestr(name, data)
    return file.getvalue()


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_stored_work_gives_the_command_the_same_clusters(file, tmp_path):
    assert main(["cluster", str(file), "-q", "--out", str(tmp_path / "rows.csv")]) == 0
    rows, expected = pd.read_csv(tmp_path / "rows.csv"), pd.read_csv(file.with_suffix(".csv"))
    assert rows["cluster"].equals(expected["cluster"])
    named = expected["cluster_name"].notna()  # Generated names may improve, so only given ones.
    assert rows["cluster_name"][named].tolist() == expected["cluster_name"][named].tolist()


@pytest.mark.parametrize("file", sorted(FORMATS.glob(f"{saved_work.FORMAT}/*.kmwork")), ids=str)
def test_the_current_format_is_written_as_it_was(file):
    saved = saved_work.load(file.read_bytes())
    analysis = Analysis(saved.upload, saved.upload.read())
    analysis.choose(saved.choices, "open")
    then, now = parts(file.read_bytes()), parts(saved_work.save(analysis))
    assert list(now) == list(then)
    assert json.loads(now[CHOICES]) == json.loads(then[CHOICES])


def test_format_1_brings_back_every_kind_of_choice():
    analysis = opened(LOG.read_bytes())
    settings, solution = analysis.settings, analysis.solution()
    assert (settings.roll_up.per, settings.roll_up.days, settings.k) == ("Customer", 300, 4)
    assert (len(settings.filters), len(settings.set_aside), len(settings.edits)) == (1, 2, 1)
    assert (solution.clustering.names[0], solution.clustering.actions[0]) == ("Zürich 🙂", "Call")
    assert [caption.name for caption in solution.waiting] == ["Everyone"]
    assert [waiting.setting for waiting in analysis.resolution().waiting] == ["filters"]
    assert analysis.solution_of(analysis.pinned_choices).clustering.k == 2
    assert analysis.choices.reading == {"separator": ","}


def test_format_1_brings_back_places_rates_wording_and_merges():
    analysis = opened((FORMATS / "1" / "shops.kmwork").read_bytes())
    settings = analysis.settings
    assert (settings.place, settings.divide_by) == (("lat", "lon"), (("sales", "visits"),))
    assert (settings.ages[0][0], settings.ignore, settings.typing_columns) == ("Age", ("notes",), 2)
    assert settings.value_labels == (("kind", (("1", "Mall"), ("2", "Street"))),)
    assert (analysis.clustering().k, analysis.clustering().names[0]) == (3, "North")


def test_what_the_analyst_saw_stands_even_if_the_guess_would_differ():
    def leave_k_to_the_guess(document):
        del document["choices"]["tunings"]["Customer"]["settings"]["k"]

    run = run_cluster(rewritten(leave_k_to_the_guess), "--model", "m.json")
    assert load_model(run.files["m.json"]).settings.k == 4
    assert run.warnings == run_cluster(LOG.read_bytes()).warnings


@pytest.fixture
def refusal(tmp_path, capfd):
    """What the command says of saved work that it will not open."""

    def refusal(data):
        (tmp_path / "work.kmwork").write_bytes(data)
        assert main(["cluster", str(tmp_path / "work.kmwork")]) == 2
        return capfd.readouterr().err

    return refusal


def given(**settings):
    return lambda document: document["choices"]["tunings"]["Customer"]["settings"].update(settings)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda document: document.update(format=99), "newer release"),
        (given(colour="red"), "settings.colour, from a newer release"),
        (lambda document: document.pop("format"), "damaged"),
        (given(k="many"), "damaged"),
        (given(k=10**9), "damaged"),
        (given(set_aside=[[1]]), "damaged"),
        (lambda document: document["choices"].update(reading={"types": 3}), "damaged"),
        (
            lambda document: document["choices"]["captions"]["Customer"].pop("clusterings"),
            "damaged",
        ),
    ],
)
def test_a_damaged_or_newer_file_is_refused(refusal, edit, message):
    assert message in refusal(rewritten(edit))


def test_unpacking_is_bounded(refusal):
    assert "cut short" in refusal(LOG.read_bytes()[:-40])
    assert "compressed in another way" in refusal(rewritten(len, zipfile.ZIP_BZIP2))
    data = bytearray(LOG.read_bytes())
    size = data.index(b"PK\x01\x02") + 24  # of the first part, in the archive's directory
    data[size : size + 4] = (2**31).to_bytes(4, "little")
    assert "larger than its limit" in refusal(data)


def test_the_command_takes_no_settings_beside_saved_work(capfd):
    assert main(["cluster", str(LOG), "-k", "2"]) != 0
    assert "brings its own settings" in capfd.readouterr().err
