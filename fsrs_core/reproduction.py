"""A row of a paper's table, from training to score."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fsrs_core.evaluation.episodes import Protocol
from fsrs_core.storage import StrPath
from fsrs_core.study import evaluate_methods
from fsrs_core.training.checkpoints import SUFFIX
from fsrs_core.training.presets import preset
from fsrs_core.training.train import train


@dataclass(frozen=True)
class Result:
    """5-way accuracy on the test classes in percent, after so many training image views."""

    method: str
    shots: int
    views: int
    accuracy: float
    ci95: float
    published: float | None


def reproduce(
    method: str,
    data_set: str,
    data: StrPath,
    folder: StrPath,
    *,
    backbone: str | None = None,
    budget: int | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Iterator[Result]:
    """Train as the paper does, keeping checkpoints in `folder`. Run again, it resumes."""
    chosen = preset(method, data_set)
    for shots in (1, 5):
        name = f"{method}-{data_set}" + (f"-{shots}-shot" if chosen.episodic else "")
        checkpoint = Path(folder) / f"{name}{SUFFIX}"
        history = train(
            method,
            data,
            checkpoint,
            backbone=backbone,
            split=chosen.split,
            budget=budget,
            resume=True,
            settings={**chosen.settings, **({"shots": shots} if chosen.episodic else {})},
            seed=seed,
            device=device,
        ).record.history
        (score,) = evaluate_methods(
            data,
            [method],
            Protocol(shots=shots, episodes=chosen.episodes, seed=seed),
            classes=history["run"]["split"]["test"],
            checkpoint=checkpoint,
            device=device,
        )
        published = chosen.published.get(shots)
        yield Result(method, shots, history["views"], score["accuracy"], score["ci95"], published)
