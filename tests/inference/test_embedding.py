import shutil

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from fsrs_core.errors import Cancelled, ModelError
from fsrs_core.imagery import Rendering, collect
from fsrs_core.inference import embedding
from fsrs_core.inference.hardware import is_x86, pick_device
from fsrs_core.inference.packing import PackedLinears
from fsrs_core.inference.pixels import turned
from fsrs_core.inference.runtime import Runtime
from fsrs_core.inference.text import plain_words
from fsrs_core.methods import METHODS
from fsrs_core.progress import reporting_to
from fsrs_core.training.checkpoints import load_recipe


@pytest.fixture
def chips(draw_chips, tmp_path, monkeypatch):
    monkeypatch.setenv("FSRS_HOME", str(tmp_path / "home"))
    return collect(draw_chips(tmp_path / "chips", 12), labelled=True).chips


@pytest.fixture
def reads(monkeypatch):
    names, read = [], embedding.read_chip
    monkeypatch.setattr(embedding, "read_chip", lambda *a: names.append(a[0].name) or read(*a))
    return names


def embedder(precision="fp32", device="cpu", **rendering):
    trained = load_recipe("protonet", "tiny")
    look = Rendering(**rendering)
    return embedding.Embedder(trained.recipe, trained.weights_id, look, device, precision)


def test_only_new_bytes_are_read_again(chips, reads):
    first = embedder().embed(chips).features
    reads.clear()
    chips[0].path.write_bytes(chips[0].path.read_bytes() + b"\0")
    shutil.copy(chips[-1].path, chips[1].path)
    again = embedder().embed(chips).features
    assert reads == [chips[0].name]
    assert torch.equal(again[2:], first[2:]) and torch.equal(again[1], first[-1])


@pytest.mark.parametrize("change", [{"precision": "bf16"}, {"query_bands": (3, 2, 1)}])
def test_another_rendering_or_precision_never_gets_cached_features(chips, change):
    first = embedder().embed(chips).features
    assert not torch.equal(embedder(**change).embed(chips).features, first)


def test_a_chip_has_the_same_features_in_any_company(chips, monkeypatch, tmp_path):
    together = embedder().embed(chips, views=4).features
    monkeypatch.setenv("FSRS_HOME", str(tmp_path / "other"))
    alone = embedder().embed(chips[17:18]).features
    assert torch.allclose(alone[0, 0], together[17, 0], atol=1e-4)


def test_a_damaged_cache_only_costs_time(chips, tmp_path):
    (folder := tmp_path / "home/cache/features").mkdir(parents=True)
    (folder / "cache.db").write_bytes(b"not a database" * 100)
    assert embedder().embed(chips).ok.all()


def test_embedding_can_be_cancelled(chips):
    def cancel(progress):
        raise Cancelled

    with reporting_to(cancel), pytest.raises(Cancelled):
        embedder().embed(chips)


def test_the_eight_views_all_differ():
    image = torch.arange(9).view(1, 3, 3)
    assert len({tuple(turned(image, view).flatten().tolist()) for view in range(8)}) == 8


@pytest.mark.parametrize(
    "name, words",
    [
        *((name, "dense residential") for name in ("DenseResidential", "dense_residential")),
        *((name, "dense residential") for name in ("Dense residential", "denseresidential")),
        ("tenniscourts", "tennis courts"),
        *((name, name) for name in ("farmland", "grassland", "airport", "chaparral", "农田", "c1")),
    ],
)
def test_names_become_plain_words(name, words):
    assert plain_words(name) == words


def test_a_missing_device_is_named():
    with pytest.raises(ModelError, match="no device cuda:99"):
        pick_device("cuda:99")


@pytest.mark.skipif(not is_x86(torch.device("cpu")), reason="needs an x86 CPU with AVX2")
@pytest.mark.parametrize(("integers", "least", "most"), [(True, 1e-3, 0.02), (False, 0, 1e-5)])
@torch.no_grad()
def test_packed_layers_follow_their_weights_whatever_else_is_in_the_batch(integers, least, most):
    torch.manual_seed(0)
    layer, tokens = nn.Linear(400, 300), torch.randn(2, 5, 400)
    tokens[1] *= 1000
    for _ in range(2):
        exact = layer(tokens)
        with PackedLinears(integers=integers):
            packed, alone = layer(tokens), layer(tokens[:1])
        torch.testing.assert_close(alone[0], packed[0])
        assert least <= ((packed - exact).norm(dim=-1) / exact.norm(dim=-1)).max() < most
        layer.weight.neg_()


@pytest.mark.real_data
@pytest.mark.parametrize("method", METHODS)
@torch.no_grad()
def test_the_quick_path_gives_the_features_of_the_whole_network(method):
    recipe = load_recipe(method).recipe
    images = torch.randint(255, (2, 3, 224, 224), generator=torch.Generator().manual_seed(0))
    whole = recipe.describe(recipe.backbone(images / 255))
    quick = Runtime(recipe, torch.device("cpu"), "fp32")(images.byte())
    torch.testing.assert_close(quick, whole, atol=1e-3, rtol=1e-3)


@pytest.mark.cuda
def test_a_gpu_gives_the_features_of_a_cpu(chips):
    on_cpu, on_gpu = embedder().embed(chips), embedder("auto", "cuda").embed(chips)
    assert F.cosine_similarity(on_cpu.features, on_gpu.features, dim=-1).min() > 0.999
