"""Shares of a job on Ray Data, with one copy of the model in each worker."""

import logging
import math
import pickle
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from fsrs_core.classifier import FewShotClassifier
from fsrs_core.errors import FsrsError
from fsrs_core.imagery import Chip
from fsrs_core.inference.predictions import Predictions
from fsrs_core.mapping.classifying import Verdicts, classify_cells
from fsrs_core.mapping.grid import Grid
from fsrs_core.mapping.scene import Scene
from fsrs_core.progress import report

_CPU_SHARE, _GPU_SHARE = 250, 2_500
_MOST_CORES = 4

Work = Callable[[FewShotClassifier, Any], Any]


class Team(NamedTuple):
    """How many workers there are, and what each one takes."""

    size: int
    cores: int
    gpus: int


def plan_team(nodes: Sequence[Mapping[str, float]], device: str) -> Team:
    """A worker for each GPU, or else for every few cores, so that none is left over."""
    cards = [(int(node.get("CPU", 0)), int(node["GPU"])) for node in nodes if node.get("GPU")]
    if cards and device != "cpu":
        return Team(sum(gpus for _, gpus in cards), min(cpus // gpus for cpus, gpus in cards), 1)
    counts = [int(node.get("CPU", 0)) for node in nodes]
    if not any(counts):
        raise FsrsError("The Ray cluster has no CPU to work on. Start its worker nodes first.")
    cores = max(each for each in range(1, _MOST_CORES + 1) if math.gcd(*counts) % each == 0)
    return Team(sum(counts) // cores, cores, 0)


@dataclass(frozen=True)
class Workers:
    """The connected cluster, set to run one model.

    Attributes:
        model: the bytes of its file, so that a replaced worker gets the very same one.
        device, backbone, precision, bands: as for loading it in one process.
    """

    model: bytes
    device: str = "auto"
    backbone: str | None = None
    precision: str | None = None
    bands: str | None = None

    def stream(self, chips: Sequence[Chip]) -> Iterator[Predictions]:
        """`FewShotClassifier.stream`, shared out."""
        done = 0
        present = next((chip.path for chip in chips if chip.path.exists()), None)
        for block in self.run(_predict, chips, present):
            done += len(block)
            report("Classifying", done, len(chips))
            yield block

    def classify_cells(
        self, scene: Scene, grid: Grid, cells: NDArray[np.int64]
    ) -> Iterator[Verdicts]:
        """`fsrs_core.mapping.classifying.classify_cells`, shared out."""

        def work(model: FewShotClassifier, share: NDArray[np.int64]) -> list[Verdicts]:
            return list(classify_cells(model, scene, grid, share))

        for blocks in self.run(work, cells, scene.path):
            yield from blocks

    def run(self, work: Work, items: Any, needed: Path | None) -> Iterator[Any]:
        """What `work` makes of each slice of `items`: once each and in order, even if workers die.

        Every worker must see the file `needed`, or it would call all its chips unreadable.
        """
        import ray.data.exceptions

        if not len(items):
            return
        team = plan_team([node["Resources"] for node in ray.nodes() if node["Alive"]], self.device)
        step = _GPU_SHARE if team.gpus else _CPU_SHARE
        shares = [pickle.dumps(items[at : at + step]) for at in range(0, len(items), step)]
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = False
        context.execution_options.preserve_order = True
        outcomes = ray.data.from_items(shares, override_num_blocks=len(shares)).map(
            _Worker,
            fn_constructor_args=(self, work, needed, team.cores),
            compute=ray.data.ActorPoolStrategy(size=min(team.size, len(shares))),
            num_cpus=team.cores,
            num_gpus=team.gpus,
        )
        try:
            for row in outcomes.iter_rows():
                if isinstance(outcome := pickle.loads(row["item"]), FsrsError):
                    raise outcome
                yield outcome
        except (ray.exceptions.RayError, ray.data.exceptions.ExecutionTimeoutError) as error:
            cause = str(error).strip().splitlines()[-1]
            raise FsrsError(f"Ray's workers failed: {cause} Run it again to go on.") from error


def _predict(model: FewShotClassifier, chips: Sequence[Chip]) -> Predictions:
    return model.predict(chips)


@dataclass
class _Worker:
    job: Workers
    work: Work
    needed: Path | None
    cores: int

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        try:
            if self.needed and not self.needed.exists():
                raise FsrsError(
                    f"A worker can't see {self.needed}. Every node needs it at this same path."
                )
            torch.set_num_threads(max(self.cores, 1))
            outcome = self.work(self.model, pickle.loads(row["item"]))
        except FsrsError as error:
            outcome = FsrsError(str(error))  # As a result, since Ray would bury it in a traceback.
        return {"item": pickle.dumps(outcome)}

    @cached_property
    def model(self) -> FewShotClassifier:
        job = self.job
        with tempfile.TemporaryDirectory() as scratch:
            (path := Path(scratch, "model.fsrs")).write_bytes(job.model)
            loaded = FewShotClassifier.load(
                path, job.device, backbone=job.backbone, precision=job.precision
            )
        return loaded.with_bands(job.bands)
