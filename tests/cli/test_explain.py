import shutil

import numpy as np
import pytest
from PIL import Image

from fsrs_core.cli import main
from fsrs_core.explain import explain
from fsrs_core.explain.pictures import overlay
from fsrs_core.explain.sheets import write_sheets
from fsrs_core.imagery import Chip


@pytest.fixture
def run(tiny_model, query_dir, tmp_path, capsys):
    """Runs the verb on a good chip and a broken one. Gives the exit status and what it said."""
    tiny_model.save(tmp_path / "model.fsrs")
    (tmp_path / "query").mkdir()
    shutil.copy(query_dir / "sand" / "00.png", tmp_path / "query" / "forêt.png")
    (tmp_path / "query" / "cut.png").write_bytes(b"")

    def run(*flags, query="query", output="out"):
        paths = [tmp_path / "model.fsrs", tmp_path / query, "-o", tmp_path / output]
        with pytest.raises(SystemExit) as stop:
            main(["explain", *map(str, paths), *flags])
        return stop.value.code, capsys.readouterr().err

    return run


def test_it_writes_the_cam_that_the_library_gives(run, tiny_model, tmp_path):
    status, said = run("--report")
    assert status == 0
    assert "Skipped cut.png" in said
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"forêt.png.png", "report.html"}
    traced = explain(tiny_model, tmp_path / "query" / "forêt.png")
    second_panel = Image.open(tmp_path / "out" / "forêt.png.png").crop((320, 52, 608, 340))
    np.testing.assert_allclose(second_panel, overlay(traced.rgb, traced.heat("sand"), 288), atol=4)


def test_more_kinds_and_layers_add_rows(run, tmp_path):
    heights = []
    for flags in ([], ["--cam", "cam", "--cam", "eigen-cam"], ["--layer", "2", "--class", "water"]):
        assert run(*flags)[0] == 0
        with Image.open(tmp_path / "out" / "forêt.png.png") as sheet:
            heights.append(sheet.height)
    assert heights[0] < min(heights[1:])


@pytest.mark.parametrize(
    ("flags", "places", "cause"),
    [
        (["--layer", "0"], {}, "no layer 0"),
        (["--class", "city"], {}, "no class city"),
        ([], {"query": "query/cut.png"}, "No chip could be explained"),
        ([], {"output": "query/cams"}, "would be taken for chips"),
    ],
)
def test_bad_input_gets_one_plain_message(run, flags, places, cause):
    status, said = run(*flags, **places)
    assert status == 1
    assert cause in said


def test_pictures_stay_inside_the_folder_and_never_replace_each_other(
    tiny_model, query_dir, tmp_path
):
    names = ["../../a.png", "/a.png", "A.png", "C:\\chips\\a.png", "é" * 200]
    chips = [Chip(query_dir / "sand" / "00.png", name) for name in names]
    write_sheets(tiny_model, tiny_model.predict(chips), tmp_path / "out")
    assert len(list((tmp_path / "out").rglob("*.png"))) == len(names)
