import itertools

import numpy as np
import polars as pl
import pytest

from tests.embeddings.tiny_models import tiny_embedder  # noqa: F401 (a fixture)


@pytest.fixture
def dataset(saved):
    """Saves a data set's files, given by their stems, and returns the folder."""

    def save(name="songs", **files):
        return [saved(text, f"data/{name}/{stem}.csv") for stem, text in files.items()][-1].parent

    return save


@pytest.fixture
def study(musiclink, tmp_path):
    """Runs a study that must succeed, and returns its results."""

    def run(*arguments):
        outcome = musiclink("study", *arguments, "-o", tmp_path / "out")
        assert outcome.exit_code == 0, outcome.output
        return pl.read_csv(tmp_path / "out/results.csv", infer_schema_length=None)

    return run


@pytest.fixture
def compass(saved):
    """Word2Vec with words that are points on a plane, so that a test can work its distances out by hand."""
    points = {"a": (0, 0), "b": (10, 0), "c": (20, 0), "d": (40, 0), "nearA": (0.5, 0), "nearB": (10, 2), "byA": (2, 0)}
    rows = (word.encode() + b" " + np.array(point, np.float32).tobytes() for word, point in points.items())
    path = saved(b"%d 2\n" % len(points) + b"".join(rows), "compass.bin")
    return f"Word2Vec={path}"


@pytest.fixture
def labelled(dataset):
    """Pairs match where the two titles begin with the same word, and no record is in two splits."""
    titles = list(itertools.product(["low", "paper"], ["tides", "moon", "river", "night", "song", "blue", "lights"]))
    table = "id,title,note\n" + "".join(f"{row},{first} {second},\n" for row, (first, second) in enumerate(titles))
    splits = {}
    for split, seconds in {"train": range(5), "valid": [5], "test": [6]}.items():
        rows = [*seconds, *(7 + second for second in seconds)]
        pairs = (f"{a},{b},{int(titles[a][0] == titles[b][0])}\n" for a in rows for b in rows)
        splits[split] = "left_id,right_id,label\n" + "".join(pairs)
    return dataset("labelled", left=table, right=table, **splits)
