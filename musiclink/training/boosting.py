"""Fits gradient-boosted trees with LightGBM, and turns them into the arrays that linking reads."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from musiclink.core.extras import needing
from musiclink.matching.context import CONTEXT_FEATURES
from musiclink.matching.features import PAIR_FEATURES
from musiclink.matching.format_1_features import FORMAT_1_FEATURES
from musiclink.matching.meanings import MEANING_FEATURES
from musiclink.matching.trees import Trees
from musiclink.training.jobs import labelled

with needing("train"):
    import lightgbm

SLOPES = {**PAIR_FEATURES, **CONTEXT_FEATURES, **MEANING_FEATURES, **FORMAT_1_FEATURES}
# These describe a whole run, so that one log's labels can teach nothing of them.
RUN_FEATURES = ("source_coverage", "unnamed_rate", "source_songs", *FORMAT_1_FEATURES)


def fit_trees(
    pairs: pl.DataFrame,
    features: Sequence[str],
    *,
    trees: int,
    depth: int,
    rate: float,
    seed: int = 0,
    onto: str | None = None,
    **others: Any,
) -> Trees:
    """From pairs with a `label`, and perhaps a `weight`. Their score is one to add `onto` that column, if any.

    The `others` are LightGBM's settings.
    """
    settings = {"max_depth": depth, "num_leaves": 2**depth * 3 // 4, "learning_rate": rate, "seed": seed, **others}
    start = pairs[onto].to_numpy() if onto else None
    return as_arrays(_boosted(pairs, features, trees, settings, start), features, depth)


def boosted_on(base: Trees, pairs: pl.DataFrame, *, trees: int, depth: int, rate: float) -> Trees:
    """`base`, and after it new trees that mend what it gets wrong on these pairs."""
    if len(pairs) < 2:
        return base
    # LightGBM counts a leaf's pairs by their curvature, so any least count would bar splitting off the sure ones.
    settings = {"max_depth": depth, "num_leaves": 2**depth, "learning_rate": rate, "min_data_in_leaf": 0}
    without_run = pairs.with_columns(**dict.fromkeys(RUN_FEATURES, 0))
    booster = _boosted(without_run, base.features, trees, settings, base.log_odds(pairs))
    added = as_arrays(booster, base.features, base.splits.shape[1].bit_length())
    arrays = (np.vstack([getattr(part, name) for part in (base, added)]) for name in ("splits", "thresholds", "leaves"))
    return Trees(base.features, *arrays)


def out_of_fold(pairs: pl.DataFrame, fit: Callable[[pl.DataFrame], Trees]) -> pl.DataFrame:
    """Sets `trees`: each pair's score by trees that never saw its song, which is how they will do on a new log."""
    scores = np.zeros(len(pairs), np.float32)
    for fold in pairs["fold"].unique():
        is_held_out = pairs["fold"] == fold
        scores[is_held_out.to_numpy()] = fit(pairs.filter(~is_held_out, labelled)).log_odds(pairs.filter(is_held_out))
    return pairs.with_columns(trees=scores)


def _boosted(
    pairs: pl.DataFrame, features: Sequence[str], trees: int, shape: dict[str, Any], start: np.ndarray | None = None
) -> lightgbm.Booster:
    settings = {
        "objective": "binary",
        "min_data_in_leaf": min(60, len(pairs) // 50 + 1),
        "lambda_l2": 10,
        "feature_fraction": 0.5,
        "max_bin": 63,
        "monotone_constraints": [SLOPES[name] for name in features],
        "use_missing": False,
        "deterministic": True,
        "force_col_wise": True,
        "verbose": -1,
    }
    rows = pairs.select(pl.col(features).cast(pl.Float32)).to_numpy()
    labels = pairs["label"].cast(pl.Int8).to_numpy()
    weights = pairs["weight"].to_numpy() if "weight" in pairs else None
    return lightgbm.train(settings | shape, lightgbm.Dataset(rows, labels, weight=weights, init_score=start), trees)


def as_arrays(booster: lightgbm.Booster, features: Sequence[str], depth: int) -> Trees:
    roots = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    inner = 2**depth - 1
    splits = np.zeros((len(roots), inner), np.uint8)
    thresholds = np.full((len(roots), inner), np.inf, np.float32)
    leaves = np.zeros((len(roots), inner + 1), np.float32)

    def place(tree: int, at: int, node: dict[str, Any]) -> None:
        if at >= inner:
            leaves[tree, at - inner] = node["leaf_value"]
        elif "leaf_value" in node:
            place(tree, 2 * at + 1, node)  # an early leaf: nothing exceeds infinity, so all go left
        else:
            splits[tree, at], thresholds[tree, at] = node["split_feature"], node["threshold"]
            place(tree, 2 * at + 1, node["left_child"])
            place(tree, 2 * at + 2, node["right_child"])

    for tree, root in enumerate(roots):
        place(tree, 0, root)
    return Trees(list(features), splits, thresholds, leaves)
