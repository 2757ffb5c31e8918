"""`fsrs check`"""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from fsrs_core.cli import options


def check(
    support: options.Support,
    query: Annotated[Path | None, Argument(help="Chips that are to be classified.")] = None,
    bands: options.Bands = None,
) -> None:
    """Open every file, and say which would be skipped or are doubtful, and why."""
    from fsrs_core import imagery

    labelled = imagery.collect(support, labelled=True)
    chosen = imagery.RenderingOptions.of_bands(bands)
    rendering = imagery.settle_rendering(labelled.chips, chosen)
    reports = {support: [*labelled.remarks, *imagery.inspect_chips(labelled.chips, rendering)]}
    if query:
        others = imagery.collect(query, labelled=False)
        found = imagery.inspect_chips(others.chips, rendering, labelled.chips)
        reports[query] = [*others.remarks, *found]
    typer.echo(rendering.describe())
    for source, remarks in reports.items():
        verdicts = Counter(remark.verdict for remark in remarks)
        typer.echo(f"{source}: {', '.join(f'{n:,} {kind}' for kind, n in verdicts.most_common())}")
        for remark in remarks:
            if remark.verdict != "taken":
                typer.echo(f"  {remark}")
