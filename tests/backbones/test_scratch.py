import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from fsrs_core.backbones import create_backbone
from fsrs_core.backbones.mrnet import MixerBlock
from fsrs_core.backbones.resnet12 import ResidualStage
from fsrs_core.errors import ModelError
from fsrs_core.methods import create_method


def millions(module):
    return sum(parameter.numel() for parameter in module.parameters()) / 1e6


def shapes(name):
    with torch.device("meta"):
        backbone = create_backbone(name)
        maps = backbone(torch.zeros(2, 3, backbone.image_size, backbone.image_size))
    assert tuple(layer.shape[1] for layer in maps.layers) == backbone.widths
    assert maps.pooled.shape == (2, backbone.dim)
    return [(layer.shape[1], layer.shape[2]) for layer in maps.layers]


def test_parameter_counts_are_those_of_dcn_table_6():
    with torch.device("meta"):
        backbone = create_backbone("resnet12")
        assert millions(backbone) == pytest.approx(12.43, abs=0.01)
        assert millions(create_method("dcn", backbone)) == pytest.approx(12.90, abs=0.011)


def test_layers_have_the_papers_shapes():
    assert shapes("resnet12") == shapes("mrnet") == [(64, 42), (160, 21), (320, 10), (640, 5)]
    assert shapes("resnet12-512") == [(64, 40), (128, 20), (256, 10), (512, 5)]
    assert shapes("amdim") == [(384, 30), (768, 14), (1536, 7), (1536, 5), (1536, 3), (1536, 1)]
    assert shapes("resnet12:160@48") == [(16, 24), (40, 12), (80, 6), (160, 3)]


def test_amdim_has_sixteen_convolutions_a_block_and_keeps_chips_apart():
    backbone, images = create_backbone("amdim:8").train(), torch.rand(2, 3, 128, 128)
    assert sum(isinstance(m, torch.nn.Conv2d) for m in backbone.stages[2].modules()) == 16
    assert_close(backbone(images).pooled[:1], backbone(images[:1]).pooled, atol=1e-4, rtol=1e-4)


def test_an_untrained_amdim_does_not_drown_the_image_in_its_biases():
    torch.manual_seed(0)
    pooled = create_backbone("amdim:8")(torch.rand(8, 3, 1, 1).expand(-1, -1, 128, 128)).pooled
    assert pooled.var(0).mean() > 0.3 * pooled.square().mean()


def test_a_residual_stage_equals_activating_before_pooling():
    stage, maps = ResidualStage(3, 4), torch.randn(2, 3, 8, 8)
    expected = F.max_pool2d(F.leaky_relu(stage.body(maps) + stage.shortcut(maps), 0.1), 2)
    assert_close(stage(maps), expected)


def test_a_mixer_block_mixes_positions_and_then_channels():
    block, maps = MixerBlock(6, 3), torch.randn(1, 6, 3, 3)
    x = maps[0].flatten(1).T
    u = x + torch.stack([block.across_positions(c) for c in block.position_norm(x).T], 1)
    y = u + torch.stack([block.across_channels(row) for row in block.channel_norm(u)])
    assert_close(block(maps)[0].flatten(1).T, y)


@pytest.mark.parametrize("name", ["resnet12:4", "amdim:wide", "mrnet@8", "amdim@64"])
def test_an_impossible_size_is_named(name):
    with pytest.raises(ModelError, match=name):
        create_backbone(name)
