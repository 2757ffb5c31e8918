"""`fsrs classify`"""

from fsrs_core.cli import options
from fsrs_core.cli.fit import introduce
from fsrs_core.cli.predict import list_queries, write_rows
from fsrs_core.storage import check_writable


def classify(
    support: options.Support,
    query: options.Query,
    output: options.Output,
    method: options.Method = None,
    backbone: options.Backbone = None,
    checkpoint: options.Checkpoint = None,
    finetune: options.Finetune = False,
    bands: options.Bands = None,
    describe: options.Descriptions = None,
    settings: options.Settings = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Learn the classes from SUPPORT, classify QUERY, and write a CSV."""
    check_writable(output, inputs=[support, query, checkpoint])
    chips = list_queries(query)
    from fsrs_core.classifier import FewShotClassifier

    model = FewShotClassifier(
        method,
        backbone=backbone,
        checkpoint=checkpoint,
        finetune=finetune,
        bands=bands,
        descriptions=options.pairs(describe),
        settings=options.pairs(settings),
        seed=seed,
        device=device,
        precision=precision,
    ).fit(support, chips)
    introduce(model)
    write_rows(model.stream(chips), output)
