"""Matching by the distance between vectors alone."""

from collections.abc import Iterator

import numpy as np

from musiclink.lab.study.clustering import (
    Pairs,
    deciding_pairs,
    exact_clustering,
    joined,
    kiraly_clustering,
    similarity,
    unique_mapping,
)
from musiclink.lab.study.plan import Plan
from musiclink.lab.study.results import CURVE, Result, share_found

THRESHOLDS = [step / 20 for step in range(1, 20)]
LABEL_FREE_THRESHOLD = 0.5
ALGORITHMS = {"unsupervised": "Unique Mapping", "unsupervised_exact": "Exact", "unsupervised_kiraly": "Kiraly"}
BINS = 50
OTHER_PAIRS = 100_000
PAIRS_PER_BLOCK = 5000


def neighbour_pairs(found: np.ndarray, distances: np.ndarray, side: str) -> Pairs:
    """The answer of `nearest` to the records of `side`, as pairs."""
    pairs = Pairs(np.nonzero(found >= 0)[0], found[found >= 0], distances[found >= 0])
    return pairs if side == "left" else pairs.swapped()


def label_free(neighbours: Pairs) -> Pairs:
    """The paper's end-to-end pipeline, given the ten nearest of each record of the smaller table."""
    return unique_mapping(neighbours.above(LABEL_FREE_THRESHOLD))


def clustering_results(
    left: np.ndarray, right: np.ndarray, neighbours: dict[str, Pairs], matches: np.ndarray, plan: Plan
) -> Iterator[Result]:
    """Each algorithm over all pairs, at every threshold and at its best one."""
    pairs, seconds = plan.timed(deciding_pairs, left, right)
    yield Result("unsupervised", "seconds", seconds)
    unique, exact = unique_mapping(pairs), exact_clustering(joined(*neighbours.values()))
    # A threshold only cuts the first two short, but it changes how Kiraly's ties fall.
    methods = (unique.above, exact.above, lambda threshold: _smaller_proposes(pairs.above(threshold), left, right))
    for task, method in zip(ALGORITHMS, methods, strict=True):
        sweep = {threshold: pair_quality(method(threshold), matches) for threshold in THRESHOLDS}
        best = max(reversed(THRESHOLDS), key=lambda threshold: sweep[threshold]["f1"])
        yield from (Result(task, *figure, threshold=best) for figure in sweep[best].items())
        for threshold, figures in sweep.items():
            yield from (Result(CURVE + task, *figure, threshold=threshold) for figure in figures.items())


def distribution_results(left: np.ndarray, right: np.ndarray, matches: np.ndarray) -> Iterator[Result]:
    """The similarities of the matches and of a sample of the other pairs. A bin is known by its lower edge."""
    drawn = np.random.default_rng(0).integers(len(left) * len(right), size=OTHER_PAIRS)
    drawn = drawn[~np.isin(drawn, matches[:, 0] * len(right) + matches[:, 1])]
    for metric, pairs in (("matches", matches), ("others", np.column_stack(np.divmod(drawn, len(right))))):
        blocks = np.array_split(pairs, 1 + len(pairs) // PAIRS_PER_BLOCK)
        distances = np.concatenate([np.linalg.norm(left[each[:, 0]] - right[each[:, 1]], axis=1) for each in blocks])
        counts, _ = np.histogram(similarity(distances), BINS, (0, 1))
        for number in np.flatnonzero(counts).tolist():
            yield Result(CURVE + "similarity", metric, float(counts[number] / len(pairs)), threshold=number / BINS)


def pair_quality(pairs: Pairs, matches: np.ndarray) -> dict[str, float]:
    return share_found(np.column_stack([pairs.left, pairs.right]), matches)


def _smaller_proposes(pairs: Pairs, left: np.ndarray, right: np.ndarray) -> Pairs:
    return kiraly_clustering(pairs) if len(left) <= len(right) else kiraly_clustering(pairs.swapped()).swapped()
