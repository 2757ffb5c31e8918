"""Taking an analyst's files into a project."""

import itertools
import os
import re
import shutil
import uuid
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from fsrs_core import imagery
from fsrs_core.errors import ImageryError
from fsrs_core.examples import Example
from fsrs_core.imagery import Chip, Remark, Rendering, label_key
from fsrs_core.imagery.folders import lies_within
from fsrs_core.imagery.sidecars import find_sidecars, is_litter
from fsrs_core.progress import report
from fsrs_core.project.database import ProjectError
from fsrs_core.project.library import UNTITLED
from fsrs_core.project.records import Role, StoredChip
from fsrs_core.project.remarks import insert_remarks, judge_again, update_remarks
from fsrs_core.project.state import write_state
from fsrs_core.project.store import CHIP_FILES, Project


def add_files(
    project: Project,
    source: Path,
    role: Role,
    label: str | None = None,
    within: Path | None = None,
    earlier: Sequence[Remark] = (),
) -> Counter[str]:
    """Copy in the chips of a folder, zip, table or file: all of them or, if it fails, none.

    Args:
        label: their class, unless their folders clearly name others.
        within: a folder that no link and no row of a table may lead out of.
        earlier: remarks already made on these files.

    Returns:
        How many files got each verdict.
    """
    found = imagery.collect(source, labelled=role == "support" and label is None, within=within)
    chips = _aimed_at(label, found.chips, project) if label else found.chips
    fresh, repeats = _sift(project, chips, role, "later" if source == within else source.name)
    folder = project.directory(f"{CHIP_FILES}/{uuid.uuid4().hex[:12]}")
    try:
        copies = {}
        for index, (chip, digest) in enumerate(fresh.items()):
            report("Copying", index, len(fresh))
            copies[replace(chip, path=_copy(chip.path, folder / str(index), within))] = digest
        return _store(project, copies, role, [*earlier, *found.remarks, *repeats])
    except BaseException as error:
        shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, OSError):
            raise ProjectError(f"Can't save to {project.folder}: {error.strerror}.") from error
        raise


def add_upload(
    project: Project, upload: Path, role: Role, label: str | None = None
) -> Counter[str]:
    """`add_files` for a drop."""
    # Queries are named from the folder that was given, as on the command line.
    entries = [entry for entry in upload.iterdir() if not is_litter(entry.name)]
    is_one_folder = len(entries) == 1 and entries[0].is_dir()
    source = entries[0] if role == "query" and is_one_folder else upload
    with unpacked(upload) as remarks:
        return add_files(project, source, role, label, upload, remarks)


@contextmanager
def unpacked(upload: Path) -> Iterator[list[Remark]]:
    """Open a drop's zips, yield remarks on what was left out, and then delete the drop."""
    try:
        yield imagery.unpack_zips(upload)
    except ImageryError as error:
        # The folder's own name means nothing to the user.
        message = re.sub(f"^{re.escape(upload.name)}", "The drop", str(error))
        raise type(error)(message.replace(upload.name, "the drop")) from error
    finally:
        shutil.rmtree(upload, ignore_errors=True)


def add_example(project: Project, example: Example) -> None:
    add_files(project, example.support, "support")
    add_files(project, example.query, "query")
    project.set_state("credit", example.credit)
    if project.name == UNTITLED:
        project.rename(example.title)


def _aimed_at(label: str, chips: Sequence[Chip], project: Project) -> list[Chip]:
    """A tree of class folders that happens to land on one class must not all become that class."""
    named = {label_key(chip.label) for chip in chips if chip.label}
    classes = {label_key(each.name) for each in project.classes()}
    by_folder = len(named) > 1 or not named.isdisjoint(classes)
    return [chip if by_folder and chip.label else replace(chip, label=label) for chip in chips]


def _sift(
    project: Project, chips: Sequence[Chip], role: Role, prefix: str
) -> tuple[dict[Chip, str], list[Remark]]:
    """The chips that the project lacks, each with its fingerprint, and remarks on the others.

    One whose name is taken by another picture gets `prefix` as a folder, to tell them apart.
    """
    with project.reading() as db:
        rows = db.execute(
            "SELECT name, label, fingerprint FROM chips WHERE role = ?", (role,)
        ).fetchall()
    known = {(_file_name(name), label_key(label or ""), digest) for name, label, digest in rows}
    names = {name for name, _, _ in rows}
    fresh, repeats = {}, []
    for done, chip in enumerate(chips):
        report("Listing", done, len(chips))
        digest = imagery.fingerprint(chip)
        if (_file_name(chip.name), label_key(chip.label or ""), digest) in known:
            repeats.append(Remark(chip.name, "skipped", "It is already in the project."))
        else:
            name = next(name for name in _aliases(chip.name, prefix) if name not in names)
            names.add(name)
            fresh[replace(chip, name=name)] = digest
    return fresh, repeats


def _aliases(name: str, prefix: str) -> Iterator[str]:
    yield from (name, f"{prefix}/{name}")
    yield from (f"{prefix} ({number})/{name}" for number in itertools.count(2))


def _file_name(name: str) -> str:
    return name.rpartition("/")[2]


def _copy(image: Path, stem: Path, within: Path | None) -> Path:
    """Files are kept under numbers, as users' names don't suit every file system."""
    for file in filter(None, [image, *find_sidecars(image)]):
        leads_out = within and file.is_symlink() and not lies_within(file, within)
        if os.access(file, os.R_OK) and not leads_out:
            shutil.copyfile(file, f"{stem}{file.name[len(image.stem) :]}")
    return stem.with_suffix(image.suffix)


def _store(
    project: Project, copies: dict[Chip, str], role: Role, remarks: Sequence[Remark]
) -> Counter[str]:
    chips = list(copies)
    support = [stored.for_model() for stored in project.support()]
    if role == "support":
        rendering = _rendering(project, support + chips)
        verdicts = imagery.inspect_chips(support + chips, rendering)[len(support) :]
        kept = [chip for chip, v in zip(chips, verdicts, strict=True) if v.verdict != "skipped"]
        touched = _queries_touched(project, rendering, {copies[chip] for chip in kept})
        revised = judge_again(touched, rendering, support + kept)
    else:
        rendering = project.rendering if support else _rendering(project, chips)
        verdicts = imagery.inspect_chips(chips, rendering, support)
        kept, revised = chips, {}  # One that can't be read still gets its row in the results.
    with project.writing() as db:
        new_ids = project.insert_chips(db, kept, [copies[chip] for chip in kept], role)
        ids = dict(zip(kept, new_ids, strict=True))
        rows = [(ids.get(chip), verdict) for chip, verdict in zip(chips, verdicts, strict=True)]
        rows += [(None, remark) for remark in remarks]
        insert_remarks(db, role, rows)
        update_remarks(db, revised)
        if rendering:
            write_state(db, "rendering", rendering.model_dump(mode="json"))
    project.delete_files(project.relative(chip.path) for chip in chips if chip not in ids)
    return Counter(remark.verdict for _, remark in rows)


def _queries_touched(
    project: Project, rendering: Rendering | None, fingerprints: Collection[str]
) -> list[StoredChip]:
    """The queries whose verdict may change with these new labelled chips."""
    old, queries = project.rendering, project.chips("query")
    same_kind = (
        old and rendering and (old.band_count, old.units) == (rendering.band_count, rendering.units)
    )
    if not same_kind or not project.support():
        return queries
    with project.reading() as db:
        digests = dict(db.execute("SELECT id, fingerprint FROM chips"))
    return [stored for stored in queries if digests.get(stored.id) in fingerprints]


def _rendering(project: Project, chips: Sequence[Chip]) -> Rendering | None:
    """None where no chip suits the project's options. Classify will then say why."""
    try:
        return imagery.settle_rendering(chips, project.settings.rendering)
    except ImageryError:
        return None
