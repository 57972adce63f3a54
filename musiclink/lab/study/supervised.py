"""Supervised matching: a classifier learns on train, keeps its best epoch on valid, and is scored on test."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from musiclink.core.progress import Progress
from musiclink.embeddings import ModelSpec
from musiclink.lab.study.datasets import Dataset
from musiclink.lab.study.plan import Plan
from musiclink.lab.study.results import quality

# Given pairs of rows, the log-odds that each is a match.
Classifier = Callable[[np.ndarray], np.ndarray]

# The authors' settings for EMTransformer.
RATE, BATCH = 2e-5, 16


def fine_tuned(
    dataset: Dataset, model: ModelSpec, plan: Plan, seed: int, checkpoint: Path, progress: Progress
) -> Classifier:
    from musiclink.training.encoders import EncoderRecipe, fit_encoder

    def texts(pairs: np.ndarray) -> pl.DataFrame:
        left, right = dataset.left.texts.gather(pairs[:, 0]), dataset.right.texts.gather(pairs[:, 1])
        return pl.DataFrame({"left": left, "right": right, "label": pairs[:, 2]})

    recipe = EncoderRecipe(
        str(Path(model.checkpoint).expanduser()) if model.checkpoint.startswith("~") else model.checkpoint,
        length=plan.length,
        rate=RATE,
        batch=BATCH,
        epochs=plan.epochs,
        seed=seed,
        weight_decay=0,
        special_tokens=(),
    )
    train, valid = (texts(dataset.splits[split]) for split in ("train", "valid"))
    classifier = fit_encoder(train, valid, recipe, checkpoint, progress)
    return lambda pairs: classifier.log_odds(texts(pairs))


def classifier_quality(classifier: Classifier, pairs: np.ndarray) -> dict[str, float]:
    matched, true = classifier(pairs) > 0, pairs[:, 2] == 1
    return quality(int((matched & true).sum()), int(matched.sum()), int(true.sum()))
