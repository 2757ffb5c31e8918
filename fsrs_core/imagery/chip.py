"""A chip before and after reading."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

ReadStatus = Literal["ok", "nodata", "unreadable"]


class PixelWindow(NamedTuple):
    """A rectangle of a scene, in its pixels."""

    col: int
    row: int
    width: int
    height: int


@dataclass(frozen=True)
class Chip:
    """An image file, or a window of one.

    Attributes:
        path: where the file is.
        name: what the user calls it: its path relative to what they gave, with forward slashes.
        label: its class, where known.
    """

    path: Path
    name: str
    label: str | None = None
    window: PixelWindow | None = None


@dataclass(frozen=True)
class Reading:
    """What reading a chip gave.

    Attributes:
        note: why the status is not `ok`, or a doubt about a chip that is.
        lon, lat: the centre in WGS 84, where the file tells.
        rgb: (3, height, width) uint8 in the model's rendering; None unless `ok`.
        band_statistics: (rendering.statistics_size,) float32; None unless `ok`.
        coverage: the share of its pixels that hold data.
    """

    status: ReadStatus
    note: str = ""
    lon: float | None = None
    lat: float | None = None
    rgb: NDArray[np.uint8] | None = None
    band_statistics: NDArray[np.float32] | None = None
    coverage: float = 0.0
