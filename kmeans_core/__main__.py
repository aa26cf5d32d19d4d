"""`python -m kmeans_core` is the `kmeans-workbench` command."""

import sys

from kmeans_core.cli import main

if __name__ == "__main__":
    sys.exit(main())
