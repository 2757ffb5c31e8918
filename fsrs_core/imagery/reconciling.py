"""Fitting a file to a model's rendering: the same picture from other bands or units."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsrs_core.imagery import sentinel2
from fsrs_core.imagery.bands import Bands, format_bands
from fsrs_core.imagery.pixels import Pixels
from fsrs_core.imagery.raster import FileFault
from fsrs_core.imagery.rendering import Rendering
from fsrs_core.imagery.stretch import (
    AS_STORED,
    COUNTS_PER_REFLECTANCE,
    REFLECTANCE,
    UNIT_NAMES,
    Stretch,
    Units,
    finite,
    units_of,
)

_SAMPLE = 1024
# One level of an 8-bit picture, once software has saved it in a wider type.
_PICTURE_STEPS = (1 / 255, 1, 257, 256)
# In widths of the stretch. Sunlit cloud reaches about four beyond white.
_FAR = 6
_WHERE_TO_NAME = 'under "What the model sees" in the app, or with `fsrs predict --bands`'


class Conversion(NamedTuple):
    """`values * gain + offset` goes through `stretch`.

    Attributes:
        is_comparable: whether that gives the support's units, so that band statistics compare.
    """

    stretch: Stretch
    gain: float = 1.0
    offset: float = 0.0
    is_comparable: bool = True
    note: str = ""


def match_bands(pixels: Pixels, rendering: Rendering) -> tuple[Bands, str]:
    """The file's bands that show what the model's do, and a note if it is unlike the support."""
    count, natural = len(pixels.values), pixels.natural
    if rendering.query_bands:
        if max(rendering.query_bands) <= count:
            return rendering.query_bands, ""
        if count != rendering.band_count:
            raise FileFault(f"It has {_bands(count)}, so no band {max(rendering.query_bands)}.")
    if order := same_bands(pixels, rendering):
        if rendering.is_natural and natural.is_sure:
            return natural.bands, ""
        red, green, blue = (order[band - 1] + 1 for band in rendering.bands)
        return (red, green, blue), ""
    if rendering.other_bands and max(rendering.other_bands) <= count:
        return rendering.other_bands, ""
    unlike = f"It has {_bands(count)}, but the model was fitted on {rendering.band_count}"
    if rendering.is_natural and natural.is_sure and rendering.band_count != 2 and count != 2:
        if count == 1:
            return natural.bands, f"{unlike}; it was read as grey."
        return natural.bands, f"{unlike}; bands {format_bands(natural.bands)} were taken."
    raise FileFault(
        f"{unlike}. Choose the three that match the model's bands {format_bands(rendering.bands)} "
        f"{_WHERE_TO_NAME} (Sentinel-2 true colour is 4,3,2)."
    )


def same_bands(pixels: Pixels, rendering: Rendering) -> list[int] | None:
    """Where the file keeps each of the support's bands, counted from 0; None if it has others."""
    names = rendering.band_names
    if len(names) == rendering.band_count and set(names) <= set(pixels.names):
        return [pixels.names.index(name) for name in names]
    count = len(pixels.values)
    return list(range(count)) if count == rendering.band_count else None


def match_units(pixels: Pixels, bands: Bands, rendering: Rendering) -> Conversion:
    """How the file's values reach the model's picture. Never a stretch of the chip's own."""
    as_support = Conversion(rendering.stretch, offset=rendering.offset)
    if pixels.values.dtype == np.uint8 and rendering.units == "8-bit":
        return as_support
    sample = pixels.sample(_SAMPLE)[[band - 1 for band in bands]]
    units = units_of(sample, pixels.is_whole)
    if (gain := _picture_gain(pixels, sample, rendering)) is not None:
        return as_support._replace(gain=gain)
    if units == rendering.units:
        return _checked(pixels, sample, _with_own_offset(pixels, rendering), rendering)
    is_named = rendering.query_bands is not None or bands == rendering.other_bands
    if rendering.units == "8-bit":
        conversion = _to_picture(pixels, sample, units, is_named)
    elif units == "8-bit":
        conversion = _from_picture(rendering)
    else:
        conversion = _between_measurements(pixels, sample, units, rendering)
    if conversion is None:
        can_name = rendering.units == "8-bit" and len(set(bands)) == 3 and not is_named
        hint = f" If it is reflectance, name its bands {_WHERE_TO_NAME}." if can_name else ""
        raise FileFault(
            f"It holds {UNIT_NAMES[units]} ({_range(sample)}), but the model was fitted on "
            f"{UNIT_NAMES[rendering.units]}, and the file doesn't say how the two compare. Export "
            f"it like the labelled chips, or fit on chips like it.{hint}"
        )
    return conversion


def _picture_gain(pixels: Pixels, sample: NDArray[Any], rendering: Rendering) -> float | None:
    """Where the model's chips and this file are both 8-bit pictures, in whatever type."""
    wanted = 1 if rendering.units == "8-bit" else rendering.picture_step
    if wanted is None:
        return None
    if sample.dtype == np.uint8:
        return wanted
    steps = (wanted, *_PICTURE_STEPS) if rendering.picture_step else _PICTURE_STEPS
    fitting = (step for step in steps if len(pixels.values) <= 4 and _lies_on_levels(sample, step))
    return next((wanted / step for step in fitting), None)


def _with_own_offset(pixels: Pixels, rendering: Rendering) -> Conversion:
    """Sentinel-2 from before and after 2022 share a model, where the cirrus band tells which."""
    shift = 0
    if rendering.units == "counts" and "b10" in rendering.band_names and len(pixels.values) == 13:
        shift = sentinel2.OFFSET * (rendering.is_raised - _is_raised(pixels))
    note = (
        f"Its range is 1,000 {'below' if shift > 0 else 'above'} that of the labelled chips "
        "(Sentinel-2's +1000 offset of 2022 on); the difference was made up."
    )
    return Conversion(
        rendering.stretch, offset=rendering.offset + shift, note=note if shift else ""
    )


def _is_raised(pixels: Pixels) -> bool:
    return len(pixels.values) == 13 and sentinel2.is_raised(pixels.sample(256))


def _checked(
    pixels: Pixels, sample: NDArray[Any], conversion: Conversion, rendering: Rendering
) -> Conversion:
    """Cloud and shadow may lie a little outside the stretch; other units lie far outside it."""
    black, white = min(rendering.stretch.black), max(rendering.stretch.white)
    levels = (finite(sample) + np.float64(conversion.offset) - black) / (white - black)
    is_white, is_black = levels.min() >= 1, levels.max() <= 1 / 255
    if not (is_white or is_black):
        return conversion
    shade = f"Its range ({_range(sample)}) is outside the model's ({black:.5g} to {white:.5g})"
    is_other_sensor = len(pixels.values) != rendering.band_count
    is_impossible = rendering.is_reflectance and levels.max() < 0
    if is_other_sensor or is_impossible or not -_FAR < np.median(levels) < 1 + _FAR:
        raise FileFault(f"{shade}. Export it like the labelled chips, or fit on chips like it.")
    return conversion._replace(note=f"{shade}, so it shows as {'white' if is_white else 'black'}.")


def _range(sample: NDArray[Any]) -> str:
    low, high = np.percentile(finite(sample), (1, 99))
    return f"{low:.5g} to {high:.5g}"


def _to_picture(
    pixels: Pixels, sample: NDArray[Any], units: Units, is_named: bool
) -> Conversion | None:
    """Measured values for a model of 8-bit pictures. Naming the bands vouches for reflectance."""
    gain = COUNTS_PER_REFLECTANCE if units == "fraction" else 1
    is_reflectance = pixels.is_known_reflectance or is_named
    if pixels.is_scaled and units != "fraction":
        return None  # Its scale leads to radiance or temperature.
    middle = np.median(finite(sample)) * gain
    if not is_reflectance or len(pixels.values) < 3 or not 0 < middle < COUNTS_PER_REFLECTANCE:
        return None
    note = (
        "The model was fitted on 8-bit pictures; reflectance 0 to 0.3 was taken as black to white."
    )
    return Conversion(
        REFLECTANCE, gain, -sentinel2.OFFSET * _is_raised(pixels), is_comparable=False, note=note
    )


def _from_picture(rendering: Rendering) -> Conversion | None:
    """An 8-bit picture for a model of measured values."""
    if not (rendering.is_reflectance and rendering.is_natural):
        return None
    note = "It is an 8-bit picture, taken as it is; the model was fitted on reflectance."
    return Conversion(AS_STORED, is_comparable=False, note=note)


def _between_measurements(
    pixels: Pixels, sample: NDArray[Any], units: Units, rendering: Rendering
) -> Conversion | None:
    """Fractions for a model of counts, or the reverse."""
    as_support = Conversion(rendering.stretch, offset=rendering.offset)
    if not rendering.is_reflectance:
        # Radar and heights, being decimals, stray across the line between the two.
        return None if pixels.is_whole else _checked(pixels, sample, as_support, rendering)
    if units == "fraction":
        note = "Its values were taken as reflectance and multiplied by 10,000, like the support's."
        return Conversion(rendering.stretch, COUNTS_PER_REFLECTANCE, note=note)
    if np.median(finite(sample)) > COUNTS_PER_REFLECTANCE:
        return None
    note = "Its values were taken as reflectance and divided by 10,000, like the support's."
    return Conversion(rendering.stretch, 1 / COUNTS_PER_REFLECTANCE, note=note)


def _lies_on_levels(sample: NDArray[Any], step: float) -> bool:
    ranks = finite(sample) / step
    on_levels = np.abs(ranks - ranks.round()).max() < 0.002
    return bool(on_levels and ranks.min() >= 0 and ranks.max() < 255.5)


def _bands(count: int) -> str:
    return "1 band" if count == 1 else f"{count} bands"
