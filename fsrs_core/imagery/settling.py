"""Choosing a model's rendering from its support chips."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from statistics import median
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fsrs_core import progress
from fsrs_core.errors import ImageryError
from fsrs_core.imagery import sentinel2
from fsrs_core.imagery import stretch as stretching
from fsrs_core.imagery.bands import BandChoice
from fsrs_core.imagery.chip import Chip
from fsrs_core.imagery.georeference import ground_resolution
from fsrs_core.imagery.handles import raster_of
from fsrs_core.imagery.pixels import Pixels, decode_chip
from fsrs_core.imagery.raster import FileFault
from fsrs_core.imagery.rendering import Rendering, RenderingOptions
from fsrs_core.imagery.stretch import AS_STORED, Stretch, Units

_MOST_CHIPS = 128
_SIDE = 256
_BRIGHTEST_GROUND = 1.2
_PIXELS_PER_CHIP = 2048
T = TypeVar("T", bound=Hashable)


class Survey(NamedTuple):
    """What one chip holds. `pixels` is a sample of the valid ones, in a single row."""

    pixels: Pixels
    units: Units
    side: float
    resolution: float | None

    @property
    def kind(self) -> tuple[int, Units]:
        """Chips of one kind can share a rendering as they are."""
        return len(self.pixels.values), self.units


def survey(chip: Chip) -> Survey | None:
    """None for a chip with nothing but nodata. Raises `FileFault`."""
    with raster_of(chip) as raster:
        pixels = decode_chip(raster, chip.window, _SIDE)
        width, height = chip.window[2:] if chip.window else (raster.width, raster.height)
        return survey_pixels(pixels, (width * height) ** 0.5, ground_resolution(raster))


def survey_pixels(pixels: Pixels, side: float, resolution: float | None) -> Survey | None:
    """`survey`, of what is already decoded."""
    if pixels.is_empty:
        return None
    sample = pixels.sample(_PIXELS_PER_CHIP).copy()
    units = stretching.units_of(
        sample[[band - 1 for band in pixels.natural.bands]], pixels.is_whole
    )
    return Survey(replace(pixels, values=sample[:, None], valid=None), units, side, resolution)


def settle_rendering(chips: Sequence[Chip], options: RenderingOptions | None = None) -> Rendering:
    """One rendering that suits these chips. Where they differ, it suits the commonest kind."""
    surveys: list[Survey] = []
    fault = ""
    # An even spread first; the rest only if none of those can be read.
    stride = max(1, -(-len(chips) // _MOST_CHIPS))
    for start in range(stride):
        spread = chips[start::stride]
        for done, chip in enumerate(spread):
            progress.report("Choosing bands and stretch", done, len(spread))
            try:
                if found := survey(chip):
                    surveys.append(found)
                else:
                    fault = fault or f"{chip.name}: It holds nothing but nodata."
            except FileFault as error:
                fault = fault or f"{chip.name}: {error}"
        if surveys:
            return settle(surveys, options or RenderingOptions())
    raise ImageryError(
        f"None of the chips can be used. {fault}" if chips else "There are no chips."
    )


def settle(surveys: Sequence[Survey], options: RenderingOptions) -> Rendering:
    """`settle_rendering`, from surveys."""
    most_bands = max(found.kind[0] for found in surveys)
    if options.bands and max(options.bands) > most_bands:
        raise ImageryError(
            f"Band {max(options.bands)} was asked for, but the chips have only {most_bands}. "
            "For queries with more bands, fit first, then use `fsrs predict --bands`."
        )
    able = [found for found in surveys if found.kind[0] >= max(options.bands or [1])]
    count, units = _commonest(found.kind for found in able)
    alike = [found.pixels for found in able if found.kind == (count, units)]
    is_raised = False
    if units == "counts" and count in sentinel2.BAND_COUNTS:
        is_raised, alike = _agree_on_offset(alike)
    natural = _commonest(pixels.natural for pixels in alike)
    choice = natural
    if options.bands and options.bands != natural.bands:
        choice = BandChoice(options.bands, "as chosen")
    is_natural = choice == natural and natural.is_sure
    names = _commonest(pixels.names for pixels in alike)
    resolutions = [found.resolution for found in able if found.resolution]
    shown = [_shown(pixels, pixels.natural if is_natural else choice) for pixels in alike]
    offset = -sentinel2.OFFSET * is_raised if options.offset is None else options.offset
    return Rendering(
        bands=choice.bands,
        reason="as chosen" if options.bands else choice.reason,
        is_natural=is_natural,
        other_bands=options.other_bands,
        band_count=count,
        band_names=names if all(names) and len(set(names)) == count else (),
        units=units,
        is_raised=is_raised,
        offset=offset,
        ground_resolution=float(f"{median(resolutions):.4g}") if resolutions else None,
        chip_size=max(1, round(median(found.side for found in able))),
        **_tones(_pooled(shown, units) + offset, units, alike[0], options),
    )


def _commonest(values: Iterable[T]) -> T:
    """Ties go to the greatest, so that the order of the chips doesn't matter."""
    return max(Counter(values).items(), key=lambda counted: (counted[1], counted[0]))[0]


def _shown(pixels: Pixels, choice: BandChoice) -> NDArray[np.float32]:
    return pixels.values[[band - 1 for band in choice.bands], 0].astype(np.float32)


def _pooled(shown: list[NDArray[np.float32]], units: Units) -> NDArray[np.float32]:
    """Among chips of reflectance, a few in larger units must not darken all the rest."""
    ceiling = _BRIGHTEST_GROUND * (stretching.COUNTS_PER_REFLECTANCE if units == "counts" else 1)
    middles = [np.median(stretching.finite(values)) for values in shown]
    if units != "8-bit" and np.median(middles) < ceiling / 4:
        usual = [values for values, middle in zip(shown, middles, strict=True) if middle < ceiling]
        if stretching.picture_step(np.concatenate(shown, axis=1)) is None:
            shown = usual
    return np.concatenate(shown, axis=1)


def _agree_on_offset(alike: list[Pixels]) -> tuple[bool, list[Pixels]]:
    """Whether the Sentinel-2 chips are raised by the offset, and those of them that agree."""
    raised = [sentinel2.is_raised(pixels.values) for pixels in alike]
    if len(alike[0].values) == 12:
        # Bright ground looks raised too, but no raised chip has a value far below the offset.
        return sentinel2.is_raised(min((p.values for p in alike), key=_darkest)), alike
    verdict = _commonest(raised)
    return verdict, [pixels for pixels, own in zip(alike, raised, strict=True) if own == verdict]


def _darkest(values: NDArray[Any]) -> float:
    return float(np.percentile(stretching.finite(values), 1))


def _tones(
    shown: NDArray[np.float32], units: Units, like: Pixels, options: RenderingOptions
) -> dict[str, Any]:
    """The fields of a rendering that follow from the values."""
    count, is_known = len(like.values), like.is_known_reflectance
    step = reflectance = None
    if units == "8-bit":
        stretch = AS_STORED
    elif count in (3, 4) and (step := stretching.picture_step(shown)):
        stretch = Stretch.between(0, 255 * step)
    elif count >= 3 and (reflectance := stretching.fit_reflectance(shown, units, is_known)):
        stretch = reflectance
    else:
        stretch = stretching.fit_percentiles(shown, is_colour=count >= 3)
    if options.stretch:
        black, white = options.stretch
        if white <= black:
            raise ImageryError(f"The stretch must rise, but runs from {black:g} to {white:g}.")
        stretch = Stretch.between(black, white)
    if options.gamma is not None:
        if not 0.1 <= options.gamma <= 10:
            raise ImageryError(f"Gamma must lie between 0.1 and 10, not {options.gamma:g}.")
        stretch = stretch.model_copy(update={"gamma": options.gamma})
    return {"stretch": stretch, "picture_step": step, "is_reflectance": reflectance is not None}
