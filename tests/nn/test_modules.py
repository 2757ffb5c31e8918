"""Each module against a slow, literal form of its equations."""

import math

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close

from fsrs_core.backbones import create_backbone
from fsrs_core.backbones.base import FeatureMaps
from fsrs_core.nn.classifier import Classifier
from fsrs_core.nn.dual_branches import Condenser, Smelter
from fsrs_core.nn.neck import neck_for, shrunk, summary
from fsrs_core.nn.prototypes import class_means, squared_distances
from fsrs_core.nn.text_fusion import Ecsam, FeatureDecoder


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def scrambled(module):
    for parameter in module.parameters():
        nn.init.normal_(parameter, std=0.5)
    return module.double()


def noise(*shape):
    return torch.randn(*shape, dtype=torch.float64)


def test_condenser_is_dcn_eq_2_to_4():
    module, z = scrambled(Condenser(8)), noise(2, 8, 3, 3)
    z_s = module.squeeze(z)
    z_g = z_s.exp() / z_s.exp().sum((2, 3), keepdim=True) * z
    normed = F.layer_norm(module.squeeze_again(z_g), (3, 3)) * module.norm.weight + module.norm.bias
    assert_close(module(z), module.expand(normed.relu()) + z)


@pytest.mark.parametrize("width", [32, 1088])
def test_smelter_is_dcn_eq_7_to_11(width):
    module, z = scrambled(Smelter(width)), noise(2, width, 5, 5)
    z_cs, z_ss = z.mean(1, keepdim=True), z.mean((2, 3), keepdim=True)
    z_sp = module.spatial_out(F.interpolate(module.spatial_in(z_cs), 5, mode="bilinear"))
    z_ch = module.channel[1](module.channel[0](z_ss))
    assert_close(module(z), module.fuse(z_sp * z_ch).sigmoid() * z + z)


def test_ecsam_is_channel_attention_then_spatial_attention():
    module, z = scrambled(Ecsam(16)), noise(2, 16, 3, 3)
    by_max = module.across_channels(z.amax((2, 3))[:, None])
    by_mean = module.across_channels(z.mean((2, 3))[:, None])
    first = z * (by_max + by_mean).sigmoid()[:, 0, :, None, None]
    stacked = torch.stack([first.amax(1), first.mean(1)], 1)
    expected = first * module.across_positions(stacked).sigmoid()
    assert_close(module(z.permute(0, 2, 3, 1)).permute(0, 3, 1, 2), expected)


def multihead(attention, queries, keys):
    """CLTP-ML's eq. 9 to 11."""
    parts = zip(attention.in_proj_weight.chunk(3), attention.in_proj_bias.chunk(3), strict=True)
    q, k, v = (
        F.linear(x, *part).chunk(attention.num_heads, 1)
        for x, part in zip((queries, keys, keys), parts, strict=True)
    )
    heads = [
        (q_i @ k_i.T / math.sqrt(k_i.shape[1])).softmax(1) @ v_i
        for q_i, k_i, v_i in zip(q, k, v, strict=True)
    ]
    return attention.out_proj(torch.cat(heads, 1))


@pytest.mark.parametrize("labels", [None, torch.tensor([2, 0])])
def test_the_decoder_reads_all_texts_or_only_a_chips_own(labels):
    module, tokens, text = scrambled(FeatureDecoder(6, 5, 8, 2)), noise(2, 4, 6), noise(3, 5)
    result = module(module.questions(tokens)[None], text[None], labels)[0]
    for chip in range(2):
        image = module.image_in(tokens[chip])
        image = image + multihead(module.self_attention, module.norm(image), module.norm(image))
        keys = module.text_in(text if labels is None else text[labels[chip], None])
        expected = module.image_out(image + multihead(module.cross_attention, image, keys))
        assert_close(result[chip], expected)


def test_untrained_modules_change_nothing_but_scale():
    z = torch.randn(2, 16, 3, 3)
    assert_close(Condenser(16)(z), z)
    assert_close(Smelter(16)(z), 1.5 * z)
    assert_close(Ecsam(3)(z), z / 4)
    assert not FeatureDecoder(6, 5, 8, 2)(torch.randn(1, 2, 4, 8), torch.randn(1, 3, 5), None).any()


def test_class_activation_maps_are_rs_sskd_eq_1():
    classifier, maps = Classifier(4, 3), torch.randn(2, 4, 5, 5)
    expected = sum(classifier.weight[1, k] * maps[:, k] for k in range(4))
    assert_close(classifier.activation_maps(maps)[:, 1], expected)


def test_an_imprinted_classifier_is_the_nearest_mean():
    vectors, labels = 5 + torch.randn(12, 6), torch.arange(12) % 3
    classifier, probes = Classifier(6, 3), 5 + torch.randn(200, 6)
    classifier.imprint(vectors, labels)
    nearest = squared_distances(probes, class_means(vectors, labels, 3)).argmin(1)
    assert torch.equal(classifier(probes).argmax(1), nearest)


def test_shrinking_is_adaptive_pooling():
    maps = torch.randn(2, 3, 7, 7)
    for side in (1, 2, 5, 7):
        assert_close(shrunk(maps, side), F.adaptive_avg_pool2d(maps, side))
    assert shrunk(maps, 9).shape == maps.shape


def test_an_unfitted_neck_passes_only_the_pooled_vector():
    backbone = create_backbone("tiny")
    maps = backbone(torch.rand(3, 3, 32, 32))
    vector = neck_for(backbone).vector(maps)
    assert not vector[:, : -backbone.dim].any()
    assert_close(F.normalize(vector[:, -backbone.dim :]), F.normalize(maps.pooled))


def test_a_fitted_neck_damps_what_varies_within_classes():
    backbone = create_backbone("tiny")
    widths = [*backbone.widths, backbone.dim]
    labels, (signal, nuisance) = torch.arange(200) % 2, torch.randn(2, sum(widths))
    rows = labels[:, None] * signal + 5 * torch.randn(200, 1) * nuisance
    *layers, pooled = (rows + 0.1 * torch.randn_like(rows)).split(widths, 1)
    maps = FeatureMaps([layer[..., None, None] for layer in layers], pooled)

    def one_shot_accuracy(vectors):
        return (squared_distances(vectors, vectors[:2]).argmin(1) == labels).float().mean()

    neck = neck_for(backbone)
    neck.fit(summary(maps), labels, 200)
    assert one_shot_accuracy(rows) < 0.8
    assert one_shot_accuracy(neck.vector(maps)) > 0.9
