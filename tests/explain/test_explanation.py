from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter

from benchmarks import cam_quality, data
from fsrs_core import FewShotClassifier, FsrsError
from fsrs_core.explain import Explanation, explain
from fsrs_core.explain.cam import SMOOTHING, Route, class_activation
from fsrs_core.explain.kinds import CAM_KINDS
from fsrs_core.explain.lengths import FixedLengths
from fsrs_core.imagery import collect
from fsrs_core.methods import METHODS
from fsrs_core.nn.prototypes import cosines

FOREST, WATER = (30, 110, 40), (25, 60, 150)


@pytest.fixture(scope="module")
def shore(tmp_path_factory):
    """Forest on the left and water on the right."""
    pixels = np.random.default_rng(0).normal([[FOREST] * 16 + [WATER] * 16] * 32, 12)
    path = tmp_path_factory.mktemp("shore") / "shore.png"
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path)
    return path


def lean(heat):
    """How much hotter the left is than the right."""
    half = heat.shape[1] // 2
    return (heat[:, :half].mean() - heat[:, -half:].mean()) / heat.max()


@pytest.mark.parametrize("kind", CAM_KINDS)
def test_each_kind_points_at_the_class_asked_for(tiny_model, shore, kind):
    traced = explain(tiny_model, shore)
    assert lean(traced.heat("forest", kind)) > 0.25
    assert lean(traced.heat("water", kind)) < -0.25


@pytest.mark.parametrize("backbone", ["tiny", "resnet12:32@48"])
@pytest.mark.parametrize("method", METHODS)
def test_every_method_explains_the_score_behind_its_label(
    method, backbone, support_dir, query_dir, shore
):
    if method == "cltp-ml" and backbone != "tiny":
        pytest.skip("it would download CLIP's text encoder")
    model = FewShotClassifier(method, backbone=backbone, precision="fp32").fit(
        support_dir, query_dir
    )
    traced = explain(model, shore)
    np.testing.assert_allclose(
        traced.logits.softmax(0), model.predict(shore).probabilities[0], atol=2e-3
    )
    for kind in CAM_KINDS:
        for branch in (None, *traced.branches):
            heat = traced.heat(None, kind, branch)
            assert (heat.min(), heat.max()) == (0, 1)
    assert not np.allclose(traced.heat("forest"), traced.heat("water"), atol=0.05)


def test_a_fine_tuned_model_and_its_frozen_start_are_explained_apart(support_dir, shore):
    model = FewShotClassifier(backbone="tiny", finetune=True, precision="fp32").fit(support_dir)
    tuned, frozen = explain(model, shore), explain(model.frozen, shore)
    np.testing.assert_allclose(
        tuned.logits.softmax(0), model.predict(shore).probabilities[0], atol=2e-3
    )
    assert not torch.equal(tuned.layers[-1], frozen.layers[-1])
    assert lean(tuned.heat("forest")) > 0.25


def test_an_unlikely_class_glows_less_than_the_label(tiny_model, query_dir):
    traced = explain(tiny_model, query_dir / "sand" / "00.png")
    assert traced.heat("sand").max() == 1
    assert 0.3 < traced.heat("water").max() < 0.8


@pytest.mark.real_data
def test_cams_find_each_class_in_mosaics_of_real_chips(tmp_path):
    wanted = ("beach", "forest", "harbor", "runway")
    classes = [members for members in data.by_class("ucm", 5) if members[0].label in wanted]
    model = FewShotClassifier().fit([chip for members in classes for chip in members[:2]])
    hits = [
        trial["grad-cam"]
        for chips in zip(*(members[2:] for members in classes), strict=True)
        for trial in cam_quality.pointing(model, chips, tmp_path)
    ]
    assert len(hits) == 12
    assert np.mean(hits) >= 80


def test_dcn_has_two_branches(support_dir, shore):
    traced = explain(FewShotClassifier("dcn", backbone="resnet12:32@48").fit(support_dir), shore)
    assert traced.branches == ["context", "detail"]
    context, detail = (traced.heat("forest", branch=branch) for branch in traced.branches)
    assert not np.array_equal(context, detail)


def test_grad_cam_adds_up_each_layers_share_of_the_score():
    generator = torch.Generator().manual_seed(0)
    layers = torch.randn(2, 5, 4, 4, generator=generator)
    weights = torch.randn(2, 5, generator=generator) * torch.tensor([[1.0], [10.0]])
    routes = [
        Route(a, (w / 16)[:, None, None].expand_as(a)) for a, w in zip(layers, weights, strict=True)
    ]
    literal = np.array(
        [[float((weights * layers[:, :, y, x]).sum()) for x in range(4)] for y in range(4)]
    )
    literal = gaussian_filter(literal, SMOOTHING)
    literal = (literal - literal.min()) / np.ptp(literal)
    for kind in ("grad-cam", "cam", "xgrad-cam"):
        np.testing.assert_allclose(class_activation(routes, kind), literal, atol=1e-4)


def test_a_chip_that_equals_its_prototype_still_has_evidence():
    chip = torch.tensor([[3.0, 4.0]], requires_grad=True)
    with FixedLengths():
        score = cosines(chip, chip.detach()).sum()
    score.backward()
    assert score.item() == pytest.approx(1)
    assert (chip * chip.grad)[0].tolist() == pytest.approx([0.36, 0.64])


@pytest.mark.parametrize("kind", CAM_KINDS)
def test_a_blank_chip_gets_a_blank_map_and_not_amplified_rounding(tiny_model, kind):
    traced = Explanation(
        tiny_model,
        np.full((3, 32, 32), 90, np.uint8),
        np.zeros(tiny_model.rendering.statistics_size, np.float32),
    )
    assert not traced.heat("sand", kind).any()


def test_explaining_leaves_the_shared_backbone_alone(tiny_model, query_dir):
    chips = collect(query_dir, labelled=False).chips
    alone = [explain(tiny_model, chip).heat() for chip in chips]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda chip: explain(tiny_model, chip).heat(), chips))
    np.testing.assert_allclose(together, alone, atol=1e-4)
    backbone = tiny_model.recipe.backbone
    assert not any(module._forward_hooks for module in backbone.modules())
    assert all(weight.grad is None for weight in tiny_model.recipe.parameters())


def test_it_works_where_gradients_are_switched_off(tiny_model, shore):
    with torch.no_grad():
        assert lean(explain(tiny_model, shore).heat("forest")) > 0.25


def test_the_nearest_support_chips_are_of_the_chips_class(tiny_model, query_dir):
    nearest = explain(tiny_model, query_dir / "sand" / "00.png").nearest_support(99)
    assert [each.chip.label for each in nearest[:4]] == ["sand"] * 4
    assert len(nearest) == 12
    assert nearest[0].similarity > nearest[-1].similarity


def test_feature_maps_tell_the_two_halves_apart(tiny_model, shore):
    traced = explain(tiny_model, shore)
    assert traced.components(0).shape == (3, 8, 8)
    assert abs(lean(traced.components(0)[0] / 255)) > 0.6
    channels = traced.channels(0, count=3)
    assert len(channels) == 3
    assert abs(lean(next(iter(channels.values())))) > 0.5


def test_bad_requests_say_what_is_on_offer(tiny_model, shore, tmp_path):
    traced = explain(tiny_model, shore)
    with pytest.raises(FsrsError, match=r"no class city.*forest, sand, water"):
        traced.heat("city")
    with pytest.raises(FsrsError, match="xgrad-cam"):
        traced.heat(kind="score-cam")
    with pytest.raises(FsrsError, match="no branch detail"):
        traced.heat(branch="detail")
    (tmp_path / "cut.png").write_bytes(b"")
    with pytest.raises(FsrsError, match=r"cut\.png can't be explained"):
        explain(tiny_model, tmp_path / "cut.png")
