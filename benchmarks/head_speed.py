"""Work on features that are already there: episodes beside EasyFSL's, and how a fit scales."""

import torch
from torch.utils.data import DataLoader

from benchmarks import data, rivals
from benchmarks.timing import fastest
from fsrs_core.evaluation.episodes import Protocol, draw_episodes
from fsrs_core.evaluation.protocol import FeatureSet, score_episodes
from fsrs_core.inference.head import Head
from fsrs_core.methods.base import Task
from fsrs_core.nn.neck import summary_widths
from fsrs_core.study import features_of
from fsrs_core.training.checkpoints import load_recipe

EPISODES = 3000


def easyfsl_episodes(found: FeatureSet, shots: int) -> None:
    """Its documented path for cached features."""
    from easyfsl.datasets import FeaturesDataset
    from easyfsl.methods import PrototypicalNetworks
    from easyfsl.samplers import TaskSampler
    from easyfsl.utils import evaluate

    # Its sampler passes an argument that torch's base class no longer takes.
    torch.utils.data.Sampler.__init__ = lambda self, data_source=None: None
    pooled = found.features[:, 0, : rivals.POOLED].clone()
    features = FeaturesDataset(found.labels.tolist(), pooled, list(found.classes))
    sampler = TaskSampler(features, n_way=5, n_shot=shots, n_query=15, n_tasks=EPISODES)
    loader = DataLoader(features, batch_sampler=sampler, collate_fn=sampler.episodic_collate_fn)
    evaluate(PrototypicalNetworks(), loader, device="cpu", use_tqdm=False)


def episodes() -> None:
    trained = load_recipe("protonet")
    found = features_of(trained, data.drawn("ucm"))

    def ours(shots: int) -> None:
        drawn = draw_episodes(found.labels, found.classes, Protocol(5, shots, 15, EPISODES))
        score_episodes(trained.recipe, found, drawn)

    print("\n| `protonet` episodes/s | Ours | EasyFSL | Ratio |\n|---|---|---|---|")
    for shots in (1, 5):
        mine = EPISODES / fastest(lambda k=shots: ours(k))
        theirs = EPISODES / fastest(lambda k=shots: easyfsl_episodes(found, k))
        print(f"| 5-way {shots}-shot | {mine:,.0f} | {theirs:,.0f} | {mine / theirs:.1f}x |")


def fits() -> None:
    recipe = load_recipe("auto").recipe
    width = sum(summary_widths(recipe.backbone))
    print("\n| `auto`'s head, on random features | Seconds |\n|---|---|")
    for classes, shots in ((10, 5), (100, 5), (10, 50), (10, 500)):
        labels = torch.arange(classes).repeat_interleave(shots)
        text = torch.randn(1, classes, recipe.backbone.dim)
        support, unlabelled = torch.randn(1, len(labels), 1, width), torch.randn(1, 1000, width)
        task = Task(support, labels, classes, unlabelled, text)
        seconds = fastest(lambda task=task: Head.fit(recipe, task), repeats=1 + (shots < 500))
        print(f"| {classes} classes x {shots} chips, 1,000 unlabelled | {seconds:.2f} |")


if __name__ == "__main__":
    episodes()
    fits()
