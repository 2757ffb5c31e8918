import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from fsrs_core.methods.stages import Augmentation
from fsrs_core.training.augmentation import CHANCES, augment

NONE = Augmentation(crop=1, jitter=0, turns=False)


def drawn(seed, chips=4):
    generator = torch.Generator().manual_seed(seed)
    images = torch.rand(chips, 3, 8, 8, generator=generator)
    return images, torch.rand(chips, CHANCES, generator=generator), torch.arange(chips) % 4


@given(st.integers(0, 10_000))
def test_with_everything_off_an_image_is_at_most_mirrored(seed):
    images, chances, turns = drawn(seed)
    mirrored = torch.where(chances[:, 4, None, None, None] < 0.5, images.flip(3), images)
    assert_close(augment(images, chances, turns, NONE, 8), mirrored)


@given(st.integers(0, 10_000))
def test_an_images_view_is_its_own_whatever_the_batch(seed):
    (images, chances, turns), kind = drawn(seed), Augmentation(hue=0.1, grey=0.3)
    views = augment(images, chances, turns, kind, 6)
    assert_close(augment(images[3:], chances[3:], turns[3:], kind, 6), views[3:])
    assert 0 <= views.min() <= views.max() <= 1


def test_a_third_of_the_colour_circle_turns_red_into_green():
    red, chances = torch.eye(3)[0].view(1, 3, 1, 1).expand(1, 3, 4, 4), torch.ones(1, CHANCES)
    kind = Augmentation(crop=1, jitter=0, hue=1 / 3)
    assert_close(augment(red, chances, torch.zeros(1), kind, 4), red.roll(1, 1))
