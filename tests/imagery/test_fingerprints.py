import os
import time

import pytest

from fsrs_core.imagery import Chip, PixelWindow, fingerprint, fingerprints


@pytest.fixture
def chip(tmp_path):
    (tmp_path / "a.tif").write_bytes(b"one")
    return Chip(tmp_path / "a.tif", "a.tif")


@pytest.fixture
def an_hour_on(monkeypatch):
    clock = time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: clock() + 3600 * 10**9)


def test_a_file_at_rest_is_read_once(chip, an_hour_on, monkeypatch):
    first = fingerprint(chip)
    monkeypatch.delattr(fingerprints.hashlib, "file_digest")
    assert fingerprint(chip) == first


def test_every_change_to_a_remembered_file_is_noticed(chip, an_hour_on, tmp_path):
    seen = [fingerprint(chip)]
    for age, name in enumerate(["a.tif", "a.tfw", "a.tfw", "a.tif"], 1):
        (tmp_path / name).write_bytes(b"%03d" % age)
        os.utime(tmp_path / name, (age * 10**8, age * 10**8))
        seen.append(fingerprint(chip))
    (tmp_path / "a.tfw").unlink()
    assert len({*seen, fingerprint(chip)}) == 6


@pytest.mark.parametrize("window", [None, PixelWindow(0, 0, 8, 8)])
def test_a_rewrite_within_one_tick_of_the_clock_is_noticed(chip, window, monkeypatch):
    chip, state = Chip(chip.path, "", window=window), fingerprints.file_state(chip.path)
    monkeypatch.setattr(fingerprints, "file_state", lambda path: state)
    monkeypatch.setattr(time, "time_ns", lambda: state.modified)
    first = fingerprint(chip)
    chip.path.write_bytes(b"two")
    assert fingerprint(chip) != first
