import pytest
import timm
import torch
from open_clip.transformer import VisionTransformer
from torch.testing import assert_close

from fsrs_core.backbones import create_backbone
from fsrs_core.backbones.adapters import attach_adapters, factors_of, merge_adapters, stack_adapters
from fsrs_core.backbones.pretrained import ClipTransformer, Staged

HALVES = ([0.5] * 3, [0.5] * 3)
BACKBONES = {
    "tiny": lambda: create_backbone("tiny"),
    "open_clip": lambda: ClipTransformer(VisionTransformer(32, 8, 16, 6, 2, 2), 32, *HALVES),
    "convolutional": lambda: Staged(
        timm.create_model("test_resnet", num_classes=0), 32, *HALVES, [f"layer{n}" for n in "1234"]
    ),
}


def with_random_adapters(backbone):
    adapted = attach_adapters(backbone, rank=2)
    for parameter in adapted.parameters():
        if parameter.requires_grad:
            torch.nn.init.normal_(parameter, std=0.3)
    return adapted


@pytest.mark.parametrize("kind", BACKBONES)
def test_merged_adapters_do_what_they_did_in_training_and_leave_the_original_alone(kind):
    torch.manual_seed(0)
    backbone, images = BACKBONES[kind]().eval().requires_grad_(False), torch.rand(2, 3, 32, 32)
    plain = backbone(images).pooled
    assert_close(attach_adapters(backbone, 2)(images).pooled, plain)
    first = with_random_adapters(backbone)
    second = with_random_adapters(merge_adapters(backbone, factors_of(first)))
    both = merge_adapters(backbone, stack_adapters(factors_of(first), factors_of(second)))
    assert_close(both(images).pooled, second(images).pooled, atol=1e-3, rtol=1e-3)
    assert not torch.allclose(both(images).pooled, plain, atol=1e-2)
    assert torch.equal(backbone(images).pooled, plain)
