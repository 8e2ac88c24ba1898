"""Sizes past which input is refused. Each is far above what real tables need."""

MAX_COLUMNS = 100_000
MAX_SPARSE_COLUMNS = 50_000_000
MAX_CLASSES = MAX_TAGS = 5_000
MAX_NUMBER = 1e100  # to predict: its square must be a float too
MAX_CELL_CHARACTERS = 10_000_000
MAX_LINE_CHARACTERS = 100_000_000
MAX_JSON_DEPTH = 100
MAX_MODEL_BYTES = 2 * 2**30
MAX_MODEL_JSON_BYTES = 128 * 2**20
