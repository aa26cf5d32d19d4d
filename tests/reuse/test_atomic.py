import os
import signal
import stat
import subprocess
import sys
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import pytest

from kmeans_core import InputError, load_model

MODEL = Path(__file__).parent / "formats" / "3" / "edited.json"


def write(path):
    load_model(MODEL).save(path)


@pytest.mark.parametrize(
    ("error", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left"), InputError)],
)
def test_a_write_that_stops_leaves_things_as_they_were(tmp_path, monkeypatch, error, raised):
    monkeypatch.setattr(os, "fsync", Mock(side_effect=error))
    (tmp_path / "old").write_bytes(b"old")
    for name in ("old", "fresh"):
        with pytest.raises(raised):
            write(tmp_path / name)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"old": b"old"}


@pytest.mark.skipif(os.name != "posix", reason="links and modes are POSIX's")
def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    write(link)
    assert link.is_symlink()
    assert (load_model(target), stat.S_IMODE(target.stat().st_mode)) == (load_model(MODEL), 0o600)


WRITE_AND_WAIT = """
import sys, time
from kmeans_core.files import write_atomically
with write_atomically(sys.argv[1]) as file:
    print(flush=True)
    time.sleep(60)
"""


@pytest.mark.skipif(os.name != "posix", reason="Windows ends a process without telling it")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_terminated_write_leaves_nothing_behind(tmp_path, name):
    command = [sys.executable, "-c", WRITE_AND_WAIT, tmp_path / "rows.csv"]
    # Under nohup the child would inherit a deaf ear.
    listening = partial(signal.signal, signal.Signals[name], signal.SIG_DFL)
    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=listening) as writer:
        writer.stdout.readline()
        assert [path.suffix for path in tmp_path.iterdir()] == [".part"]
        writer.send_signal(signal.Signals[name])
        assert writer.wait() == -signal.Signals[name]
    assert not list(tmp_path.iterdir())


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match=r"nowhere.model\.json” could not be written"):
        write(tmp_path / "nowhere" / "model.json")
