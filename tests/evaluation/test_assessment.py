import numpy as np
import pytest
from sklearn import metrics

from fsrs_core.evaluation.assessment import assess, wilson_interval


def test_the_figures_agree_with_scikit_learn():
    classes = list("abcd")
    truth, predicted = np.random.default_rng(0).choice(classes, (2, 200), p=[0.5, 0.3, 0.1, 0.1])
    found = assess(truth, predicted, classes)
    users, producers, f1, _ = metrics.precision_recall_fscore_support(truth, predicted)
    np.testing.assert_array_equal(found.matrix, metrics.confusion_matrix(truth, predicted))
    np.testing.assert_allclose([found.users, found.producers, found.f1], [users, producers, f1])
    assert found.overall == metrics.accuracy_score(truth, predicted)


def test_a_class_that_never_occurs_has_no_figure_rather_than_zero():
    found = assess(["a", "b"], ["a", "a"], ["a", "b", "c"])
    np.testing.assert_array_equal(found.users, [0.5, np.nan, np.nan])
    np.testing.assert_array_equal(found.producers, [1, 0, np.nan])
    np.testing.assert_allclose(found.f1, [2 / 3, 0, np.nan])


def test_ten_right_out_of_ten_is_not_certainty():
    assert wilson_interval(10, 10) == pytest.approx((10 / (10 + 1.96**2), 1), abs=1e-4)
