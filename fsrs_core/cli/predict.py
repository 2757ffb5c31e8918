"""`fsrs predict`"""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from fsrs_core.cli import options
from fsrs_core.cli.terminal import say
from fsrs_core.spreadsheet import write_csv
from fsrs_core.storage import check_writable

if TYPE_CHECKING:
    import pandas as pd

    from fsrs_core.imagery import Chip
    from fsrs_core.inference.predictions import Predictions


def predict(
    model: options.Model,
    query: options.Query,
    output: options.Output,
    bands: options.Bands = None,
    backbone: options.ModelBackbone = None,
    device: options.Device = "auto",
    precision: options.ModelPrecision = None,
) -> None:
    """Classify chips with a saved model, and write a CSV."""
    check_writable(output, inputs=[model, query])
    chips = list_queries(query)
    from fsrs_core.classifier import FewShotClassifier

    loaded = FewShotClassifier.load(model, device, backbone=backbone, precision=precision)
    write_rows(loaded.with_bands(bands).stream(chips), output)


def list_queries(query: Path) -> "list[Chip]":
    from fsrs_core.imagery import collect

    intake = collect(query, labelled=False)
    for remark in intake.remarks:
        say(str(remark))
    return list(intake.chips)


def write_rows(blocks: "Iterable[Predictions]", output: Path) -> None:
    """Stream the CSV, then sum it up."""
    counts: Counter[str] = Counter()
    failures: list[str] = []

    def frames() -> "Iterator[pd.DataFrame]":
        for block in blocks:
            counts.update(block.status)
            rows = zip(block.chips, block.labels, block.notes, strict=True)
            failures.extend(f"{chip.name}: {note}" for chip, label, note in rows if label is None)
            del failures[3:]
            yield block.to_frame()

    write_csv(frames(), output)
    for failure in failures:
        say(failure)
    summary = ", ".join(f"{count:,} {status}" for status, count in counts.most_common())
    say(f"Wrote {output}: {summary}.")
