"""`fsrs evaluate`"""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, BadParameter, Option

from fsrs_core.cli import options
from fsrs_core.cli.terminal import say


def evaluate(
    data: Annotated[Path, Argument(help="Class folders, a zip of them, or a table.")],
    method: Annotated[
        list[str] | None, Option(help="Several, repeated or with commas, share their episodes.")
    ] = None,
    ways: Annotated[str, Option(metavar="N|all", help="Classes in an episode.")] = "5",
    shots: Annotated[int, Option(min=1, help="Labelled chips for each class.")] = 1,
    queries: Annotated[int, Option(min=1, help="Query chips for each class.")] = 15,
    episodes: Annotated[int, Option(min=1, max=100_000)] = 600,
    classes: Annotated[str | None, Option(help="Only these classes: a,b,c.")] = None,
    mix: Annotated[
        Literal["balanced", "dirichlet", "few"], Option(help="How classes share the queries.")
    ] = "balanced",
    present: Annotated[int, Option(min=1, help="Classes among the queries, with --mix few.")] = 2,
    inductive: Annotated[
        bool, Option("--inductive", help="Don't offer the queries as unlabelled chips.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    backbone: options.Backbone = None,
    checkpoint: options.Checkpoint = None,
    bands: options.Bands = None,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Score methods over N-way K-shot episodes."""
    if ways != "all" and not ways.isdecimal():
        raise BadParameter("Give a number of classes, or all.", param_hint="--ways")
    from fsrs_core.evaluation.episodes import Protocol
    from fsrs_core.study import evaluate_methods

    way_count = None if ways == "all" else int(ways) or None
    results = evaluate_methods(
        data,
        _names(",".join(method or [])) or [None],
        Protocol(way_count, shots, queries, episodes, mix, present, seed),
        classes=_names(classes or ""),
        transductive=not inductive,
        backbone=backbone,
        checkpoint=checkpoint,
        bands=bands,
        settings=options.pairs(settings),
        device=device,
        precision=precision,
    )
    for note in dict.fromkeys(note for result in results for note in result["notes"]):
        say(note)
    typer.echo(json.dumps({**results[0], "methods": results}) if as_json else _table(results))


def _names(text: str) -> list[Any]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _table(results: list[dict[str, Any]]) -> str:
    import pandas as pd

    first = results[0]
    columns = {
        result["method"]: {
            "Accuracy (%)": f"{result['accuracy']:.2f}",
            "95% interval": "-" if result["ci95"] is None else f"+/-{result['ci95']:.2f}",
            "Unlabelled queries used": "yes" if result["transductive"] else "no",
            "Variance within classes": f"{result['variance_within']:.3f}",
            "Variance between classes": f"{result['variance_between']:.3f}",
            **{f"  {name}": f"{value:.1f}" for name, value in result["per_class"].items()},
        }
        for result in results
    }
    title = "{ways}-way {shots}-shot, {episodes} episodes, {mix} queries".format(**first)
    return f"{title}\n{pd.DataFrame(columns).to_string()}"
