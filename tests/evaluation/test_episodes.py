import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from fsrs_core.errors import ImageryError
from fsrs_core.evaluation.episodes import Protocol, draw_episodes
from fsrs_core.evaluation.protocol import FeatureSet, score_episodes
from fsrs_core.training.checkpoints import load_recipe

NAMES = list("abcdef")
LABELS = torch.arange(6).repeat_interleave(torch.tensor([9, 10, 12, 30, 9, 15]))


@settings(max_examples=40)
@given(
    st.builds(
        Protocol,
        ways=st.sampled_from([2, 5, None]),
        shots=st.integers(1, 4),
        queries=st.integers(1, 5),
        episodes=st.integers(1, 6),
        mix=st.sampled_from(["balanced", "dirichlet", "few"]),
        seed=st.integers(0, 99),
    )
)
def test_episodes_are_seeded_rightly_labelled_and_use_no_chip_twice(protocol):
    episodes, again = (draw_episodes(LABELS, NAMES, protocol) for _ in range(2))
    assert torch.equal(episodes.queries, again.queries)
    assert torch.equal(LABELS[episodes.support], episodes.classes[:, episodes.support_labels])
    assert torch.equal(LABELS[episodes.queries], episodes.classes.gather(1, episodes.query_labels))
    rows = torch.cat([episodes.support, episodes.queries], 1)
    assert all(len(row.unique()) == len(row) for row in rows)
    present = 2 if protocol.mix == "few" else protocol.ways or 6
    assert episodes.queries.shape[1] == present * protocol.queries


def test_too_few_images_names_the_class():
    with pytest.raises(ImageryError, match="class a has 9 usable images"):
        draw_episodes(LABELS, NAMES, Protocol(shots=5, queries=5))


def test_batched_episodes_equal_a_literal_loop():
    noise = torch.randn(len(LABELS), 1, 216, generator=torch.Generator().manual_seed(0))
    features = noise + 0.3 * LABELS[:, None, None]
    episodes = draw_episodes(LABELS, NAMES, Protocol(3, 2, 5, 50))
    recipe = load_recipe("protonet", "tiny").recipe
    score = score_episodes(recipe, FeatureSet(features, LABELS, NAMES), episodes)
    pooled, each = features[:, 0, :24], []
    for support, queries in zip(episodes.support, episodes.queries, strict=True):
        nearest = torch.cdist(pooled[queries], pooled[support].view(3, 2, -1).mean(1)).argmin(1)
        each.append(100 * (LABELS[support[2 * nearest]] == LABELS[queries]).float().mean())
    assert score.accuracy == pytest.approx(float(torch.stack(each).mean()), abs=1e-3)
    assert score.ci95 == pytest.approx(1.96 * float(torch.stack(each).std()) / 50**0.5, abs=1e-3)
