"""The `kmeans-workbench` command."""

import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from kmeans_core.cli.console import say
from kmeans_core.errors import InputError

REFUSED = 2
# What shells report for a process that these signals end.
INTERRUPTED = 130
PIPE_CLOSED = 141


def program() -> NoReturn:
    """The command as a process of its own.

    `cluster` and `assign` skip garbage collection and interpreter shutdown, which together would
    take a third of the time on a small table.
    """
    if sys.argv[1:2] not in (["cluster"], ["assign"]):
        sys.exit(main())
    gc.disable()
    # Idle OpenBLAS threads would spin for a tenth of a second, on the cores that we need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # Huge pages gain nothing on memory used once, and virtual machines are slow to supply them.
    os.environ.setdefault("MIMALLOC_ALLOW_THP", "0")
    status = main()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):
            stream.flush()
    os._exit(status)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    try:
        # Import while the stack is shallow. Deep in a chain of imports, numba's set-up can straddle
        # two chunks of Python's frame stack, which maps and unmaps a chunk on each of 20,000 calls.
        import kmeans_core.engine  # noqa: F401
        from kmeans_core.cli.arguments import parse

        options = parse(sys.argv[1:] if arguments is None else arguments)
        options.run(options)
    except InputError as error:
        say(f"Error: {error}")
        return REFUSED
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    return 0
