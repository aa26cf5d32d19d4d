"""Check that no user needs a compiler: python .ci/wheels.py (needs uv).

pip takes a library's newest release even if it has no wheel, and `uv run` one release for as many
systems as it can. So dependencies are resolved in both ways, and those releases must have wheels.
"""

import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from packaging.specifiers import SpecifierSet

PROJECT = Path(__file__).resolve().parents[1] / "pyproject.toml"
PLATFORMS = [
    "x86_64-pc-windows-msvc",
    "aarch64-apple-darwin",
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
]
INTEL_MAC = "x86_64-apple-darwin"
NEWEST_ON_INTEL_MAC = 13  # numba's last release for it takes no later Python


def resolved(*options: str, given: str | None = None) -> str:
    """The pinned releases of the project's dependencies, or of those `given`."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--no-annotate", *options]
    source = PROJECT if given is None else "-"
    done = subprocess.run([*command, source], input=given, capture_output=True, text=True)
    if done.returncode:
        raise LookupError(f"With {' '.join(options)}:\n{done.stderr}")
    return done.stdout


def check(platform: str, minor: int, universal: str) -> None:
    target = "--python-platform", platform, "--python-version", f"3.{minor}"
    for pins in (resolved(*target), universal):
        resolved(*target, "--only-binary", ":all:", "--no-deps", given=pins)


def main() -> int:
    admitted = SpecifierSet(tomllib.loads(PROJECT.read_text())["project"]["requires-python"])
    minors = [minor for minor in range(30) if f"3.{minor}.0" in admitted]
    targets = [*product(PLATFORMS, minors)]
    targets += [(INTEL_MAC, minor) for minor in minors if minor <= NEWEST_ON_INTEL_MAC]
    universal = resolved("--universal", "--python-version", f"3.{minors[0]}")
    with ThreadPoolExecutor(6) as pool:  # The time goes in waiting for the registry.
        checks = [pool.submit(check, *target, universal) for target in targets]
    faults = [fault for done in checks if (fault := done.exception())]
    print(*faults, f"{len(faults)} of {len(targets)} systems and Pythons lack a wheel.", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
