import shutil

import numpy as np
import pytest
import rasterio

from fsrs_core.errors import Cancelled, ImageryError
from fsrs_core.imagery import RenderingOptions, footprint
from fsrs_core.progress import reporting_to
from fsrs_core.project import classify, load_results, preview
from fsrs_core.project.intake import add_files, add_upload
from fsrs_core.project.remarks import list_remarks


@pytest.fixture
def upload(tmp_path):
    folder = tmp_path / "0123abcd"
    folder.mkdir()
    return folder


def labels(project):
    return sorted(stored.training_label for stored in project.support())


def test_dropping_the_same_files_again_adds_nothing(filled_project, support_dir):
    assert add_files(filled_project, support_dir, "support") == {"skipped": 12}
    assert len(filled_project.support()) == 12


def test_another_picture_under_a_taken_name_gets_its_folder(filled_project, draw_chips, tmp_path):
    add_files(filled_project, draw_chips(tmp_path / "north", 1, seed=7), "query")
    names = [stored.chip.name for stored in filled_project.chips("query")]
    assert names[-1] == "north/water/00.png"
    assert len(set(names)) == 21


def test_no_two_chips_share_a_name_however_many_drops_reuse_it(empty_project, draw_chips, upload):
    for seed in range(4):
        add_upload(empty_project, draw_chips(upload, 1, seed), "query")
    names = [stored.chip.name for stored in empty_project.chips()]
    assert len(set(names)) == len(names) == 12
    assert names[-1] == "later (3)/water/00.png"


def test_a_broken_support_chip_is_left_out_and_a_broken_query_kept(
    empty_project, draw_chips, tmp_path
):
    folder = draw_chips(tmp_path / "chips", 2)
    (folder / "sand" / "00.png").write_bytes(b"")
    assert add_files(empty_project, folder, "support") == {"taken": 5, "skipped": 1}
    add_files(empty_project, folder, "query")
    assert [len(empty_project.chips(role)) for role in ("support", "query")] == [5, 6]
    skipped = [(row[2], bool(row[4])) for row in list_remarks(empty_project) if row[3] == "skipped"]
    assert skipped == [("sand/00.png", True)] * 2


def test_a_zip_is_opened_and_a_damaged_one_beside_it_reported(empty_project, support_dir, upload):
    for name in ("forest", "water"):
        shutil.make_archive(upload / name, "zip", support_dir / name)
    (upload / "sand.zip").write_bytes(b"PK broken")
    assert add_upload(empty_project, upload, "support") == {"taken": 8, "skipped": 1}
    assert set(labels(empty_project)) == {"forest", "water"}
    assert not upload.exists()


def test_a_table_in_the_drop_gives_the_labels(empty_project, support_dir, upload):
    for name in ("forest", "water"):
        shutil.copy(support_dir / name / "00.png", upload / f"{name}.png")
    (upload / "labels.csv").write_text("file;label\nforest.png;007\nwater.png;NA\n")
    add_upload(empty_project, upload, "support")
    assert labels(empty_project) == ["007", "NA"]


def test_a_dropped_table_cannot_name_files_outside_the_drop(empty_project, support_dir, upload):
    (upload / "labels.csv").write_text(f"file,label\n{support_dir / 'sand' / '00.png'},sand\n")
    with pytest.raises(ImageryError, match=r"^The drop gives no chips"):
        add_upload(empty_project, upload, "support")
    assert empty_project.chips() == []


def test_loose_files_join_the_class_aimed_at_but_class_folders_keep_theirs(
    empty_project, support_dir, query_dir
):
    add_files(empty_project, query_dir / "sand", "support", "dune")
    add_files(empty_project, support_dir, "support", "dune")
    assert labels(empty_project) == ["dune"] * 6 + ["forest"] * 4 + ["sand"] * 4 + ["water"] * 4


def test_sidecars_stay_with_their_image(empty_project, support_dir, upload):
    from rasterio.crs import CRS

    shutil.copy(support_dir / "sand" / "00.png", upload / "a.b.png")
    (upload / "a.b.pgw").write_text("0.001\n0\n0\n-0.001\n10.0005\n49.9995\n")
    (upload / "a.b.prj").write_text(CRS.from_epsg(4326).to_wkt())
    add_upload(empty_project, upload, "query")
    assert footprint(empty_project.chips()[0].chip)[0] == pytest.approx((10, 50))


def test_cancelling_leaves_neither_chips_nor_files(empty_project, support_dir):
    def cancel_late(progress):
        if progress.task == "Checking chips":
            raise Cancelled

    with reporting_to(cancel_late), pytest.raises(Cancelled):
        add_files(empty_project, support_dir, "support")
    assert empty_project.chips() == []
    assert not list(empty_project.folder.rglob("*.png"))


def test_a_preview_changes_nothing_until_it_is_adopted(filled_project):
    swapped = RenderingOptions(bands=(3, 2, 1))
    _, plain = preview.preview(filled_project, RenderingOptions())
    _, samples = preview.preview(filled_project, swapped)
    assert samples[0].picture != plain[0].picture
    assert filled_project.rendering.bands == (1, 2, 3)
    preview.adopt(filled_project, swapped)
    assert filled_project.rendering.bands == filled_project.settings.rendering.bands == (3, 2, 1)


def verdicts(project):
    return {name: (verdict, reason) for _, _, name, verdict, reason in list_remarks(project)}


def test_a_file_given_again_has_one_remark_and_leaves_no_copy(empty_project, draw_chips, tmp_path):
    cut = draw_chips(tmp_path, 1) / "sand" / "cut.tif"
    cut.write_bytes(b"II*\0")
    for _ in range(2):
        add_files(empty_project, tmp_path, "support")
    assert [row[2] for row in list_remarks(empty_project)].count("sand/cut.tif") == 1
    assert not list(empty_project.folder.rglob("*.tif"))


@pytest.mark.parametrize("has_support", [False, True])
def test_a_query_that_later_comes_as_a_labelled_chip_is_named(
    empty_project, support_dir, query_dir, has_support
):
    if has_support:
        add_files(empty_project, support_dir, "support")
    add_files(empty_project, query_dir / "sand", "query")
    assert verdicts(empty_project)["05.png"] == ("taken", "")
    add_files(empty_project, query_dir, "support")
    assert 'also a labelled chip of "sand"' in verdicts(empty_project)["05.png"][1]


def test_naming_the_bands_of_other_files_makes_them_usable(filled_project, support_dir, tmp_path):
    with rasterio.open(support_dir / "sand" / "00.png") as chip:
        stack = np.concatenate([chip.read()[::-1], 255 - chip.read()])
    with rasterio.open(tmp_path / "six.tif", "w", "GTiff", 32, 32, 6, dtype="uint8") as file:
        file.write(stack)
    add_files(filled_project, tmp_path / "six.tif", "query")
    assert "What the model sees" in verdicts(filled_project)["six.tif"][1]

    preview.adopt(filled_project, RenderingOptions(other_bands=(3, 2, 1)))
    classify(filled_project)
    assert verdicts(filled_project)["six.tif"] == ("taken", "")
    assert load_results(filled_project).predictions.labels[-1] == "sand"


def test_a_sidecar_that_links_out_of_bounds_is_not_copied(empty_project, draw_chips, tmp_path):
    root = draw_chips(tmp_path / "root", 1)
    (tmp_path / "private.txt").write_text("private")
    (root / "sand" / "00.prj").symlink_to(tmp_path / "private.txt")
    add_files(empty_project, root, "support", within=root)
    assert (len(empty_project.chips()), list(empty_project.folder.rglob("*.prj"))) == (3, [])
