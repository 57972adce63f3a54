"""The whole trainer, on made-up songs and a tiny DistilBERT."""

import random
import string

import lightgbm
import numpy as np
import polars as pl
import pytest
from transformers import DistilBertConfig, DistilBertModel, DistilBertTokenizer

import musiclink
from musiclink.matching.model import Model
from musiclink.matching.rarity import Rarity
from musiclink.normalize import Normalizer
from musiclink.training import finetune
from musiclink.training.augment import Augmenter
from musiclink.training.boosting import as_arrays
from musiclink.training.jobs import Job
from musiclink.training.trainer import recalibrate, train

RNG = random.Random(0)
WORDS, NAMES = (["".join(RNG.choices(string.ascii_lowercase, k=6)) for _ in range(count)] for count in (25, 200))
TITLE_POOL = pl.DataFrame({"title": [" ".join(RNG.sample(WORDS, 2)) for _ in range(200)], "recordings": 2})
NAME_POOL = pl.DataFrame({"kind": ["given", "family"] * 100, "name": NAMES, "people": 2})


def suite(seed, size):
    """A log, a catalogue that lacks a quarter of its works, and the truth."""
    rng = random.Random(seed)
    songs = [(f"W{n}", " ".join(rng.sample(WORDS, 2)), " ".join(rng.sample(NAMES, 2))) for n in range(size)]
    works = pl.DataFrame(songs, ["work_id", "title", "writers"], orient="row")
    known = works[: size * 3 // 4]
    truth = works.select(usage_id="work_id").join(
        known.select(usage_id="work_id", work_id="work_id"), on="usage_id", how="left"
    )
    return works.select(usage_id="work_id", title="title", artist="writers"), known, truth


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    letters = string.ascii_lowercase + string.digits + string.punctuation
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters), *WORDS, *NAMES]
    DistilBertTokenizer(vocab={token: number for number, token in enumerate(tokens)}).save_pretrained(folder)
    DistilBertModel(
        DistilBertConfig(vocab_size=len(tokens), dim=32, n_layers=2, n_heads=4, hidden_dim=64)
    ).save_pretrained(folder)
    return finetune.Recipe(encoder=str(folder), layers=2, heads=2, neurons=16, pairs=1500, batch=8, rate=3e-3)


@pytest.fixture(scope="module")
def job():
    return Job.read("made up", *suite(1, 400), Normalizer())


def test_a_trained_model_links_songs_that_it_never_saw(job, recipe, tmp_path):
    augmenter = Augmenter(TITLE_POOL, NAME_POOL)
    jobs = [job, augmenter.spoiled(job), augmenter.uploaded(augmenter.covered(augmenter.padded(job, 50)))]
    train(jobs, Rarity.learn(TITLE_POOL["title"], NAME_POOL, Normalizer()), tmp_path / "model", transformer=recipe)

    log, works, truth = suite(2, 200)
    figures = musiclink.evaluate(musiclink.link(log, works, model=tmp_path / "model"), truth)
    assert figures["precision"] > 0.97 and figures["recall"] > 0.8
    alone = musiclink.link(log, works, model=tmp_path / "model", matcher="transformer").head(len(works))
    assert (alone["match_candidates"].str.split("|").list.first() == alone["usage_id"]).mean() > 0.7

    recalibrate(jobs, Model.load(tmp_path / "model"), tmp_path / "again")
    assert Model.load(tmp_path / "again").calibration == Model.load(tmp_path / "model").calibration


def test_no_augmented_job_answers_with_a_work_that_it_lacks(job):
    augmenter = Augmenter(TITLE_POOL, NAME_POOL)
    for made in (*augmenter.songs([job]), *augmenter.movements(job)):
        assert set(made.recordings["answer"].drop_nulls()) <= set(made.works["work_id"]), made.name


def test_the_arrays_score_as_lightgbm_does():
    rows = np.random.default_rng(0).integers(0, 9, (1000, 3)).astype(np.float32)
    settings = {"objective": "binary", "max_depth": 4, "num_leaves": 9, "verbose": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(rows, rows[:, 0] * rows[:, 1] > 3 * rows[:, 2]), 20)
    scores = as_arrays(booster, "abc", 4).log_odds(pl.DataFrame(rows, list("abc")))
    assert scores == pytest.approx(booster.predict(rows, raw_score=True), abs=1e-4)
