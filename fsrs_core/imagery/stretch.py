"""From measured values to a picture: their units, and the one stretch that a model keeps."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

# 8-bit: a finished picture. counts: 16-bit reflectance, raw numbers, dB. fraction: about 0 to 1.
Units = Literal["8-bit", "counts", "fraction"]
UNIT_NAMES: dict[Units, str] = {
    "8-bit": "8-bit values",
    "counts": "16-bit or other measured values",
    "fraction": "decimal values of about 0 to 1",
}
COUNTS_PER_REFLECTANCE = 10_000
# The usual white point of true-colour satellite pictures is a reflectance of 0.3.
_WHITE_COUNTS = 3_000
_DARKEST_RAW_COUNTS = 2_000
_LARGEST_FRACTION = 2.0
_DIM_LEVEL = 0.25
Triple = tuple[float, float, float]


class Stretch(BaseModel):
    """The values shown as black and as white in each channel, and the curve between them."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
    black: Triple
    white: Triple
    gamma: float = Field(1.0, ge=0.1, le=10)

    @model_validator(mode="after")
    def _is_rising(self) -> Self:
        if any(white <= black for black, white in zip(self.black, self.white, strict=True)):
            raise ValueError("white must lie above black")
        return self

    @classmethod
    def between(cls, black: float, white: float, gamma: float = 1.0) -> Self:
        """The same for all channels, which keeps the balance of colours."""
        return cls(black=(black, black, black), white=(white, white, white), gamma=gamma)

    def apply(self, values: NDArray[Any]) -> NDArray[np.uint8]:
        """(3, height, width) values to bytes. NaN turns black."""
        if values.dtype == np.uint8 and self == AS_STORED:
            return values
        black, white = np.array([self.black, self.white])[:, :, None, None]
        with np.errstate(over="ignore", invalid="ignore"):
            level = (values - black.astype(np.float32)) * (1 / (white - black)).astype(np.float32)
        level = np.fmin(np.fmax(level, 0), 1)
        if self.gamma != 1:
            level **= 1 / self.gamma
        return (level * 255 + 0.5).astype(np.uint8)


AS_STORED = Stretch.between(0, 255)
REFLECTANCE = Stretch.between(0, _WHITE_COUNTS)


def finite(sample: NDArray[Any]) -> NDArray[Any]:
    """The values that are there, flat. A lone zero stands in for none."""
    values = sample[np.isfinite(sample)]
    return values if values.size else np.zeros(1, sample.dtype)


def units_of(sample: NDArray[Any], is_whole: bool) -> Units:
    """The units that these values of one file are in."""
    if sample.dtype == np.uint8:
        return "8-bit"
    if is_whole:
        return "counts"
    small = np.abs(finite(sample)) <= _LARGEST_FRACTION
    return "fraction" if small.mean() > 0.9 else "counts"


def picture_step(sample: NDArray[Any]) -> float | None:
    """If these are the 256 levels of an 8-bit picture kept in a wider type, the size of a level."""
    levels = np.unique(finite(sample)).astype(np.float64)
    if not 8 <= len(levels) <= 256 or levels[0] < 0:
        return None
    step = np.diff(levels).min()
    # The smallest gap is off by rounding; the whole span, counted in gaps, is not.
    step = (levels[-1] - levels[0]) / np.round(np.diff(levels) / step).sum()
    ranks = levels / step
    is_regular = np.abs(ranks - ranks.round()).max() < 0.2 and ranks[-1] < 255.5
    return float(step) if is_regular else None


def fit_reflectance(shown: NDArray[Any], units: Units, is_known: bool) -> Stretch | None:
    """The usual satellite look for a (3, pixels) sample, or None if it can't be reflectance.

    It hardly depends on which few chips the sample is from: only a bright landscape moves it.
    `is_known` says that the files vouch for their units.
    """
    per_unit = COUNTS_PER_REFLECTANCE if units == "fraction" else 1
    dark, middle, bright = _percentiles(shown) * per_unit
    darkest_ground = COUNTS_PER_REFLECTANCE / 2 if is_known else _DARKEST_RAW_COUNTS
    if middle.min() <= 0 or not -1_000 < dark.min() < darkest_ground:
        return None
    # Headroom for brighter queries, but not so much that 10-bit counts turn black.
    white = max(bright.max(), _WHITE_COUNTS if is_known else min(_WHITE_COUNTS, 4 * bright.max()))
    usual_level = middle.mean() / min(white, _WHITE_COUNTS)
    gamma = _lifting_gamma(middle.mean() / white, min(usual_level, _DIM_LEVEL))
    return Stretch.between(0, float(white / per_unit), gamma)


def fit_percentiles(shown: NDArray[Any], is_colour: bool) -> Stretch:
    """A stretch for a (3, pixels) sample in any units, with some room at both ends."""
    dark, middle, bright = _percentiles(shown)
    span = bright - dark
    if is_colour:
        # Raw counts sit on haze and an offset; sunlit ground reaches about twice that floor.
        span = np.maximum(span, dark.min())
    span = np.where(span > 1e-6 * np.abs(bright), span, np.maximum(np.abs(bright), 1))
    black, white = dark - 0.05 * span, dark + 1.1 * span
    if dark.min() >= 0:
        black = np.maximum(black, 0)
    gamma = _lifting_gamma(((middle - black) / (white - black)).mean(), _DIM_LEVEL)
    return Stretch(black=tuple(black.tolist()), white=tuple(white.tolist()), gamma=gamma)


def _lifting_gamma(level: float, wanted: float) -> float:
    """Lift the ground to the `wanted` level, where clouds or radar glints would leave it black."""
    return round(float(np.clip(np.log(max(level, 1e-3)) / np.log(max(wanted, 1e-3)), 1, 2.2)), 2)


def _percentiles(shown: NDArray[Any]) -> NDArray[np.float64]:
    """(dark, middle, bright) by channel."""
    channels = [finite(channel).astype(np.float64) for channel in shown]
    return np.array([np.percentile(channel, (0.5, 50, 99.5)) for channel in channels]).T
