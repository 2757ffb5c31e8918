"""What unnamed stacks of 12 or 13 bands give away: their order, and the offset of 2022 on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

BAND_COUNTS = (12, 13)
# Since January 2022, ESA's products store reflectance x 10,000 + 1,000.
OFFSET = 1_000
_FIRST_EIGHT = ("b1", "b2", "b3", "b4", "b5", "b6", "b7", "b8")
_BY_WAVELENGTH = (*_FIRST_EIGHT, "b8a", "b9", "b10", "b11", "b12")
_B8A_LAST = (*_FIRST_EIGHT, "b9", "b10", "b11", "b12", "b8a")


def band_names(means: NDArray[Any]) -> tuple[str, ...] | None:
    """The order of 13 bands, told from their means: by wavelength, or B8A last as in EuroSAT.

    The cirrus band B10 is the darkest, and B8A is much like B8. None unless both signs agree.
    """
    is_b8a_last = abs(means[12] - means[7]) < abs(means[8] - means[7])
    if means.argmin() != (9 if is_b8a_last else 10) or not np.isfinite(means).all():
        return None
    return _B8A_LAST if is_b8a_last else _BY_WAVELENGTH


def is_raised(sample: NDArray[Any]) -> bool:
    """Whether the darkest values of a (bands, pixels) sample of counts lie just above the offset.

    That is certain with 13 bands, as the cirrus band is nearly black, and only likely with 12.
    """
    few = 0.01 * sample.size
    below, near = (int(np.count_nonzero(sample < share * OFFSET)) for share in (0.97, 1.7))
    return below <= few < near
