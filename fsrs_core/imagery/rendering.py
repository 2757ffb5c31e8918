"""How a model turns files into pictures: settled once, stored with it, applied unchanged."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt

from fsrs_core.imagery.bands import Bands, format_bands, parse_bands
from fsrs_core.imagery.limits import MAX_BANDS
from fsrs_core.imagery.stretch import AS_STORED, UNIT_NAMES, Stretch, Units

BandNumbers = tuple[PositiveInt, PositiveInt, PositiveInt]


class RenderingOptions(BaseModel):
    """What the user chooses. Whatever is left out is settled from the support chips.

    Attributes:
        bands: shown as red, green and blue, counted from 1.
        stretch: the values shown as black and as white, after the offset.
        offset: added to every value, as -1000 for Sentinel-2 from 2022 on.
        gamma: above 1 brightens the shadows.
        other_bands: the same three colours in files with another number of bands.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
    bands: BandNumbers | None = None
    stretch: tuple[float, float] | None = None
    offset: float | None = None
    gamma: float | None = None

    @classmethod
    def of_bands(cls, text: str | None) -> Self:
        """From `--bands` as it was typed, if it was."""
        return cls(bands=parse_bands(text) if text else None)

    other_bands: BandNumbers | None = None


class Rendering(BaseModel):
    """The bands and stretch of one model. The defaults suit ordinary 8-bit colour pictures.

    Attributes:
        bands: shown as red, green and blue in a file like the support chips.
        reason: why these bands.
        is_natural: whether they are the file's own true colour, which other files have too.
        query_bands: bands named for later files, in place of `bands`.
        other_bands: the same, for only those files whose band count is not the support's.
        band_count, band_names, units: what the support chips hold.
        is_reflectance: whether their values look like reflectance, as a fraction or times 10,000.
        picture_step: the size of one level, if they are 8-bit pictures kept in a wider type.
        is_raised: whether they are Sentinel-2 with the +1000 offset of 2022 on.
        offset: added to every value before the stretch.
        ground_resolution: metres a pixel, the median of the support chips that tell.
        chip_size: the median side of the support chips, in pixels.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
    bands: BandNumbers = (1, 2, 3)
    reason: str = "in the file's order"
    is_natural: bool = True
    query_bands: BandNumbers | None = None
    other_bands: BandNumbers | None = None
    band_count: Annotated[int, Field(ge=1, le=MAX_BANDS)] = 3
    band_names: tuple[str, ...] = ()
    units: Units = "8-bit"
    is_reflectance: bool = False
    picture_step: PositiveFloat | None = None
    is_raised: bool = False
    offset: float = 0.0
    stretch: Stretch = AS_STORED
    ground_resolution: PositiveFloat | None = None
    chip_size: PositiveInt = 256

    @property
    def statistics_size(self) -> int:
        """The length of `Reading.band_statistics`: 0 unless there are more bands than are shown."""
        return 2 * self.band_count if self.band_count not in (1, 3) else 0

    def with_bands(self, bands: Bands) -> Self:
        """The same rendering, for queries that keep the same colours in other bands."""
        return self.model_validate(self.model_dump() | {"query_bands": bands})

    def describe(self) -> str:
        """One or two sentences for the user."""
        taken = "Band" if len(set(self.bands)) == 1 else "Bands"
        text = f"{taken} {format_bands(self.bands)} of {self.band_count} ({self.reason}); "
        text += UNIT_NAMES[self.units]
        if self.offset:
            text += f", offset by {self.offset:g}"
        if self.stretch == AS_STORED:
            text += ", as stored"
        else:
            black, white = min(self.stretch.black), max(self.stretch.white)
            text += f", stretched from {black:.5g} (black) to {white:.5g} (white)"
        if self.stretch.gamma != 1:
            text += f" with gamma {self.stretch.gamma:g}"
        if self.query_bands:
            text += f". Queries use bands {format_bands(self.query_bands)}"
        elif self.other_bands:
            text += f". Files with other bands use {format_bands(self.other_bands)}"
        return f"{text}."
