"""Which bands make a picture: from the user, a preset, the file's own tags or its band count."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fsrs_core.errors import ImageryError
from fsrs_core.imagery import sentinel2

Bands = tuple[int, int, int]


class Preset(NamedTuple):
    """A named choice of the bands shown as red, green and blue, counted from 1."""

    title: str
    bands: Bands


PRESETS = {
    "rgb": Preset("Red, green, blue", (1, 2, 3)),
    "bgr": Preset("Blue, green, red", (3, 2, 1)),
    "grey": Preset("Grey, from the first band", (1, 1, 1)),
    "sentinel-2": Preset("Sentinel-2 true colour", (4, 3, 2)),
    "sentinel-2-false": Preset("Sentinel-2 false colour", (8, 4, 3)),
    "landsat": Preset("Landsat 8 or 9 true colour", (4, 3, 2)),
    "landsat-false": Preset("Landsat 8 or 9 false colour", (5, 4, 3)),
    "landsat-7": Preset("Landsat 4, 5 or 7 true colour", (3, 2, 1)),
    "landsat-7-false": Preset("Landsat 4, 5 or 7 false colour", (4, 3, 2)),
    "naip": Preset("NAIP true colour", (1, 2, 3)),
    "naip-false": Preset("NAIP false colour", (4, 1, 2)),
    "planet": Preset("Planet 4-band true colour", (3, 2, 1)),
    "planet-false": Preset("Planet 4-band false colour", (4, 3, 2)),
    "planet-8": Preset("Planet 8-band true colour", (6, 4, 2)),
    "worldview": Preset("WorldView 8-band true colour", (5, 3, 2)),
}
_COLOURS = ("red", "green", "blue")
# These usually start at blue (drones, Landsat 7, Sentinel-2's finer bands); others at coastal blue.
_GUESSES: dict[int, Bands] = {5: (3, 2, 1), 6: (3, 2, 1), 10: (3, 2, 1)}


class BandChoice(NamedTuple):
    """Three bands, why they were taken, and whether that is more than a guess."""

    bands: Bands
    reason: str
    is_sure: bool = True


def parse_bands(text: str) -> Bands:
    """Read `4,3,2`, one band for grey, or the name of a preset."""
    if preset := PRESETS.get(text.strip().lower().replace("gray", "grey")):
        return preset.bands
    parts = re.split(r"[\s,;，]+", text.strip())
    if len(parts) in (1, 3) and all(re.fullmatch("0*[1-9][0-9]{0,5}", part) for part in parts):
        red, green, blue = [int(part) for part in parts] * (3 // len(parts))
        return red, green, blue
    raise ImageryError(
        f'"{text}" is not a choice of bands. Give three numbers counted from 1, such as 4,3,2, '
        f"one number for grey, or a preset: {', '.join(PRESETS)}."
    )


def format_bands(bands: Bands) -> str:
    """The way `parse_bands` reads them."""
    return str(bands[0]) if len(set(bands)) == 1 else ",".join(map(str, bands))


def band_key(name: str | None) -> str:
    """A band's name without its spelling: `SR_B04` and `b4` are both `b4`."""
    lowered = (name or "").strip().lower()
    if number := re.match(r"(?:sr_|toa_)?b0?(\d+a?)\b", lowered):
        return f"b{number[1]}"
    return {"r": "red", "g": "green", "b": "blue"}.get(lowered, lowered)


def natural_bands(names: Sequence[str], tags: Sequence[str]) -> BandChoice:
    """The nearest thing to true colour in a file with these band keys and colour tags."""
    count = len(tags)
    if count == 1:
        return BandChoice((1, 1, 1), "the only band, as grey")
    if count == 2:
        return BandChoice((1, 1, 1), "the first band, as grey", is_sure=False)
    if named := _positions(names, _COLOURS) or _numbered_colours(names):
        return BandChoice(named, "named so in the file")
    tagged = _positions(tags, _COLOURS)
    # Writers tag the first three bands of any stack red, green and blue.
    if tagged and (count <= 4 or tagged != (1, 2, 3)):
        return BandChoice(tagged, "tagged so in the file")
    if count in sentinel2.BAND_COUNTS:
        return BandChoice((4, 3, 2), f"true colour of Sentinel-2, which has {count} bands")
    if count == 3:
        return BandChoice((1, 2, 3), "in the file's order")
    guess = tagged or ((1, 2, 3) if count == 4 else _GUESSES.get(count, (4, 3, 2)))
    return BandChoice(guess, "a guess, as the file doesn't name its colours", is_sure=False)


def _numbered_colours(names: Sequence[str]) -> Bands | None:
    """B4, B3, B2 on Sentinel-2 and Landsat 8; B3, B2, B1 on older Landsats, whose B6 is heat."""
    is_older_landsat = {"b1", "b5", "b7"} <= set(names) and "b6" not in names
    return _positions(names, ("b3", "b2", "b1") if is_older_landsat else ("b4", "b3", "b2"))


def _positions(names: Sequence[str], wanted: Sequence[str]) -> Bands | None:
    if not set(wanted) <= set(names):
        return None
    red, green, blue = (names.index(name) + 1 for name in wanted)
    return red, green, blue
