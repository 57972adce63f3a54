import polars as pl
import pytest

from musiclink.lab.comparison.curves import fewest_errors, precision_by_recall, reliability, roc
from musiclink.lab.comparison.splits import Splits
from musiclink.linking.evaluation import evaluate
from musiclink.linking.settings import Settings, open_linker
from musiclink.normalize import Normalizer
from musiclink.training.jobs import Job

PAIRS = pl.DataFrame({"log_odds": [3.0, 1, 1, -1, -2, -3], "label": [True, True, False, True, False, False]})


def test_tied_pairs_cross_a_threshold_together():
    assert roc(PAIRS) == [(0, 1 / 3), (1 / 3, 2 / 3), (1 / 3, 1), (2 / 3, 1), (1, 1)]
    assert precision_by_recall(PAIRS)[:3] == [(1 / 3, 1), (2 / 3, 2 / 3), (1, 3 / 4)]
    assert fewest_errors(PAIRS) == 1


def test_reliability_leaves_out_thin_bands():
    pairs = pl.DataFrame({"log_odds": [0.0] * 8 + [9.0], "label": [True] * 2 + [False] * 7})
    assert reliability(pairs) == [(0.5, 0.25)]


def test_recall_at_p99_stops_where_precision_gives_way():
    """Sixty right lines; a right one tied with a wrong one; nine more right ones; and a tolerated one."""
    scores = [0.9] * 60 + [0.5, 0.5] + [0.2] * 9 + [0.95]
    best = ["A"] * 61 + ["B"] + ["A"] * 9 + ["T"]
    ids = list(map(str, range(len(best))))
    links = pl.DataFrame({"usage_id": ids, "match_score": scores, "match_candidates": best})
    links = links.with_columns(match_status=pl.lit("review"), match_work_id=pl.lit(""))
    truth = pl.DataFrame({"usage_id": ids, "work_id": "A", "tolerated": "T"})
    assert evaluate(links, truth)["recall_at_p99"] == pytest.approx(60 / 71, abs=1e-4)


def test_no_label_reaches_training_from_the_other_rows(suite):
    files = (suite / name for name in ("train_usage.csv", "catalogue.csv", "train_truth.csv"))
    job = Job.read("train", *files, Normalizer())
    linker = open_linker(suite / "catalogue.csv", Settings())
    splits = Splits.of(job, None, linker)
    training, fifth = (splits.training_set(share).training for share in (1, 0.2))
    parts = [
        set(splits.train.recordings[pairs["recording"]]["answer"].drop_nulls())
        for pairs in (training, splits.validation)
    ]
    parts.append(set(splits.lines["answer"].drop_nulls()))
    assert all(parts)
    assert sum(map(len, parts)) == len(set().union(*parts))
    assert set(fifth["recording"]) < set(training["recording"])
    assert not splits.notes
    assert "flatters" in Splits.of(job, job, linker).notes[0]
