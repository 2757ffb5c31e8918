"""The cells of a map, and the window of the scene that each is judged by."""

from dataclasses import dataclass
from math import ceil, floor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsrs_core.imagery.chip import PixelWindow


class Size(NamedTuple):
    """In pixels. The two differ only where pixels are not square on the ground."""

    width: int
    height: int

    def __str__(self) -> str:
        return (
            f"{self.width} px" if self.width == self.height else f"{self.width} x {self.height} px"
        )


def window_around(x: float, y: float, size: Size, scene: Size) -> PixelWindow:
    """The window centred on a point, moved inwards as far as it must be to lie in the scene."""
    width, height = min(size.width, scene.width), min(size.height, scene.height)
    col = min(max(floor(x - width / 2 + 0.5), 0), scene.width - width)
    row = min(max(floor(y - height / 2 + 0.5), 0), scene.height - height)
    return PixelWindow(col, row, width, height)


@dataclass(frozen=True)
class Grid:
    """Cells of `stride` pixels that tile a scene, numbered row by row.

    The last row and column may be cut short by the scene's edge.
    """

    scene: Size
    window_size: Size
    stride: Size

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return ceil(self.scene.height / self.stride.height), ceil(
            self.scene.width / self.stride.width
        )

    def edges(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The pixel positions of the lines around the columns, and around the rows."""
        rows, cols = self.shape
        return (
            np.minimum(np.arange(cols + 1) * self.stride.width, self.scene.width),
            np.minimum(np.arange(rows + 1) * self.stride.height, self.scene.height),
        )

    def cell_at(self, x: float, y: float) -> int | None:
        """The cell that holds a pixel position, if the scene does."""
        if not (0 <= x < self.scene.width and 0 <= y < self.scene.height):
            return None
        return int(y // self.stride.height) * self.shape[1] + int(x // self.stride.width)

    def extent(self, cell: int) -> PixelWindow:
        """The pixels that the cell's label is given to."""
        row, col = divmod(cell, self.shape[1])
        left, top = col * self.stride.width, row * self.stride.height
        width = min(self.stride.width, self.scene.width - left)
        return PixelWindow(left, top, width, min(self.stride.height, self.scene.height - top))

    def window(self, cell: int) -> PixelWindow:
        """The pixels that the model sees."""
        left, top, width, height = self.extent(cell)
        return window_around(left + width / 2, top + height / 2, self.window_size, self.scene)

    def cells_seeing(self, boxes: list[PixelWindow]) -> NDArray[np.bool_]:
        """(rows, cols): whether the cell's window shares a pixel with any of the boxes."""
        rows, cols = self.shape
        lefts = np.array([self.window(col).col for col in range(cols)])
        tops = np.array([self.window(row * cols).row for row in range(rows)])
        *_, width, height = self.window(0)
        seeing = np.zeros(self.shape, bool)
        for box in boxes:
            down = (tops < box.row + box.height) & (tops + height > box.row)
            across = (lefts < box.col + box.width) & (lefts + width > box.col)
            seeing[np.ix_(down, across)] = True
        return seeing
