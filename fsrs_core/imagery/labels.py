"""Labels from a table of file and label."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from fsrs_core.errors import ImageryError
from fsrs_core.imagery.chip import Chip
from fsrs_core.imagery.folders import lies_within, list_folder
from fsrs_core.imagery.intake import Intake, Remark, label_key
from fsrs_core.imagery.sheets import Row
from fsrs_core.imagery.sidecars import is_image
from fsrs_core.imagery.tables import Table, read_table

FILE_COLUMNS = (
    *("file", "file name", "file path", "path", "image", "image name", "image path", "image id"),
    *("img", "chip", "tile", "datei", "dateiname", "fichier", "archivo", "arquivo", "imagen"),
    *("файл", "文件", "文件名", "图像", "图片", "影像", "ファイル", "ファイル名"),
)
LABEL_COLUMNS = (
    *("label", "labels", "class name", "class", "class label", "label name", "category"),
    *("land cover", "land use", "klasse", "kategorie", "classe", "étiquette", "catégorie"),
    *("clase", "etiqueta", "categoría", "categoria", "класс", "类别", "标签", "分类", "类型"),
    *("ラベル", "クラス"),
)
_ROWS_TRIED = 200


class _Finder:
    """Finds the image that a cell means, however its path was typed or wherever it was made."""

    def __init__(self, root: Path, images: Sequence[Chip] | None, within: Path | None) -> None:
        self._root, self._given, self._within = root, images, within

    @cached_property
    def images(self) -> Sequence[Chip]:
        return list_folder(self._root, self._within).images if self._given is None else self._given

    @cached_property
    def _by_tail(self) -> dict[str, list[Chip]]:
        """Each image under every ending of its path, with and without the suffix."""
        index = defaultdict(list)
        for chip in self.images:
            parts = chip.name.casefold().split("/")
            for start in range(len(parts)):
                tail = "/".join(parts[start:])
                index[tail].append(chip)
                index[tail.rpartition(".")[0]].append(chip)
        return dict(index)

    @cached_property
    def _by_path(self) -> dict[Path, Chip]:
        return {chip.path: chip for chip in self._given or ()}

    def find(self, cell: str) -> list[Chip]:
        """Several where the cell is ambiguous."""
        name = re.sub(r"^(\./)+", "", cell.replace("\\", "/"))
        path = self._root / name
        if path in self._by_path:
            return [self._by_path[path]]
        if self._given is None and self._may_open(name, path):
            return [Chip(path, name)]
        parts = name.casefold().split("/")[-32:]
        for start in range(len(parts)):
            found = self._by_tail.get("/".join(parts[start:]), [])
            # Folders may be cut off the cell's front, but not swapped: a/1.tif is not b/1.tif.
            tail_length = len(parts) - start
            fitting = [c for c in found if not start or self._depth(c) <= tail_length]
            if fitting:
                return fitting
        return []

    def _depth(self, chip: Chip) -> int:
        inside = chip.path.is_relative_to(self._root)
        return len(chip.path.relative_to(self._root).parts) if inside else chip.name.count("/") + 1

    def _may_open(self, name: str, path: Path) -> bool:
        # On Windows, even asking about //host/share reaches out to that host.
        if not is_image(name) or name.startswith("//") or "\0" in name:
            return False
        try:
            return (self._within is None or lies_within(path, self._within)) and path.is_file()
        except OSError:
            return False


def read_labels(
    path: Path, *, labelled: bool, images: Sequence[Chip] | None = None, within: Path | None = None
) -> Intake:
    """The chips that a table names. Given `images`, it can name no others."""
    table = read_table(path, (*FILE_COLUMNS, *LABEL_COLUMNS))
    if images is not None and not labelled and table.column("confidence") is not None:
        raise ImageryError(f"{path.name} holds predictions, which are no truth to check against.")
    finder = _Finder(path.parent, images, within)
    files = _file_column(path, table, finder)
    rows = table.rows
    if not table.header:
        # Titles, and a header in words that aren't known, end at the first row that names an image.
        named = (is_image(row.cells[files]) or bool(finder.find(row.cells[files])) for row in rows)
        rows = rows[next((index for index, is_named in enumerate(named) if is_named), 0) :]
    labels = _label_column(table, rows, files)
    if labels is None and labelled:
        raise ImageryError(
            f"{path.name} has no one column that is clearly the label. "
            'Give it a header row with "file" and "label".'
        )
    chips, remarks = _match_rows(path.name, rows, files, labels, finder.find, labelled)
    if table.doubt:
        remarks.insert(0, Remark(path.name, "doubtful", table.doubt))
    # A table that points elsewhere may lie in a home folder, full of unrelated pictures.
    if images is not None or any(lies_within(chip.path, path.parent) for chip in chips):
        named_paths = {chip.path for row in rows for chip in finder.find(row.cells[files])}
        remarks += [
            Remark(chip.name, "skipped", f"It has no row in {path.name}.")
            for chip in finder.images
            if chip.path not in named_paths
        ]
    return Intake(sorted(chips, key=lambda chip: chip.name), remarks)


def _file_column(path: Path, table: Table, finder: _Finder) -> int:
    """The column that names images, whatever its heading."""
    if not table.rows:
        raise ImageryError(f"{path.name} has a header but no rows.")
    columns = list(zip(*(row.cells for row in table.rows[:_ROWS_TRIED]), strict=True))
    headed = table.column(*FILE_COLUMNS)
    if headed is not None and any(finder.find(cell) for cell in columns[headed] if cell):
        return headed
    hits = [sum(bool(cell and finder.find(cell)) for cell in set(cells)) for cells in columns]
    if max(hits):
        return hits.index(max(hits))
    example = next((cell for cells in columns for cell in cells if is_image(cell)), None)
    if example:
        raise ImageryError(
            f"None of the files in {path.name}, such as {example}, was found. "
            "Keep the table beside its images, and give or drop them together."
        )
    raise ImageryError(f'{path.name} names no image. It needs the columns "file" and "label".')


def _label_column(table: Table, rows: Sequence[Row], files: int) -> int | None:
    headed = table.column(*LABEL_COLUMNS)
    if headed is not None and headed != files:
        return headed
    others = {i for row in rows for i, cell in enumerate(row.cells) if cell and i != files}
    return others.pop() if len(others) == 1 else None


def _match_rows(
    table_name: str,
    rows: Sequence[Row],
    files: int,
    labels: int | None,
    find: Callable[[str], list[Chip]],
    labelled: bool,
) -> tuple[list[Chip], list[Remark]]:
    by_file: dict[Path, list[Chip]] = defaultdict(list)
    remarks = []
    for line, cells in rows:
        cell, where = cells[files], f"Row {line} of {table_name}"
        label = "" if labels is None else " ".join(cells[labels].splitlines())
        found = find(cell) if cell else []
        if not found:
            fault = f"{where} names {'a file that was not found' if cell else 'no file'}."
        elif len(found) > 1:
            fault = f"{where} could mean {found[0].name} or {found[1].name}. Add the folder."
        elif labelled and not label:
            fault = f"{where} has no label."
        else:
            by_file[found[0].path].append(replace(found[0], label=label or None))
            continue
        remarks.append(Remark(cell or table_name, "skipped", fault))
    chips = []
    for first, *repeats in by_file.values():
        rival = next(
            (c for c in repeats if label_key(c.label or "") != label_key(first.label or "")), None
        )
        if rival and labelled:
            fault = f'{table_name} calls it both "{first.label}" and "{rival.label}". Keep one row.'
            remarks.append(Remark(first.name, "skipped", fault))
        else:
            chips.append(replace(first, label=None) if rival else first)
    return chips, remarks
