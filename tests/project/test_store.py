import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from fsrs_core.project import (
    ProjectError,
    create_project,
    delete_project,
    list_projects,
    open_project,
)

AWKWARD_NAMES = [
    "<img src=x onerror=alert(1)>",
    "${1+1}",
    "=1+1",
    "../x",
    "'); DROP TABLE chips;--",
]


def test_a_class_keeps_its_colour_through_renaming_and_others_removal(filled_project):
    before = filled_project.colours()
    filled_project.remove_class("forest")
    filled_project.rename_class("water", "Aqua")
    filled_project.add_class("ice")
    after = filled_project.colours()
    assert (after["Aqua"], after["sand"]) == (before["water"], before["sand"])
    assert len(set(after.values())) == 3


def test_undo_brings_back_no_class_that_was_removed(filled_project):
    moved = filled_project.chips("support")[0]
    filled_project.correct({moved.id: "water"})
    filled_project.remove_class(moved.chip.label)
    filled_project.undo()
    assert {stored.training_label for stored in filled_project.support()} == {"sand", "water"}
    assert filled_project.chip(moved.id).training_label == "water"


def test_renaming_reaches_truth_that_is_spelt_another_way(filled_project):
    chip = replace(filled_project.chips("query")[0].chip, label="WATER")
    (chip_id,) = filled_project.add_chips([chip], "query")
    filled_project.rename_class("water", "lake")
    assert filled_project.chip(chip_id).chip.label == "lake"


def test_a_home_may_have_any_name(tmp_path, monkeypatch):
    monkeypatch.setenv("FSRS_HOME", str(tmp_path / "50%25 #1 & é"))
    assert create_project("Kept").name == "Kept"


def test_renaming_reaches_chips_truth_and_corrections(filled_project):
    query = filled_project.chips("query")[0]
    filled_project.correct({query.id: "water"})
    filled_project.rename_class("water", "lake")
    assert {stored.chip.label for stored in filled_project.chips()} == {"forest", "sand", "lake"}
    assert filled_project.chip(query.id).correction == "lake"


def test_names_that_differ_only_in_case_or_spaces_are_one_class(filled_project):
    assert filled_project.add_class(" FOREST ") == "forest"
    with pytest.raises(ProjectError, match="already a class"):
        filled_project.rename_class("sand", "Forest")
    with pytest.raises(ProjectError, match="Type a name"):
        filled_project.add_class("  ")
    filled_project.rename_class("sand", "Sand")
    assert [each.name for each in filled_project.classes()] == ["forest", "Sand", "water"]


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_names_are_stored_as_typed(empty_project, name):
    empty_project.add_class(name)
    empty_project.rename(name)
    assert (empty_project.name, empty_project.classes()[0].name) == (name, name)


def test_undo_takes_back_one_step_at_a_time(filled_project):
    first, second = (stored.id for stored in filled_project.chips("query")[:2])
    filled_project.correct({first: "sand", second: "sand"})
    filled_project.correct({first: "water"})
    assert filled_project.undo() == [first]
    assert filled_project.chip(first).training_label == "sand"
    assert sorted(filled_project.undo()) == [first, second]
    assert filled_project.chip(first).training_label is None
    assert filled_project.undo() == []


def test_removing_a_chip_frees_its_file_and_not_its_id(filled_project):
    last = filled_project.chips()[-1]
    filled_project.remove_chips([last.id])
    assert not last.chip.path.exists()
    assert filled_project.add_chips([filled_project.chips()[0].chip], "query")[0] > last.id


def test_writers_at_once_lose_nothing(filled_project):
    ids = [stored.id for stored in filled_project.chips("query")]

    def edit(chip_id):
        open_project(filled_project.id).correct({chip_id: f"class {chip_id}"})

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(edit, ids))
    assert [s.correction for s in filled_project.chips("query")] == [f"class {i}" for i in ids]
    assert len(set(filled_project.colours().values())) == 3 + len(ids)


@pytest.mark.parametrize("path", ["../other", "/etc/x", "a/../../x", "..\\x", "C:/x", ""])
def test_a_stored_path_cannot_leave_the_project(empty_project, path):
    with pytest.raises(ProjectError):
        empty_project.file(path)


def test_newer_and_damaged_projects_are_listed_with_the_cause_and_can_be_deleted():
    newer, damaged = create_project(), create_project()
    with closing(sqlite3.connect(newer.folder / "project.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    (damaged.folder / "project.sqlite").write_bytes(b"rubbish" * 100)
    problems = {listing.id: listing.problem for listing in list_projects()}
    assert "newer FSRS Workbench" in problems[newer.id]
    assert "not a database" in problems[damaged.id]
    for project in (newer, damaged):
        delete_project(project)
        with pytest.raises(ProjectError, match="deleted"):
            open_project(project.id)
