"""The whole trainer, on made-up songs and a tiny DistilBERT."""

import random
import string
import subprocess
from pathlib import Path

import lightgbm
import numpy as np
import polars as pl
import pytest
from sentence_transformers import SentenceTransformer
from transformers import DistilBertConfig, DistilBertModel, DistilBertTokenizer

import musiclink
from musiclink.matching.meanings import with_meanings
from musiclink.matching.model import Model
from musiclink.matching.transformer import Transformer
from musiclink.normalize import Normalizer
from musiclink.training import mixture
from musiclink.training.augment import Augmenter
from musiclink.training.boosting import as_arrays
from musiclink.training.finetune import Recipe, finetune
from musiclink.training.jobs import Job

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
def encoder(tmp_path_factory):
    """A sentence model around a tiny DistilBERT."""
    folder = tmp_path_factory.mktemp("encoder")
    letters = string.ascii_lowercase + string.digits + string.punctuation
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters), *WORDS, *NAMES]
    DistilBertTokenizer(vocab={token: number for number, token in enumerate(tokens)}).save_pretrained(folder)
    DistilBertModel(
        DistilBertConfig(vocab_size=len(tokens), dim=32, n_layers=2, n_heads=4, hidden_dim=64)
    ).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def job():
    return Job.read("made up", *suite(1, 400), Normalizer())


@pytest.fixture
def data(tmp_path):
    """A small sample of the folder that `make model` reads."""
    (tmp_path / "data/pools").mkdir(parents=True)
    TITLE_POOL.write_csv(tmp_path / "data/pools/titles.csv")
    NAME_POOL.write_csv(tmp_path / "data/pools/names.csv")
    for name in ("credits", "streams", "classical", "bilibili", "sekai"):
        (folder := tmp_path / "data/linking" / name).mkdir(parents=True)
        for table, file in zip(suite(1, 400), ("train_usage.csv", "catalogue.csv", "train_truth.csv"), strict=True):
            table.write_csv(folder / file)
    return tmp_path / "data"


def test_make_model_makes_one_that_links_songs_that_it_never_saw_and_resumes(data, encoder, tmp_path):
    def make(output):
        options = f"--encoder {encoder} --pairs 640 --every 24 --output {tmp_path / output}"
        options += f" --checksums {tmp_path / 'sums'} --checkpoints {tmp_path / 'checkpoints'}"
        # -o: the environment is the one that runs this test, and is not to be installed anew.
        command = ["make", "-o", ".venv/extras", "model", f"DATA={data}", f"OPTIONS={options}"]
        return subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False)

    assert (made := make("model")).returncode == 0, made.stderr
    log, works, truth = suite(2, 200)
    figures = musiclink.evaluate(musiclink.link(log, works, model=tmp_path / "model"), truth)
    assert figures["precision"] > 0.97 and figures["recall"] > 0.8

    again = make("again")
    assert "Fine-tuning" in made.stdout and "Comparing" not in again.stdout and "Fine-tuning" not in again.stdout
    assert Model.load(tmp_path / "again").calibration == Model.load(tmp_path / "model").calibration

    (data / "pools/names.csv").write_text("kind,name,people\n")
    assert "names.csv: is not the file that" in make("other").stderr and not (tmp_path / "other").exists()


def test_fine_tuning_teaches_the_transformer_to_tell_pairs(encoder, tmp_path):
    rng, left = random.Random(0), [" ".join(random.Random(n).sample(WORDS, 2)) for n in range(1200)]
    pairs = pl.DataFrame({"left": left, "right": [rng.choice((one, rng.choice(left))) for one in left]})
    pairs = pairs.with_columns(label=pl.col("left") == pl.col("right"), trees=0.0)
    recipe = Recipe(str(encoder), layers=2, heads=2, neurons=16, word_size=16, pairs=3000, batch=16, rate=3e-3)
    finetune(pairs[:1000], TITLE_POOL["title"], tmp_path, recipe)
    scores = Transformer(tmp_path).scores(pairs[1000:].select("left", "right").rows())
    assert ((scores[:, 0] > 0) == pairs[1000:]["label"].to_numpy()).mean() > 0.9


def test_a_titles_meaning_is_learnt_from_the_teacher_and_picks_the_work_that_a_span_means(encoder, tmp_path):
    pairs = pl.DataFrame({"left": WORDS, "right": WORDS[::-1], "label": False, "trees": 0.0})
    recipe = Recipe(str(encoder), layers=2, heads=4, neurons=64, word_size=32, pairs=3200, batch=8, rate=3e-3)
    finetune(pairs, pl.Series(WORDS * 4), tmp_path, recipe)
    transformer, taught = (
        Transformer(tmp_path),
        SentenceTransformer(str(encoder)).encode(WORDS, normalize_embeddings=True),
    )
    assert ((transformer.meanings(pl.Series(WORDS)) @ taught.T).argmax(axis=1) == np.arange(len(WORDS))).mean() > 0.9

    upload = f"【{WORDS[3]}】{WORDS[1].upper()} / {WORDS[4]}"
    records = pl.DataFrame({"recording": 0, "trees": 0.0, "text_title": upload, "work_text_title": WORDS[:3]})
    found = with_meanings(records.with_columns(work_text_alt_titles=pl.lit(None, pl.String)), transformer)
    assert (found["title_meaning_margin"] > 0).to_list() == [False, True, False]


def test_no_augmented_job_answers_with_a_work_that_it_lacks(job):
    make = Augmenter(TITLE_POOL, NAME_POOL)
    for made in (*mixture.songs(make, job, job), *mixture.movements(make, job), *mixture.other_scripts(make, job)):
        assert set(made.recordings["answer"].drop_nulls()) <= set(made.works["work_id"]), made.name


def test_the_arrays_score_as_lightgbm_does():
    rows = np.random.default_rng(0).integers(0, 9, (1000, 3)).astype(np.float32)
    settings = {"objective": "binary", "max_depth": 4, "num_leaves": 9, "verbose": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(rows, rows[:, 0] * rows[:, 1] > 3 * rows[:, 2]), 20)
    scores = as_arrays(booster, "abc", 4).log_odds(pl.DataFrame(rows, list("abc")))
    assert scores == pytest.approx(booster.predict(rows, raw_score=True), abs=1e-4)
