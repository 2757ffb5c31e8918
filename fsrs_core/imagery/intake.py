"""What was taken from the user's files, and what there is to say about it."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import charset_normalizer

from fsrs_core.imagery.chip import Chip

Verdict = Literal["taken", "skipped", "doubtful"]
_INVISIBLE = re.compile("[\0-\b\x0e-\x1f\x7f\u200b\ufeff]")


@dataclass(frozen=True)
class Remark:
    """A verdict on one file, folder or table row. A doubtful file is still used."""

    name: str
    verdict: Verdict
    reason: str = ""

    def __str__(self) -> str:
        verb = "taken, with a doubt" if self.verdict == "doubtful" else self.verdict
        return f"{self.name} was {verb}. {self.reason}".strip()


@dataclass(frozen=True)
class Intake:
    """The chips found, and remarks on what was left out or looks wrong."""

    chips: list[Chip]
    remarks: list[Remark] = field(default_factory=list)


def likeliest_encoding(data: bytes, candidates: list[str]) -> str | None:
    """UTF-8 wherever it is valid: the library's own best guess takes Greek names for Chinese.

    A few names are too little text to choose among all encodings, hence the `candidates`.
    """
    matches = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", *candidates], threshold=1)
    encodings = [match.encoding for match in matches]
    return (
        "utf_8" if "utf_8" in encodings and b"\0" not in data[:4] else next(iter(encodings), None)
    )


def tidy(text: str) -> str:
    """Text as it looks: accents composed (macOS stores them apart), no outer spaces."""
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).strip()


def label_key(label: str) -> str:
    """Equal for labels that differ only in case, spacing or how an accent is stored."""
    return " ".join(tidy(label).casefold().split())


def merge_spellings(chips: Sequence[Chip]) -> list[Chip]:
    """Give every class the spelling that most of its chips have."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for chip in chips:
        if chip.label:
            spellings[label_key(chip.label)][tidy(chip.label)] += 1
    best = {key: counts.most_common(1)[0][0] for key, counts in spellings.items()}
    return [replace(c, label=best[label_key(c.label)] or None) if c.label else c for c in chips]
