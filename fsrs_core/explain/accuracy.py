"""How good a model is, judged only on chips that it has not learnt from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from fsrs_core.classifier import FewShotClassifier
from fsrs_core.evaluation.assessment import Assessment, assess
from fsrs_core.explain.truth import known_classes
from fsrs_core.imagery import fingerprint
from fsrs_core.inference.predictions import Predictions


class Trial(NamedTuple):
    """One test chip: its row, in the predictions or in the support set, and how it fared."""

    row: int
    truth: str
    predicted: str


@dataclass(frozen=True)
class ModelAccuracy:
    """An assessment with what it rests on.

    Attributes:
        basis: whether the trials are query chips of known class, or support chips held out.
        notes: how it was measured and what was left out, for the reader.
    """

    figures: Assessment
    basis: Literal["queries", "support"]
    trials: Sequence[Trial]
    notes: Sequence[str]


def assess_model(
    model: FewShotClassifier, predictions: Predictions | None = None
) -> ModelAccuracy | None:
    """Use the query chips whose class is known, else each support chip held out in turn.

    Gives None where there is nothing to test on: no such query, and one chip to each class.
    """
    trials, notes = _query_trials(model, predictions) if predictions else ([], [])
    basis: Literal["queries", "support"] = "queries"
    if trials:
        notes.insert(
            0, "Measured on query chips of known class that the model has not learnt from."
        )
    else:
        basis = "support"
        trials, method = _support_trials(model)
        notes = method + notes
    if not trials:
        return None
    _, truth, predicted = zip(*trials, strict=True)
    return ModelAccuracy(assess(truth, predicted, model.classes), basis, trials, notes)


def _query_trials(
    model: FewShotClassifier, predictions: Predictions
) -> tuple[list[Trial], list[str]]:
    learnt = model.learnt_from
    trials, seen, foreign, failed = [], 0, 0, 0
    for row, truth in enumerate(known_classes(predictions)):
        chip, label = predictions.chips[row], predictions.labels[row]
        if truth is None:
            foreign += bool(chip.label)
        elif row in predictions.analyst_labels or fingerprint(chip) in learnt:
            seen += 1
        elif label is None:
            failed += 1
        else:
            trials.append(Trial(row, truth, label))
    left_out = {
        "that the model has learnt from": seen,
        "whose own label is none of the model's classes": foreign,
        "that could not be classified": failed,
    }
    notes = _left_out(left_out)
    if trials and predictions.analyst_labels:
        notes.append("Reviewed chips tend to be the hard ones, so the rest score a little higher.")
    return trials, notes


def _support_trials(model: FewShotClassifier) -> tuple[list[Trial], list[str]]:
    support, classes = model.support, model.classes
    alone = support.held_out.isnan().any(1)
    # Holding a chip out is no test while a copy of it stays in.
    _, picture, copies = support.features.unique(dim=0, return_inverse=True, return_counts=True)
    copied = (copies[picture] > 1) & ~alone
    trials = [
        Trial(row, classes[int(support.labels[row])], classes[int(support.held_out[row].argmax())])
        for row in (~alone & ~copied).nonzero()[:, 0].tolist()
    ]
    notes = ["Each labelled chip was classified by a model fitted without it."]
    if model.frozen:
        notes.append("These are the figures before fine-tuning, which has seen every such chip.")
    left_out = {
        "with no other in the class": int(alone.sum()),
        "with a copy among the labelled chips": int(copied.sum()),
    }
    return trials, notes + _left_out(left_out)


def _left_out(counts: Mapping[str, int]) -> list[str]:
    return [
        f"Left out: {count:,} chip{'' if count == 1 else 's'} {why}."
        for why, count in counts.items()
        if count
    ]
