"""`fsrs classify`"""

from fsrs_core.cli import options
from fsrs_core.cli.fit import introduce
from fsrs_core.cli.predict import list_queries, write_rows
from fsrs_core.cli.terminal import say
from fsrs_core.storage import check_writable

# The check decodes every file once more.
_CHECKED = 500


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
    from fsrs_core.imagery import inspect_chips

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
    if len(chips) > _CHECKED:
        say("To look for duplicates and odd chips among this many, run `fsrs check`.")
    else:
        for remark in inspect_chips(chips, model.rendering, model.support.chips):
            if remark.verdict == "doubtful":
                say(str(remark))
    write_rows(model.stream(chips), output)
