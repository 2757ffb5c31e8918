import re

from fsrs_core.palette import UNFAMILIAR_COLOUR, class_colour, to_rgb


def test_every_class_has_a_colour_of_its_own():
    colours = [class_colour(index) for index in range(256)]
    assert all(re.fullmatch("#[0-9a-f]{6}", colour) for colour in colours)
    assert len({*colours, UNFAMILIAR_COLOUR}) == 257


def test_no_class_is_grey_like_the_unfamiliar():
    for index in range(300):
        rgb = to_rgb(class_colour(index))
        assert max(rgb) - min(rgb) > 30
