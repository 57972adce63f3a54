"""A saved model reads features by name, so a name must keep its value. A new meaning needs a new name."""

import json
from pathlib import Path

import polars as pl
import pytest

from musiclink import Catalogue
from musiclink.matching.context import CONTEXT_FEATURES
from musiclink.matching.features import PAIR_FEATURES
from musiclink.matching.model import Model
from musiclink.matching.rarity import Rarity
from musiclink.matching.trees import Trees
from musiclink.normalize import Normalizer
from musiclink.training.jobs import Job
from tests.matching.lines import catalogue_of, log_of

GOLDEN = Path(__file__).with_name("feature_values.json")
WORKS = catalogue_of(
    ("GLASS", "Glass Harbour (Winter Song)", "Mira Okafor|Teo Lindqvist", "The Low Tides"),
    ("MOON", "Copper Moon", "Mira Okafor"),
    ("MOON2", "Copper Moon", "Walter Pike Sr.|Trad.", "Quay Singers"),
    ("SONATA", "Violin Sonata No. 2 in E minor, Op. 9: II. Adagio", "Ilka Szendrey"),
    ("RIBBON", "ミッドナイト・リボン", "ハルカゼ"),
    ("NIGHT", "Eine Nacht am Kanal 2", "Lore Brandt"),
    ("EYES", "Mắt Huyền", "Teo Lindqvist"),
    ("BAND", "Quay Singers", "Teo Lindqvist"),
    ("TRAIN", "Slow Train No. 4", "Teo Lindqvist"),
)
LOG = log_of(
    ("Glass Harbor - Live", "The Low Tides", "M. Okafor"),
    ("Copper Moon", "The Low Tides"),
    ('Quay Singers - "Copper Moon" | Tin Roof', "uploads77", "Walter Pike Jr."),
    ("Sonata No. 3 in E minor, Op. 9: Adagio", "Duo Tarn", "Szendrey"),
    ("Midnight Ribbon", "Harukaze"),
    ("Keine Nacht am Kanal", "Lore Brandt", "Lore Brandt"),
    ("Glass Harbour 雨", "Salt & Ash", "The Low Tides"),
    ("Glass Harbour (Winter Song)", "The Low Tides"),
    ("Mất Huyền", "Quay Singers"),
    ('Quay Singers - "Slow Train Part 2"', "Quay Singers"),
    ("Violin Sonata No. 2 in E minor, Op. 10: II. Adagio", None, "Szendrey"),
    ("Copper Moon No. 5", "Duo Tarn"),
)


def feature_values():
    """With word counts and a screen of the test's own, so that retraining the shipped model changes nothing."""
    normalizer = Normalizer()
    titles = pl.DataFrame({"title": ["Copper Moon", "Blue Moon", "Moon Song", "Winter Song"], "recordings": 3})
    rarity = Rarity.learn(
        titles, pl.DataFrame({"name": ["Mira", "Pike", "Lee"], "people": [9, 40, 90_000]}), normalizer
    )
    screen = Trees.of_table(
        pl.DataFrame(
            {"features": [["title_ratio"]], "splits": [[[0]]], "thresholds": [[[0.6]]], "leaves": [[[-9, 3]]]},
            {"features": pl.List(pl.String), "splits": pl.Array(pl.UInt8, (1, 1))}
            | {"thresholds": pl.Array(pl.Float32, (1, 1)), "leaves": pl.Array(pl.Float32, (1, 2))},
        )
    )
    lines = LOG.with_columns(answer=pl.lit("MOON"), tolerated=pl.lit([], pl.List(pl.String)), fold=0)
    job = Job("golden", lines, WORKS, past=lines[1:2].with_columns(artist=pl.lit("Duo Tarn")))
    run = job.labelled(normalizer, rarity, Catalogue.of(WORKS, normalizer)).screened(screen)
    model = Model(rarity, screen, screen, None, {"namesakes": {"bias": -3}}, Path())
    pairs = run.alive_in_context(model).select(pl.col(*PAIR_FEATURES, *CONTEXT_FEATURES).cast(pl.Float64).round(3))
    return pairs.to_dict(as_series=False)


def test_every_feature_has_the_values_that_it_always_had():
    found, golden = feature_values(), json.loads(GOLDEN.read_text())
    assert list(found) == list(golden), "A new feature's values go into the golden file."
    for name, values in golden.items():
        assert found[name] == pytest.approx(values, abs=0.002), name
