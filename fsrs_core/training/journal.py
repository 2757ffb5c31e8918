"""What a run writes as it goes: its metrics, and the state that lets it resume."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from torch import Tensor

from fsrs_core.errors import FsrsError, ModelError
from fsrs_core.tensorfile import Header, prefixed, read_tensors, section, write_tensors

SAVE_SECONDS = 30.0
_PARTS = ("weights", "optimiser", "best", "teacher")


@dataclass
class State:
    """Where a run stands, between two steps.

    Attributes:
        step: how many steps of the stage are done.
        best, accuracy: the stage's best weights so far, and their validation accuracy, if any.
        teacher: the weights that the stage began with, if it distils.
    """

    stage: int = 0
    step: int = 0
    accuracy: float | None = None
    weights: dict[str, Tensor] = field(default_factory=dict)
    optimiser: dict[str, Tensor] = field(default_factory=dict)
    best: dict[str, Tensor] = field(default_factory=dict)
    teacher: dict[str, Tensor] = field(default_factory=dict)


class _Saved(Header):
    kind = "training state"
    version = 1

    run: dict[str, Any]
    stage: int
    step: int
    accuracy: float | None
    metrics_bytes: int


class Journal:
    """The files beside a run's output.

    Args:
        run: all that decides the result. A run resumes only its like.
        writes: whether this process is the one that writes.
    """

    def __init__(self, output: Path, run: Mapping[str, Any], writes: bool) -> None:
        self.metrics = output.with_name(f"{output.stem}.metrics.jsonl")
        self.state = output.with_name(f"{output.name}.resume")
        self._run, self._writes = dict(run), writes
        self._saved_at = time.monotonic()

    def open(self, resume: bool) -> State | None:
        """The state to go on from, if there is one and it is wanted."""
        state, length = self._read() if resume and self.state.exists() else (None, 0)
        if self._writes:
            try:
                self.metrics.parent.mkdir(parents=True, exist_ok=True)
                with self.metrics.open("ab") as file:
                    file.truncate(min(length, file.tell()))
            except OSError as error:
                raise FsrsError(f"Can't write {self.metrics}: {error.strerror}.") from error
        return state

    def _read(self) -> tuple[State, int]:
        saved, tensors = read_tensors(self.state, _Saved)
        if changed := [key for key, value in self._run.items() if saved.run.get(key) != value]:
            raise ModelError(
                f"{self.state} is from a run that differs in: {', '.join(changed)}. "
                "Give the same as before, or leave out --resume to start again."
            )
        parts = [section(tensors, part) for part in _PARTS]
        return State(saved.stage, saved.step, saved.accuracy, *parts), saved.metrics_bytes

    def log(self, entry: Mapping[str, Any]) -> None:
        if self._writes:
            with self.metrics.open("a", encoding="utf-8") as file:
                file.write(json.dumps(entry) + "\n")

    def due(self) -> bool:
        return time.monotonic() - self._saved_at >= SAVE_SECONDS

    def save(self, state: State) -> None:
        if self._writes:
            header = _Saved(
                run=self._run,
                stage=state.stage,
                step=state.step,
                accuracy=state.accuracy,
                metrics_bytes=self.metrics.stat().st_size,
            )
            parts = [prefixed(getattr(state, part), part) for part in _PARTS]
            write_tensors(self.state, header, {k: v for part in parts for k, v in part.items()})
        self._saved_at = time.monotonic()

    def close(self) -> None:
        """The run is over, and there is nothing to resume."""
        if self._writes:
            self.state.unlink(missing_ok=True)
