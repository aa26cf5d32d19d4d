"""Check that no user needs a compiler: python .ci/wheels.py (needs uv).

pip takes a library's newest release even if it has no wheel. So the dependencies are first
resolved as pip would, and then those very releases must have wheels.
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


def missing_wheels(platform: str, minor: int) -> str:
    """What uv says is missing, if anything."""
    resolve = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--no-annotate"]
    resolve += ["--python-platform", platform, "--python-version", f"3.{minor}"]
    newest = subprocess.run([*resolve, PROJECT], capture_output=True, text=True)
    if newest.returncode:
        return newest.stderr
    binary = [*resolve, "--only-binary", ":all:", "--no-deps", "-"]
    built = subprocess.run(binary, input=newest.stdout, capture_output=True, text=True)
    return built.stderr if built.returncode else ""


def main() -> int:
    admitted = SpecifierSet(tomllib.loads(PROJECT.read_text())["project"]["requires-python"])
    minors = [minor for minor in range(30) if f"3.{minor}.0" in admitted]
    targets = [*product(PLATFORMS, minors)]
    targets += [(INTEL_MAC, minor) for minor in minors if minor <= NEWEST_ON_INTEL_MAC]
    with ThreadPoolExecutor(6) as pool:  # The time goes in waiting for the registry.
        found = list(pool.map(lambda target: missing_wheels(*target), targets))
    for (platform, minor), missing in zip(targets, found, strict=True):
        if missing:
            print(f"Python 3.{minor} on {platform}:\n{missing}", file=sys.stderr)
    print(f"Checked the wheels for {len(targets)} pairs of system and Python.")
    return any(found)


if __name__ == "__main__":
    sys.exit(main())
