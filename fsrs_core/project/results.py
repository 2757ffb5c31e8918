"""A run's predictions, stored by chip."""

import hashlib
import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fsrs_core.inference.predictions import Predictions
from fsrs_core.project.records import Run, StoredChip, StoredClass
from fsrs_core.project.state import read_state, write_state
from fsrs_core.project.store import Project

_PROBABILITY = np.dtype("<f4")


@dataclass(frozen=True)
class Results:
    """The last run's predictions, with the analyst's labels laid over them.

    Attributes:
        ids: the chip behind each row of `predictions`, whose `chips` carry any known truth.
    """

    run: Run
    ids: list[int]
    predictions: Predictions


def load_results(project: Project) -> Results | None:
    """None before the first run. Repeated calls are free until the project changes."""
    return _load(project, project.revision)


def write_results(
    db: sqlite3.Connection, run: Run, ids: Sequence[int], predictions: Predictions | None
) -> None:
    """Replace the results. Chips that were removed while the run went on are left out."""
    write_state(db, "run", run.model_dump(mode="json"))
    db.execute("DELETE FROM results")
    if predictions is None:
        return
    shares = [row.tobytes() for row in predictions.probabilities.astype(_PROBABILITY)]
    lon, lat = predictions.lon.tolist(), predictions.lat.tolist()
    db.executemany(
        "INSERT INTO results SELECT id, ?, ?, ?, ?, ? FROM chips WHERE id = ?",
        zip(predictions.status, predictions.notes, lon, lat, shares, ids, strict=True),
    )


def digest_inputs(chips: Sequence[StoredChip], classes: Sequence[StoredClass]) -> str:
    """Differs whenever a run on these would see other chips, labels or descriptions."""
    labels = [(stored.id, stored.training_label) for stored in chips]
    texts = [(each.name, each.description) for each in classes if each.description]
    return hashlib.sha256(json.dumps([labels, texts]).encode()).hexdigest()


@lru_cache(maxsize=4)
def _load(project: Project, revision: int) -> Results | None:
    with project.reading() as db:
        stored_run = read_state(db, "run")
        rows = db.execute("SELECT * FROM results ORDER BY chip").fetchall()
    if stored_run is None:
        return None
    run = Run.model_validate(stored_run)
    by_id = {stored.id: stored for stored in project.chips("query")}
    rows = [row for row in rows if row[0] in by_id]
    ids, status, notes, lon, lat, shares = ([row[i] for row in rows] for i in range(6))
    chips = [by_id[chip_id] for chip_id in ids]
    predictions = Predictions(
        [stored.chip for stored in chips],
        run.classes,
        np.frombuffer(b"".join(shares), _PROBABILITY).reshape(len(ids), len(run.classes)).copy(),
        status,
        notes,
        np.array(lon, float),
        np.array(lat, float),
    )
    corrections = {row: stored.correction for row, stored in enumerate(chips) if stored.correction}
    return Results(run, ids, predictions.with_analyst_labels(corrections))
