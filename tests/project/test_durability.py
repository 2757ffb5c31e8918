"""A project stays whole through `kill -9` and through a disk that takes no more."""

import random
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from fsrs_core.errors import FsrsError
from fsrs_core.project import classify, classifying, load_model, load_results
from fsrs_core.project.intake import add_files

WRITER = """
import itertools, pathlib, sys
from fsrs_core.project import load_results, open_project
from fsrs_core.project.intake import add_files
from fsrs_core.project.results import write_results

project = open_project(sys.argv[1])
results = load_results(project)
for step in itertools.count(project.undo_steps + 1):
    project.correct(dict.fromkeys(results.ids, ["sand", "water"][step % 2]))
    print(step, flush=True)
    with project.writing() as db:
        write_results(db, results.run, results.ids, results.predictions)
    project.remove_class("extra")
    add_files(project, pathlib.Path(sys.argv[2]), "support")
"""


def test_killing_the_writer_loses_nothing_that_was_saved(classified_project, draw_chips, tmp_path):
    project, moments = classified_project, random.Random(0)
    extra = draw_chips(tmp_path, 3, colours={"extra": (200, 0, 0)})
    for _ in range(5):
        command = [sys.executable, "-c", WRITER, project.id, extra]
        writer = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        first = writer.stdout.readline()
        time.sleep(moments.uniform(0, 0.3))
        assert writer.poll() is None
        writer.kill()
        acknowledged = int((first + writer.stdout.read()).split()[-1])
        writer.wait()

        with project.reading() as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert project.undo_steps in (acknowledged, acknowledged + 1)
        assert len({stored.correction for stored in project.chips("query")}) == 1
        assert len(project.chips("support")) in (12, 15)
        assert all(stored.chip.path.is_file() for stored in project.chips())
        assert len(load_results(project).ids) == 18


@contextmanager
def no_file_grows_past(size):
    """The operating system refuses writes as it does on a full disk, to SQLite too."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def snapshot(project):
    files = sorted(path for path in project.folder.rglob("*") if path.is_file())
    return project.revision, project.chips(), project.run, files


@pytest.mark.parametrize("room", [0, 4000])
@pytest.mark.parametrize("change", ["correct", "add", "classify"])
def test_a_full_disk_is_a_clear_error_and_changes_nothing(
    classified_project, draw_chips, tmp_path, change, room
):
    project, more = classified_project, draw_chips(tmp_path, 1, seed=5)
    before = snapshot(project)
    attempt = {
        "correct": lambda: project.correct({before[1][-1].id: "sand"}),
        "add": lambda: add_files(project, more, "query"),
        "classify": lambda: classify(project),
    }[change]
    with pytest.raises(FsrsError, match=r"Can't (save|write)"), no_file_grows_past(room):
        attempt()
    assert snapshot(project) == before
    classifying._models.clear()
    assert load_model(project).classes == ["forest", "sand", "water"]
    attempt()
    assert project.revision > before[0]
