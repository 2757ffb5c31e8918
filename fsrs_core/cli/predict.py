"""`fsrs predict`"""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from fsrs_core.cli import options
from fsrs_core.cli.cluster import Ray
from fsrs_core.cli.terminal import say
from fsrs_core.cluster.connection import connected
from fsrs_core.export.parts import Parts, check_parts
from fsrs_core.spreadsheet import write_csv
from fsrs_core.storage import check_writable

if TYPE_CHECKING:
    import pandas as pd

    from fsrs_core.imagery import Chip
    from fsrs_core.inference.predictions import Predictions


def predict(
    model: options.Model,
    query: options.Query,
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            help="A CSV; footprints, as .gpkg or .geojson; or a folder of parts, NAME.parquet. "
            "With --ray, NAME.csv is a folder of parts too.",
        ),
    ],
    bands: options.Bands = None,
    backbone: options.ModelBackbone = None,
    device: options.Device = "auto",
    precision: options.ModelPrecision = None,
    ray: Ray = None,
) -> None:
    """Classify chips with a saved model, and write a CSV."""
    in_parts = ray or output.suffix == ".parquet"
    check_parts(output) if in_parts else check_writable(output, inputs=[model, query])
    chips = list_queries(query)
    from fsrs_core.classifier import FewShotClassifier
    from fsrs_core.cluster.workers import Workers

    here = "cpu" if ray else device
    loaded = FewShotClassifier.load(model, here, backbone=backbone, precision=precision)
    loaded = loaded.with_bands(bands)
    if in_parts:
        parts = Parts(output, _job(loaded.digest, chips))
        if done := parts.rows_done:
            say(f"Keeping {done:,} rows of an interrupted run. They are not in the count below.")
        source = Workers(model.read_bytes(), device, backbone, precision, bands) if ray else loaded
        with connected(ray) if ray else nullcontext():
            write_rows(source.stream(chips[done:]), output, parts.write)
    elif output.suffix.lower() in (".gpkg", ".geojson"):
        from fsrs_core.export.footprints import write_footprints

        placed = write_footprints(loaded.predict(chips), output)
        say(f"Wrote {output}: the {placed:,} of {len(chips):,} chips that are georeferenced.")
    else:
        write_rows(loaded.stream(chips), output)


def list_queries(query: Path) -> "list[Chip]":
    from fsrs_core.imagery import collect

    intake = collect(query, labelled=False)
    for remark in intake.remarks:
        say(str(remark))
    return list(intake.chips)


def write_rows(
    blocks: "Iterable[Predictions]",
    output: Path,
    write: "Callable[[Iterable[pd.DataFrame]], None] | None" = None,
) -> None:
    """Stream the rows, by default into one CSV, then sum them up."""
    counts: Counter[str] = Counter()
    failures: list[str] = []

    def frames() -> "Iterator[pd.DataFrame]":
        for block in blocks:
            counts.update(block.status)
            rows = zip(block.chips, block.labels, block.notes, strict=True)
            failures.extend(f"{chip.name}: {note}" for chip, label, note in rows if label is None)
            del failures[3:]
            yield block.to_frame()

    write(frames()) if write else write_csv(frames(), output)
    for failure in failures:
        say(failure)
    summary = ", ".join(f"{count:,} {status}" for status, count in counts.most_common())
    say(f"Wrote {output}: {summary}.")


def _job(model: str, chips: "Sequence[Chip]") -> str:
    """Changes with the model and with any chip's file, without reading one."""
    digest = hashlib.sha256(model.encode())
    for chip in chips:
        digest.update(ascii(chip.name).encode())
        with suppress(OSError):
            status = chip.path.stat()
            digest.update(f"{status.st_size} {status.st_mtime_ns}".encode())
    return digest.hexdigest()
