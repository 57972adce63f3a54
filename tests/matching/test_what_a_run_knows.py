"""Odds that a run measures for itself, and what it learns from past links."""

import random
import string

import polars as pl
import pytest

from musiclink import link
from tests.matching.lines import catalogue_of, log_of

RNG = random.Random(0)


def words(count=2):
    return " ".join("".join(RNG.choices(string.ascii_lowercase, k=6)) for _ in range(count))


SONGS = [(f"W{number}", words(), words(), words()) for number in range(300)]
WORKS = catalogue_of(
    *SONGS,
    ("GLASS", "Glass Harbour", "Mira Okafor", "The Low Tides", None, "ZZAAA2400001"),
    ("HOME1", "Home", "Odile Farrant", "Odile Farrant"),
    ("HOME2", "Home", "Bram Teller"),
    ("DAWN1", "First Light", "Bram Teller", "Northern Aviary"),
    ("DAWN2", "First Light", "Ines Sorel", "Northern Aviary"),
    ("HUMAN", "Human", "Travis Meadowes", "Cody Johnstone"),
    ("SPELLED", "Trouble", "Jerry Chestnutt", "Elvin Pressley"),
    ("MANY", "Tin Roof", "Al Brandt", "Al Brandt", None, None, "|".join(words(3) for _ in range(1000))),
)
COVERS = [(title, words()) for _, title, _, _ in SONGS]
STRANGERS = [(words(), words()) for _ in range(600)]


@pytest.fixture
def imported(musiclink, tmp_path):
    """Imports past links, each a work's id and then a line, and gives the store."""

    def run(*links):
        WORKS.write_csv(tmp_path / "works.csv")
        past = log_of(*(line[1:] for line in links)).with_columns(work_id=pl.Series([line[0] for line in links]))
        past.write_csv(tmp_path / "past.csv")
        result = musiclink("decisions", "import", *(tmp_path / name for name in ("store", "past.csv", "works.csv")))
        assert result.exit_code == 0, result.stderr
        return tmp_path / "store"

    return run


def first(*lines, **settings):
    return link(log_of(*lines), WORKS, **settings).row(0, named=True)


def test_a_title_alone_is_worth_more_in_a_source_that_the_catalogue_covers():
    line = ("Glass Harbour", "Quay Singers")
    assert [first(line, *others)["match_status"] for others in (COVERS, STRANGERS, [])] == [
        "linked",
        "review",
        "review",
    ]


def test_a_well_covered_source_lends_nothing_to_another():
    radio = log_of(("Glass Harbour", "Quay Singers"), *STRANGERS).with_columns(source=pl.lit("radio"))
    statement = log_of(*COVERS).with_columns(source=pl.lit("statement"))
    assert link(pl.concat([radio, statement]), WORKS)["match_status"][0] == "review"


def test_a_songs_other_versions_are_no_evidence_for_it():
    versions = [(f"Glass Harbour - {note}", "Quay Singers") for note in ("2006 Digital Remaster", "Live", "Tokyo Dome")]
    found = first(("Glass Harbour", "Quay Singers"), *versions)
    assert found["match_status"] == "review" and "other titles" not in found["match_reason"]


@pytest.mark.parametrize(
    ("work", "line"),
    [
        ("HUMAN", ("Human", "JOHNSTONE, CODY")),
        ("SPELLED", ("T-R-O-U-B-L-E", "Elvin Pressley")),
        ("HOME1", ("Home", "Odile Farrant")),
        ("MANY", (WORKS["alt_titles"][-1].split("|")[-1], "Al Brandt")),
    ],
)
def test_a_lone_line_whose_artist_is_on_the_work_is_linked(work, line):
    assert first(line)["match_work_id"] == work


@pytest.mark.parametrize("titles", [["Some Other Song"], [words() for _ in range(9)]])
def test_an_isrc_that_other_lines_contradict_carries_no_line_without_a_title(titles):
    others = [(title, "Quay Singers", None, "ZZAAA2400001") for title in titles]
    assert first(("Track 04", "Somebody", None, "ZZAAA2400001"), *others)["match_status"] != "linked"


@pytest.mark.parametrize("artist", ["QuaySingersVEVO", "Various Artists"])
def test_an_isrc_that_a_person_linked_is_linked_whatever_the_artist(imported, artist):
    store = imported(("HOME2", "Home", "Quay Singers", None, "ZZAAA2400077"))
    assert first(("Home", artist, None, "ZZAAA2400077"), decisions=store)["match_work_id"] == "HOME2"


def test_past_links_teach_which_work_a_title_means_until_they_are_undone(imported, musiclink):
    line, store = ("Home", "Quay Singers"), imported(*(("HOME2", "Home", words()) for _ in range(8)))
    before, after = first(line, *COVERS), first(line, *COVERS, decisions=store)
    assert after["match_candidates"].startswith("HOME2") and after["match_score"] > 0.8 > before["match_score"]
    musiclink("decisions", "undo", store, "1-8")
    assert first(line, *COVERS, decisions=store) == before


def test_answers_to_a_queue_count_against_no_work_that_they_leave_out(imported, musiclink, tmp_path):
    line, store = ("Glass Harbour", "Quay Singers"), imported(("HOME1", "Home", "Odile Farrant"))
    before = first(line, *COVERS, decisions=store)["match_score"]
    answers = log_of(*(("Home", words()) for _ in range(60))).with_columns(work_id=pl.lit("HOME2"), after_decision=1)
    answers.write_csv(tmp_path / "queue.csv")
    assert musiclink("decisions", "import", store, tmp_path / "queue.csv", tmp_path / "works.csv").exit_code == 0
    assert first(line, *COVERS, decisions=store)["match_score"] >= before


def test_an_acts_two_songs_of_one_title_are_each_decided_for_themselves(imported):
    one, other, bare = (
        ("First Light", "Northern Aviary", None, isrc) for isrc in ("ZZAAA2400011", "ZZAAA2400012", None)
    )
    store = imported(("DAWN1", *one))
    assert link(log_of(one, other), WORKS, decisions=store)["match_work_id"].to_list() == ["DAWN1", None]
    store = imported(("DAWN2", *other))
    assert link(log_of(one, other, bare), WORKS, decisions=store)["match_work_id"].to_list() == ["DAWN1", "DAWN2", None]


def test_a_decision_covers_the_same_song_released_under_another_isrc(imported):
    store = imported(("HOME2", "Home", "Quay Singers", None, "ZZAAA2400077"))
    found = first(("Home", "Quay Singers", None, "ZZAAA2400078"), decisions=store)
    assert (found["match_work_id"], found["match_method"]) == ("HOME2", "person")
