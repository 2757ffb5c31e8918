"""Several methods on the same episodes of one data set."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from fsrs_core.evaluation.datasets import class_key, embed_data_set, of_classes
from fsrs_core.evaluation.episodes import Protocol, check_sizes, draw_episodes
from fsrs_core.evaluation.protocol import FeatureSet, class_variances, score_episodes
from fsrs_core.imagery import Chip, RenderingOptions, collect, settle_rendering
from fsrs_core.inference.embedding import Embedder
from fsrs_core.inference.pixels import affordable_views
from fsrs_core.storage import StrPath
from fsrs_core.training.checkpoints import Trained, load_recipe


def features_of(trained: Trained, chips: Sequence[Chip], views: int = 1) -> FeatureSet:
    """Labelled chips as episodes take them, in the rendering that they settle on."""
    rendering = settle_rendering(chips, RenderingOptions())
    return embed_data_set(chips, Embedder(trained.recipe, trained.weights_id, rendering), views)


def evaluate_methods(
    data: StrPath,
    methods: Sequence[str | None],
    protocol: Protocol,
    *,
    classes: Sequence[str] = (),
    transductive: bool = True,
    backbone: str | None = None,
    checkpoint: StrPath | None = None,
    bands: str | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    precision: str = "auto",
) -> list[dict[str, Any]]:
    """One record for each method, as `fsrs evaluate --json` prints it."""
    intake = collect(data, labelled=True)
    chips = of_classes(intake.chips, classes) if classes else intake.chips
    sizes = Counter(chip.label or "" for chip in chips)
    check_sizes(sizes, protocol)
    ways = protocol.ways or len(sizes)
    rendering = settle_rendering(chips, RenderingOptions.of_bands(bands))
    results = []
    for trained in [load_recipe(method, backbone, checkpoint, settings) for method in methods]:
        recipe = trained.recipe
        embedder = Embedder(recipe, trained.weights_id, rendering, device, precision)
        views = affordable_views(recipe.support_views, ways * protocol.shots)
        features = embed_data_set(chips, embedder, views)
        episodes = draw_episodes(features.labels, features.classes, protocol)
        score = score_episodes(recipe, features, episodes, transductive)
        within, between = class_variances(recipe, features, episodes)
        base = {class_key(name) for name in trained.base_classes}
        seen = [name for name in features.classes if class_key(name) in base]
        notes = [*map(str, intake.remarks), *trained.notes]
        if skipped := len(chips) - len(features.labels):
            notes.append(f"{skipped:,} images could not be read, and were left out.")
        if seen:
            notes.append(
                f"The checkpoint of {recipe.name} was trained on base classes that are also test "
                f"classes here, so its score may be too high: {', '.join(seen)}."
            )
        results.append(
            {
                "method": recipe.name,
                "accuracy": score.accuracy,
                "ci95": score.ci95,
                "backbone": recipe.backbone.name,
                **asdict(protocol),
                "ways": ways,
                "transductive": transductive and recipe.transductive,
                "per_class": score.per_class,
                "variance_within": within,
                "variance_between": between,
                "seen_in_training": seen,
                "notes": notes,
            }
        )
    return results
