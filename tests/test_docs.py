"""The manual's examples run, on the tiny backbone, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from fsrs_core import backbones
from fsrs_core.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("checkpoints/*.md")),
]


def examples(page):
    blocks = re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    return [(kind, code) for kind, code in blocks if kind == "python" or code.startswith("fsrs ")]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    tiny = backbones.create_backbone("tiny")
    monkeypatch.setattr(backbones, "_pretrained", lambda name, download: tiny)
    shutil.copytree(ROOT / "assets/example", tmp_path / "assets/example")
    monkeypatch.chdir(tmp_path)
    for kind, code in examples(page):
        if kind == "python":
            exec(code, {})
            continue
        for line in code.splitlines():
            with pytest.raises(SystemExit) as ended:
                main(shlex.split(line, comments=True)[1:])
            assert ended.value.code == 0, line


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
