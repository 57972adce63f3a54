"""What release 0.1.0 wrote still opens, whole, and means what it meant. write_files.py says how the files were made."""

import shutil
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest

from musiclink import Books, link, reconcile, update_index

HERE = Path(__file__).parent
SCORES = pl.read_csv(HERE / "written" / "scores.csv")


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    for folder in ("inputs", "written"):
        shutil.copytree(HERE / folder, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def log(*lines):
    return pl.DataFrame(list(lines), ["title", "artist", "writers"], orient="row")


def paid(distribution):
    return {party: Decimal(amount) for party, amount in distribution.payable.select("party", "amount").rows() if amount}


def test_the_store_still_holds_every_decision(musiclink):
    assert musiclink("decisions", "export", "decisions.sqlite", "-o", "export.csv").exit_code == 0
    assert pl.read_csv("export.csv").select("decision", "work_id", "reviewer", "state").rows() == [
        ("accept", "R17", "Ann", "overruled"),
        ("accept", "R12|R13", "Ann", "settled"),
        ("accept", "R02", "Ann", "settled"),
        ("reject", "R03", "Ann", "settled"),
        ("not in catalogue", None, "Ann", "settled"),
        ("not ours", None, "Ann", "settled"),
        ("alias", None, "Ann", "settled"),
        ("accept", "R04", "Ann", "unsettled"),
        ("accept", "R05", "Ben", "unsettled"),
        ("accept", "R22", "Ben", "undone"),
        ("accept", "R16", "Ben", "settled"),
        ("accept", "R05", "Ann", "unsettled"),
    ]


def test_link_obeys_the_store_and_leaves_it_as_it_is():
    before = Path("decisions.sqlite").read_bytes()
    links = link("january.csv", "catalogue.csv", decisions="decisions.sqlite")
    then = pl.read_csv("january_links.csv")
    outcome = ("line", "match_status", "match_work_id", pl.col("match_method") == "person")
    assert links.select(outcome).rows() == then.select(outcome).rows()
    assert Path("decisions.sqlite").read_bytes() == before


def test_a_reversal_finds_the_work_that_was_paid():
    twin = pl.DataFrame({"work_id": "R99", "title": "STAY", "writers": "MARLOWE CELESTE"})
    catalogue = pl.concat([twin, pl.read_csv("catalogue.csv")], how="diagonal")
    reversal = log(("Stay", "Celeste Marlowe", "Celeste Marlowe")).with_columns(amount=-20, currency=pl.lit("EUR"))
    links = link(reversal, catalogue, decisions="decisions.sqlite")
    assert links.select("match_work_id", "match_method").row(0) == ("R04", "payment")


def test_the_store_takes_a_new_decision_beside_its_old_ones(musiclink):
    Path("new.csv").write_text("work_id,title,artist\nR22,Untitled Demo,Wendell Marsh\n")
    assert musiclink("decisions", "import", "decisions.sqlite", "new.csv", "catalogue.csv").exit_code == 0
    links = link("january.csv", "catalogue.csv", decisions="decisions.sqlite")
    assert links.filter(pl.col("line").is_in(["J02", "J12"]))["match_work_id"].to_list() == ["R16", "R22"]


def test_the_suspense_file_pays_what_was_held_and_nothing_twice():
    catalogue = pl.concat([pl.read_csv("catalogue.csv"), pl.read_csv("changes.csv").filter(work_id="R23")])
    registered = "R05,Lockside Music,publisher,25\nR23,Conal Breen,writer,100\n"
    Path("shares.csv").write_text(
        Path("shares.csv").read_text().replace("Sato,writer,50", "Sato,writer,40") + registered
    )
    links = link("suspense.csv", catalogue, decisions="decisions.sqlite")
    february = reconcile(links, catalogue, "february", shares="shares.csv")
    assert paid(february) == {
        "Lockside Music": 10,
        "Conal Breen": 7,
        "Ravi Lindqvist": Decimal("6.6"),
        "Emi Sato": Decimal("4.4"),
    }
    assert pl.read_csv("february/suspense.csv")["amount"].sum() == 3 + 2 + 1 + 6


def test_the_books_take_over_the_store_and_the_suspense_file(musiclink):
    """Those who were paid on a line before there were deductions are not taken to have been overpaid."""
    Path("musiclink.toml").write_text('catalogue = "catalogue.csv"\nshares = "shares.csv"\n[deductions]\nadmin = 10\n')
    Path("shares.csv").write_text(Path("shares.csv").read_text() + "R05,Lockside Music,publisher,25\n")
    books = Books()
    february = books.distribute("2025-02", "suspense.csv")
    assert paid(february) == {"Lockside Music": 9}
    assert february.totals["amount"].sum() == pl.read_csv("suspense.csv")["amount"].sum()
    assert books.held().recordings["period"].unique().to_list() == ["2025-01"]
    again = musiclink("distribute", "2025-03", "suspense.csv")
    assert again.exit_code == 1 and "already in the distribution 2025-02" in again.output
    assert books.verify().problems == []


def test_the_links_file_is_paid_as_it_was():
    then = pl.read_csv("payable.csv", infer_schema=False).select("party", "amount").rows()
    now = reconcile("january_links.csv", "catalogue.csv", "january", shares="shares.csv", period="2025-01")
    assert paid(now) == {party: Decimal(amount) for party, amount in then}


def test_the_index_links_as_its_catalogue_does():
    assert link("lines.csv", "index").equals(link("lines.csv", "catalogue.csv"))
    by_isrc = link(pl.DataFrame({"title": "Track 04", "artist": "June Okafor", "isrc": "ZZEXA2400014"}), "index")
    assert by_isrc["match_work_id"].item() == "R14"


def test_the_updated_index_keeps_its_changes_and_takes_more():
    lines = log(
        ("The Tinsmith's Jig", "Maeve Tully", "Conal Breen"),
        ("Satin Semaphore", "Trixie Ohm", "Beatrix Lowe"),
        ("Room 12", "Mateo Ferro", "Mateo Ferro"),
        ("Weir Gate Waltz", "The Millrace Band", "Annika Sorrel"),
    )
    assert link(lines, "updated_index")["match_work_id"].to_list() == ["R23", "R18", None, "R01"]
    update_index("updated_index", withdrawn=["R01"])
    assert link(lines, "updated_index")["match_work_id"].to_list() == ["R23", "R18", None, None]


def test_the_vectors_are_used_and_not_made_again():
    saved = Path("vectors/vectors.npy").stat()
    dense = {"blocker": "dense", "embedder": "Word2Vec=word_vectors.bin"}
    links = link("lines.csv", "catalogue.csv", vectors="vectors", **dense)
    assert Path("vectors/vectors.npy").stat().st_ino == saved.st_ino
    assert links.equals(link("lines.csv", "catalogue.csv", **dense))
    assert links["match_work_id"][0] == "R01"


@pytest.mark.parametrize(("model", "matcher"), SCORES.select("model", "matcher").unique(maintain_order=True).rows())
def test_a_model_scores_as_it_did(model, matcher):
    """Every feature moves the trees' scores, so a feature whose meaning changes needs a new name."""
    then = SCORES.filter(model=model, matcher=matcher)
    now = link("lines.csv", "catalogue.csv", model=model, matcher=matcher)
    # Networks of 8-bit weights round differently on another kind of processor.
    # And BM25, whose share the trees read, has more terms than it had.
    tolerance = 0.015
    scores = [dict(links.select("usage_id", pl.col("match_score").cast(float)).rows()) for links in (now, then)]
    assert scores[0] == pytest.approx(scores[1], abs=tolerance)
    best = pl.col("match_candidates").str.split("|").list.first()
    is_likely = then["match_score"] > 0.55
    assert now.filter(is_likely).select(best).equals(then.filter(is_likely).select(best))
