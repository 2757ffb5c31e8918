"""Which classes are for training, validation and testing."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from fsrs_core.errors import ImageryError
from fsrs_core.evaluation.datasets import class_key
from fsrs_core.storage import StrPath

# The class names commonly used in the field. The papers' texts give only the counts, and on
# UC Merced they differ: these are CLTP-ML's 10/5/6, where DCN has 10/6/5.
_NAMED = {
    "ucm": (
        "agricultural baseballdiamond buildings chaparral denseresidential freeway harbor "
        "mediumresidential overpass parkinglot",
        "airplane forest intersection runway storagetanks",
        "beach golfcourse mobilehomepark river sparseresidential tenniscourt",
    ),
    "whu-rs19": (
        "airport bridge desert footballfield industrial mountain parking port residential",
        "beach farmland forest park railwaystation",
        "commercial meadow pond river viaduct",
    ),
    "nwpu": (
        "airplane baseball_diamond beach bridge chaparral church cloud desert freeway golf_course "
        "harbor island lake meadow mobile_home_park mountain palace railway rectangular_farmland "
        "roundabout sea_ice ship sparse_residential stadium wetland",
        "commercial_area industrial_area overpass railway_station runway snowberg storage_tank "
        "tennis_court terrace thermal_power_station",
        "airport basketball_court circular_farmland dense_residential forest ground_track_field "
        "intersection medium_residential parking_lot river",
    ),
}


class Split(BaseModel):
    """Three lists of classes that don't overlap."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)
    train: list[str]
    val: list[str] = []
    test: list[str] = []


def choose_split(classes: Sequence[str], choice: StrPath | None, seed: int) -> Split:
    """Divide `classes` by a JSON file, a built-in name, or counts such as 16/7/7 drawn by seed.

    With no choice, a quarter of them validate, if that leaves enough on both sides.
    """
    text = "" if choice is None else str(choice)
    if choice is None:
        held = max(2, len(classes) // 4) if len(classes) >= 6 else 0
        split = _drawn(classes, [len(classes) - held, held, 0], seed)
    elif re.fullmatch(r"\d+/\d+/\d+", text, re.ASCII):
        split = _drawn(classes, [int(count) for count in text.split("/")], seed)
    elif text.replace("_", "-") in _NAMED and not Path(text).is_file():
        train, val, test = (part.split() for part in _NAMED[text.replace("_", "-")])
        split = _matched(Split(train=train, val=val, test=test), classes, text)
    else:
        split = _matched(_read(Path(text)), classes, text)
    if len(split.train) < 2:
        raise ImageryError(f"Training needs at least 2 classes, and there is {len(split.train)}.")
    return split


def _drawn(classes: Sequence[str], counts: Sequence[int], seed: int) -> Split:
    if sum(counts) > len(classes):
        raise ImageryError(f"The split takes {sum(counts)} classes, but there are {len(classes)}.")
    order = np.random.default_rng(seed).permutation(sorted(classes))
    train, val, test, _ = (sorted(part.tolist()) for part in np.split(order, np.cumsum(counts)))
    return Split(train=train, val=val, test=test)


def _read(path: Path) -> Split:
    try:
        return Split.model_validate(json.loads(path.read_bytes()))
    except OSError as error:
        raise ImageryError(
            f"There is no split {path}. Give a JSON file, counts such as 16/7/7, "
            f"or one of: {', '.join(_NAMED)}."
        ) from error
    except (ValidationError, ValueError) as error:
        raise ImageryError(f'{path} must be JSON with "train", "val" and "test" lists.') from error


def _matched(split: Split, classes: Sequence[str], source: str) -> Split:
    """The same with the data set's own spelling. Test classes need not be there."""
    spelling = {class_key(name): name for name in classes}
    lists = {
        part: [name if name in classes else spelling.get(class_key(name), name) for name in names]
        for part, names in split
    }
    if missing := [name for name in lists["train"] + lists["val"] if name not in classes]:
        raise ImageryError(
            f"The split {source} names the class {missing[0]}, which the data set lacks. "
            f"Its classes are: {', '.join(classes)}."
        )
    listed = [name for names in lists.values() for name in names]
    if twice := [name for name in listed if listed.count(name) > 1]:
        raise ImageryError(f"The split {source} lists {twice[0]} twice. Give each class one part.")
    return Split(**{part: sorted(names) for part, names in lists.items()})
