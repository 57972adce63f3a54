"""One suite for every blocker."""

import random
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from rank_bm25 import BM25Plus

from musiclink import Catalogue, update_index
from musiclink.catalogue.blocking import bm25, search
from musiclink.catalogue.blocking.dense import dense_blocker
from musiclink.core.schemas import TEXT_COLUMNS
from tests.embeddings.tiny_models import write_word2vec

BY_WORDS, BY_MEANING = ("embedded", "saved", "updated", "cluster"), ("dense", "hybrid")
every_blocker = pytest.mark.parametrize("kind", [*BY_WORDS, *BY_MEANING])
by_words = pytest.mark.parametrize("kind", BY_WORDS)

FEW = [
    ("Glass Harbour", "Mira Okafor"),
    ("Copper Moon", "Mira Okafor"),
    ("Lanterns", "Mira Okafor"),
    ("Северный причал", "Лев Осокин"),
    *[("Home", "Bram Teller")] * 30,
    ("Home", "Odile Farrant"),
]


def made_up_words(seed, count):
    rng = random.Random(seed)
    return sorted({"".join(rng.choices("bcdfghklmprst", k=6)) for _ in range(count)})


WORDS, NAMES = made_up_words(0, 40), made_up_words(1, 6000)


@pytest.fixture(scope="module")
def word_vectors(tmp_path_factory):
    """A Word2Vec model with a random vector for each word of these tests' titles."""
    words = [*WORDS, "glass", "harbour", "copper", "moon", "lanterns", "home", "love", "song", "северный", "причал"]
    table = np.random.default_rng(0).normal(size=(len(words), 32))
    return write_word2vec(tmp_path_factory.mktemp("model") / "vectors.bin", words, table)


@pytest.fixture
def catalogue_of(kind, request, tmp_path, word_vectors):
    def build(works):
        rows = [(f"W{number:05}", *work) for number, work in enumerate(works)]
        frame = pl.DataFrame(rows[::-1], ["work_id", "title", "writers"], orient="row")
        if kind == "cluster":
            return Catalogue.open(request.getfixturevalue("on_cluster")(frame))
        if kind == "updated":
            # A third of the works are yet to come, a third have another title so far, and as many are to leave.
            coming, changing, staying = (frame.gather_every(3, offset) for offset in range(3))
            leaving = staying.with_columns(pl.col("work_id") + "x")
            first = pl.concat([changing.with_columns(title=pl.lit("Lanterms")), staying, leaving])
            Catalogue.open(first).save(tmp_path / "index")
            update_index(tmp_path / "index", pl.concat([coming, changing]), leaving["work_id"])
            return Catalogue.open(tmp_path / "index")
        catalogue = Catalogue.open(frame)
        if kind == "saved":
            catalogue.save(tmp_path / "index")
            return Catalogue.open(tmp_path / "index")
        if kind in BY_MEANING:
            return replace(
                catalogue,
                blocker=dense_blocker(
                    catalogue.rows(),
                    catalogue.blocker,
                    catalogue.normalizer,
                    kind == "hybrid",
                    f"Word2Vec={word_vectors}",
                ),
            )
        return catalogue

    return build


def cleaned(catalogue, *recordings):
    return catalogue.normalizer.recordings(
        pl.DataFrame(recordings, dict.fromkeys(TEXT_COLUMNS, pl.String), orient="row")
    )


def candidates(catalogue, *recordings, top=10):
    found = catalogue.blocker.candidates(cleaned(catalogue, *recordings), top)
    return found.hstack(catalogue.rows(found["work"]))


@every_blocker
def test_each_recording_gets_its_own_best_works_first(catalogue_of):
    catalogue = catalogue_of(FEW)
    recordings = [
        ("Copper Moon (Live)", None, None),
        (None, "Mira Okafor", None),
        ("HOME", "Farrant, Odile", None),
        ("Северный причал", None, None),
    ]
    found = candidates(catalogue, *recordings)
    assert found.schema.items() >= {"recording": pl.UInt32, "work": pl.UInt32, "bm25": pl.Float32}.items()
    assert found["recording"].is_sorted() and not found.select("recording", "work").is_duplicated().any()
    assert dict(found.group_by("recording").first()["recording", "work"].rows()) == {0: 1, 2: 34, 3: 3}
    assert len(found.filter(recording=2)) == 10
    for number, recording in enumerate(recordings):
        together = found.filter(recording=number).drop("recording")
        assert_frame_equal(candidates(catalogue, recording).drop("recording"), together)


@every_blocker
def test_among_equals_the_earlier_work_comes_first(catalogue_of):
    assert candidates(catalogue_of(FEW), ("Home", "Bram Teller", None), top=3)["work"].to_list() == [4, 5, 6]


@every_blocker
def test_nothing_asked_is_nothing_found(catalogue_of):
    catalogue, no_keys = catalogue_of(FEW), np.empty(0, np.uint64)
    assert candidates(catalogue).is_empty()
    assert (
        len(catalogue.blocker.holders("titles", no_keys))
        == len(catalogue.blocker.works_holding("names", no_keys, 5))
        == 0
    )


@every_blocker
def test_works_are_counted_by_title_and_listed_by_name(catalogue_of):
    catalogue = catalogue_of(FEW)

    def key(field, *recording):
        return getattr(cleaned(catalogue, recording), field).keys[0]

    titles = [key("titles", title, None, None) for title in ("Home", "Nowhere", "Lanterns", "Home")]
    assert catalogue.blocker.holders("titles", np.array(titles)).tolist() == [31, 0, 1, 31]
    names = [key("acts", None, name, None) for name in ("Bram Teller", "Nobody Known", "Okafor Mira", "Odile Farrant")]
    assert catalogue.blocker.works_holding("names", np.array(names), 4).tolist() == [0, 1, 2, 4, 5, 6, 7, 34]


@by_words
def test_the_right_love_among_thousands_is_found_by_a_common_surname(catalogue_of):
    others = [(f"Song {name}", f"{name} Smith") for name in NAMES]
    catalogue = catalogue_of([*(("Love", name) for name in NAMES), *others, ("Love", "Zed Smith")])
    # A name that only sounds like Smith is rarer, and may come before it.
    assert "Zed Smith" in candidates(catalogue, ("Love", None, "Smith"))["writers"]


@by_words
def test_scores_are_those_of_rank_bm25(catalogue_of, monkeypatch):
    for sounds in ("TITLE_SOUNDS", "NAME_SOUNDS"):
        monkeypatch.setattr(bm25, sounds, {})
    rng = random.Random(0)
    works = [(rng.sample(WORDS, rng.randint(1, 5)), rng.sample(NAMES[:30], rng.randint(1, 3))) for _ in range(300)]
    catalogue = catalogue_of((" ".join(title), " ".join(name)) for title, name in works)
    # Besides its words, a field has one term for the whole title, or for the whole name in any order.
    titles = BM25Plus([[*title, "=" + "".join(title)] for title, _ in works], k1=search.K1, b=search.B, delta=0)
    people = BM25Plus([[*name, "=" + "".join(sorted(name))] for _, name in works], k1=search.K1, b=search.B, delta=0)

    for title, name in works[:25]:
        by_title = titles.get_scores(title) + bm25.TITLE_KEYS[1] * titles.get_scores(["=" + "".join(title)])
        by_name = bm25.NAME_WORDS[1] * people.get_scores(name) + bm25.NAME_KEYS[1] * people.get_scores(
            ["=" + "".join(sorted(name))]
        )
        expected = by_title + by_name
        found = candidates(catalogue, (" ".join(title), None, " ".join(name)), top=len(works))
        assert found["bm25"].to_numpy() == pytest.approx(expected[found["work"]], rel=1e-5)
        assert len(found) == (expected > 0).sum()
        best = candidates(catalogue, (" ".join(title), None, " ".join(name)))
        assert best["bm25"].to_numpy() == pytest.approx(np.sort(expected)[::-1][:10], rel=1e-5)


@by_words
def test_a_writer_s_other_works_follow_those_that_share_a_title_term(catalogue_of):
    found = candidates(catalogue_of(FEW), ("Harbour Lights", "Mira Okafor", None))
    assert found["title"].to_list() == ["Glass Harbour", "Copper Moon", "Lanterns"]


@by_words
def test_a_typo_or_a_split_word_still_finds_a_one_word_title(catalogue_of):
    titles = ["Lanterms", "Lantrens", "Lanters", "Lanternss", "Lan Terns"]
    found = candidates(catalogue_of(FEW), *((title, None, None) for title in titles))
    assert found["recording", "title"].rows() == [(number, "Lanterns") for number in range(len(titles))]
