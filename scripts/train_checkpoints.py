"""Train the shipped checkpoints that are missing or out of date, and write each one's card.

python -m scripts.train_checkpoints PATH/TO/UC_MERCED
"""

from pathlib import Path

import typer

from fsrs_core.backbones import DEFAULT_BACKBONE
from fsrs_core.evaluation.episodes import Protocol, draw_episodes
from fsrs_core.evaluation.protocol import score_episodes
from fsrs_core.imagery import Chip, collect
from fsrs_core.methods import method_info
from fsrs_core.study import features_of
from fsrs_core.training.checkpoints import Trained, load_recipe, shipped_checkpoint
from fsrs_core.training.train import sample_classes, train
from fsrs_core.training.views import sharing_lower_blocks

METHODS = ("ssmr", "rs-sskd", "cs2tfsl", "dcn", "cltp-ml")
BUDGET, PER_CLASS, TEST_CHIPS = 1280, 30, 20
CARD = """\
# {title} on CLIP ViT-B/32

Rank-4 adapters in the last four blocks, the feature statistics, and {title}'s own modules.

```
fsrs train {method} UC_MERCED -o {method}.safetensors --split ucm --budget {budget} \\
    --per-class {per_class} --backbone {backbone}
```

**Data.** {per_class} chips from each of ten classes of the UC Merced Land Use data set (Yang and
Newsam, 2010; public-domain USGS imagery), saved as JPEG:
{classes}.
The adapters apply to OpenAI's CLIP weights (MIT licence), which are not included.

**Scores.** Accuracy on six other classes of that set, which neither training nor validation saw:
600 5-way episodes over {test_chips} chips a class, with a 95% interval.

| | 1-shot | 5-shot |
|---|---|---|
| {title} | {ours} |
| ProtoNet on the plain backbone | {plain} |

It has learnt from 0.3 m colour imagery of the United States alone. For other data sets, see
[the methods](../docs/methods.md). `{method}.metrics.jsonl` has the loss at each step.
"""


def scores(trained: Trained, chips: list[Chip]) -> str:
    data = features_of(trained, chips)
    episodes = [draw_episodes(data.labels, data.classes, Protocol(shots=k)) for k in (1, 5)]
    found = [score_episodes(trained.recipe, data, each) for each in episodes]
    return " | ".join(f"{score.accuracy:.1f} ± {score.ci95:.1f}" for score in found)


@sharing_lower_blocks()
def main(data: Path) -> None:
    chips = collect(data, labelled=True).chips
    for method in METHODS:
        path = shipped_checkpoint(method)
        trained = train(
            method,
            chips,
            path,
            backbone=DEFAULT_BACKBONE,
            split="ucm",
            budget=BUDGET,
            per_class=PER_CLASS,
            resume=True,
        )
        test = sample_classes(chips, trained.record.history["run"]["split"]["test"], TEST_CHIPS)
        card = CARD.format(
            method=method,
            title=method_info(method).title,
            backbone=DEFAULT_BACKBONE,
            budget=BUDGET,
            per_class=PER_CLASS,
            test_chips=TEST_CHIPS,
            classes=", ".join(trained.base_classes),
            ours=scores(trained, test),
            plain=scores(load_recipe("protonet"), test),
        )
        path.with_suffix(".md").write_text(card, encoding="utf-8")


if __name__ == "__main__":
    typer.run(main)
