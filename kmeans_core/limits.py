"""The sizes past which input is refused."""

MAX_BYTES = 1024**3
MAX_ROWS = 10_000_000
MAX_COLUMNS = 2_000
MAX_K = 500
MAX_LEVELS = 1_000
MAX_COORDINATES = 10_000  # prepared columns; a categorical feature takes one per level
MAX_CELLS = 500_000_000  # rows times features, or rows times coordinates under a learned metric
MAX_LIMITED_CELLS = 100_000_000  # distinct rows times k, under size limits
MAX_CENTER_CELLS = MAX_K * MAX_COLUMNS  # k times coordinates, which a run keeps for every step
