import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fsrs_core import FewShotClassifier
from fsrs_core.explain import Overview, suspect_labels
from fsrs_core.explain.review import review_queue
from fsrs_core.imagery import Chip, collect


def clusters(sizes, spread=0.05):
    group = np.repeat(np.arange(len(sizes)), sizes)
    vectors = np.eye(16)[group] + np.random.default_rng(0).normal(0, spread, (len(group), 16))
    return group, vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_the_queue_visits_each_doubtful_group_before_any_twice():
    group, vectors = clusters([30, 30, 30, 30, 1])
    top = np.array([0.5, 0.55, 0.6, 0.99, 0.5])[group]
    picks = review_queue(np.stack([top, 1 - top], 1), vectors, 3)
    assert sorted(group[picks]) == [0, 1, 2]


@given(st.integers(0, 25), st.integers(0, 30), st.sampled_from([0, 0.3]), st.sampled_from([0.5, 1]))
def test_the_queue_never_repeats_a_chip(chips, length, spread, top):
    _, vectors = clusters([chips], spread)
    picks = review_queue(np.tile([top, 1 - top], (chips, 1)), vectors, length)
    assert len(set(picks)) == len(picks) == min(chips, length)


def test_the_queue_leaves_out_labelled_and_unreadable_chips(tiny_model, query_dir, tmp_path):
    chips = [Chip(tmp_path / "gone.png", "gone.png"), *collect(query_dir, labelled=False).chips]
    predictions = tiny_model.predict(chips).with_analyst_labels({1: "sand"})
    assert sorted(Overview.of(tiny_model, predictions).queue(99)) == list(range(2, 19))


def test_a_chip_in_the_wrong_folder_is_pointed_out(tiny_model, query_dir):
    def suspects(model):
        found = suspect_labels(model.support.held_out.numpy(), model.support.labels.numpy())
        return [
            (model.support.chips[each.chip].name, model.classes[each.likelier]) for each in found
        ]

    assert suspects(tiny_model) == []
    stray = Chip(query_dir / "water" / "00.png", "stray.png", "sand")
    model = FewShotClassifier(backbone="tiny").fit([*tiny_model.support.chips, stray])
    assert suspects(model) == [("stray.png", "water")]


def test_the_only_chip_of_a_class_is_not_a_suspect():
    assert suspect_labels(np.array([[np.nan, np.nan], [0.1, 0.9]]), np.array([0, 1])) == []
