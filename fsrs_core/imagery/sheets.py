"""Cells as spreadsheets save them: CSV in any locale, or .xlsx. Every cell stays text."""

import csv
import io
import locale
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from fsrs_core.errors import ImageryError
from fsrs_core.imagery import limits
from fsrs_core.imagery.intake import likeliest_encoding, tidy

WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xls"})
_ENCODINGS = ["utf_16", "utf_16_le", "utf_32", "gb18030", "cp1252", "cp1251", "cp932"]
_SEPARATORS = "\t;,|"
_MOST_COLUMNS = 2 * limits.MAX_CLASSES


class Row(NamedTuple):
    """`line` is the number that a spreadsheet or an editor shows."""

    line: int
    cells: list[str]


def read_sheets(path: Path) -> tuple[list[list[Row]], str]:
    """The rows of each sheet that hold anything, and what the user should check, if anything."""
    try:
        _check_bytes(path, path.stat().st_size)
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            return _read_workbook(path), ""
        return _read_text(path)
    except OSError as error:
        raise ImageryError(f"{path.name} can't be opened: {error.strerror}.") from error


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
    encoding = likeliest_encoding(data, [*_ENCODINGS, locale.getencoding()])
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

    file = io.BytesIO(path.read_bytes())
    try:
        with warnings.catch_warnings(action="ignore"):
            _check_bytes(path, sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()))
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            return [_filled(path, _sheet_rows(sheet)) for sheet in sheets]
    except ImageryError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise ImageryError(
            f"{path.name} is damaged, locked or not an .xlsx workbook. Save it as .xlsx or CSV."
        ) from error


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
