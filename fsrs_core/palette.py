"""One colour per class, the same in the app, in plots and in exported maps."""

from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

UNFAMILIAR_COLOUR = "#9a9a9a"
"""For what resembles no class. No class is given a grey."""

# Okabe and Ito's colour-blind-safe set, without its black.
_FIRST = ("#e69f00", "#009e73", "#cc79a7", "#f0e442", "#d55e00", "#0072b2", "#56b4e9")
_SIZE = 256

# What normal vision, protanopia and deuteranopia make of linear RGB (Machado et al. 2009).
_VISIONS = np.array(
    [
        np.eye(3),
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    ]
)
_TO_CONES = np.array([[0.412, 0.536, 0.051], [0.212, 0.681, 0.107], [0.088, 0.282, 0.630]])
_TO_OKLAB = np.array([[0.210, 0.794, -0.004], [1.978, -2.429, 0.451], [0.026, 0.783, -0.809]])


def class_colour(index: int) -> str:
    """The `#rrggbb` of the class at `index`. The first 256 all differ."""
    return _FIRST[index] if index < len(_FIRST) else _palette()[index % _SIZE]


def to_rgb(colour: str) -> tuple[int, int, int]:
    """`#rrggbb` as three values from 0 to 255."""
    red, green, blue = bytes.fromhex(colour[1:])
    return red, green, blue


def _as_seen(rgb: NDArray[np.integer]) -> NDArray[np.float64]:
    """(colours, 3) sRGB -> (visions, colours, 3) Oklab, where distance is visible difference."""
    linear = ((rgb / 255) ** 2.2 @ _VISIONS.mT).clip(0, 1)
    return np.cbrt(linear @ _TO_CONES.T) @ _TO_OKLAB.T


@cache
def _palette() -> list[str]:
    """Each further colour is the one least like those before it, to whoever sees it worst."""
    candidates = np.array(list(product(range(0, 256, 17), repeat=3)))
    lightness, *hue = _as_seen(candidates)[0].T
    # Neither grey, nor so dark or pale that it is lost on a dark or a light page.
    candidates = candidates[(np.hypot(*hue) > 0.06) & (lightness > 0.42) & (lightness < 0.9)]
    seen = _as_seen(candidates)

    def distance_to(colour: str) -> NDArray[np.float64]:
        return np.linalg.norm(seen - _as_seen(np.array([to_rgb(colour)])), axis=2).min(axis=0)

    colours = list(_FIRST)
    nearest = np.min([distance_to(colour) for colour in (*_FIRST, UNFAMILIAR_COLOUR)], axis=0)
    while len(colours) < _SIZE:
        colours.append("#" + bytes(candidates[nearest.argmax()].tolist()).hex())
        nearest = np.minimum(nearest, distance_to(colours[-1]))
    return colours
