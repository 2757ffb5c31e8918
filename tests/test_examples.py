import pytest
import rasterio

from fsrs_core import examples
from fsrs_core.errors import Cancelled, DownloadError
from fsrs_core.progress import reporting_to

# Stands in for torchvision: leaves the archive and the folders where the real class leaves them.
TORCHVISION = """
import os, pathlib, time, types

def EuroSAT(root, download):
    base = pathlib.Path(root, "eurosat")
    base.mkdir()
    if os.environ["NETWORK"] == "offline":
        raise OSError("Name or service not known")
    (base / "EuroSAT.zip").write_bytes(bytes(3_000_000))
    if os.environ["NETWORK"] == "stalled":
        time.sleep(600)
    for label in ("Forest", "River"):
        (base / "2750" / label).mkdir(parents=True)
        for number in range(40):
            (base / "2750" / label / f"{label}_{number}.jpg").touch()

datasets = types.SimpleNamespace(EuroSAT=EuroSAT)
"""


@pytest.fixture
def network(tmp_path, monkeypatch):
    (tmp_path / "torchvision.py").write_text(TORCHVISION, encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("FSRS_HOME", str(tmp_path / "home"))
    return lambda state: monkeypatch.setenv("NETWORK", state)


def names(folder):
    return {path.name for path in folder.glob("*/*")}


def test_the_synthetic_example_is_small_georeferenced_and_says_what_it_is():
    example = examples.synthetic_example()
    images = [example.scene, *example.support.glob("*/*"), *example.query.glob("*/*")]
    assert len(images) == 91
    assert sum(path.stat().st_size for path in [*images, example.points]) < 3_000_000
    for path in images:
        with rasterio.open(path) as image:
            assert image.crs
            assert "Synthetic" in image.tags()["TIFFTAG_IMAGEDESCRIPTION"]


def test_eurosat_is_sampled_once_and_then_needs_no_network(network):
    network("online")
    example = examples.fetch_eurosat()
    assert (len(names(example.support)), len(names(example.query))) == (10, 40)
    assert not names(example.support) & names(example.query)
    network("offline")
    assert examples.fetch_eurosat() == example


def test_offline_the_error_points_to_the_synthetic_example(network):
    network("offline")
    with pytest.raises(DownloadError, match="synthetic example"):
        examples.fetch_eurosat()


def test_a_download_reports_progress_and_leaves_nothing_when_cancelled(network, tmp_path):
    def cancel_once_under_way(progress):
        if progress.done == 3:
            raise Cancelled

    network("stalled")
    with reporting_to(cancel_once_under_way), pytest.raises(Cancelled):
        examples.fetch_eurosat()
    assert not list((tmp_path / "home" / "cache" / "examples").iterdir())
