"""`fsrs compare`"""

import json
from dataclasses import asdict
from typing import Annotated

from typer import Option, echo

from fsrs_core.cli import options
from fsrs_core.cli.terminal import say


def compare(
    support: options.Support,
    method: Annotated[str | None, Option(help="Only these methods: a,b,c.")] = None,
    folds: Annotated[int, Option(min=2, help="Parts that are held out in turn.")] = 5,
    finetune: options.Finetune = False,
    as_json: Annotated[bool, Option("--json", help="Print a JSON list.")] = False,
    backbone: options.Backbone = None,
    bands: options.Bands = None,
    descriptions: options.Descriptions = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """Find which method suits your labelled chips, by cross-validation."""
    from fsrs_core import comparison
    from fsrs_core.imagery import RenderingOptions

    scores = comparison.compare(
        support,
        methods=[name.strip() for name in method.split(",")] if method else None,
        backbone=backbone,
        rendering=RenderingOptions.of_bands(bands),
        descriptions=options.pairs(descriptions),
        finetune=finetune,
        folds=folds,
        seed=seed,
        device=device,
    )
    if not method and (note := comparison.left_out(scores)):
        say(note)
    if as_json:
        echo(json.dumps([asdict(score) for score in scores]))
        return
    echo(f"{'Method':<10}{'Accuracy':>9}{'95% interval':>16}{'Chips':>7}{'Seconds':>9}")
    for s in scores:
        bounds = f"{s.low:.1f} to {s.high:.1f}"
        echo(f"{s.method:<10}{s.accuracy:>8.1f}%{bounds:>16}{s.chips:>7}{s.seconds:>9.1f}")
