"""The cluster gives exactly the embedded index's candidates, from a part of its pages."""

import json
import random
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from musiclink import Catalogue, InputError, link
from musiclink.catalogue.blocking import search
from musiclink.catalogue.elastic import blocker, layout
from musiclink.catalogue.elastic.cluster import Cluster

RELEASED = Path(__file__).parents[2] / "released"


@pytest.fixture(scope="module")
def skewed_works():
    """Some words are too common to propose works, some fit a search's budget only alone, and one title is common."""
    rng = random.Random(0)
    words = ["".join(rng.choices("abdeiklmnorstu", k=6)) for _ in range(3000)]

    def texts(length):
        drawn = rng.choices(words, [1 / rank for rank in range(1, 3001)], k=length * 24_003)
        return [" ".join(drawn[at : at + rng.randint(1, length)]) for at in range(0, len(drawn), length)]

    return pl.DataFrame({"title": texts(4), "writers": texts(3)}).with_columns(
        work_id=pl.int_range(pl.len()).cast(pl.String)
    )


@pytest.fixture(scope="module")
def address(on_cluster, skewed_works):
    return on_cluster(skewed_works)


def test_candidates_and_scores_are_the_embedded_index_s(address, skewed_works, monkeypatch):
    monkeypatch.setattr(blocker, "QUERIES_PER_BATCH", 300)
    for module in (blocker, layout):
        monkeypatch.setattr(module, "PAGES_PER_SEARCH", 400)
    here, there = Catalogue.open(skewed_works), Catalogue.open(address)
    log = skewed_works.sample(800, seed=0).select(
        pl.when(pl.int_range(800) % 4 == 0).then(pl.col("title").str.slice(1)).otherwise("title").alias("title"),
        pl.col("writers").shuffle(0),
        artist=pl.when(pl.int_range(800) % 2 == 0).then("writers"),
    )
    cleaned = here.normalizer.recordings(log)
    assert here.blocker.holders("names", cleaned.names.words).max() > search.POSTINGS_PER_QUERY
    assert_frame_equal(there.blocker.candidates(cleaned, 10), here.blocker.candidates(cleaned, 10), check_exact=True)
    # Alone, a recording cannot lean on pages that were read for another.
    for row in range(0, 800, 23):
        one = here.normalizer.recordings(log[row])
        assert_frame_equal(there.blocker.candidates(one, 10), here.blocker.candidates(one, 10), check_exact=True)


def test_one_recording_reads_few_pages(address, skewed_works, proxy):
    pages = []

    def counted(request):
        status, reply = request.forward()
        pages.extend(hit for found in reply["responses"] for hit in found.get("hits", {}).get("hits", []))
        return status, reply

    catalogue = Catalogue.open(f"{proxy(counted)}/{address.rpartition('/')[2]}")
    log = skewed_works.filter(pl.col("title").str.len_chars() > 25).head(1).with_columns(artist="writers")
    assert len(catalogue.blocker.candidates(catalogue.normalizer.recordings(log), 10)) == 10
    assert len(pages) < 2 * search.SHORTLIST


@pytest.mark.parametrize(("part", "spoiled"), [("postings", "////fw=="), ("terms", "AAAAAA=="), ("vocabulary", "AA==")])
def test_a_damaged_page_is_noticed(example_index, examples, proxy, part, spoiled):
    def spoil(request):
        status, reply = request.forward()
        for hit in reply["responses"][0].get("hits", {}).get("hits", []):
            if part in hit.get("fields", {}):
                hit["fields"][part] = [spoiled]
        return status, reply

    with pytest.raises(InputError, match="is damaged"):
        link(examples / "usage_log.csv", f"{proxy(spoil)}/{example_index}", matcher="features")


def test_an_index_of_format_1_links_as_its_catalogue_does(search_server):
    written, cluster = json.loads((RELEASED / "written/cluster.json").read_bytes()), Cluster(search_server)
    cluster.request("PUT", "/released", {"mappings": written["mappings"]})
    cluster.add("released", written["documents"].items())
    cluster.request("POST", "/released/_refresh")
    catalogue, lines = Catalogue.open(f"{search_server}/released"), RELEASED / "inputs/lines.csv"
    assert "indexed afresh" in catalogue.notes[0]
    assert_frame_equal(link(lines, catalogue), link(lines, RELEASED / "inputs/catalogue.csv"))
