"""The `kmeans-workbench` command."""

import sys
from collections.abc import Sequence

from kmeans_core.cli.arguments import parse
from kmeans_core.cli.terminal import say
from kmeans_core.errors import InputError

REFUSED = 2
# What shells report for a process that these signals end.
INTERRUPTED = 130
PIPE_CLOSED = 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    try:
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
