"""How each paper uses each data set, and what it reports there. Importing this loads no torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fsrs_core.errors import ModelError

# A built-in split, or counts to draw by seed where the classes' names are unknown.
DATA_SETS = {
    "nwpu": "nwpu",
    "aid": "16/7/7",
    "whu-rs19": "whu-rs19",
    "ucm": "ucm",
    "rsd46-whu": "26/8/12",
    "masati": "62/16/20",  # MASATI's 7 classes among 91 of miniImageNet's
}

# 5-way accuracy in percent, by the number of shots.
_PUBLISHED: dict[str, dict[str, dict[int, float]]] = {
    "ssmr": {"masati": {1: 66.52, 5: 83.26}},
    "rs-sskd": {"nwpu": {1: 70.64, 5: 86.26}, "rsd46-whu": {1: 71.73, 5: 85.90}},
    "cs2tfsl": {"whu-rs19": {1: 86.03, 5: 93.09}, "nwpu": {1: 83.67, 5: 88.48}},
    "dcn": {
        "whu-rs19": {1: 81.74, 5: 91.67},
        "ucm": {1: 58.64, 5: 76.61},
        "nwpu": {1: 74.40, 5: 89.22},
        "aid": {1: 73.38, 5: 88.25},
    },
    "baseline": {
        "whu-rs19": {1: 67.65, 5: 83.17},
        "ucm": {1: 51.87, 5: 68.90},
        "nwpu": {1: 71.26, 5: 86.19},
        "aid": {1: 69.22, 5: 83.48},
    },
    "cltp-ml": {"ucm": {5: 80.32}, "nwpu": {5: 86.46}, "aid": {5: 85.89}},
}
PAPERS = tuple(_PUBLISHED)
_EPISODES = {"rs-sskd": 8000, "cltp-ml": 2000}
_TRAINED_FOR_EACH_SHOT = ("ssmr", "rs-sskd", "cltp-ml")


@dataclass(frozen=True)
class Preset:
    """One row of a paper's table.

    Attributes:
        episodic: whether the method is trained on episodes with as many shots as it is tested on.
    """

    split: str
    episodes: int
    episodic: bool
    published: Mapping[int, float]
    settings: Mapping[str, Any]


def preset(method: str, data_set: str) -> Preset:
    """Any paper on any of the data sets, whether or not it reports on that one."""
    if method not in PAPERS:
        raise ModelError(f"{method} has no paper's table. Choose one of: {', '.join(PAPERS)}.")
    if data_set not in DATA_SETS:
        raise ModelError(f"There is no preset {data_set}. Choose one of: {', '.join(DATA_SETS)}.")
    settings: dict[str, Any] = {}
    if method in ("dcn", "baseline") and data_set == "nwpu":
        settings["epochs"] = 200
    if method == "cs2tfsl":
        settings["guard"] = False
    return Preset(
        "25/8/12" if (method, data_set) == ("rs-sskd", "nwpu") else DATA_SETS[data_set],
        _EPISODES.get(method, 600),
        method in _TRAINED_FOR_EACH_SHOT,
        _PUBLISHED[method].get(data_set, {}),
        settings,
    )
