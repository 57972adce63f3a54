"""The commands, with an address in the catalogue's place."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import musiclink as package
from musiclink.catalogue.elastic import layout
from musiclink.catalogue.index.identifiers import ISRC, OWN_IDS
from musiclink.formats import ReadOptions, read_links, read_table
from musiclink.linking.settings import Settings, open_linker
from musiclink.matching import namesakes
from musiclink.review.questions import Selection
from musiclink.review.search import WorkSearch
from musiclink.review.service import Choice, ReviewService, Terms
from musiclink.store.assignments import Reviewer
from musiclink.store.database import DecisionStore

OUTCOME = ["match_status", "match_work_id", "match_candidates", "match_method", "match_title", "match_writers"]


@pytest.fixture
def address(search_server, example_index):
    return f"{search_server}/{example_index}"


@pytest.mark.parametrize("matcher", ["cascade", "transformer"])
def test_the_server_blocks_and_the_matcher_decides(musiclink, search_server, examples, tmp_path, matcher):
    log, catalogue, links = examples / "usage_log.csv", examples / "catalogue.csv", tmp_path / "links.csv"
    indexed = musiclink("index", catalogue, "--elasticsearch", search_server, "--name", "works")
    assert f"18 works: {search_server}/works" in indexed.output
    linked = musiclink("link", log, f"{search_server}/works", "--matcher", matcher, "-o", links)
    assert linked.exit_code == 0, linked.output
    found, embedded = read_table(links), package.link(log, catalogue, matcher=matcher)
    assert_frame_equal(found[OUTCOME], embedded[OUTCOME])
    assert found.filter(usage_id="U06")["match_candidates"].item().startswith("W005")


def test_a_report_names_the_concrete_index(musiclink, address, examples, tmp_path):
    report = tmp_path / "report.html"
    musiclink("link", examples / "usage_log.csv", address, "-o", tmp_path / "links.csv", "--report", report)
    assert package.Catalogue.open(address).version in report.read_text(encoding="utf-8")


def test_lookup(musiclink, address):
    assert "linked W005" in musiclink("lookup", "Home", address, "--artist", "Northern Aviary").output


def test_duplicates(musiclink, address, tmp_path):
    musiclink("duplicates", address, "-o", tmp_path / "twins.csv")
    assert read_table(tmp_path / "twins.csv")["work_id"].to_list() == ["W016", "W017"]


def test_reconcile_pays_as_it_does_from_the_file(musiclink, address, examples, tmp_path):
    links, catalogue = tmp_path / "links.csv", examples / "catalogue.csv"
    musiclink("link", examples / "usage_log.csv", address, "-o", links)
    for folder, source in (("file", catalogue), ("cluster", address)):
        done = musiclink(
            "reconcile", links, source, "--shares", examples / "shares.csv", "--no-decisions", "-o", tmp_path / folder
        )
        assert done.exit_code == 0, done.output
    assert (tmp_path / "cluster/payable.csv").read_bytes() == (tmp_path / "file/payable.csv").read_bytes()


def test_review_and_decisions_fetch_only_the_works_that_they_need(
    proxy, on_cluster, crowded_job, saved, musiclink, monkeypatch
):
    # The usual sample, from which a run learns how often titles collide, would be all of so small a catalogue.
    monkeypatch.setattr(namesakes, "SAMPLED_WORKS", 5)
    fetched = set()

    def watched(request):
        status, reply = request.forward()
        for found in reply["responses"]:
            sources = (hit.get("_source", {}) for hit in found.get("hits", {}).get("hits", []))
            fetched.update(source["row"] for source in sources if "codes" in source)
        return status, reply

    works = crowded_job[1]
    address = f"{proxy(watched)}/{on_cluster(works).rpartition('/')[2]}"
    log = saved(f"title,artist\n{works['title'][7]},Somebody Else\n")
    links, path = log.with_name("links.csv"), log.with_name("decisions.sqlite")
    musiclink("link", log, address, "-o", links)
    with DecisionStore(path) as store:
        linker = open_linker(address, Settings(decisions=path))
        service, ada = ReviewService(read_links([links], ReadOptions()), linker, store, Terms()), Reviewer("Ada")
        card = service.open(ada, Selection(), "item:0")
        assert card["candidates"]
        found = WorkSearch(linker.catalogue, is_on_cluster=True).find("W0007")
        assert found.works["title"].to_list() == [works["title"][7]]
        service.decide(ada, [Choice("accept", [0], ["W0007"])], "", card["seen"], in_sample=False)
    assert package.link(log, address, decisions=path).select("match_work_id", "match_method").row(0) == (
        "W0007",
        "person",
    )
    assert 0 < len(fetched) < 50


def test_cells_and_identifiers_come_back_as_they_went_in(on_cluster, monkeypatch):
    monkeypatch.setattr(layout, "HITS_PER_SEARCH", 7)
    monkeypatch.setattr(layout, "VALUES_PER_SEARCH", 14)
    odd = ['{"delete":{}}\n"', "a:b*", "Ünï 北 🎵", "2:W1"]
    works = pl.DataFrame(
        {"work_id": [*(text.replace("\n", "") for text in odd), *(f"W{number}" for number in range(30))]}
    ).with_columns(title=pl.Series([*odd, *["Same Song"] * 30]), isrcs=pl.lit("ZZEXA2500001|ZZEXA2500002"))
    there, here = package.Catalogue.open(on_cluster(works)), package.Catalogue.open(works)
    assert_frame_equal(there.rows(), here.rows())
    assert_frame_equal(there.rows(pl.Series([5, 0, 5])), here.rows(pl.Series([5, 0, 5])))
    assert_frame_equal(there.rows(pl.Series([], dtype=pl.UInt32)), here.rows().clear())
    for kind, codes in ((ISRC, ["ZZEXA2500002"]), (OWN_IDS, [*works["work_id"][:6], "a:*", "W99"])):
        found, expected = (catalogue.identified(kind, pl.Series(codes)) for catalogue in (there, here))
        assert_frame_equal(found, expected, check_row_order=False)
        assert_frame_equal(there.identifiers.table(kind), here.identifiers.table(kind), check_row_order=False)


def test_works_without_any_names_can_be_indexed(on_cluster):
    address = on_cluster(pl.DataFrame({"work_id": ["W1"], "title": ["Glass Harbour"]}))
    log = pl.DataFrame({"title": ["Glass Harbour"], "artist": ["Mira Okafor"]})
    assert package.link(log, address)["match_candidates"].item() == "W1"
