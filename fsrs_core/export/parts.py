"""A long table as a folder of numbered Parquet or CSV files."""

import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from fsrs_core.errors import FsrsError
from fsrs_core.spreadsheet import write_csv
from fsrs_core.storage import atomic_path, check_writable

if TYPE_CHECKING:
    import pandas as pd

PART_ROWS = 10_000
_PART = re.compile(r"part-\d+\.(csv|parquet)")


def check_parts(target: Path) -> None:
    """Refuse, before any long work, an unknown format or a name that something else has."""
    if target.suffix not in (".parquet", ".csv"):
        raise FsrsError(f"{target} will be a folder of parts. End its name in .parquet or .csv.")
    if target.suffix == ".parquet" and not find_spec("pyarrow"):
        raise FsrsError("Parquet needs pyarrow. Install it, or end the name in .csv.")
    if target.is_file() or not all(_PART.fullmatch(path.name) for path in target.glob("*")):
        raise FsrsError(f"{target} is not a folder of parts, and would be lost. Name another.")
    check_writable(target / "part")


@dataclass(frozen=True)
class Parts:
    """The folder is given its name only once it is whole.

    Attributes:
        job: names all that the rows depend on. A stopped run of the same job is taken up again.
    """

    target: Path
    job: str

    @property
    def rows_done(self) -> int:
        """How many rows to leave out of what is given to `write`."""
        return self._parts_done() * PART_ROWS

    def write(self, frames: Iterable["pd.DataFrame"]) -> None:
        """Add the remaining rows, and put the folder in place of any earlier one."""
        import pandas as pd

        number, held = self._parts_done(), []
        for frame in frames:
            held.append(frame)
            while sum(map(len, held)) > PART_ROWS:
                table = pd.concat(held)
                self._write_part(table[:PART_ROWS], number)
                number, held = number + 1, [table[PART_ROWS:]]
        self._write_part(pd.concat(held), number)
        check_parts(self.target)
        for path in self._unfinished.iterdir():
            if not _PART.fullmatch(path.name):
                path.unlink()  # Half a part, from a run that was killed.
        shutil.rmtree(self.target, ignore_errors=True)
        self._unfinished.rename(self.target)

    @property
    def _unfinished(self) -> Path:
        return self.target.with_name(f"{self.target.name}.unfinished-{self.job[:12]}")

    def _parts_done(self) -> int:
        """The newest part is not counted: it may be the short one that ends the table."""
        return max(0, len(list(self._unfinished.glob("part-*"))) - 1)

    def _write_part(self, table: "pd.DataFrame", number: int) -> None:
        path = self._unfinished / f"part-{number:05}{self.target.suffix}"
        if path.suffix == ".csv":
            write_csv([table], path)
            return
        # A column of text with no value in this part must still have the others' type.
        texts = dict.fromkeys(table.select_dtypes(exclude="number"), "string")
        with atomic_path(path) as scratch:
            table.astype(texts).to_parquet(scratch, index=False)
