"""How much input is taken. Each limit lies far above real use; docs/input-files.md lists them."""

from fsrs_core.errors import LimitError

GIB = 2**30

MAX_UPLOAD_BYTES = 8 * GIB
MAX_FILES = 1_000_000
MAX_FILES_PER_DROP = 200_000
MAX_UNPACKED_BYTES = 32 * GIB
MAX_UNPACKED_RATIO = 100
MAX_TABLE_BYTES = 256 * 2**20
MAX_SIDECAR_BYTES = 64 * 2**20
MAX_CLASSES = 1_000
MAX_BANDS = 1_024
MAX_CHIP_PIXELS = 500_000_000
MAX_CHIP_VALUES = 2_000_000_000
MAX_BLOCK_BYTES = GIB


def require_within(amount: int, limit: int, what: str, way_out: str) -> None:
    """Raise `LimitError` if `amount` is past `limit`. `what` names the thing counted."""
    if amount > limit:
        raise LimitError(f"Too many {what}: {amount:,}, where the limit is {limit:,}. {way_out}")
