import itertools

import numpy as np
import pytest

from musiclink.lab.study.blocking import samples
from musiclink.lab.study.clustering import Pairs, deciding_pairs, exact_clustering, kiraly_clustering, unique_mapping
from musiclink.lab.study.grids import Grid, correlation


def pairs_of(*rows):
    left, right, distance = zip(*rows, strict=True)
    return Pairs(np.array(left), np.array(right), np.array(distance, np.float32))


def all_pairs(distances):
    return pairs_of(*((*place, distance) for place, distance in np.ndenumerate(distances) if np.isfinite(distance)))


def matched(pairs):
    return set(zip(pairs.left.tolist(), pairs.right.tolist(), strict=True))


def test_unique_mapping_gives_a_second_choice_and_exact_clustering_does_not():
    pairs = pairs_of((0, 0, 0.1), (1, 0, 0.2), (1, 1, 3.0), (0, 1, 0.5))
    assert matched(unique_mapping(pairs)) == {(0, 0), (1, 1)}
    assert matched(exact_clustering(pairs)) == {(0, 0)}
    assert matched(unique_mapping(pairs.above(0.25))) == {(0, 0), (1, 1)}
    assert matched(unique_mapping(pairs.above(0.3))) == {(0, 0)}


@pytest.mark.parametrize("cluster", [unique_mapping, exact_clustering, kiraly_clustering])
def test_no_pairs_give_no_matches(cluster):
    assert matched(cluster(pairs_of((0, 0, 9)).above(0.5))) == set()


@pytest.mark.parametrize("shape", [(80, 90), (90, 80), (70, 70), (1, 5)])
def test_the_deciding_pairs_match_as_all_pairs_do(shape):
    rng = np.random.default_rng(0)
    # Crowded and far from the origin, as BERT's vectors are, so that many records want the same few partners.
    left, right = (
        (50 + spread * rng.normal(size=(count, 6))).astype(np.float32)
        for count, spread in zip(shape, (0.2, 1), strict=True)
    )
    everything = all_pairs(np.linalg.norm(left[:, None] - right, axis=2))
    deciding = deciding_pairs(left, right, pairs_per_round=1)
    assert matched(unique_mapping(deciding)) == matched(unique_mapping(everything))
    assert matched(kiraly_clustering(everything)) == matched(unique_mapping(everything))
    assert shape[0] == 1 or len(deciding.left) < len(everything.left) / 1.5


def test_identical_records_all_find_a_partner():
    assert len(unique_mapping(deciding_pairs(np.ones((40, 3), np.float32), np.ones((50, 3), np.float32), 1)).left) == 40


def test_kiraly_breaks_a_tie_so_that_more_are_matched():
    pairs = pairs_of((0, 0, 1), (0, 1, 1), (1, 0, 1))
    assert matched(unique_mapping(pairs)) == {(0, 0)}
    assert matched(kiraly_clustering(pairs)) == matched(kiraly_clustering(pairs.swapped())) == {(0, 1), (1, 0)}


def is_stable(marriage, distances):
    men, women = np.full((2, len(distances)), np.inf)
    for man, woman in marriage:
        men[man] = women[woman] = distances[man, woman]
    return not ((distances < men[:, None]) & (distances < women)).any()


def test_kiraly_is_stable_and_has_two_thirds_of_the_largest_stable_marriage():
    rng = np.random.default_rng(0)
    for _ in range(300):
        distances = rng.choice([1, 2, np.inf, np.inf], size=(4, 4))
        marriage = matched(kiraly_clustering(all_pairs(distances)))
        assert len({man for man, _ in marriage}) == len({woman for _, woman in marriage}) == len(marriage)
        assert is_stable(marriage, distances)
        others = (
            [pair for pair in enumerate(order) if distances[pair] < np.inf]
            for order in itertools.permutations(range(4))
        )
        assert 3 * len(marriage) >= 2 * max(len(other) for other in others if is_stable(other, distances))


def test_samples_double_and_keep_duplicates_together():
    first = np.arange(0, 15_000, 3)
    matches = np.concatenate([np.column_stack([first, first + 1]), np.column_stack([first + 1, first + 2])])
    drawn = list(samples(45_000, matches))
    assert [len(rows) for rows in drawn] == [10_000, 20_000, 40_000, 45_000]
    inside = np.isin(matches, drawn[0]).sum(axis=1)
    assert (inside == 1).sum() <= 1
    assert (inside == 2).sum() / 10_000 == pytest.approx(len(matches) / 45_000, rel=0.1)


def test_models_are_ranked_only_where_all_were_run():
    grid = Grid({("a", "x"): 0.9, ("b", "x"): 0.5, ("c", "x"): 0.9, ("a", "y"): 0.1})
    assert grid.ranks().cells == {("a", "x"): 1.5, ("b", "x"): 3, ("c", "x"): 1.5}
    assert correlation([1, 2, 3], [6, 4, 2]) == pytest.approx(-1)
    assert correlation([1, 2], [1, 2]) is correlation([1, 1, 1], [1, 2, 3]) is None
