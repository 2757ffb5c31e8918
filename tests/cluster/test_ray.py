"""A test that needs Ray starts a real one of its own, on loopback."""

import ipaddress
import os
import pickle
import secrets
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import psutil
import pytest
import rasterio
from PIL import Image

from fsrs_core.cli import main
from fsrs_core.cluster import workers
from fsrs_core.cluster.workers import plan_team
from fsrs_core.errors import Cancelled, FsrsError
from fsrs_core.export import parts

pytest.importorskip("ray")

TOKEN = secrets.token_hex()
CLUSTER = """
import ray
from fsrs_core.cluster.connection import connected

with connected("local"):
    print(ray.get_runtime_context().gcs_address, flush=True)
    input()
"""


def fsrs(*arguments):
    with pytest.raises(SystemExit) as ended:
        main([str(argument) for argument in arguments])
    return ended.value.code


@pytest.fixture
def model(tiny_model, tmp_path):
    tiny_model.save(tmp_path / "tiny.fsrs")
    return tmp_path / "tiny.fsrs"


@pytest.fixture(autouse=True)
def small_ray(monkeypatch):
    monkeypatch.setattr(workers, "_CPU_SHARE", 4)
    monkeypatch.setenv("RAY_enable_worker_prestart", "0")
    monkeypatch.setenv("RAY_worker_niceness", "0")  # Or a busy machine starves the workers.
    monkeypatch.setenv("RAY_AUTH_TOKEN", TOKEN)  # Or Ray writes one to the user's home.


@pytest.fixture
def no_web_request(monkeypatch):
    """Any HTTP request, such as to a cloud's metadata service, would land on this socket."""
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
        yield
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()


def test_a_killed_worker_neither_loses_nor_repeats_a_row(
    model, draw_chips, tmp_path, monkeypatch, no_web_request
):
    query, killed = draw_chips(tmp_path / "query", 10, seed=77), tmp_path / "killed"
    (query / "sand" / "broken.png").write_bytes(b"not a picture")

    def predict_but_die_once(model, chips):
        predictions = model.predict(chips)
        if "sand/03.png" in [chip.name for chip in chips] and not killed.exists():
            killed.touch()
            psutil.Process().kill()
        return predictions

    monkeypatch.setattr(workers, "_predict", predict_but_die_once)
    monkeypatch.setattr(workers, "_MOST_CORES", 1)
    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", '{"CPU": 2, "GPU": 0}')
    assert fsrs("predict", model, query, "--ray", "-o", tmp_path / "ray.parquet") == 0
    assert killed.exists()
    monkeypatch.setenv("FSRS_HOME", str(tmp_path / "home with no features"))
    assert fsrs("predict", model, query, "-o", tmp_path / "one.parquet") == 0
    shared_out, alone = (pd.read_parquet(tmp_path / f"{name}.parquet") for name in ("ray", "one"))
    assert alone["status"].value_counts()["unreadable"] == 1
    assert len(alone) == 31
    pd.testing.assert_frame_equal(shared_out, alone, atol=0.02)


def test_a_cluster_on_loopback_maps_a_scene_as_one_process_does(
    model, query_dir, tmp_path, monkeypatch, no_web_request
):
    tiles = [np.asarray(Image.open(path)) for path in sorted(query_dir.glob("*/*.png"))]
    Image.fromarray(np.hstack(tiles)).save(scene := tmp_path / "scene.png")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    root = Path(__file__).parents[2]
    one_worker = os.environ | {"RAY_OVERRIDE_RESOURCES": '{"CPU": 1, "GPU": 0}'}
    with subprocess.Popen(
        [sys.executable, "-c", CLUSTER], cwd=root, env=one_worker, **pipes
    ) as head:
        address = head.stdout.readline().strip()
        command = ["map", model, scene, "-o", tmp_path / "ray.tif", "--ray", address]
        status = fsrs(*command)
        addresses = addresses_of(psutil.Process(head.pid))
        head.communicate("\n")
    assert status == 0
    assert addresses
    assert all((getattr(each, "ipv4_mapped", None) or each).is_loopback for each in addresses)
    monkeypatch.setenv("FSRS_HOME", str(tmp_path / "home with no features"))
    assert fsrs("map", model, scene, "-o", tmp_path / "one.tif") == 0
    with rasterio.open(tmp_path / "ray.tif") as shared, rasterio.open(tmp_path / "one.tif") as one:
        assert shared.read().tolist() == one.read().tolist()
        assert {1, 2, 3} <= set(one.read().flat)


def addresses_of(parent):
    """Where a process and its descendants listen, and what they are connected to."""
    found = set()
    for process in (parent, *parent.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            ends = (end for link in process.net_connections() for end in (link.laddr, link.raddr))
            found |= {ipaddress.ip_address(end.ip) for end in ends if end}
    return found


@pytest.mark.parametrize("is_changed", [False, True])
def test_an_interrupted_run_keeps_its_parts_unless_a_file_has_changed(
    model, draw_chips, tmp_path, monkeypatch, capsys, is_changed
):
    query, output = draw_chips(tmp_path / "query", 4), tmp_path / "out.parquet"
    monkeypatch.setattr(parts, "PART_ROWS", 5)
    with monkeypatch.context() as patch:
        patch.setattr(parts, "check_parts", Mock(side_effect=Cancelled))  # The very last step.
        assert fsrs("predict", model, query, "-o", output) == 1
    if is_changed:
        shutil.copy(query / "water" / "00.png", query / "forest" / "00.png")
    assert fsrs("predict", model, query, "-o", output) == 0
    assert ("Keeping 10 rows" in capsys.readouterr().err) != is_changed
    expected = ["water" if is_changed else "forest", *["forest"] * 3, *["sand"] * 4, *["water"] * 4]
    assert pd.read_parquet(output)["label"].tolist() == expected


def test_a_worker_that_cannot_see_the_files_says_so(tmp_path):
    worker = workers._Worker(workers.Workers(b""), None, tmp_path / "elsewhere.tif", 1)
    outcome = pickle.loads(worker({})["item"])
    assert "Every node needs it at this same path" in str(outcome)


@pytest.mark.parametrize(
    ("nodes", "device", "team"),
    [
        ([{}, {"CPU": 64}, {"CPU": 16}], "auto", (20, 4, 0)),
        ([{"CPU": 6}], "auto", (2, 3, 0)),
        ([{"CPU": 4}, {"CPU": 96, "GPU": 8}], "auto", (8, 12, 1)),
        ([{"CPU": 4}, {"CPU": 96, "GPU": 8}], "cpu", (25, 4, 0)),
    ],
)
def test_workers_take_every_gpu_or_else_every_core(nodes, device, team):
    assert plan_team(nodes, device) == team


def test_a_cluster_with_no_workers_is_refused():
    with pytest.raises(FsrsError, match="no CPU"):
        plan_team([{"memory": 1e9}], "auto")
