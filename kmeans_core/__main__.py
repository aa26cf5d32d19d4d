"""`python -m kmeans_core` is the `kmeans-workbench` command."""

from kmeans_core.cli import program

if __name__ == "__main__":
    program()
