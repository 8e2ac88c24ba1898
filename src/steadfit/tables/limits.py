"""Sizes past which input is refused. Each is far above what real tables need."""

MAX_COLUMNS = 100_000
MAX_SPARSE_COLUMNS = 50_000_000
MAX_CLASSES = 5_000
MAX_CELL_BYTES = 10_000_000
MAX_MODEL_BYTES = 2 * 2**30
