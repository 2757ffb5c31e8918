"""What loads, and what is refused."""

import pytest
import torch

from fsrs_core.backbones import DEFAULT_BACKBONE
from fsrs_core.errors import ModelError
from fsrs_core.tensorfile import read_tensors, write_tensors
from fsrs_core.training.checkpoints import Checkpoint, load_recipe, shipped_checkpoint
from fsrs_core.training.splits import choose_split

PAPERS = ("ssmr", "rs-sskd", "cs2tfsl", "dcn", "cltp-ml")


@pytest.mark.parametrize("method", PAPERS)
def test_a_shipped_checkpoint_is_small_and_saw_only_training_classes(method):
    path = shipped_checkpoint(method)
    record, tensors = read_tensors(path, Checkpoint)
    assert path.stat().st_size <= 4_000_000
    assert (record.method, record.backbone) == (method, DEFAULT_BACKBONE)
    classes = [name for part in record.history["run"]["split"].values() for name in part]
    assert list(record.base_classes) == choose_split(classes, "ucm", 0).train
    assert all(value.any() for name, value in tensors.items() if value.ndim > 1)
    assert f"fsrs train {method}" in path.with_suffix(".md").read_text(encoding="utf-8")


@pytest.mark.parametrize("method", PAPERS)
def test_without_a_checkpoint_only_the_head_is_in_use_and_that_is_said(method):
    trained, images = load_recipe(method, "tiny"), torch.rand(3, 3, 32, 32)
    assert "only its head is in use" in trained.notes[0]
    recipe = trained.recipe
    seen = recipe.embedding({"mean": 0}, recipe(images)[None])[0]
    seen, pooled = (
        torch.nn.functional.normalize(x) for x in (seen, recipe.backbone(images).pooled)
    )
    torch.testing.assert_close(seen @ seen.T, pooled @ pooled.T)


def test_a_file_cannot_name_weights_that_the_user_never_chose(tmp_path):
    (tmp_path / "weights.pt").write_bytes(b"never read")
    record = Checkpoint(method="dcn", backbone=str(tmp_path / "weights.pt"))
    write_tensors(tmp_path / "file", record, {})
    with pytest.raises(ModelError, match="have not used on this machine"):
        load_recipe(checkpoint=tmp_path / "file")


@pytest.mark.parametrize(
    "tensors", [{"backbone.network.head.bias": torch.ones(24)}, {"neck.gain": torch.ones(3)}]
)
def test_weights_that_do_not_fit_are_refused(tmp_path, tensors):
    write_tensors(tmp_path / "file", Checkpoint(method="dcn", backbone="tiny"), tensors)
    with pytest.raises(ModelError, match="don't fit dcn on tiny"):
        load_recipe(checkpoint=tmp_path / "file")
