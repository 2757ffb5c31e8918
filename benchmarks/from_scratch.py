"""Each method from scratch on WHU-RS19, under one small budget, beside its untrained network.

The networks are narrow and the images small, so that a CPU core does it in minutes. Runs resume.
"""

from pathlib import Path

import typer

from benchmarks.data import root
from fsrs_core.evaluation.episodes import Protocol
from fsrs_core.storage import cache_dir
from fsrs_core.study import evaluate_methods
from fsrs_core.training.presets import preset
from fsrs_core.training.train import train

# The papers' rates for SSMR and CLTP-ML are meant for a thousand times as many steps, and so is
# SSMR's unlearning of colour.
RUNS = {
    "baseline": ("resnet12:160@48", {}),
    "dcn": ("resnet12:160@48", {}),
    "cs2tfsl": ("resnet12:160@48", {}),
    "rs-sskd": ("resnet12:128@48", {}),
    "cltp-ml": ("mrnet:160@48", {"learning_rate": 1e-3}),
    "ssmr": (
        "amdim:8",
        {"optimiser": "adam", "learning_rate": 3e-4, "jitter": False, "grey": False},
    ),
}


def main(budget: int = 10_000, folder: Path | None = None, only: str = "") -> None:
    data, folder = root() / "whu_rs19", folder or cache_dir() / "from-scratch"
    print("| Method | Backbone | Untrained | Trained | Published |\n|---|---|---|---|---|")
    for method in only.split(",") if only else RUNS:
        backbone, settings = RUNS[method]
        checkpoint = folder / f"{method}.safetensors"
        options = {"backbone": backbone, "budget": budget, "settings": settings}
        trained = train(method, data, checkpoint, split="whu-rs19", resume=True, **options)
        classes = trained.record.history["run"]["split"]["test"]
        cells = []
        for weights in ({"backbone": backbone}, {"checkpoint": checkpoint}):
            scores = [
                evaluate_methods(data, [method], Protocol(shots=k), classes=classes, **weights)[0]
                for k in (1, 5)
            ]
            cells.append(" / ".join(f"{s['accuracy']:.1f} ± {s['ci95']:.1f}" for s in scores))
        published = " / ".join(map(str, preset(method, "whu-rs19").published.values())) or "-"
        print(f"| {method} | `{backbone}` | {' | '.join(cells)} | {published} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
