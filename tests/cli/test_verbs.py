import json
import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from fsrs_core import FewShotClassifier
from fsrs_core.cli import main


@pytest.fixture
def fsrs(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return ended.value.code, *capsys.readouterr()

    return run


def test_classify_fit_then_predict_and_the_api_agree(fsrs, support_dir, query_dir, tmp_path):
    a, b, c, model = (tmp_path / name for name in ("a.csv", "b.csv", "c.csv", "model.fsrs"))
    assert fsrs("classify", support_dir, query_dir, "-o", a, "--backbone", "tiny")[0] == 0
    fsrs("fit", support_dir, "--unlabelled", query_dir, "-o", model, "--backbone", "tiny")
    fsrs("predict", model, query_dir, "-o", b)
    FewShotClassifier(backbone="tiny").fit(support_dir, query_dir).predict(query_dir).to_csv(c)
    assert a.read_bytes() == b.read_bytes() == c.read_bytes()
    columns = "file label confidence status source note lon lat p_forest p_sand p_water"
    assert list(pd.read_csv(a).columns) == columns.split()


@pytest.mark.parametrize(
    "spoil, flags, message",
    [
        (lambda folder: shutil.rmtree(folder), [], "support"),
        (lambda folder: [shutil.rmtree(folder / x) for x in ("sand", "water")], [], "one class"),
        (lambda folder: [x.write_bytes(b"") for x in (folder / "sand").iterdir()], [], "sand"),
        (lambda folder: None, ["--method", "magic"], "no method 'magic'"),
        (lambda folder: None, ["--backbone", "~old"], "no backbone"),
        (lambda folder: None, ["--bands", "4,3,2"], "band"),
        (lambda folder: None, ["--set", "ridge=-1"], "ridge"),
    ],
)
def test_bad_input_gets_one_plain_message_and_loses_nothing(
    fsrs, support_dir, query_dir, tmp_path, spoil, flags, message
):
    support, output = shutil.copytree(support_dir, tmp_path / "support"), tmp_path / "out.csv"
    spoil(support)
    output.write_text("earlier results")
    code, _, said = fsrs("classify", support, query_dir, "-o", output, "--backbone", "tiny", *flags)
    assert code == 1 and message in said and len(said.splitlines()) == 1
    assert output.read_text() == "earlier results"


def test_an_output_never_replaces_an_input(fsrs, tiny_model, query_dir, tmp_path):
    tiny_model.save(model := tmp_path / "model.fsrs")
    code, _, said = fsrs("predict", model, query_dir, "-o", model)
    assert code == 1 and "also an input" in said


def test_evaluate_prints_one_object_for_several_methods(fsrs, query_dir):
    flags = "--backbone tiny --ways all --queries 4 --episodes 10 --method protonet,auto --json"
    result = json.loads(fsrs("evaluate", query_dir, *flags.split())[1])
    assert result["accuracy"] > 90 and result["ci95"] < 10
    assert [each["method"] for each in result["methods"]] == ["protonet", "auto"]
    assert result["variance_between"] > result["variance_within"]


def test_check_names_a_query_that_is_also_a_support_chip(fsrs, support_dir, tmp_path):
    shutil.copy(support_dir / "sand/01.png", tmp_path / "again.png")
    assert "again.png" in fsrs("check", support_dir, tmp_path)[1]


def test_help_imports_no_torch():
    command = [sys.executable, "-X", "importtime", "-m", "fsrs_core", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "classify" in done.stdout and "typer" in done.stderr and "torch" not in done.stderr


def test_an_error_of_the_system_is_a_plain_message(fsrs, support_dir, tmp_path):
    code, _, said = fsrs("fit", support_dir, "-o", tmp_path / ("x" * 300), "--backbone", "tiny")
    assert code == 1 and len(said.splitlines()) == 1


def test_a_name_that_the_terminal_cannot_show_is_still_reported(support_dir, tmp_path):
    shutil.copy(support_dir / "sand/01.png", tmp_path / "沙.png")
    command = [sys.executable, "-m", "fsrs_core", "check", support_dir, tmp_path]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert rb"\u6c99.png" in printed
