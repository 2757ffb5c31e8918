"""Do CAMs point at the right thing? `python -m benchmarks.cam_quality`

Pointing: in a mosaic of four chips of different classes, how often each class's peak falls in its
own quarter. Deletion: how far a chip's score falls when its hottest fifth is painted over, against
the same shape moved to a random place. Neither uses a chip that the model has learnt from.
"""

import argparse
import tempfile
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks import data
from benchmarks.tables import print_table
from fsrs_core import FewShotClassifier
from fsrs_core.explain import Explanation, explain
from fsrs_core.explain.kinds import CAM_KINDS
from fsrs_core.explain.pictures import chip_picture
from fsrs_core.imagery import Chip, read_chip
from fsrs_core.methods import DEFAULT_METHOD

SIDE = 224
KINDS = [kind for kind in CAM_KINDS if kind != "eigen-cam"]  # it follows no class's score


def enlarged(heat: np.ndarray) -> np.ndarray:
    return np.asarray(Image.fromarray(heat).resize((SIDE, SIDE), Image.Resampling.BICUBIC))


def pointing(model: FewShotClassifier, chips: list[Chip], folder: Path) -> list[dict[str, float]]:
    mosaic, half = Image.new("RGB", (SIDE, SIDE)), SIDE // 2
    for quarter, chip in enumerate(chips):
        picture = chip_picture(read_chip(chip, model.rendering, SIDE).rgb, half)
        mosaic.paste(picture, (quarter % 2 * half, quarter // 2 * half))
    mosaic.save(folder / "mosaic.png")
    traced = explain(model, folder / "mosaic.png")

    def peak_quarter(label: str, kind: str) -> int:
        row, column = divmod(int(enlarged(traced.heat(label, kind)).argmax()), SIDE)
        return 2 * (row >= half) + (column >= half)

    return [
        {kind: 100.0 * (peak_quarter(chip.label, kind) == quarter) for kind in KINDS}
        for quarter, chip in enumerate(chips)
    ]


def deletion(model: FewShotClassifier, chip: Chip, rng: np.random.Generator) -> dict[str, float]:
    reading = read_chip(chip, model.rendering, SIDE)
    rgb = np.asarray(chip_picture(reading.rgb, SIDE)).transpose(2, 0, 1)
    whole = Explanation(model, rgb, reading.band_statistics)
    label, heat = int(whole.logits.argmax()), enlarged(whole.heat())
    hottest = heat > np.quantile(heat, 0.8)
    anywhere = np.roll(hottest, rng.integers(SIDE, size=2), axis=(0, 1))

    def fall(mask: np.ndarray) -> float:
        painted = np.where(mask, rgb.mean((1, 2), keepdims=True).astype(np.uint8), rgb)
        change = whole.logits - Explanation(model, painted, reading.band_statistics).logits
        return float(change[label] - change.mean())

    hot, random = fall(hottest), fall(anywhere)
    return {
        "hottest fifth": hot,
        "random fifth": random,
        "difference": hot - random,
        "share of chips": float(hot > random),
    }


def measure(
    name: str, method: str, options: argparse.Namespace
) -> tuple[pd.DataFrame, pd.DataFrame]:
    rng = np.random.default_rng(options.seed)
    classes = [list(members) for _, members in groupby(data.drawn(name), lambda chip: chip.label)]
    classes = [classes[index] for index in rng.permutation(len(classes))[: options.classes]]
    model = FewShotClassifier(method, backbone=options.backbone, finetune=options.finetune)
    model.fit([chip for members in classes for chip in members[:5]])
    pointed, deleted = [], []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(options.mosaics):
            chips = [rng.choice(classes[i][5:]) for i in rng.choice(len(classes), 4, replace=False)]
            pointed += pointing(model, chips, Path(folder))
            deleted.append(deletion(model, chips[0], rng))
    return pd.DataFrame(pointed), pd.DataFrame(deleted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=data.SETS)
    parser.add_argument("--mosaics", type=int, default=25, help="for each set")
    parser.add_argument("--classes", type=int, help="how many of each set's; by default all")
    parser.add_argument("--methods", nargs="+", default=[DEFAULT_METHOD])
    parser.add_argument("--backbone")
    parser.add_argument("--finetune", action="store_true")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    if options.quick:
        options.sets, options.mosaics, options.classes = options.sets[:1], 8, 6
    results = {
        f"{method}, {name}": measure(name, method, options)
        for method in options.methods
        for name in options.sets
    }
    titles = ("Peaks in the right quarter, % (chance is 25)", "Fall in the label's logit")
    for part, title in enumerate(titles):
        trials = pd.concat({name: result[part] for name, result in results.items()})
        table = trials.groupby(level=0, sort=False).mean()
        table.loc["all"], table.loc["± 95%"] = trials.mean(), 1.96 * trials.sem()
        print_table(f"{title}; {len(trials)} trials", table, digits=2 * part)


if __name__ == "__main__":
    main()
