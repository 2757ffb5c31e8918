from dataclasses import replace

import numpy as np
from affine import Affine

from fsrs_core.imagery import Chip, inspect_chips


def verdicts(remarks):
    return [remark.verdict for remark in remarks]


def test_every_file_gets_a_verdict(write, picture, tmp_path):
    (tmp_path / "empty.tif").touch()
    chips = [
        write("good.tif", picture),
        Chip(tmp_path / "empty.tif", "empty.tif"),
        write("blank.tif", picture * 0),
        write("grey.tif", picture[:1]),
        write("also good.tif", picture[::-1]),
    ]
    remarks = inspect_chips(chips)
    assert verdicts(remarks) == ["taken", "skipped", "skipped", "doubtful", "taken"]
    assert str(remarks[1]).startswith("empty.tif was skipped. The file is empty")
    assert "1 band" in remarks[3].reason
    assert verdicts(inspect_chips(chips[1:3])) == ["skipped"] * 2


def test_the_same_picture_is_found_in_any_format(write, picture):
    first, second = write("a.tif", picture), write("b.png", picture, driver="PNG")
    assert [r.reason for r in inspect_chips([first, second])] == [
        "",
        "It is the same picture as a.tif.",
    ]
    labelled = [replace(first, label="sea"), replace(second, label="lake")]
    one, other = inspect_chips(labelled)
    assert '"lake" too (b.png)' in one.reason
    assert '"sea" too (a.tif)' in other.reason
    [query] = inspect_chips([second], support=labelled[:1])
    assert query.reason == 'It is also a labelled chip of "sea" (a.tif).'


def test_an_unlike_ground_resolution_is_named(write, picture):
    chips = [
        write(
            f"{i}.tif",
            picture + np.uint8(i),
            crs="EPSG:32633",
            transform=Affine(size, 0, 5e5, 0, -size, 5e6),
        )
        for i, size in enumerate([10, 10, 11, 30])
    ]
    remarks = inspect_chips(chips)
    assert verdicts(remarks) == ["taken"] * 3 + ["doubtful"]
    assert "is 30 m" in remarks[3].reason


def test_mixed_sentinel_2_offsets_are_named(write, field):
    level_2a = [*range(10), 11, 12]
    for bands in (range(13), level_2a):
        for offsets in ([0, 0, 1000], [1000, 1000, 1000, 0]):
            chips = [
                write(f"{i}.tif", field(i)[list(bands)] + offset)
                for i, offset in enumerate(offsets)
            ]
            doubts = [remark.reason for remark in inspect_chips(chips) if remark.reason]
            assert doubts
            assert len(doubts) < len(chips)
            assert all("range" in doubt and "+1000" in doubt for doubt in doubts)


def test_an_unlike_range_is_named(write, field):
    values = [field(0)[1:4], field(1)[1:4], field(2)[1:4], field(3)[1:4] * 20]
    remarks = inspect_chips([write(f"{i}.tif", chip) for i, chip in enumerate(values)])
    assert ["range" in remark.reason for remark in remarks] == [False, False, False, True]


def test_a_scene_among_chips_is_pointed_to_the_map(write, picture):
    chips = [write("a.tif", picture), write("b.tif", picture[::-1])]
    scene = write("scene.tif", np.tile(picture, (40, 30)))
    assert "Map view" in inspect_chips([scene], support=chips)[0].reason
