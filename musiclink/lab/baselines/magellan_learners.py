"""Scores feature vectors with the arrays of Magellan's fitted matchers, so that a model folder needs no pickle."""

import numpy as np

from musiclink.lab.baselines.magellan_process import Arrays

VECTORS_PER_BATCH = 1000
# A forest has 100 trees, so none of its votes says less than this.
LEAST_VOTE = 0.005


def own_scores(kind: str, arrays: Arrays, vectors: np.ndarray) -> np.ndarray:
    """What scikit-learn gives under Magellan: the trees' mean vote, or the others' signed distance."""
    score = {"tree": _votes, "forest": _votes, "svm": _radial, "logistic": _line, "linear": _line}[kind]
    own = {name.removeprefix(f"{kind}."): array for name, array in arrays.items() if name.startswith(f"{kind}.")}
    vectors = np.where(np.isnan(vectors), arrays["means"], vectors)
    batches = np.array_split(vectors, len(vectors) // VECTORS_PER_BATCH + 1)
    return np.concatenate([score(own, batch) for batch in batches])


def as_log_odds(kind: str, scores: np.ndarray) -> np.ndarray:
    """On a scale that a straight line can calibrate."""
    return np.log((scores + LEAST_VOTE) / (1 - scores + LEAST_VOTE)) if kind in ("tree", "forest") else scores


def _votes(trees: Arrays, vectors: np.ndarray) -> np.ndarray:
    vectors = vectors.astype(np.float32)  # as scikit-learn's trees read them
    nodes = np.tile(trees["roots"], len(vectors))
    walking = np.arange(len(nodes))
    while len(walking := walking[trees["children"][nodes[walking], 0] >= 0]):
        current = nodes[walking]
        goes_right = vectors[walking // len(trees["roots"]), trees["features"][current]] > trees["thresholds"][current]
        nodes[walking] = trees["children"][current, goes_right.astype(int)]
    return trees["votes"][nodes].reshape(len(vectors), -1).mean(1)


def _radial(machine: Arrays, vectors: np.ndarray) -> np.ndarray:
    supports = machine["supports"]
    distances = (vectors**2).sum(1)[:, None] - 2 * vectors @ supports.T + (supports**2).sum(1)
    return np.exp(-machine["gamma"] * distances) @ machine["weights"] + machine["bias"]


def _line(line: Arrays, vectors: np.ndarray) -> np.ndarray:
    return vectors @ line["weights"] + line["bias"]
