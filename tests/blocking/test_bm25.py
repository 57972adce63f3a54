import random

import numpy as np
import polars as pl
import pytest
from rank_bm25 import BM25Plus

from musiclink import Catalogue
from musiclink.blocking import bm25, search
from musiclink.records import TEXT_COLUMNS


def candidates(catalogue, *recordings, top=10):
    frame = pl.DataFrame(recordings, dict.fromkeys(TEXT_COLUMNS, pl.String), orient="row")
    found = catalogue.blocker.candidates(catalogue.normalizer.recordings(frame), top)
    return found.hstack(catalogue.rows(found["work"]))


def catalogue_of(works):
    rows = [(f"W{number:05}", *work) for number, work in enumerate(works)]
    return Catalogue.open(pl.DataFrame(rows, ["work_id", "title", "writers"], orient="row"))


def made_up_words(rng, count):
    return sorted({"".join(rng.choices("bcdfghklmprst", k=6)) for _ in range(count)})


def test_scores_are_those_of_rank_bm25():
    rng = random.Random(0)
    words, names = made_up_words(rng, 40), made_up_words(rng, 30)
    works = [(rng.sample(words, rng.randint(1, 5)), rng.sample(names, rng.randint(1, 3))) for _ in range(300)]
    catalogue = catalogue_of((" ".join(title), " ".join(name)) for title, name in works)
    # Besides its words, a field has one term for the whole title, or for the whole name in any order.
    titles = BM25Plus([[*title, "=" + "".join(title)] for title, _ in works], k1=search.K1, b=search.B, delta=0)
    people = BM25Plus([[*name, "=" + "".join(sorted(name))] for _, name in works], k1=search.K1, b=search.B, delta=0)

    for title, name in works[:25]:
        by_title = titles.get_scores(title) + bm25.TITLE_KEYS[1] * titles.get_scores(["=" + "".join(title)])
        by_name = bm25.NAME_WORDS[1] * people.get_scores(name) + bm25.NAME_KEYS[1] * people.get_scores(
            ["=" + "".join(sorted(name))]
        )
        expected = np.where(by_title > 0, by_title + by_name, 0)
        found = candidates(catalogue, (" ".join(title), None, " ".join(name)), top=len(works))
        assert found["bm25"].to_numpy() == pytest.approx(expected[found["work"]], rel=1e-5)
        assert len(found) == (expected > 0).sum()
        best = candidates(catalogue, (" ".join(title), None, " ".join(name)))
        assert best["bm25"].to_numpy() == pytest.approx(np.sort(expected)[::-1][:10], rel=1e-5)


def test_the_right_love_among_thousands_is_found_by_a_common_surname():
    names = made_up_words(random.Random(1), 6000)
    others = [(f"Song {name}", f"{name} Smith") for name in names]
    catalogue = catalogue_of([*(("Love", name) for name in names), *others, ("Love", "Zed Smith")])
    assert candidates(catalogue, ("Love", None, "Smith"))["writers"][0] == "Zed Smith"


def test_a_candidate_shares_a_title_term():
    catalogue = catalogue_of([("Glass Harbour", "Mira Okafor"), ("Copper Moon", "Mira Okafor")])
    assert candidates(catalogue, ("Harbour Lights", "Mira Okafor", None))["title"].to_list() == ["Glass Harbour"]


@pytest.mark.parametrize("title", ["Lanterms", "Lantrens", "Lanters", "Lanternss", "Lan Terns"])
def test_a_typo_or_a_split_word_still_finds_a_one_word_title(title):
    catalogue = catalogue_of([("Lanterns", "Mira Okafor"), ("Copper Moon", "Mira Okafor")])
    assert candidates(catalogue, (title, None, None))["title"].to_list() == ["Lanterns"]
