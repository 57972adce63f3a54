import numpy as np
import pytest

from musiclink.embeddings import VectorIndex, gpu_search, nearest
from musiclink.embeddings.devices import best_device

VECTORS, QUERIES = np.split(np.random.default_rng(0).normal(size=(1050, 8)), [1000])
DISTANCES = np.linalg.norm(QUERIES[:, None] - VECTORS, axis=2)


def test_exact_search_gives_the_nearest_and_their_euclidean_distances():
    rows, distances = nearest(QUERIES, VECTORS, 10)
    assert np.array_equal(rows, DISTANCES.argsort()[:, :10])
    np.testing.assert_allclose(distances, np.sort(DISTANCES)[:, :10], rtol=1e-4)


def test_hnsw_finds_nearly_all_of_them():
    rows, _ = nearest(QUERIES, VECTORS, 10, hnsw=True)
    assert (rows == DISTANCES.argsort()[:, :10]).mean() > 0.95


@pytest.mark.parametrize("hnsw", [False, True])
def test_places_beyond_the_last_vector_are_empty(hnsw):
    rows, distances = nearest(VECTORS[:1], VECTORS[:2], 3, hnsw)
    assert rows.tolist() == [[0, 1, -1]]
    assert distances[0, 0] == 0 and distances[0, 2] == np.inf


@pytest.mark.parametrize("count", [0, 3, 1000])
def test_the_search_for_a_gpu_agrees_with_faiss(count, monkeypatch):
    monkeypatch.setattr(gpu_search, "DISTANCES_PER_BATCH", 7000)
    rows, distances = VectorIndex(gpu_search.TorchIndex(VECTORS[:count], best_device())).nearest(QUERIES, 10)
    expected_rows, expected_distances = nearest(QUERIES, VECTORS[:count], 10)
    assert np.array_equal(rows, expected_rows)
    np.testing.assert_allclose(distances, expected_distances, rtol=1e-4)
