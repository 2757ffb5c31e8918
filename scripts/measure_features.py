"""Write `auto`'s checkpoint: how the default backbone's features vary within a class.

python -m scripts.measure_features PATH/TO/UC_MERCED
"""

from collections.abc import Sequence
from pathlib import Path

import typer

from fsrs_core.evaluation.datasets import of_classes
from fsrs_core.imagery import Chip, collect
from fsrs_core.nn.neck import PretrainedNeck
from fsrs_core.study import features_of
from fsrs_core.tensorfile import prefixed
from fsrs_core.training.checkpoints import (
    Trained,
    restore,
    save_checkpoint,
    shipped_checkpoint,
    untrained,
)
from fsrs_core.training.splits import choose_split


def measured_on(chips: Sequence[Chip]) -> Trained:
    """`auto` on the default backbone, with its neck fitted to these chips."""
    plain = untrained("auto", None)
    data = features_of(plain, chips)
    neck = PretrainedNeck(plain.recipe.backbone)
    neck.fit(data.features[:, 0], data.labels, len(chips))
    tensors = {name: x.half() if x.ndim > 1 else x for name, x in neck.state_dict().items()}
    return restore(
        plain.record.revised(base_classes=tuple(data.classes)), prefixed(tensors, "neck")
    )


def main(data: Path) -> None:
    chips = collect(data, labelled=True).chips
    split = choose_split(sorted({chip.label or "" for chip in chips}), "ucm", seed=0)
    save_checkpoint(measured_on(of_classes(chips, split.train)), shipped_checkpoint("auto"))


if __name__ == "__main__":
    typer.run(main)
