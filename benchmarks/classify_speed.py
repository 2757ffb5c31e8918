"""From files to a CSV, beside a plain loop on the same weights, with nothing cached.

Each run is a process of its own. "Whole" includes starting Python and loading the weights.
"""

import json
import shutil
import tempfile
import time
from itertools import cycle, islice, product
from pathlib import Path
from typing import Annotated, NamedTuple

import typer
from PIL import Image

from benchmarks import data
from benchmarks.memory import run_module
from benchmarks.tables import header, row
from benchmarks.timing import seconds

KINDS = {
    "256 px JPEG": ("ucm", 256),
    "64 px JPEG": ("eurosat_rgb", 64),
    "600 px JPEG": ("whu_rs19", 600),
    "13-band GeoTIFF": ("eurosat_ms", None),
}
CLASSES, SHOTS = 10, 5
commands = typer.Typer(help=__doc__, add_completion=False)


class Run(NamedTuple):
    whole: float
    gigabytes: float
    loaded: float | None = None
    again: float | None = None


def lay_out(folder: Path, kind: str, chips: int) -> None:
    """Support folders, and queries that are turned or padded so that no two files are the same."""
    name, side = KINDS[kind]
    classes = data.by_class(name, None)[:CLASSES]

    def put(source: Path, target: Path, number: int) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        if side is None:
            target.with_suffix(".tif").write_bytes(source.read_bytes() + bytes(number))
        else:
            picture = Image.open(source).resize((side, side)).rotate(90 * number)
            picture.save(target.with_suffix(".jpg"), quality=90, comment=str(number))

    for members, shot in product(classes, range(SHOTS)):
        put(members[shot].path, folder / "support" / str(members[0].label) / str(shot), 0)
    others = [chip for members in classes for chip in members[SHOTS:]]
    for number, chip in enumerate(islice(cycle(others), chips)):
        put(chip.path, folder / "query" / str(number), number // len(others))


def measured(folder: Path, *arguments: object) -> Run:
    shutil.rmtree(folder / "home", ignore_errors=True)
    start = time.perf_counter()
    printed, peak = run_module(*arguments, FSRS_HOME=str(folder / "home"))
    whole, inner = time.perf_counter() - start, json.loads(printed or "{}")
    return Run(whole - inner.get("again", 0), peak, **inner)


@commands.command(hidden=True)
def work(folder: Path, how: str) -> None:
    """Classify once the weights are loaded, and print the seconds."""
    support, query, output = folder / "support", folder / "query", folder / "out.csv"
    if how == "plain":
        from benchmarks.rivals import PlainLoop

        loop = PlainLoop()
        print(json.dumps({"loaded": seconds(lambda: loop.classify(support, query, output))}))
        return
    from fsrs_core import FewShotClassifier
    from fsrs_core.backbones import create_backbone

    def classify() -> None:
        FewShotClassifier(precision=how).fit(support, query).predict(query).to_csv(output)

    create_backbone()
    print(json.dumps({"loaded": seconds(classify), "again": seconds(classify)}))


@commands.command()
def compare(
    chips: int = 1000,
    kind: Annotated[list[str] | None, typer.Option(help=", ".join(KINDS))] = None,
    way: Annotated[list[str] | None, typer.Option(help="plain, auto, int8, cli")] = None,
) -> None:
    """The plain loop, the API by default and in int8, and the command line."""
    header(f"{chips:,} chips", "Chips/s", "Ratio", "Whole (s)", "Ratio", "Again", "Peak (GB)")
    for each in kind or KINDS:
        with tempfile.TemporaryDirectory() as scratch:
            folder, plain = Path(scratch), None
            lay_out(folder, each, chips)
            for how in way or ("plain", "auto", "int8", "cli"):
                if how == "plain" and KINDS[each][1] is None:
                    continue  # Pillow can't read these
                cli = ("classify", folder / "support", folder / "query", "-o", folder / "out.csv")
                api = ("benchmarks.classify_speed", "work", folder, how)
                run = measured(folder, *(("fsrs_core", *cli) if how == "cli" else api))
                plain = run if how == "plain" else plain
                cells = [
                    run.loaded and f"{chips / run.loaded:.1f}",
                    run.loaded and plain and f"{plain.loaded / run.loaded:.2f}x",
                    f"{run.whole:.1f}",
                    plain and f"{plain.whole / run.whole:.2f}x",
                    run.again and f"{run.loaded / run.again:.0f}x",
                    f"{run.gigabytes:.2f}",
                ]
                row(f"{each}, {how}", *(cell or "" for cell in cells))


if __name__ == "__main__":
    commands()
