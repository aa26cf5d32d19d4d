"""How much the app keeps for a visitor, beside the open table and the matrix in use."""

import os

# Half is for earlier results, a quarter for other tables and a quarter for their results.
MEMORY_BYTES = int(float(os.environ.get("KMEANS_WORKBENCH_MEMORY_MB") or 1024) * 1024**2)
