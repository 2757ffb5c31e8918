"""CSV files that open right in Excel."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from fsrs_core.storage import StrPath, atomic_path

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = r"^(?=\s*[=+\-@]|[\t\r])"


def write_csv(frames: Iterable["pd.DataFrame"], path: StrPath) -> None:
    """Write frames of the same columns as one table, one frame in memory at a time.

    The byte-order mark tells Excel that it is UTF-8. Text that Excel would run as a formula gets a
    leading apostrophe.
    """
    with (
        atomic_path(path) as scratch,
        scratch.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        for index, frame in enumerate(frames):
            header = frame.columns.str.replace(_FORMULA, "'", regex=True).tolist()
            frame.replace(_FORMULA, "'", regex=True).to_csv(
                file, header=header if index == 0 else False, index=False, lineterminator="\r\n"
            )
