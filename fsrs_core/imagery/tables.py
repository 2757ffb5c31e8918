"""A table among a spreadsheet's cells: its header, and the rows below it."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from fsrs_core.errors import ImageryError
from fsrs_core.imagery import limits
from fsrs_core.imagery.intake import tidy
from fsrs_core.imagery.sheets import WORKBOOK_SUFFIXES, Row, read_sheets

TABLE_SUFFIXES = WORKBOOK_SUFFIXES | {".csv", ".tsv", ".txt"}
_TOP_ROWS = 50


@dataclass(frozen=True)
class Table:
    """Rows of equal length, with no empty ones and nothing from above the header.

    Attributes:
        header: empty where the table has none.
        doubt: what the user should check, if anything.
    """

    header: list[str]
    rows: list[Row]
    doubt: str = ""

    def column(self, *names: str) -> int | None:
        """The column with the first of these names, whatever its case or punctuation."""
        keys = [column_key(cell) for cell in self.header]
        return next((keys.index(key) for key in map(column_key, names) if key in keys), None)


def read_table(path: Path, expected: Collection[str]) -> Table:
    """Read a table whose header is the row with the most of the `expected` column names."""
    sheets, doubt = read_sheets(path)
    tables = [_arrange(rows, expected, doubt) for rows in sheets if rows]
    if not tables:
        raise ImageryError(f"{path.name} is empty.")
    return max(tables, key=lambda table: _matches(table.header, expected))


def parse_number(text: str) -> float | None:
    """A number with a decimal point or comma, and perhaps grouped digits. None if it isn't one."""
    text = re.sub(r"[\s'’]", "", text).replace("−", "-")
    marks = re.findall("[.,]", text)
    if len(marks) > 1:
        if not re.fullmatch(r"[+-]?\d{1,3}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?", text):
            return None
        text = text.replace(marks[0], "")
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def column_key(name: str) -> str:
    """A column's name without its case or punctuation."""
    return re.sub(r"[\W_]", "", tidy(name).casefold())


def _matches(cells: list[str], expected: Collection[str]) -> int:
    return len(set(map(column_key, cells)) & set(map(column_key, expected)))


def _arrange(rows: list[Row], expected: Collection[str], doubt: str) -> Table:
    width = max(len(row.cells) for row in rows)
    limits.require_within(width * len(rows), 50 * limits.MAX_FILES, "cells", "Delete some columns.")
    rows = [Row(line, cells + [""] * (width - len(cells))) for line, cells in rows]
    # A title may be a column's name too, but it stands alone in its row.
    scores = [
        (_matches(cells, expected), sum(map(bool, cells)) > 1) for _, cells in rows[:_TOP_ROWS]
    ]
    first = scores.index(max(scores))
    if not scores[first][0]:
        return Table([], rows, doubt)
    header = rows[first].cells
    return Table(header, [row for row in rows[first + 1 :] if row.cells != header], doubt)
