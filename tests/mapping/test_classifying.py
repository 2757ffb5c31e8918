import numpy as np
import pytest
import shapely
from affine import Affine

from fsrs_core import FewShotClassifier
from fsrs_core.errors import Cancelled, ImageryError, LimitError
from fsrs_core.imagery import Rendering
from fsrs_core.inference import embedding
from fsrs_core.mapping import planning
from fsrs_core.mapping.classifying import classify_cells, map_scene
from fsrs_core.mapping.grid import Size
from fsrs_core.mapping.planning import lay_grid, matched_size
from fsrs_core.mapping.scene import Scene
from fsrs_core.progress import reporting_to


def names(class_map):
    return np.array(["", *class_map.classes])[class_map.labels]


def test_each_cell_gets_the_class_of_its_chip(tiny_model, scene, mosaic):
    assert (names(map_scene(tiny_model, scene)) == mosaic.truth).all()


def test_ragged_edges_are_covered_and_nodata_is_skipped(tiny_model, write_scene, mosaic, tmp_path):
    pixels = mosaic.pixels[:, :90, :131].copy()
    pixels[:, :32, :40] = 0
    class_map = map_scene(tiny_model, Scene.open(write_scene(tmp_path / "s.tif", pixels, nodata=0)))
    assert class_map.labels.shape == (3, 5)
    assert np.flatnonzero(class_map.labels == 0).tolist() == [0]
    assert class_map.pixels.sum() == 90 * 131 - 32 * 40
    assert np.isnan(class_map.confidence).sum() == 1


def test_data_is_counted_alike_in_blocks_of_any_shape(scene, monkeypatch):
    grid, area = lay_grid(scene, Size(25, 25)), shapely.box(7, 9, 150, 80)
    in_one = planning.count_data_pixels(scene, grid, area)
    monkeypatch.setattr(planning, "_BLOCK_VALUES", 5_000)
    assert (planning.count_data_pixels(scene, grid, area) == in_one).all()
    assert in_one.sum() == area.area


def test_only_the_area_of_interest_is_mapped_and_counted(tiny_model, scene):
    class_map = map_scene(tiny_model, scene, area=shapely.box(40, 10, 70, 30))
    assert np.flatnonzero(class_map.labels).tolist() == [1, 2]
    assert class_map.pixels.sum() == 30 * 20


def test_unsuitable_bands_are_an_error_and_not_an_empty_map(tiny_model, write_scene, tmp_path):
    path = write_scene(tmp_path / "radar.tif", np.ones((2, 64, 64), np.uint8))
    with pytest.raises(ImageryError, match=r"radar\.tif: It has 2 bands"):
        map_scene(tiny_model, Scene.open(path))


def test_a_cancelled_map_goes_on_where_it_stopped(tiny_model, scene):
    grid = lay_grid(scene, Size(32, 32), Size(16, 16))
    heard = []

    def cancel_part_way(progress):
        if progress.task == "Mapping" and progress.done >= 32:
            raise Cancelled

    with reporting_to(cancel_part_way), pytest.raises(Cancelled):
        map_scene(tiny_model, scene, grid)
    with reporting_to(heard.append):
        resumed = map_scene(tiny_model, scene, grid)
    assert (heard[0].done, heard[-1].done) == (32, 60)
    afresh = map_scene(tiny_model, scene, grid)
    assert (resumed.labels == afresh.labels).all()
    assert resumed.confidence == pytest.approx(afresh.confidence)


def test_a_refitted_model_maps_again_without_reading_a_window(tiny_model, scene, monkeypatch):
    before = map_scene(tiny_model, scene)
    swap = {"forest": "sand", "sand": "forest", "water": "water"}
    support = [type(c)(c.path, c.name, swap[c.label]) for c in tiny_model.support.chips]
    monkeypatch.setattr(embedding, "read_chip", None)
    after = map_scene(tiny_model.refit(support), scene)
    assert names(after).ravel().tolist() == [swap[name] for name in names(before).ravel()]


def test_any_share_of_the_cells_can_be_classified_alone(tiny_model, scene):
    whole, cells = map_scene(tiny_model, scene), np.array([13, 2, 5])
    (part,) = classify_cells(tiny_model, scene, whole.grid, cells)
    assert (part.labels == whole.labels.flat[cells]).all()


def test_a_model_is_matched_to_a_scene_of_twice_its_resolution(
    scene, mosaic, write_scene, tmp_path
):
    grid = lay_grid(scene, Size(32, 32))
    chips = [
        scene.chip(grid.window(cell), str(name)) for cell, name in enumerate(mosaic.truth.flat)
    ]
    model = FewShotClassifier(backbone="tiny").fit(chips)
    pixels = mosaic.pixels.repeat(2, axis=1).repeat(2, axis=2)
    finer = write_scene(tmp_path / "finer.tif", pixels, scene.transform @ Affine.scale(0.5))
    class_map = map_scene(model, Scene.open(finer))
    assert class_map.grid.window_size == (64, 64)
    assert (names(class_map) == mosaic.truth).all()


@pytest.mark.parametrize(
    ("crs", "transform", "size"),
    [
        ("EPSG:32633", Affine(10.1, 0, 500_000, 0, -10.1, 5e6), (64, 64)),
        ("EPSG:3857", Affine(10, 0, 0, 0, -10, 8_399_738), (128, 128)),  # At 60 degrees north.
        ("EPSG:4326", Affine(9e-5, 0, 10, 0, -9e-5, 60), (128, 64)),
        (None, None, (64, 64)),
    ],
)
def test_windows_cover_the_same_ground_as_the_chips(crs, transform, size, write_scene, tmp_path):
    path = write_scene(tmp_path / "s.tif", np.ones((1, 8, 8), np.uint8), transform, crs)
    assert matched_size(Scene.open(path), Rendering(ground_resolution=10, chip_size=64)) == size


def test_a_scene_far_too_coarse_for_the_model_is_refused(scene):
    with pytest.raises(ImageryError, match="too coarse"):
        matched_size(scene, Rendering(ground_resolution=0.3, chip_size=64))


def test_too_many_cells_are_refused_before_any_work(painted_map):
    with pytest.raises(LimitError, match="larger stride"):
        lay_grid(painted_map([[1]], stride=10_000).scene, Size(64, 64), Size(1, 1))
