"""Runs in Magellan's own environment, so it imports nothing of musiclink: work.py fit|describe FOLDER.

FOLDER has pairs.parquet, whose columns are named `left_...` and `right_...`, and for `describe` types.json.
The answer is FOLDER/answer.npz.
"""

import json
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

# Magellan imports tkinter for a table viewer that is not used here, and Debian's Python comes without it.
sys.modules["tkinter"] = SimpleNamespace(Frame=object)  # type: ignore[assignment]
import py_entitymatching as em  # noqa: E402

# Which of the recording's columns is compared with which of the work's.
COMPARED = (
    ("title", "title"),
    ("title", "alt_titles"),
    ("writers", "writers"),
    ("artist", "performers"),
    ("artist", "writers"),
)
Arrays = dict[str, Any]


def inferred_types(pairs: pd.DataFrame) -> list[str]:
    """Magellan picks features by a column's length in words, and gives none where the two sides' lengths differ.

    So it is shown both sides as one column.
    """
    pooled = (pd.concat([pairs[f"left_{left}"], pairs[f"right_{right}"]]) for left, right in COMPARED)
    return [em.get_attr_types(pd.DataFrame({"both": column.to_numpy()}))["both"] for column in pooled]


def vectors(pairs: pd.DataFrame, types: list[str]) -> np.ndarray:
    """Magellan's generated features, with NaN where a value is missing."""
    left, lefts = _table(pairs, "left_")
    right, rights = _table(pairs, "right_")
    tools = em.get_tokenizers_for_matching(), em.get_sim_funs_for_matching()
    tables = [
        em.get_features(
            left,
            right,
            # Interned, because Magellan compares these names with `is`.
            {ours: sys.intern(kind), "_table": left},
            {theirs: sys.intern(kind), "_table": right},
            {"corres": [(ours, theirs)], "ltable": left, "rtable": right},
            *tools,
        )
        for (ours, theirs), kind in zip(COMPARED, types, strict=True)
        if kind != "un_determined"
    ]
    features = pd.concat(tables, ignore_index=True)
    candidates = pd.DataFrame({"_id": range(len(pairs)), "left": lefts, "right": rights})
    em.set_key(candidates, "_id")
    em.set_ltable(candidates, left)
    em.set_rtable(candidates, right)
    em.set_fk_ltable(candidates, "left")
    em.set_fk_rtable(candidates, "right")
    found = em.extract_feature_vecs(candidates, feature_table=features, show_progress=False)
    return found[list(features["feature_name"])].to_numpy(float)


def fit(pairs: pd.DataFrame) -> Arrays:
    """The five matchers at their default settings, as arrays, with their own scores for the `held_out` pairs."""
    started = time.process_time()
    is_training = ~pairs["held_out"].to_numpy()
    types = inferred_types(pairs[is_training])
    found = vectors(pairs, types)
    # Missing values get the mean, as by Magellan's impute_table, which does not run on pandas 2.
    means = pd.DataFrame(found[is_training]).mean().fillna(0).to_numpy()
    found = np.where(np.isnan(found), means, found)
    for_features = time.process_time() - started

    answer: Arrays = {"types": types, "means": means}
    matchers = {
        "tree": em.DTMatcher(random_state=0),
        "forest": em.RFMatcher(random_state=0),
        "svm": em.SVMMatcher(),
        "logistic": em.LogRegMatcher(),
        "linear": em.LinRegMatcher(),
    }
    for kind, matcher in matchers.items():
        started = time.process_time()
        matcher.fit(x=pd.DataFrame(found[is_training]), y=pairs["label"][is_training].astype(int))
        seconds = for_features + time.process_time() - started
        arrays = _exported(kind, matcher.clf, found[~is_training]) | {"seconds": seconds}
        answer |= {f"{kind}.{name}": array for name, array in arrays.items()}
    return answer


def _exported(kind: str, learner: Any, held_out: np.ndarray) -> Arrays:
    if kind in ("tree", "forest"):
        trees = [each.tree_ for each in (learner.estimators_ if kind == "forest" else [learner])]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        children = [np.stack([tree.children_left, tree.children_right], 1) for tree in trees]
        return {
            "roots": roots,
            "children": np.concatenate(
                [np.where(c < 0, -1, c + root) for c, root in zip(children, roots, strict=True)]
            ),
            "features": np.concatenate([tree.feature for tree in trees]),
            "thresholds": np.concatenate([tree.threshold for tree in trees]),
            "votes": np.concatenate([tree.value[:, 0, 1] / tree.value[:, 0].sum(1) for tree in trees]),
            "held_out": learner.predict_proba(held_out)[:, 1],
        }
    if kind == "svm":
        return {
            "supports": learner.support_vectors_,
            "weights": learner.dual_coef_[0],
            "gamma": learner._gamma,
            "bias": learner.intercept_[0],
            "held_out": learner.decision_function(held_out),
        }
    line = learner.clf if kind == "linear" else learner
    scores = line.predict(held_out) if kind == "linear" else line.decision_function(held_out)
    return {"weights": line.coef_.ravel(), "bias": np.ravel(line.intercept_)[0], "held_out": scores}


def _table(pairs: pd.DataFrame, side: str) -> tuple[pd.DataFrame, np.ndarray]:
    """One side's distinct records, and each pair's."""
    records = pairs.filter(regex=f"^{side}").rename(columns=lambda name: name.removeprefix(side))
    ids = records.groupby(list(records), dropna=False, sort=False).ngroup().to_numpy()
    table = records.assign(id=ids).drop_duplicates("id").reset_index(drop=True)
    em.set_key(table, "id")
    return table, ids


def main(task: str, folder: Path) -> None:
    pairs = pd.read_parquet(folder / "pairs.parquet")
    if task == "fit":
        answer = fit(pairs)
    else:
        answer = {"vectors": vectors(pairs, json.loads((folder / "types.json").read_text(encoding="utf-8")))}
    np.savez(folder / "answer.npz", **answer)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
