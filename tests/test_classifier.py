import json
import shutil

import numpy as np
import pytest
import safetensors.torch

from fsrs_core import FewShotClassifier, FsrsError
from fsrs_core.imagery import Chip, collect
from fsrs_core.methods import METHODS


def rewritten(source, target, change):
    with safetensors.safe_open(source, "pt") as opened:
        metadata = opened.metadata()
    metadata["header"], tensors = (
        json.loads(metadata["header"]),
        safetensors.torch.load_file(source),
    )
    change(metadata, tensors)
    safetensors.torch.save_file(
        tensors, target, metadata | {"header": json.dumps(metadata["header"])}
    )
    return target


@pytest.mark.parametrize("method", METHODS)
def test_a_method_learns_and_its_saved_copy_agrees(method, support_dir, query_dir, tmp_path):
    model = FewShotClassifier(method, backbone="tiny").fit(support_dir, query_dir)
    first = model.predict(query_dir)
    assert first.labels == [chip.name.split("/")[0] for chip in first.chips]
    model.save(tmp_path / "model.fsrs")
    copy = FewShotClassifier.load(tmp_path / "model.fsrs")
    assert copy.predict(query_dir).to_frame().equals(first.to_frame())
    assert copy.digest == model.digest


def test_a_chip_scores_the_same_alone_as_in_a_batch(tiny_model, query_dir):
    together = tiny_model.predict(query_dir)
    alone = tiny_model.predict([together.chips[7]])
    assert np.allclose(alone.probabilities[0], together.probabilities[7], atol=1e-5)


def test_labels_on_unlabelled_chips_are_never_read(support_dir, query_dir):
    chips = collect(query_dir, labelled=True).chips
    lies = [Chip(chip.path, f"sand/{chip.name}", "sand") for chip in chips]
    honest, misled = (FewShotClassifier(backbone="tiny").fit(support_dir, x) for x in (chips, lies))
    assert honest.digest == misled.digest


def test_a_broken_file_gets_a_row_and_sinks_nothing(support_dir, tmp_path):
    folder = shutil.copytree(support_dir, tmp_path / "chips")
    (folder / "sand/broken.png").write_bytes(b"\x89PNG")
    model = FewShotClassifier(backbone="tiny").fit(folder, folder)
    assert any("sand/broken.png" in note for note in model.notes)
    rows = model.predict(folder).to_frame().set_index("file")
    assert rows.loc["sand/broken.png", "status"] == "unreadable"
    assert rows["label"].notna().sum() == 12


def test_a_failed_fit_leaves_the_model_as_it_was(support_dir):
    model = FewShotClassifier(backbone="tiny").fit(support_dir)
    before = model.digest
    with pytest.raises(FsrsError, match="only one class"):
        model.fit(collect(support_dir, labelled=True).chips[:2])
    assert model.digest == before


def test_one_chip_a_class_is_said_to_be_too_few_to_judge_the_unfamiliar(draw_chips, tmp_path):
    model = FewShotClassifier(backbone="tiny").fit(draw_chips(tmp_path, 1))
    assert any("too few" in note for note in model.notes)


def test_a_chip_like_no_class_is_unfamiliar_but_keeps_a_label(tiny_model, draw_chips, tmp_path):
    found = tiny_model.predict(draw_chips(tmp_path, 3, colours={"lava": (250, 20, 200)}))
    assert set(found.status) == {"unfamiliar"} and all(found.labels)


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda meta, _: meta.update(version="99"), "newer"),
        (lambda meta, _: meta.update(kind="checkpoint"), "is a checkpoint"),
        (lambda meta, _: meta["header"]["classes"].pop(), "damaged"),
        (lambda _, tensors: tensors.pop("head.state.weights"), "damaged"),
        (lambda meta, _: meta["header"]["weights"].update(backbone="w.pt"), "not used on this"),
    ],
)
def test_a_bad_model_file_gets_a_plain_message(tiny_model, tmp_path, change, message):
    tiny_model.save(tmp_path / "good.fsrs")
    with pytest.raises(FsrsError, match=message):
        FewShotClassifier.load(rewritten(tmp_path / "good.fsrs", tmp_path / "bad.fsrs", change))
