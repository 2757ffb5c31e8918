"""Tables as spreadsheets save them: CSV in any locale, or .xlsx. Every cell stays text."""

import csv
import io
import math
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from fsrs_core.errors import ImageryError
from fsrs_core.imagery import limits
from fsrs_core.imagery.intake import likeliest_encoding, tidy
from fsrs_core.storage import StrPath

TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".xlsx", ".xlsm"})
_ENCODINGS = ["utf_16", "utf_16_le", "utf_32", "gb18030", "cp1252", "cp1251", "cp932"]
_SEPARATORS = "\t;,|"
_TOP_ROWS = 50
_MOST_COLUMNS = 2 * limits.MAX_CLASSES


class Row(NamedTuple):
    """`line` is the number that a spreadsheet or an editor shows."""

    line: int
    cells: list[str]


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
        keys = [_key(cell) for cell in self.header]
        return next((keys.index(key) for key in map(_key, names) if key in keys), None)


def read_table(path: StrPath, expected: Collection[str] = ()) -> Table:
    """Read a table whose header is the row with the most of the `expected` column names.

    Where none are expected, the header is the first row that is about as wide as the others.
    """
    path = Path(path)
    try:
        _check_bytes(path, path.stat().st_size)
        with path.open("rb") as file:
            start = file.read(4)
        if start == b"\xd0\xcf\x11\xe0":
            raise ImageryError(
                f"{path.name} is an old or locked workbook. Save it as .xlsx or CSV."
            )
        sheets, doubt = (_read_workbook(path), "") if start[:2] == b"PK" else _read_text(path)
    except OSError as error:
        raise ImageryError(f"{path.name} can't be opened: {error.strerror}.") from error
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


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", tidy(name).casefold())


def _matches(cells: list[str], expected: Collection[str]) -> int:
    return len(set(map(_key, cells)) & set(map(_key, expected)))


def _arrange(rows: list[Row], expected: Collection[str], doubt: str) -> Table:
    width = max(len(row.cells) for row in rows)
    limits.require_within(width * len(rows), 50 * limits.MAX_FILES, "cells", "Delete some columns.")
    top = [row.cells for row in rows[:_TOP_ROWS]]
    filled = [sum(map(bool, cells)) for cells in top]
    rows = [Row(line, cells + [""] * (width - len(cells))) for line, cells in rows]
    if expected:
        scores = [
            (_matches(cells, expected), min(n, 2)) for cells, n in zip(top, filled, strict=True)
        ]
        first = scores.index(max(scores))
        if not scores[first][0]:
            return Table([], rows, doubt)
    else:
        usual = Counter(reversed(filled)).most_common(1)[0][0]
        first = next(index for index, count in enumerate(filled) if count >= usual)
    header = rows[first].cells
    return Table(header, [row for row in rows[first + 1 :] if row.cells != header], doubt)


def _filled(path: Path, rows: Iterable[tuple[int, Iterable[str]]]) -> list[Row]:
    kept = []
    for line, raw in rows:
        limits.require_within(line, 2 * limits.MAX_FILES, f"rows in {path.name}", "Split it.")
        cells = [_as_typed(cell) for cell in islice(raw, _MOST_COLUMNS)]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            kept.append(Row(line, cells))
    return kept


def _as_typed(cell: str) -> str:
    """Undo the two ways of keeping text from Excel's parser: `="007"` and `'=1+1`."""
    cell = tidy(cell)
    if cell[:2] == '="' and cell[2:][-1:] == '"':
        return cell[2:-1]
    return cell[1:] if cell[:2] in ("'=", "'+", "'-", "'@") else cell


def _check_bytes(path: Path, size: int) -> None:
    limits.require_within(size, limits.MAX_TABLE_BYTES, f"bytes in {path.name}", "Split it.")


def _read_text(path: Path) -> tuple[list[list[Row]], str]:
    data = path.read_bytes()
    encoding = likeliest_encoding(data, _ENCODINGS)
    if encoding is None:
        raise ImageryError(f'{path.name} is not text. Save it as "CSV UTF-8" or .xlsx.')
    text = data.decode(encoding, "replace").strip("\ufeff\x1a\0")
    doubt = ""
    if not encoding.startswith("utf") and not text.isascii():
        doubt = f'It was read as {encoding}. If names look wrong, save it as "CSV UTF-8".'
    try:
        separator = max(_SEPARATORS, key=lambda mark: _regularity(text, mark))
        if not _regularity(text, separator):
            separator = " "
        rows = _filled(path, _split(text, separator))
    except csv.Error as error:
        raise ImageryError(
            f"{path.name} is not a table, or has a quote that never ends."
        ) from error
    if text.count('"') % 2:
        _refuse_open_quote(path, rows)
    return [[row for row in rows if not re.fullmatch("sep=.?", row.cells[0])]], doubt


def _refuse_open_quote(path: Path, rows: list[Row]) -> None:
    """A quote that is never closed swallows the lines below it."""
    for row in reversed(rows):
        if any(len(cell.splitlines()) > 1 for cell in row.cells):
            raise ImageryError(f"{path.name}, line {row.line}: a quote is opened but never closed.")


def _split(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    line = 1
    for cells in reader:
        yield line, cells
        line = reader.line_num + 1


def _regularity(text: str, separator: str) -> int:
    """How many of the first rows this separator cuts into the same number of cells."""
    widths = Counter(len(cells) for _, cells in _split(text[:100_000], separator) if len(cells) > 1)
    return max(widths.values(), default=0)


def _read_workbook(path: Path) -> list[list[Row]]:
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            _check_bytes(path, sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()))
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            return [_filled(path, _sheet_rows(sheet)) for sheet in sheets]
    except ImageryError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise ImageryError(f"{path.name} is damaged, or is not an .xlsx workbook.") from error


def _sheet_rows(sheet: Any) -> Iterator[tuple[int, Iterable[str]]]:
    sheet.reset_dimensions()  # Writers often state them wrongly.
    for line, cells in enumerate(sheet.iter_rows(), start=1):
        yield line, map(_cell_text, cells)


def _cell_text(cell: Any) -> str:
    """What the cell shows: 7 in the format 000 is `007`."""
    value = cell.value
    if value is None or cell.data_type == "e":
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float) and value == int(value):
        return str(int(value)).zfill(
            len(cell.number_format) if set(cell.number_format) == {"0"} else 0
        )
    return str(value).removesuffix(" 00:00:00")
