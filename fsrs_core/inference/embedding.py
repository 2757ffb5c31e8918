"""Chips -> features: read, resize and encode in parallel, and never twice."""

import functools
import hashlib
import json
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController
from torch import Tensor

from fsrs_core.imagery import Chip, Reading, Rendering, fingerprint, read_chip
from fsrs_core.inference import cache
from fsrs_core.inference.hardware import pick_device, pick_precision
from fsrs_core.inference.pixels import MAX_SIDE, to_square, turned
from fsrs_core.inference.runtime import Runtime
from fsrs_core.methods.base import Recipe
from fsrs_core.progress import report

# Raise it when the same file and weights come to give other features.
_PIPELINE_VERSION = 2
_MAX_WORKERS = 16
_CPU_BATCH, _ACCELERATOR_BATCH = 16, 128
_starting = threading.Lock()


@dataclass(frozen=True)
class Embedded:
    """Chips with what became of them.

    Attributes:
        readings: one for each chip, without pixels.
        ok: (chips,) which of them have features.
        features: (ok chips, views, width).
    """

    chips: Sequence[Chip]
    readings: Sequence[Reading]
    ok: NDArray[np.bool_]
    features: Tensor


class _Result(NamedTuple):
    reading: Reading
    views: list[NDArray[np.float32]]
    """Each ends with the chip's band statistics."""


class Embedder:
    """One network, rendering and precision: all that a chip's features depend on."""

    def __init__(
        self,
        recipe: Recipe,
        weights_id: str,
        rendering: Rendering,
        device: str | torch.device = "auto",
        precision: str = "auto",
    ) -> None:
        self.recipe, self.rendering = recipe, rendering
        self.device = pick_device(device)
        self.precision = pick_precision(precision, self.device)
        size = recipe.backbone.image_size
        look = rendering.model_dump_json(
            exclude={"reason", "ground_resolution", "chip_size"}, exclude_defaults=True
        )
        context = f"{_PIPELINE_VERSION} {weights_id} {size} {self.precision} {look}"
        self.context = hashlib.sha256(context.encode()).hexdigest()[:24]
        self._runtime: Runtime | None = None

    def embed(self, chips: Sequence[Chip], views: int = 1, task: str = "Reading chips") -> Embedded:
        """Features of each chip in its first `views` flips and turns."""
        blocks = list(self.stream(chips, views, task))
        features = [block.features for block in blocks if block.ok.any()]
        return Embedded(
            chips,
            [reading for block in blocks for reading in block.readings],
            np.array([ok for block in blocks for ok in block.ok], dtype=bool),
            torch.cat(features) if features else torch.empty(0, views, 0),
        )

    def stream(
        self, chips: Iterable[Chip], views: int = 1, task: str = "Reading chips", size: int = 256
    ) -> Iterator[Embedded]:
        """The same in blocks, in order and in flat memory. Reports progress if `chips` is sized."""
        total = len(chips) if isinstance(chips, Sized) else None
        done = 0
        block: list[tuple[Chip, _Result]] = []
        for batch in self._batches(iter(chips), views):
            block += batch
            done += len(batch)
            if total is not None:
                report(task, done, total)
            if len(block) >= size:
                yield self._assemble(block, views)
                block = []
        if block:
            yield self._assemble(block, views)

    def _batches(self, chips: Iterator[Chip], views: int) -> Iterator[list[tuple[Chip, _Result]]]:
        """Each worker takes a batch from file to features.

        On a CPU that keeps every core busy, where one batch shared among them all would have them
        wait for each other after every layer. On a GPU, workers decode while another's batch runs.
        """
        cores = torch.get_num_threads()
        workers = min(cores, _MAX_WORKERS)
        size = max(1, (_CPU_BATCH if self.device.type == "cpu" else _ACCELERATOR_BATCH) // views)
        pool = ThreadPoolExecutor(workers, initializer=_limit_threads, initargs=(cores // workers,))
        waiting: deque[tuple[list[Chip], Future[list[_Result]] | list[_Result]]] = deque()
        try:
            while (batch := list(islice(chips, size))) or waiting:
                if batch:
                    keys = [f"{self.context}{fingerprint(chip)}" for chip in batch]
                    known = [_unpack(entry) for entry in cache.fetch(keys)]
                    complete = [result for result in known if result and len(result.views) >= views]
                    if len(complete) == len(batch):
                        waiting.append((batch, complete))
                    else:
                        work = pool.submit(self._compute, batch, keys, known, views)
                        waiting.append((batch, work))
                if not batch or len(waiting) > 3 * workers:
                    first, outcome = waiting.popleft()
                    results = outcome.result() if isinstance(outcome, Future) else outcome
                    yield list(zip(first, results, strict=True))
        finally:
            pool.shutdown(cancel_futures=True)

    def _encode(self, images: Tensor) -> Tensor:
        with _starting:
            self._runtime = self._runtime or Runtime(self.recipe, self.device, self.precision)
        return self._runtime(images)

    def _compute(
        self, chips: list[Chip], keys: list[str], known: list[_Result | None], views: int
    ) -> list[_Result]:
        results, images, owners = [], [], []
        for index, (chip, result) in enumerate(zip(chips, known, strict=True)):
            if result is None or len(result.views) < views:
                reading = read_chip(chip, self.rendering, MAX_SIDE)
                have = result.views if result and reading.rgb is not None else []
                result = _Result(replace(reading, rgb=None), have)
                if reading.rgb is not None:
                    image = to_square(reading.rgb, self.recipe.backbone.image_size)
                    images += [turned(image, view) for view in range(len(have), views)]
                    owners += [index] * (views - len(have))
            results.append(result)
        if images:
            for index, row in zip(owners, self._encode(torch.stack(images)).numpy(), strict=True):
                reading, rows = results[index]
                bands = () if reading.band_statistics is None else reading.band_statistics
                rows.append(np.concatenate([row, bands], dtype=np.float32))
            cache.keep({keys[index]: _pack(results[index]) for index in owners})
        return results

    def _assemble(self, block: list[tuple[Chip, _Result]], views: int) -> Embedded:
        rows = [result.views[:views] for _, result in block if result.views]
        features = torch.from_numpy(np.array(rows)) if rows else torch.empty(0, views, 0)
        if not self.recipe.reads_bands and self.rendering.statistics_size:
            features = features[..., : -self.rendering.statistics_size]
        return Embedded(
            [chip for chip, _ in block],
            [result.reading for _, result in block],
            np.array([bool(result.views) for _, result in block]),
            features,
        )


def _limit_threads(count: int) -> None:
    """For this thread alone: `torch.set_num_threads` would reach every later thread too."""
    torch.get_num_threads()  # torch sets up a new thread on first use, undoing any earlier limit
    _openmp().limit(limits=count)


@functools.cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


def _pack(result: _Result) -> bytes:
    reading = result.reading
    bands = 0 if reading.band_statistics is None else len(reading.band_statistics)
    header = json.dumps([reading.note, reading.lon, reading.lat, len(result.views), bands])
    return header.encode() + b"\n" + np.stack(result.views).tobytes()


def _unpack(entry: bytes | None) -> _Result | None:
    if entry is None:
        return None
    header, _, body = entry.partition(b"\n")
    note, lon, lat, views, bands = json.loads(header)
    rows = np.frombuffer(body, np.float32).reshape(views, -1)
    statistics = rows[0, rows.shape[1] - bands :].copy()
    return _Result(Reading("ok", note, lon, lat, band_statistics=statistics), list(rows))
