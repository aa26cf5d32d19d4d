import os
import stat

import pytest

from kmeans_core import InputError
from kmeans_core.atomic import write_atomically


def write(path, error=None):
    with write_atomically(path) as file:
        file.write(b"new")
        if error:
            raise error


@pytest.mark.parametrize(
    ("error", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left"), InputError)],
)
def test_a_write_that_stops_leaves_things_as_they_were(tmp_path, error, raised):
    (tmp_path / "old").write_bytes(b"old")
    for name in ("old", "fresh"):
        with pytest.raises(raised):
            write(tmp_path / name, error)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"old": b"old"}


@pytest.mark.skipif(os.name != "posix", reason="links and modes are POSIX's")
def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    write(link)
    assert link.is_symlink()
    assert (target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (b"new", 0o600)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match=r"nowhere.model\.json” could not be written"):
        write(tmp_path / "nowhere" / "model.json")
