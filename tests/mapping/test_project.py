import shutil

import numpy as np
import pytest
import shapely

from fsrs_core.errors import Cancelled, FsrsError
from fsrs_core.inference import embedding
from fsrs_core.mapping import planning
from fsrs_core.mapping.grid import Size
from fsrs_core.progress import reporting_to
from fsrs_core.project import Project, create_project, maps, marks, scenes
from fsrs_core.project.map_summary import summarise


@pytest.fixture
def opened(scene, mosaic):
    """The mosaic, with a click on the first two chips of each class."""
    project = create_project("Map", backbone="tiny")
    scenes.open_path(project, scene.path)
    opened = scenes.current_scene(project)
    marks.resize_marks(opened, Size(32, 32))
    for name in np.unique(mosaic.truth):
        for row, col in np.argwhere(mosaic.truth == name)[:2].tolist():
            marks.mark_point(opened, 32 * col + 16, 32 * row + 16, str(name))
    return opened


def names(opened):
    cells = maps.shown_map(opened).cells
    return np.array(["", *cells.classes])[cells.labels]


def test_clicks_make_a_map_that_outlives_a_move_of_the_project(opened, mosaic, tmp_path):
    maps.make_map(opened)
    moved = Project(shutil.copytree(opened.project.folder, tmp_path / "moved"))
    assert (names(scenes.current_scene(moved)) == mosaic.truth).all()
    legend = summarise(opened)["map"]["legend"]
    assert sum(entry["hectares"] for entry in legend) == pytest.approx(153.6, rel=2e-3)


def test_a_correction_changes_the_map_and_embeds_one_chip(opened, monkeypatch):
    maps.make_map(opened)
    marks.add_marks(opened, [maps.window_at(opened, 150, 90, "harbour")], opened.size)
    assert not summarise(opened)["map"]["is_current"]
    read, read_chip = set(), embedding.read_chip
    monkeypatch.setattr(embedding, "read_chip", lambda c, *rest: read.add(c) or read_chip(c, *rest))
    maps.remake_map(opened)
    assert names(opened)[2, 4] == "harbour"
    assert summarise(opened)["map"]["is_current"]
    assert len(read) <= 1


def test_a_second_click_on_a_window_replaces_the_first(opened):
    marks.mark_point(opened, 16, 16, "sand")
    assert [mark.label for mark in marks.list_marks(opened) if mark.window[:2] == (0, 0)] == [
        "sand"
    ]


def test_a_new_size_cuts_every_chip_again_around_its_centre(opened):
    before = marks.list_marks(opened)
    marks.resize_marks(opened, Size(16, 16))
    expected = [(label, (col + 8, row + 8, 16, 16)) for _, label, (col, row, *_) in before]
    assert [mark[1:] for mark in marks.list_marks(opened)] == expected
    assert len(list(opened.project.folder.glob("chips/**/*.tif"))) == len(before)


def test_a_renamed_class_is_renamed_in_the_map(opened):
    maps.make_map(opened)
    colour = opened.project.colours()["water"]
    opened.project.rename_class("water", "sea")
    assert names(opened)[0, 4] == "sea"
    assert maps.require_map(opened).colours["sea"] == colour


def test_neither_a_preview_nor_a_stopped_run_replaces_the_finished_map(opened, monkeypatch):
    maps.make_map(opened)
    finished = maps.require_map(opened).record
    with monkeypatch.context() as patch:
        patch.setattr(planning, "decode", None)  # A preview makes no pass over the scene.
        maps.preview_map(opened, shapely.box(-50, -50, 60, 30))
    assert np.flatnonzero(names(opened)).tolist() == [0, 1]

    def cancel_part_way(progress):
        if progress.task == "Mapping" and progress.done:
            raise Cancelled

    opened.update(detail=2)
    with reporting_to(cancel_part_way), pytest.raises(Cancelled):
        maps.make_map(opened)
    stopped = summarise(opened)["map"]
    assert 0 < stopped["done"] < stopped["total"] == 60
    assert maps.require_map(opened).record == finished


def test_a_sample_hides_the_map_and_teaches_the_model_nothing(opened, mosaic):
    maps.make_map(opened)
    maps.start_sample(opened, 8)
    cells = summarise(opened)["sample"]["cells"]
    assert [set(cell) for cell in cells] == [{"window", "true"}] * 8
    assert {cell["window"] for cell in cells}.isdisjoint(m.window for m in marks.list_marks(opened))
    for index, cell in enumerate(cells):
        col, row, *_ = cell["window"]
        maps.label_sample(opened, index, str(mosaic.truth[row // 32, col // 32]))
    summary = summarise(opened)
    assert summary["sample"]["accuracy"]["overall"]["low"] < 0.9
    assert summary["map"]["is_current"]
    marks.mark_point(opened, 150, 90, "water")
    with pytest.raises(FsrsError, match="Update the map first"):
        maps.start_sample(opened, 8)


def test_a_scene_that_has_changed_is_not_shown_under_the_old_map(opened, write_scene, mosaic):
    write_scene(opened.scene.path, mosaic.pixels[:, :64])
    with pytest.raises(FsrsError, match=r"scene\.tif has changed"):
        scenes.current_scene(opened.project)


def test_a_scene_that_cannot_be_opened_leaves_the_last_one(opened, tmp_path):
    (broken := tmp_path / "broken.tif").write_bytes(opened.scene.path.read_bytes()[:3000])
    with pytest.raises(FsrsError, match=r"broken\.tif"):
        scenes.open_path(opened.project, broken)
    assert scenes.current_scene(opened.project) == opened
