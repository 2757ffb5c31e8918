"""The intake report: what became of each file that was given to a project, and why."""

import sqlite3
from collections.abc import Sequence

from fsrs_core.imagery import Chip, Remark, Rendering, inspect_chips
from fsrs_core.project.records import Role, StoredChip
from fsrs_core.project.store import Project


def count_remarks(project: Project) -> dict[str, int]:
    with project.reading() as db:
        return dict(db.execute("SELECT verdict, count(*) FROM remarks GROUP BY verdict"))


def list_remarks(project: Project) -> list[tuple[int | None, Role, str, str, str]]:
    """Chip id, role, file name, verdict and reason; the latest drop first."""
    with project.reading() as db:
        return db.execute("SELECT * FROM remarks ORDER BY rowid DESC").fetchall()


def insert_remarks(
    db: sqlite3.Connection, role: Role, remarks: Sequence[tuple[int | None, Remark]]
) -> None:
    """Add remarks by chip id. A file that is given again loses the one on its being left out."""
    names = {remark.name for _, remark in remarks}
    left_out = db.execute("SELECT rowid, name FROM remarks WHERE chip ISNULL AND role = ?", (role,))
    outdated = [(row,) for row, name in left_out if name in names]
    db.executemany("DELETE FROM remarks WHERE rowid = ?", outdated)
    db.executemany(
        "INSERT INTO remarks VALUES (?, ?, ?, ?, ?)",
        [(chip_id, role, r.name, r.verdict, r.reason) for chip_id, r in reversed(remarks)],
    )


def update_remarks(db: sqlite3.Connection, remarks: dict[int, Remark]) -> None:
    db.executemany(
        "UPDATE remarks SET verdict = ?, reason = ? WHERE chip = ?",
        [(remark.verdict, remark.reason, chip_id) for chip_id, remark in remarks.items()],
    )


def dismiss_left_out(project: Project) -> None:
    """Forget the files that were given but are not in the project."""
    with project.writing() as db:
        db.execute("DELETE FROM remarks WHERE chip ISNULL")


def judge_again(
    chips: Sequence[StoredChip], rendering: Rendering | None, support: Sequence[Chip] = ()
) -> dict[int, Remark]:
    """Fresh remarks by chip id, for when the rendering or the labelled chips have changed."""
    remarks = inspect_chips([stored.chip for stored in chips], rendering, support) if chips else []
    return {stored.id: remark for stored, remark in zip(chips, remarks, strict=True)}
