"""Chips decoded once, for all the steps that will use them."""

import hashlib
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from fsrs_core.imagery import Chip, Rendering, read_chip
from fsrs_core.inference.pixels import MAX_SIDE, to_square
from fsrs_core.progress import report
from fsrs_core.storage import cache_dir

MAX_BYTES_IN_MEMORY = 1 << 30
_BLOCK = 64


@dataclass(frozen=True)
class Images:
    """The chips that could be read, in their order.

    Attributes:
        pixels: (images, 3, side, side).
        keys: a hash of each image's pixels.
        kept: the position of each among the chips that were given.
        skipped: the name of each other chip, and why.
    """

    pixels: NDArray[np.uint8]
    keys: list[int]
    kept: list[int]
    skipped: list[str]


@dataclass(frozen=True)
class LabelledImages:
    """`labels` are indices into `classes`, one for each image."""

    images: Images
    labels: NDArray[np.int64]
    classes: tuple[str, ...]


def decode_classes(
    chips: Sequence[Chip], rendering: Rendering, side: int, fewest: int
) -> LabelledImages:
    """Decode labelled chips, leaving out any class with under `fewest` that can be read."""
    images = decode(chips, rendering, side)
    names = [chips[index].label or "" for index in images.kept]
    classes, labels, sizes = np.unique(names, return_inverse=True, return_counts=True)
    if (sizes < fewest).any():
        enough = set(classes[sizes >= fewest])
        return decode_classes([chip for chip in chips if chip.label in enough], rendering, side, 1)
    return LabelledImages(images, labels.astype(np.int64), tuple(classes.tolist()))


def decode(chips: Sequence[Chip], rendering: Rendering, side: int) -> Images:
    """Read and resize the chips, into memory or, when they are many, into a mapped file."""

    def read(chip: Chip) -> NDArray[np.uint8] | str:
        reading = read_chip(chip, rendering, MAX_SIDE)
        return reading.note if reading.rgb is None else to_square(reading.rgb, side).numpy()

    pixels = _allocate((len(chips), 3, side, side))
    kept: list[int] = []
    keys, skipped = [], []
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        for start in range(0, len(chips), _BLOCK):
            report("Reading chips", start, len(chips))
            for index, image in enumerate(pool.map(read, chips[start : start + _BLOCK]), start):
                if isinstance(image, str):
                    skipped.append(f"{chips[index].name}: {image}")
                    continue
                row = pixels[len(kept)]
                row[:] = image
                keys.append(int.from_bytes(hashlib.sha256(row.data).digest()[:8]))
                kept.append(index)
    report("Reading chips", len(chips), len(chips))
    return Images(pixels[: len(kept)], keys, kept, skipped)


def _allocate(shape: tuple[int, ...]) -> NDArray[np.uint8]:
    if np.prod(shape, dtype=np.int64) <= MAX_BYTES_IN_MEMORY:
        return np.empty(shape, np.uint8)
    cache_dir().mkdir(parents=True, exist_ok=True)
    # The mapping outlives the handle, and the system deletes the file even after a kill.
    with tempfile.TemporaryFile(dir=cache_dir()) as backing:
        return np.memmap(backing, np.uint8, "w+", shape=shape)
