import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

COLOURS = {"forest": (30, 110, 40), "sand": (210, 185, 120), "water": (25, 60, 150)}


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_data") and not os.environ.get("FSRS_TEST_DATA"):
        pytest.skip("set FSRS_TEST_DATA to the folder of real imagery")
    if item.get_closest_marker("browser") and not os.environ.get("FSRS_TEST_BROWSER"):
        pytest.skip("set FSRS_TEST_BROWSER=1 to drive the app in Chromium")
    if item.get_closest_marker("cuda"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session", autouse=True)
def fsrs_home(tmp_path_factory):
    """One home for the whole run, so that real chips are embedded once, and never the user's."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FSRS_HOME", str(home))
        yield home


@pytest.fixture(scope="session")
def real_data():
    return Path(os.environ["FSRS_TEST_DATA"])


@pytest.fixture(scope="session")
def draw_chips():
    """draw_chips(folder, count, seed=0, colours=COLOURS): class folders of synthetic chips."""

    def draw(folder, count, seed=0, colours=COLOURS, size=32):
        rng = np.random.default_rng(seed)
        for name, colour in colours.items():
            (folder / name).mkdir(parents=True, exist_ok=True)
            for index in range(count):
                pixels = rng.normal(rng.normal(colour, 8), 12, (size, size, 3)).clip(0, 255)
                Image.fromarray(pixels.astype(np.uint8)).save(folder / name / f"{index:02}.png")
        return folder

    return draw


@pytest.fixture(scope="session")
def support_dir(draw_chips, tmp_path_factory):
    """forest, sand and water, 4 chips each, which `tiny` tells apart. Don't write to it."""
    return draw_chips(tmp_path_factory.mktemp("support"), 4)


@pytest.fixture(scope="session")
def query_dir(draw_chips, tmp_path_factory):
    """6 other chips of each class, in class folders. Don't write to it."""
    return draw_chips(tmp_path_factory.mktemp("query"), 6, seed=1)


@pytest.fixture(scope="session")
def tiny_model(support_dir):
    from fsrs_core import FewShotClassifier

    return FewShotClassifier(backbone="tiny").fit(support_dir)
