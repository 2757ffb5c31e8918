import numpy as np
import pytest
import shapely

from fsrs_core.errors import FsrsError
from fsrs_core.export.tables import accuracy_table
from fsrs_core.imagery import Chip, PixelWindow, save_window
from fsrs_core.mapping.classifying import map_scene
from fsrs_core.mapping.estimates import estimate
from fsrs_core.mapping.sampling import assess_map, draw_sample


def label(sample, class_map, truth):
    for cell in sample.cells:
        cell.true = "abc"[truth.flat[class_map.grid.cell_at(*cell.window[:2])] - 1]
    return sample


def frame(window):
    return shapely.box(
        window.col, window.row, window.col + window.width, window.row + window.height
    )


def test_estimates_equal_the_textbook_equations():
    counts = np.array([[66, 3, 6], [5, 55, 15], [2, 12, 151]])
    areas = np.array([18_000.0, 13_500, 288_000])
    mapped, true = np.divmod(np.repeat(np.arange(9), counts.ravel()), 3)
    found = estimate(areas, mapped, true, np.ones(len(true)))

    weights, n = areas / areas.sum(), counts.sum(1)
    within = counts / n[:, None]
    shares, users = weights[:, None] * within, within.diagonal()
    spread = within * (1 - within) / (n[:, None] - 1)
    assert found.shares == pytest.approx(shares)
    assert found.overall[:2] == pytest.approx(
        (shares.trace(), (weights**2 @ spread.diagonal()) ** 0.5)
    )
    for j in range(3):
        total = areas.sum() * shares[:, j].sum()
        assert found.areas[j][:2] == pytest.approx((total, (areas**2 @ spread[:, j]) ** 0.5))
        assert found.users[j][:2] == pytest.approx((users[j], spread[j, j] ** 0.5))
        producers = shares[j, j] / shares[:, j].sum()
        omitted = sum(areas[i] ** 2 * spread[i, j] for i in range(3) if i != j)
        variance = areas[j] ** 2 * (1 - producers) ** 2 * spread[j, j] + producers**2 * omitted
        assert found.producers[j][:2] == pytest.approx((producers, variance**0.5 / total))


def test_intervals_hold_the_truth_and_mend_a_biased_map(painted_map):
    random = np.random.default_rng(0)
    truth = random.choice([1, 2, 3], (40, 40), p=[0.7, 0.2, 0.1])
    class_map = painted_map(np.where(random.random(truth.shape) < 0.2, 2, truth), crs=None, cut=8)
    true_area = class_map.pixels[truth == 1].sum()
    true_accuracy = np.average(class_map.labels == truth, weights=class_map.pixels)
    found = [
        assess_map(label(draw_sample(class_map, [], 100, seed), class_map, truth)).estimates
        for seed in range(150)
    ]
    assert class_map.sum_by_value(class_map.pixels)[0] < 0.85 * true_area
    assert np.mean([each.areas[0].value for each in found]) == pytest.approx(true_area, rel=0.01)
    assert np.mean([each.areas[0].low < true_area < each.areas[0].high for each in found]) > 0.9
    assert np.mean([each.overall.low < true_accuracy < each.overall.high for each in found]) > 0.9


def test_a_sample_with_no_error_does_not_claim_certainty(painted_map):
    class_map = painted_map(np.repeat([[1, 2]], 30, axis=0))
    accuracy = assess_map(label(draw_sample(class_map, [], 20, 0), class_map, class_map.labels))
    assert accuracy.estimates.overall.value == pytest.approx(1)
    assert accuracy.estimates.overall.low == pytest.approx(0.839, abs=0.001)
    assert accuracy.estimates.areas[0].low < accuracy.mapped_areas[0]
    assert accuracy_table(accuracy)["truly_b"].tolist()[:2] == [0, 10]


def test_nothing_is_estimated_until_every_class_has_labels(painted_map):
    sample = draw_sample(painted_map([[1, 1, 1, 2, 2, 2]]), [], 6, 0)
    for cell in sample.cells:
        cell.true = "a" if cell.mapped == "a" else None
    with pytest.raises(FsrsError, match="mapped as b"):
        assess_map(sample)


def test_the_sample_keeps_away_from_training_windows_and_files(tiny_model, scene, tmp_path):
    window, cut_out = PixelWindow(20, 20, 32, 32), PixelWindow(96, 64, 32, 32)
    save_window(scene.chip(cut_out), tmp_path / "cut.tif")
    training = [scene.chip(window), Chip(tmp_path / "cut.tif", "cut"), *tiny_model.support.chips]
    sample = draw_sample(map_scene(tiny_model, scene).with_best_labels(), training, 100)
    assert len(sample.cells) == 15 - 4 - 1
    taken = frame(window) | frame(cut_out)
    assert all((frame(cell.window) & taken).area == 0 for cell in sample.cells)


def test_a_class_that_lies_wholly_under_training_chips_is_left_out_and_named(painted_map):
    class_map = painted_map([[2, 1, 1, 1]])
    sample = draw_sample(class_map, [class_map.scene.chip(class_map.grid.extent(0))], 10)
    accuracy = assess_map(label(sample, class_map, class_map.labels))
    assert (accuracy.names, list(accuracy.left_out)) == (["a"], ["b"])
