import os
import unicodedata
import zipfile
from types import SimpleNamespace

import pytest

from fsrs_core.errors import ImageryError, LimitError
from fsrs_core.imagery import collect, limits, unpack_zips, unzip

CLEAN = ["forêt/1.tif", "forêt/2.png", "河流/1.tif"]
CLASSES = ["forêt", "forêt", "河流"]


def touch(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(name.encode())
    return folder


def pack(path, names, encoding=None):
    """With `encoding`, names are stored as old tools store them: bare bytes, unmarked."""
    stand_ins = {
        name: chr(65 + i) * len(name.encode(encoding)) if encoding else name
        for i, name in enumerate(names)
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(stand_ins[name], name.encode())
    for name in names if encoding else ():
        path.write_bytes(path.read_bytes().replace(stand_ins[name].encode(), name.encode(encoding)))
    return path


def labels(source, **options):
    return [chip.label for chip in collect(source, **{"labelled": True, **options}).chips]


LAYOUTS = {
    "clean": CLEAN,
    "wrapped": [f"export/chips/{name}" for name in CLEAN],
    "littered": [
        *CLEAN,
        ".DS_Store",
        "__MACOSX/forêt/._1.tif",
        "河流/Thumbs.db",
        "河流/._1.tif",
        ".ipynb_checkpoints/1.png",
    ],
    "sidecars": [*CLEAN, "forêt/1.tfw", "forêt/1.tif.aux.xml", "forêt/1.tif.ovr", "forêt/2.PGW"],
    "upper case": ["forêt/1.TIF", "forêt/2.JPEG", "河流/1.Tiff"],
    "nested": ["forêt/2023/1.tif", "forêt/2024/may/1.tif", "河流/1.tif"],
    "split": ["test/forêt/1.tif", "train/forêt/1.tif", "train/河流/1.tif"],
    "macOS accents": [unicodedata.normalize("NFD", name) for name in CLEAN],
}


@pytest.mark.parametrize("names", LAYOUTS.values(), ids=LAYOUTS)
def test_folders_and_zips_as_people_have_them(tmp_path, names):
    for source in (touch(tmp_path / "folder", names), pack(tmp_path / "a.ZIP", names)):
        intake = collect(source, labelled=True)
        assert [chip.label for chip in intake.chips] == CLASSES
        assert not intake.remarks
        for chip in intake.chips:
            assert unicodedata.normalize("NFC", chip.path.read_text("utf-8")) == chip.name


@pytest.mark.parametrize(
    ("encoding", "classes"),
    [
        ("utf-8", ["forêt", "河流"]),
        ("gbk", ["森林", "河流"]),
        ("gbk", ["农田", "居民区", "机场"]),
        ("gbk", ["湖泊", "草地"]),
        ("cp850", ["forêt", "rivière"]),
        ("cp850", ["Gewässer", "Grünland"]),
        ("cp850", ["montaña", "río"]),
        ("cp866", ["лес", "река"]),
    ],
)
def test_zip_names_in_an_unmarked_encoding(tmp_path, encoding, classes):
    names = [f"{name}\\chip_{index:03}.tif" for name in classes for index in range(3)]
    assert sorted(set(labels(pack(tmp_path / "a.zip", names, encoding)))) == classes


def test_a_backslash_byte_within_a_character_is_no_separator_on_windows(tmp_path, monkeypatch):
    archive = pack(tmp_path / "a.zip", ["ソーラーパネル/1.tif", "はたけ/1.tif"], "cp932")
    monkeypatch.setattr(zipfile, "os", SimpleNamespace(**vars(os) | {"sep": "\\"}))
    assert labels(archive) == ["はたけ", "ソーラーパネル"]


def test_a_name_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(touch(tmp_path, [f"~old/{name}" for name in CLEAN]))
    assert labels("~old") == CLASSES


def test_what_is_left_out_is_named(tmp_path):
    touch(tmp_path, [*CLEAN, "overview.png", "notes.docx", "forêt/more.zip", "empty/.DS_Store"])
    intake = collect(tmp_path, labelled=True)
    assert [chip.name for chip in intake.chips] == CLEAN
    reasons = {remark.name: remark.reason for remark in intake.remarks}
    assert set(reasons) == {"overview.png", "notes.docx", "forêt/more.zip", "empty/"}
    assert "no images" in reasons["empty/"]
    assert labels(tmp_path, labelled=False) == ["forêt", "forêt", None, "河流"]


def test_spellings_of_a_class_are_one_class(tmp_path):
    names = ["train/Forest/1.tif", "train/Forest/2.tif", "val/forest/1.tif", "val/sea/1.tif"]
    assert labels(touch(tmp_path, names)) == ["Forest", "Forest", "Forest", "sea"]


def test_one_class_folder_and_one_file(tmp_path):
    touch(tmp_path, ["forest/1.tif"])
    assert labels(tmp_path) == ["forest"]
    assert [c.name for c in collect(tmp_path / "forest/1.tif", labelled=False).chips] == ["1.tif"]


@pytest.mark.parametrize(
    ("names", "source", "message"),
    [
        ([], "gone", "no file or folder"),
        (["a/.DS_Store"], "a", "holds no TIFF"),
        (["a/b.ecw"], "a", r"b\.ecw was skipped"),
        (["a/1.tif"], "a", "have no class"),
        (["1.tif"], "1.tif", "single file"),
        (["a.zip"], "a.zip", r"a\.zip is damaged"),
    ],
)
def test_sources_that_cannot_be_used(tmp_path, names, source, message):
    with pytest.raises(ImageryError, match=message):
        collect(touch(tmp_path, names) / source, labelled=True)


def test_links_are_followed_but_not_in_circles_or_out_of_bounds(tmp_path):
    root = touch(tmp_path / "root", ["forest/1.tif"])
    try:
        (root / "sea").symlink_to(touch(tmp_path / "outside", ["1.tif"]))
    except OSError:
        pytest.skip("this account can't make links")
    (root / "forest/again").symlink_to(root)
    assert labels(root) == ["forest", "sea"]
    assert labels(root, within=root) == ["forest"]


def test_zip_entries_stay_in_their_folder(tmp_path):
    names = [
        "../a.tif",
        "x/../../b.tif",
        "..\\..\\c.tif",
        f"{tmp_path.as_posix()}/d.tif",
        "C:\\e.tif",
    ]
    archive = pack(tmp_path / "a.zip", names)
    with zipfile.ZipFile(archive, "a") as opened:
        link = zipfile.ZipInfo("link.tif")
        link.external_attr = 0o120777 << 16
        opened.writestr(link, "../a.zip")
    remarks = unzip(archive, tmp_path / "one/two")
    assert [remark.name for remark in remarks] == ["link.tif"]
    written = list(tmp_path.rglob("*.tif"))
    assert len(written) == 5
    assert all(path.is_relative_to(tmp_path / "one/two") for path in written)


def test_one_bad_entry_leaves_the_rest(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("bad.tif", b"to be spoilt")
        archive.writestr("good.tif", b"good")
        archive.writestr("good.tif/under a file.tif", b"")
        archive.writestr("odd.tif", b"odd", zipfile.ZIP_BZIP2)
    (tmp_path / "a.zip").write_bytes(
        (tmp_path / "a.zip").read_bytes().replace(b"spoilt", b"SPOILT")
    )
    intake = collect(tmp_path / "a.zip", labelled=False)
    assert [chip.path.read_bytes() for chip in intake.chips] == [b"", b"good"]
    assert len(intake.remarks) == 3


def test_a_drop_of_zips_gives_a_class_each(tmp_path):
    pack(tmp_path / "forest.zip", ["1.tif"])
    pack(tmp_path / "sea.zip", ["sea/1.tif"])
    touch(tmp_path, ["broken.zip"])
    assert [remark.name for remark in unpack_zips(tmp_path)] == ["broken.zip"]
    assert labels(tmp_path) == ["forest", "sea"]


def test_a_lone_dropped_zip_names_its_chips_as_the_command_line_does(tmp_path):
    expected = collect(pack(tmp_path / "a.zip", CLEAN), labelled=True).chips
    assert unpack_zips(tmp_path) == []
    assert [c.name for c in collect(tmp_path, labelled=True).chips] == [c.name for c in expected]


@pytest.mark.parametrize(
    "limit", ["MAX_FILES", "MAX_FILES_PER_DROP", "MAX_UNPACKED_BYTES", "MAX_CLASSES"]
)
def test_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(LimitError, match="where the limit is 1"):
        collect(pack(tmp_path / "a.zip", CLEAN), labelled=True)


def test_names_too_long_for_this_system_are_kept_apart(tmp_path):
    with zipfile.ZipFile(tmp_path / "long.zip", "w") as archive:
        for middle in "ab":
            archive.writestr(f"{'森林' * 50}{middle}{'x' * 20}.png", middle)
    chips = collect(tmp_path / "long.zip", labelled=False).chips
    assert sorted(chip.path.read_text() for chip in chips) == ["a", "b"]
