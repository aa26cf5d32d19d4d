"""The disk cache, and each private part of numba that docs/architecture.md lists."""

import gc
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core.errors import TypingError

from kmeans_core import kmeans, silhouette
from kmeans_core.engine import METRICS, warm_up
from kmeans_core.engine.kernels import compiler
from kmeans_core.engine.kernels.compiler import kernel, subroutine

SOURCE = """
from kmeans_core.engine.kernels.compiler import kernel

@kernel
def scale(x):
    return FACTOR * x

FACTOR = {factor}
"""


@pytest.fixture
def launch(tmp_path, monkeypatch):
    """As a new process would: the kernel's answer for 1, and whether it had to be compiled."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(compiler, "HERE", tmp_path)

    def run(factor=2):
        (tmp_path / "scaling.py").write_text(SOURCE.format(factor=factor))
        compiler.stamp.cache_clear()
        scale = runpy.run_path(str(tmp_path / "scaling.py"))["scale"]
        return scale(1), bool(scale.stats.cache_misses)

    yield run
    compiler.stamp.cache_clear()


def test_a_kernel_is_compiled_once_for_each_version_of_the_source(launch):
    assert [launch(), launch(), launch(3), launch()] == [
        (2, True),
        (2, False),
        (3, True),
        (2, False),
    ]


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:300] + bytes(99) + b[399:]]
)
def test_a_damaged_file_is_replaced(launch, tmp_path, damage):
    launch()
    [file] = (tmp_path / "cache").iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [launch(), launch()] == [(2, True), (2, False)]


def test_no_folder_can_be_written(launch, tmp_path):
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert [launch(), launch()] == [(2, True), (2, True)]


def test_the_disk_fills_up_while_writing(launch, tmp_path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        found = launch()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.stat().st_size for file in (tmp_path / "cache").iterdir()] == [1000]
    assert [found, launch(), launch()] == [(2, True), (2, True), (2, False)]


def test_the_usual_folders_are_the_packages_and_the_users(monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    beside_package, users = compiler.folders()
    assert beside_package.parent == Path(compiler.__file__).parent
    assert "kmeans-workbench" in users.parts


def test_a_new_process_fits_without_loading_the_compiler():
    warm_up()
    script = (
        "import sys; from kmeans_core.engine import warm_up; warm_up();"
        "print('numba.np.linalg' in sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert loaded.stdout.strip() == b"False"
    subroutine(lambda: 1).compile(())
    assert "numba.np.linalg" in sys.modules


def test_kernels_count_no_references_and_have_only_the_wrappers_they_need(launch):
    first, inner = kernel(lambda a: a[1:][0]), subroutine(lambda a: a)
    assert first(np.arange(2.0)) == 1
    inner.compile("(int64,)")
    [outer_code], [inner_code] = first.inspect_llvm().values(), inner.inspect_llvm().values()
    assert "cpython" in outer_code
    assert "cfunc" not in outer_code
    assert "cpython" not in inner_code
    with pytest.raises((RuntimeError, TypingError), match="NRT"):
        kernel(lambda: np.zeros(1))()


def test_warming_up_leaves_nothing_to_compile_and_each_kernel_has_one_form(blobs):
    warm_up()
    X = np.asfortranarray(blobs(20_000, 3, 4))
    for metric in METRICS:
        fit = kmeans(X, 4, metric=metric, init="uniform", weights=np.ones(len(X)))
        silhouette(X[:99], fit.labels[:99], metric=metric)
    forms = {
        item.__name__: len(item.signatures)
        for item in gc.get_objects()
        if type(item).__name__ == "CPUDispatcher"
        and item.__module__.startswith("kmeans_core.engine")
        and item.targetoptions.get("nogil")
    }
    assert "iterate" in forms
    assert forms == dict.fromkeys(forms, 1)
