"""One self-contained HTML page: what was done, how well, and why."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, replace
from datetime import date
from typing import Any

import jinja2
import numpy as np

from fsrs_core.classifier import FewShotClassifier
from fsrs_core.errors import ImageryError
from fsrs_core.explain.accuracy import assess_model
from fsrs_core.explain.explanation import explain
from fsrs_core.explain.overview import Overview
from fsrs_core.explain.pictures import chip_picture, data_url, overlay
from fsrs_core.explain.projection import LONGEST_NAME, name_lines
from fsrs_core.explain.truth import known_classes
from fsrs_core.inference.predictions import Predictions
from fsrs_core.methods import method_info
from fsrs_core.palette import class_colour
from fsrs_core.progress import report
from fsrs_core.storage import StrPath, atomic_path

_SURE_SAMPLES, _DOUBTFUL_SAMPLES = 9, 3
_SAMPLE_SIDE = 224
_PLOTTED = 1000
# Past this many classes a matrix is unreadable, and the commonest confusions say it better.
_LARGEST_MATRIX = 50


def write_report(
    path: StrPath,
    model: FewShotClassifier,
    predictions: Predictions,
    *,
    title: str = "Scene classification",
    colours: Mapping[str, str] | None = None,
) -> None:
    """Write the report. It needs no network and runs no script, and it holds a few of the chips.

    Accuracy is measured on the query chips that carry a label, else on the support set.
    """
    own_colours = {name: class_colour(index) for index, name in enumerate(model.classes)}
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("fsrs_core.export", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["percent"] = lambda share: "–" if np.isnan(share) else f"{share:.1%}"
    pages.filters["count"] = "{:,}".format
    accuracy = assess_model(model, predictions)
    mistakes = Counter(
        t[1:] for t in (accuracy.trials if accuracy else ()) if t.truth != t.predicted
    )
    page = pages.get_template("report.html").render(
        title=title,
        today=date.today().isoformat(),
        classes=model.classes,
        colours={**own_colours, **(colours or {})},
        total=len(predictions),
        counts=Counter(label for label in predictions.labels if label),
        support=Counter(chip.label for chip in model.support.chips),
        status=Counter(predictions.status),
        reviewed=len(predictions.analyst_labels),
        accuracy=accuracy,
        show_matrix=len(model.classes) <= _LARGEST_MATRIX,
        mistakes=mistakes.most_common(10),
        plot=_plot(model, predictions),
        longest_name=LONGEST_NAME,
        samples=_samples(model, predictions),
        settings=_settings(model),
        notes=model.notes,
    )
    with atomic_path(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _settings(model: FewShotClassifier) -> dict[str, str]:
    recipe = model.recipe
    own = ", ".join(f"{name} = {value}" for name, value in asdict(recipe.settings).items())
    return {
        "Method": method_info(recipe.name).title,
        "Weights": "Fine-tuned on the labelled chips" if model.frozen else "Frozen",
        "Backbone": recipe.backbone.name,
        "Rendering": model.rendering.describe(),
        "Precision": model.embedder.precision,
        "Method settings": own or "None",
    }


def _plot(model: FewShotClassifier, predictions: Predictions) -> dict[str, list[Any]]:
    """An even sample of the chips by t-SNE, as (x, y, class) in percent of the plot."""
    hidden = np.full_like(predictions.probabilities, np.nan)
    step = 1 + len(predictions) // _PLOTTED
    hidden[::step] = predictions.probabilities[::step]
    overview = Overview.of(model, replace(predictions, probabilities=hidden))
    projection = overview.project("tsne")
    names = (
        [model.classes[index] for index in overview.labels],
        [predictions.labels[row] for row in overview.rows],
        model.classes,
    )
    return {"lines": name_lines(projection.prototypes, model.classes)} | {
        kind: list(zip(*((8, 93) + points * (84, -86)).T.round(1), labels, strict=True))
        for kind, points, labels in zip(projection._fields, projection, names, strict=True)
    }


def _sample_rows(predictions: Predictions) -> dict[str, list[int]]:
    """A chip of middling confidence from each of the largest classes, and the least sure chips."""
    ranked = [
        int(row)
        for row in predictions.confidence.argsort(kind="stable")
        if predictions.labels[row] and row not in predictions.analyst_labels
    ]
    by_class: dict[str | None, list[int]] = {}
    for row in ranked[_DOUBTFUL_SAMPLES:]:
        by_class.setdefault(predictions.labels[row], []).append(row)
    largest = sorted(by_class.values(), key=len, reverse=True)[:_SURE_SAMPLES]
    return {
        "A typical chip from each of the largest classes": [
            rows[len(rows) // 2] for rows in largest
        ],
        "The least confident chips": ranked[:_DOUBTFUL_SAMPLES],
    }


def _samples(model: FewShotClassifier, predictions: Predictions) -> dict[str, list[dict[str, Any]]]:
    groups, truths = _sample_rows(predictions), known_classes(predictions)
    wanted = [(heading, row) for heading, rows in groups.items() for row in rows]
    samples: dict[str, list[dict[str, Any]]] = {}
    for done, (heading, row) in enumerate(wanted):
        report("Drawing sample CAMs", done, len(wanted))
        chip, label = predictions.chips[row], predictions.labels[row]
        try:
            traced = explain(model, chip)
        except ImageryError:
            continue
        samples.setdefault(heading, []).append(
            {
                "name": "/".join(chip.name.split("/")[-2:]),
                "truth": truths[row],
                "label": label,
                "confidence": predictions.confidence[row],
                "chip": data_url(chip_picture(traced.rgb, _SAMPLE_SIDE)),
                "cam": data_url(overlay(traced.rgb, traced.heat(label), _SAMPLE_SIDE)),
            }
        )
    return samples
