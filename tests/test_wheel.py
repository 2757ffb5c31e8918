import json
import os
import re
import shutil
import subprocess
import sys
import urllib.request
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = "fsrs_core ui assets checkpoints pyproject.toml requirements.txt README.md LICENSE"
INSTALLED_AS = {"ui": "fsrs_ui", "assets": "fsrs_assets", "checkpoints": "fsrs_checkpoints"}


@pytest.mark.skipif(not os.environ.get("FSRS_TEST_WHEEL"), reason="set FSRS_TEST_WHEEL=1 to build")
def test_the_wheel_is_whole_and_its_app_starts_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    source.mkdir()
    for name in SOURCES.split():
        if (ROOT / name).is_dir():
            shutil.copytree(
                ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        else:
            shutil.copy(ROOT / name, source)
    shipped = [file.relative_to(source).parts for file in source.glob("*/**/*") if file.is_file()]
    build = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, source]
    subprocess.run(build, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    for top, *rest in shipped:
        assert site.joinpath(INSTALLED_AS.get(top, top), *rest).is_file()

    command = [sys.executable, "-u", "-m", "fsrs_core", "app", "--port", "0", "--no-browser"]
    app = subprocess.Popen([*command, "--backbone", "tiny"], cwd=site, stdout=subprocess.PIPE)
    try:
        url = re.search(r"http://\S+:\d+", app.stdout.readline().decode())[0]
        assert b"import" in urllib.request.urlopen(f"{url}/ui/shell/state.js").read()
        body, kind = json.dumps({"name": "New"}).encode(), {"Content-Type": "application/json"}
        new = urllib.request.Request(f"{url}/api/projects/new", body, kind)
        assert json.load(urllib.request.urlopen(new))["id"]
    finally:
        app.kill()
        app.communicate()
    script = (
        "from fsrs_core import FewShotClassifier, examples;"
        "example = examples.synthetic_example();"
        "model = FewShotClassifier('dcn', backbone='offline').fit(example.support);"
        "print(example.support, len(model.predict(example.query)))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=site, text=True)
    assert printed.startswith(str(site / "fsrs_assets")) and printed.split()[-1] == "60"
