"""Whole runs of `train`, on small networks and synthetic chips."""

import json
import socket
import subprocess
import sys

import pytest
import torch

from fsrs_core import FewShotClassifier
from fsrs_core.cli import main
from fsrs_core.errors import Cancelled, ImageryError, ModelError
from fsrs_core.methods.baseline import Baseline
from fsrs_core.progress import reporting_to
from fsrs_core.training import images, journal, loop, presets
from fsrs_core.training.checkpoints import load_recipe
from fsrs_core.training.splits import choose_split
from fsrs_core.training.train import train

SMALL = "resnet12:16@32"
SHADES = {f"c{i}": (30 * i, 220 - 25 * i, 60 + 90 * (i % 3)) for i in range(9)}


@pytest.fixture(scope="module")
def base(draw_chips, tmp_path_factory):
    return draw_chips(tmp_path_factory.mktemp("base"), 4, colours=SHADES)


def run(base, output, method="baseline", **options):
    defaults = {"backbone": SMALL, "split": "3/2/4", "budget": 96, "device": "cpu"}
    return train(method, base, output, **defaults | options)


def stopping_after(views, error):
    def listener(progress):
        if progress.values and progress.done >= views:
            raise error

    return reporting_to(listener)


def metrics_of(output):
    lines = output.with_suffix(".metrics.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def test_the_command_writes_a_checkpoint_that_says_what_it_is(base, support_dir, tmp_path):
    output, split = tmp_path / "dcn.safetensors", tmp_path / "split.json"
    split.write_text(json.dumps({"train": ["c0", "C1", "c2"], "val": ["c3", "c4"], "test": ["c5"]}))
    options = f"--backbone {SMALL} --budget 64 --set beta=0.5".split()
    with pytest.raises(SystemExit, match="0"):
        main(["train", "dcn", str(base), "-o", str(output), "--split", str(split), *options])
    record = load_recipe(checkpoint=output).record
    assert (record.method, record.backbone, record.settings["beta"]) == ("dcn", SMALL, 0.5)
    assert record.base_classes == ("c0", "c1", "c2")
    assert metrics_of(output)[-1]["validation"] == record.history["validation_accuracy"]
    model = FewShotClassifier(checkpoint=output, finetune=True).fit(support_dir)
    assert model.recipe.name == "dcn"
    assert not torch.equal(*(next(m.recipe.backbone.parameters()) for m in (model, model.frozen)))
    assert "only its encoder" in load_recipe("protonet", checkpoint=output).notes[0]
    with pytest.raises(ModelError, match="does not have the weights"):
        load_recipe(backbone="tiny", checkpoint=output)


@pytest.mark.parametrize("backbone", [SMALL, "tiny"])
def test_a_stopped_run_resumes_to_the_same_result(base, tmp_path, monkeypatch, backbone):
    options = {"method": "rs-sskd", "backbone": backbone, "budget": 320}
    whole, broken = tmp_path / "whole.safetensors", tmp_path / "broken.safetensors"
    expected = run(base, whole, **options).weights_id
    with stopping_after(64, Cancelled()), pytest.raises(Cancelled):
        run(base, broken, **options)
    # As when killed: nothing is saved on the way out, so these steps are taken again.
    with stopping_after(128, SystemExit()), pytest.raises(SystemExit):
        run(base, broken, resume=True, **options)
    monkeypatch.setattr(journal, "SAVE_SECONDS", 0)
    with stopping_after(224, SystemExit()), pytest.raises(SystemExit):
        run(base, broken, resume=True, **options)
    with pytest.raises(ModelError, match="differs in: images, split, seed"):
        run(base, broken, resume=True, seed=1, **options)
    steps = []
    with reporting_to(lambda progress: steps.append(progress.done) if progress.values else None):
        assert run(base, broken, resume=True, **options).weights_id == expected
    assert min(steps) > 224
    assert metrics_of(broken) == metrics_of(whole)
    assert not list(tmp_path.glob("*.resume"))


def test_only_the_seed_changes_the_result(base, tmp_path, monkeypatch):
    first, second = tmp_path / "first.safetensors", tmp_path / "second.safetensors"
    expected = run(base, first, budget=192).weights_id
    assert run(base, second, budget=192, seed=1).weights_id != expected
    monkeypatch.setattr(images, "MAX_BYTES_IN_MEMORY", 0)
    monkeypatch.setitem(loop.STEPS_AHEAD, "cpu", 4)
    assert run(base, second, budget=192).weights_id == expected
    assert metrics_of(first) == metrics_of(second)


def test_validation_chooses_the_best_weights(base, tmp_path, monkeypatch):
    scores, seen = iter([50.0, 90.0, 70.0]), []

    def validate(validation):
        seen.append(validation._trainee.finished().weights_id)
        return next(scores)

    monkeypatch.setattr("fsrs_core.training.validation.Validation.__call__", validate)
    trained = run(base, tmp_path / "out.safetensors", budget=160)
    assert len(set(seen)) == 3
    assert (trained.weights_id, trained.record.history["validation_accuracy"]) == (seen[1], 90)


@pytest.mark.parametrize("ahead", [1, 4])
def test_a_nan_stops_the_run_and_keeps_the_last_good_weights(base, tmp_path, monkeypatch, ahead):
    output, sound = tmp_path / "out.safetensors", Baseline.loss
    output.write_bytes(b"an earlier result")
    factors = iter([1, 1, 1, torch.nan, 1, 1])
    monkeypatch.setitem(loop.STEPS_AHEAD, "cpu", ahead)
    monkeypatch.setattr(Baseline, "loss", lambda *a: {"x": sound(*a)["classes"] * next(factors)})
    with pytest.raises(ModelError, match=r"NaN at step 4 of Training.*out-last-good"):
        run(base, output, budget=160)
    kept = load_recipe(checkpoint=tmp_path / "out-last-good.safetensors").tensors
    assert all(value.isfinite().all() for value in kept.values())
    assert kept["backbone.stages.0.body.1.num_batches_tracked"] > 0
    assert output.read_bytes() == b"an earlier result"


WORKER = """
import os, sys
from pathlib import Path
from fsrs_core.training.train import train

data, output = map(Path, sys.argv[1:])
trained = train("dcn", data, output, backbone="resnet12:16@32", budget=96, device="cpu")
output.with_name(os.environ["RANK"]).write_text(trained.weights_id)
"""


def test_two_processes_train_one_network(base, tmp_path, monkeypatch, pytestconfig):
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))  # the loopback
    (tmp_path / "worker.py").write_text(WORKER)
    output = tmp_path / "out.safetensors"
    torchrun = "-m torch.distributed.run --nproc-per-node 2 --rdzv-backend c10d"
    loopback = "--rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1"
    command = [sys.executable, *f"{torchrun} {loopback}".split(), tmp_path / "worker.py"]
    subprocess.run([*command, base, output], check=True, timeout=600)
    together = load_recipe(checkpoint=output).weights_id
    assert (tmp_path / "0").read_text() == (tmp_path / "1").read_text() == together
    assert [entry["step"] for entry in metrics_of(output)] == [1, 2, 3]


def test_reproduce_trains_scores_and_does_not_train_twice(
    draw_chips, tmp_path, monkeypatch, capsys
):
    data = draw_chips(tmp_path / "data", 20, colours=dict(list(SHADES.items())[:7]), size=16)
    monkeypatch.setitem(presets.DATA_SETS, "ucm", "2/0/5")
    arguments = ["baseline", "ucm", str(data), "-o", str(tmp_path), "--backbone", SMALL]
    with pytest.raises(SystemExit, match="0"):
        main(["reproduce", *arguments, "--budget", "64"])
    one, five = capsys.readouterr().out.splitlines()
    assert "1-shot, 64 training views" in one
    assert "published 51.87" in one
    assert "published 68.9" in five
    assert len(metrics_of(tmp_path / "baseline-ucm.safetensors")) == 2


def test_the_preset_of_cs2tfsl_has_the_papers_own_update():
    assert presets.preset("cs2tfsl", "nwpu").settings == {"guard": False}


def test_a_drawn_split_depends_on_the_seed_and_not_on_the_order():
    names = list(SHADES)
    split = choose_split(names, "4/2/3", seed=0)
    assert sorted(split.train + split.val + split.test) == names
    assert split == choose_split(names[::-1], "4/2/3", 0) != choose_split(names, "4/2/3", 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"train": ["c0", "c1"], "val": ["c1"]}', "lists c1 twice"),
        ('{"train": ["c0", "sea"]}', "class sea, which the data set lacks"),
        ('{"train": ["c0"]}', "at least 2 classes"),
        ("train: c0", "must be JSON"),
    ],
)
def test_a_bad_split_file_is_explained(tmp_path, content, message):
    (tmp_path / "split.json").write_text(content, encoding="utf-8-sig")
    with pytest.raises(ImageryError, match=message):
        choose_split(list(SHADES), tmp_path / "split.json", 0)


@pytest.mark.cuda
@pytest.mark.parametrize("method", ["ssmr", "rs-sskd", "cs2tfsl", "dcn", "protonet"])
def test_a_run_on_the_gpu_gives_a_checkpoint_for_the_cpu(base, support_dir, tmp_path, method):
    run(base, tmp_path / "out.safetensors", method, budget=640, device="cuda")
    model = FewShotClassifier(checkpoint=tmp_path / "out.safetensors", device="cpu")
    assert len(set(model.fit(support_dir).predict(support_dir).labels)) == 3
