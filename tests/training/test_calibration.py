import numpy as np
import polars as pl
import pytest

from musiclink import evaluate, link
from musiclink.matching.calibration import calibrated, fit_logistic, fit_standing, with_standing


def test_calibration_finds_the_true_odds():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 3, 50_000)
    pairs = pl.DataFrame({"score": scores, "label": rng.random(len(scores)) < 1 / (1 + np.exp(1 - 0.5 * scores))})
    assert fit_logistic(pairs, ["score"]) == pytest.approx({"score": 0.5, "bias": -1}, abs=0.04)
    assert fit_logistic(pairs.with_columns(pl.col("score") * 100), ["score"])["score"] == pytest.approx(0.005, abs=1e-3)


def test_a_pairs_rival_is_the_best_other_candidate_of_its_recording():
    pairs = with_standing(
        pl.DataFrame({"recording": [0, 0, 0, 1, 2, 2], "text_log_odds": [5.0, 2.0, -9.0, 1.0, 3.0, 3.0]})
    )
    assert pairs["rival_score"].to_list() == [2, 5, 5, 0, 3, 3]
    assert pairs["lead"].to_list() == [3, -3, -4, 4, 0, 0]


def test_a_few_right_pairs_do_not_make_an_encoder_sure():
    pairs = with_standing(pl.DataFrame({"recording": range(60), "text_log_odds": [12.0, -12.0] * 30}))
    pairs = pairs.with_columns(label=pl.col("text_log_odds") > 0)
    surest = pairs.select(calibrated(fit_standing(pairs)).max()).item()
    assert 0.9 < 1 / (1 + np.exp(-surest)) < 0.98


def test_a_higher_score_is_never_less_likely():
    scores = np.linspace(-8, 12, 400)
    pairs = with_standing(
        pl.DataFrame({"recording": range(400), "text_log_odds": scores, "label": (scores > 0) & (scores < 9)})
    )
    assert pairs.select(calibrated(fit_standing(pairs))).to_series().is_sorted()


def test_the_shipped_transformer_links_by_itself_at_the_default_precision(examples):
    links = link(examples / "usage_log.csv", examples / "catalogue.csv", matcher="transformer")
    assert len(links.filter(match_status="linked", match_method="transformer")) >= 3
    assert evaluate(links, examples / "truth.csv")["wrong"] == 0
