"""Training and fine-tuning beside plain fp32 loops, in one run; on a GPU where there is one.

    python -m benchmarks.training_speed [--quick]

`--quick` only shows that it runs: its network and budgets are too small to mean anything.
"""

import os
import tempfile
import time
from pathlib import Path
from statistics import fmean

import torch
import typer
from torch import nn
from torch.nn import functional as F
from torchvision.transforms import v2

from benchmarks.data import by_class, root, sample
from benchmarks.memory import Peak
from benchmarks.rivals import PlainLoop
from benchmarks.timing import seconds
from fsrs_core import FewShotClassifier
from fsrs_core.backbones import DEFAULT_BACKBONE, create_backbone
from fsrs_core.imagery import Chip, RenderingOptions, settle_rendering
from fsrs_core.inference.hardware import pick_device
from fsrs_core.progress import Progress, reporting_to
from fsrs_core.training.images import decode
from fsrs_core.training.loop import STEPS_AHEAD
from fsrs_core.training.train import train

BATCH, PLAIN_CHIPS = 64, 1500
METHODS = ("ssmr", "rs-sskd", "cs2tfsl", "dcn", "cltp-ml", "auto")


def pixels_of(chips: list[Chip], side: int) -> torch.Tensor:
    rendering = settle_rendering(chips, RenderingOptions())
    return torch.from_numpy(decode(chips, rendering, side).pixels)


def plain_training(name: str, chips: list[Chip], steps: int, device: torch.device) -> float:
    """Images/s of the same layers in fp32, channels first, with torchvision's augmentation."""
    backbone, pixels = create_backbone(name), pixels_of(chips, 105)
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(backbone.dim, 10)]
    network = nn.Sequential(*backbone.layer_modules(), *head).to(device)
    optimiser = torch.optim.SGD(network.parameters(), 0.05, 0.9, weight_decay=5e-4)
    crop, colours = v2.RandomResizedCrop(backbone.image_size), v2.ColorJitter(0.4, 0.4, 0.4, 0.1)
    augment = v2.Compose([crop, v2.RandomHorizontalFlip(), colours])

    def step() -> float:
        rows = torch.randint(len(pixels), (BATCH,))
        images = torch.stack([augment(pixels[row]) for row in rows]).to(device) / 255
        loss = F.cross_entropy(network(images), (rows % 10).to(device))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        return loss.item()

    step()
    return BATCH / fmean(seconds(step) for _ in range(steps))


def our_training(name: str, chips: list[Chip], steps: int, folder: Path) -> float:
    """Images/s of the `baseline` method, from the first time that it waits for the device."""
    marks = []

    def mark(progress: Progress) -> None:
        if progress.values:
            marks.append((time.perf_counter(), progress.done))

    settings = {"epochs": -(-(steps + 1) * BATCH // len(chips)), "batch": BATCH}
    with reporting_to(mark):
        train("baseline", chips, folder / "run", backbone=name, split="10/0/0", settings=settings)
    (start, first), (end, last) = marks[STEPS_AHEAD.get(pick_device().type, 1) - 1], marks[-1]
    return (last - first) / (end - start)


def plain_embedding(chips: list[Chip], device: torch.device) -> float:
    """Seconds that the plain loop takes for `PLAIN_CHIPS`, scaled up from these."""
    loop, files = PlainLoop(str(device)), [chip.path for chip in chips]
    loop.embed(files[:2])
    return seconds(lambda: loop.embed(files)) * PLAIN_CHIPS / len(files)


def main(quick: bool = False) -> None:
    device, support = pick_device(), sample("eurosat_rgb", 5)
    on_gpu, pretrained = device.type == "cuda", "tiny" if quick else DEFAULT_BACKBONE
    print(f"| Work, on {device} | Ours | Plain fp32 | Ratio | Target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FSRS_HOME"] = scratch
        create_backbone(pretrained)
        memory, fits = Peak(), {}
        for method in METHODS[-1:] if quick else METHODS:
            model = FewShotClassifier(method, backbone=pretrained, finetune=True)
            fits[method] = seconds(model.fit, support)
        model = FewShotClassifier("dcn", backbone=pretrained, finetune=True)
        others = [chip for chip in sample("eurosat_rgb", 8 if quick else 65) if chip not in support]
        fits[f"dcn and {len(others)} unlabelled"] = seconds(model.fit, support, others)
        peak = memory.gigabytes
        plain = plain_embedding(sample("eurosat_rgb", 1 if quick else 16), device)
        for method, taken in fits.items():
            cells = (
                f"{taken:.1f} s | {plain:.1f} s for {PLAIN_CHIPS:,} chips | {plain / taken:.1f}x"
            )
            print(f"| Fine-tune {method}, 10 x 5 chips | {cells} | {'5 s' if on_gpu else '1x'} |")
        print(f"| Peak memory of all those | {peak:.1f} GB | | | 4 GB |")

        name, steps = "resnet12:32@32" if quick else "resnet12", 159 if on_gpu else 2
        chips = [chip for members in by_class("ucm", 19)[:10] for chip in members]
        ours = our_training(name, chips, steps, Path(scratch))
        plain = plain_training(name, chips, steps, device)
        print(f"| Train {name} | {ours:.1f} images/s | {plain:.1f} | {ours / plain:.1f}x | 2.5x |")
        if on_gpu and not quick:
            taken = seconds(lambda: train("dcn", root() / "ucm", f"{scratch}/dcn", split="ucm"))
            print(f"| DCN's 150 epochs on UC Merced | {taken:.0f} s | | | 90 s on an H100 |")


if __name__ == "__main__":
    typer.run(main)
