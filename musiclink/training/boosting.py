"""Fits gradient-boosted trees with LightGBM, and turns them into the arrays that linking reads."""

from collections.abc import Sequence
from typing import Any

import lightgbm
import numpy as np
import polars as pl

from musiclink.matching.trees import Trees

# More of these must never make a pair less likely, or more likely. It keeps the trees sane on new kinds of log.
RISING = (
    *("title_ratio", "same_letters", "same_raw", "clean_ratio", "best_shared", "clean_shared", "contained_rarity"),
    *("marks_agreeing", "hints_agreeing", "screen", "screen_margin", "title_margin", "name_margin", "tie_margin"),
    *("tie_songs", "tie_total", "tie_share", "tie_strength", "song_tie_share", "act_linked_here", "coverage"),
    *("clean_margin", "echo_songs", "echo_weight", "title_odds", "title_surprisal", "work_title_rarity"),
)
RISING_ENDINGS = ("_similarity", "_evidence", "_recording_share", "_work_share")
FALLING = (
    *("title_edits", "best_recording_only", "best_work_only", "best_recording_numbers", "best_work_numbers"),
    *("marks_conflicting", "hints_conflicting", "unexplained_rarity", "works_titled", "title_rivals", "namesake_share"),
)


def fit_trees(pairs: pl.DataFrame, features: Sequence[str], *, trees: int, depth: int, rate: float) -> Trees:
    """From pairs with a `label`."""
    slopes = [
        1 if name in RISING or name.endswith(RISING_ENDINGS) else -1 if name in FALLING else 0 for name in features
    ]
    settings = {
        "objective": "binary",
        "learning_rate": rate,
        "max_depth": depth,
        "num_leaves": 2**depth * 3 // 4,
        "min_data_in_leaf": min(60, len(pairs) // 50 + 1),
        "lambda_l2": 10,
        "feature_fraction": 0.5,
        "max_bin": 63,
        "monotone_constraints": slopes,
        "use_missing": False,
        "deterministic": True,
        "force_col_wise": True,
        "verbose": -1,
    }
    rows = pairs.select(pl.col(features).cast(pl.Float32)).to_numpy()
    booster = lightgbm.train(settings, lightgbm.Dataset(rows, pairs["label"].cast(pl.Int8).to_numpy()), trees)
    return as_arrays(booster, features, depth)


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
