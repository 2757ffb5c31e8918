import numpy as np
import pytest
from scipy.spatial.distance import cdist

from fsrs_core.explain import Overview, projection
from fsrs_core.explain.projection import name_lines, project

LAYOUTS = ["pca", "tsne"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_alike_chips_lie_together_even_past_the_landmarks(layout, monkeypatch):
    monkeypatch.setattr(projection, "LANDMARKS", 90)
    group = np.arange(600) % 3
    vectors = np.eye(20)[group] + np.random.default_rng(0).normal(0, 0.08, (600, 20))
    points = project(vectors.astype(np.float32), layout)
    centres = np.stack([points[group == each].mean(0) for each in range(3)])
    np.testing.assert_array_equal(cdist(points, centres).argmin(1), group)
    assert len(np.unique(points, axis=0)) == 600


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("vectors", [np.ones((1, 4)), np.ones((30, 4)), np.eye(2), np.eye(9)])
def test_few_or_identical_chips_still_get_places(layout, vectors):
    points = project(vectors.astype(np.float32), layout)
    assert points.shape == (len(vectors), 2)
    assert np.isfinite(points).all()


def test_names_step_aside_for_each_other_or_give_way():
    places = np.array([[0.5, 0.5]] * 5 + [[0.9, 0.5]], np.float32)
    assert name_lines(places, ["forest"] * 6) == [1, -1, 2, -2, 0, 1]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_query_lies_nearest_its_own_prototype(tiny_model, query_dir, layout):
    predictions = tiny_model.predict(query_dir)
    support, queries, prototypes = Overview.of(tiny_model, predictions).project(layout)
    assert (len(support), len(queries), len(prototypes)) == (12, 18, 3)
    nearest = [tiny_model.classes[index] for index in cdist(queries, prototypes).argmin(1)]
    assert nearest == [chip.label for chip in predictions.chips]
