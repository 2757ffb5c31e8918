import math
import shutil

import numpy as np
import pytest
from PIL import Image

from fsrs_core import FsrsError
from fsrs_core.explain import ChipSearch
from fsrs_core.imagery import Chip, collect


@pytest.fixture(scope="module")
def search(query_dir):
    chips = [Chip(query_dir / "gone.png", "gone.png"), *collect(query_dir, labelled=False).chips]
    return ChipSearch(chips, backbone="tiny")


def test_one_example_brings_its_class_to_the_top(search, support_dir):
    matches = search.like(support_dir / "water" / "00.png")
    assert [match.chip.label for match in matches[:6]] == ["water"] * 6
    assert sorted(match.row for match in matches) == list(range(1, 19))
    assert all(search.chips[match.row] is match.chip for match in matches)


def test_a_first_pass_has_a_row_for_every_chip(search):
    guess = search.zero_shot(["water", "forest"])
    assert (guess.status[0], guess.labels[0]) == ("unreadable", None)
    assert set(guess.labels[1:]) <= {"forest", "water"}


def test_each_theme_counts_its_chips_and_shows_one_of_them(search):
    themes = search.themes(99)
    assert sum(theme.chips for theme in themes) == 18
    assert len({theme.example.row for theme in themes}) == len(themes)
    assert all(search.chips[theme.example.row] is theme.example.chip for theme in themes)


def test_a_single_chip_can_be_searched(query_dir, support_dir):
    search = ChipSearch(query_dir / "water" / "00.png", backbone="tiny")
    for matches in (search.by_text("lake"), search.like(support_dir)):
        assert [math.isfinite(match.score) for match in matches] == [True]


def test_a_chip_with_other_bands_spoils_no_search(query_dir, tmp_path):
    for path in query_dir.glob("*/*.png"):
        rgb = np.array(Image.open(path))
        infrared = rgb[..., 1:2] // 2
        Image.fromarray(np.dstack([rgb, infrared])).save(
            tmp_path / f"{path.parent.name}{path.name}"
        )
    shutil.copy(query_dir / "water" / "00.png", tmp_path / "water_rgb.png")
    search = ChipSearch(tmp_path, backbone="tiny")
    for example in ("water01.png", "water_rgb.png"):
        matches = search.like(tmp_path / example)
        assert [match.chip.name[:5] for match in matches[:7]] == ["water"] * 7
        assert all(math.isfinite(match.score) for match in [*matches, *search.by_text("lake")])


def test_a_description_stands_in_for_its_classs_name(search):
    named = search.zero_shot(["forest", "water"])
    coded = search.zero_shot(["c1", "c2"], {"c1": "forest", "c2": "water"})
    assert coded.confidence[1:] == pytest.approx(named.confidence[1:])


def test_what_cannot_be_done_says_why(search, query_dir):
    with pytest.raises(FsrsError, match="at least two"):
        search.zero_shot(["water", "water"])
    with pytest.raises(FsrsError, match="Type a few words"):
        search.by_text("  ")
    with pytest.raises(FsrsError, match="can't read text"):
        ChipSearch(query_dir, backbone="resnet12:32@48").by_text("water")


@pytest.mark.real_data
def test_words_find_real_chips(real_data):
    classes = ["beach", "forest", "harbor", "runway"]
    files = [
        path for name in classes for path in sorted((real_data / "ucm" / name).iterdir())[::20]
    ]
    search = ChipSearch([Chip(path, path.name, path.parent.name) for path in files])
    assert [match.chip.label for match in search.by_text("moored boats")[:5]] == ["harbor"] * 5
    assert {theme.example.chip.label for theme in search.themes() if "beach" in theme.word} == {
        "beach"
    }
    guess = search.zero_shot(classes)
    assert sum(c.label == label for c, label in zip(guess.chips, guess.labels, strict=True)) >= 18
