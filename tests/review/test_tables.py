"""`musiclink decisions`, and the store as a file."""

import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

from musiclink.formats import read_table, write_table

LOG = """title,artist,writers,isrc,amount,currency
Copper Moon,Josie Pell,,ZZEXA2500001,3.00,EUR
Salt Road Lullaby,Trío Marejada,Farrant/Quintero,,1.50,EUR
SALT ROAD LULLABY,Trio Marejada,Farrant/Quintero,,-2.50,EUR
Medley: The Thistledown Reel / Ferryman's Jig,Orla Devaney,,,1.00,EUR
=1+1,@Total,,,0.50,EUR
"""
DECISIONS = """title,artist,writers,isrc,decision,work_id,alias,reviewer,note,decided_at
Copper Moon,Josie Pell,,ZZEXA2500001,reject,W001,,first,,2025-01-31
Copper Moon,Josie Pell,,ZZEXA2500001,Accept,W002|W003,,first,'); DROP TABLE decisions; --,2025-01-31T15:00:00+01:00
Salt Road Lullaby,Trío Marejada,Farrant/Quintero,,accept,W016,,first,,
Salt Road Lullaby,Trío Marejada,Farrant/Quintero,,accept,W017,,second,,
Medley: The Thistledown Reel / Ferryman's Jig,Orla Devaney,,,not in the catalogue,,,first,,
=1+1,@Total,,,not ours,,,=2+2,,
,Midnight Arcade,,,alias,,Pippa Volt,first,,
"""


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_an_export_restores_the_store(society, musiclink, tmp_path, ending):
    assert "7 decision(s) added" in society.decide(DECISIONS).output
    musiclink("decisions", "undo", society.store, 4, "--reviewer", "third")
    # The export must carry the works as they were, or this change would go unnoticed.
    society.edit_catalogue("Live Wire Heart", "Dead Calm")
    before, export = society.link(LOG), tmp_path / f"export.{ending}"
    assert before["match_status"].to_list() == ["review", "linked", "linked", "unmatched", "unmatched"]
    musiclink("decisions", "export", society.store, "-o", export)

    table = read_table(export)
    assert table.select("state", "undone_by").row(3) == ("undone", "third")
    assert table.select("decided_at", "note").row(1) == ("2025-01-31T14:00:00Z", "'); DROP TABLE decisions; --")
    assert table.select("title", "reviewer").row(5) == ("=1+1", "=2+2")
    assert "0 decision(s) added" in musiclink("decisions", "import", society.store, export, society.catalogue).output

    society.store.unlink()
    assert "6 decision(s) added" in musiclink("decisions", "import", society.store, export, society.catalogue).output
    assert society.link(LOG).equals(before)


def test_a_formula_is_exported_as_text(society, musiclink):
    society.decide(DECISIONS)
    assert ",'=1+1,'@Total," in musiclink("decisions", "export", society.store).output


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_the_queue_can_be_answered_in_a_spreadsheet(society, musiclink, tmp_path, ending):
    sheet = tmp_path / f"queue.{ending}"
    making = ("decisions", "queue", society.store, society.links_file(LOG), society.catalogue, "-o", sheet)
    musiclink(*making)
    queue = read_table(sheet)
    assert queue["at_stake"].to_list() == ["-1 EUR", "3 EUR", "1 EUR"]
    assert queue.select("candidate_1", "candidate_2").row(1) == ("W001", "W002")

    answers = {"decision": [None, None, "not ours"], "work_id": ["W017", None, None]}
    write_table(queue.with_columns(pl.DataFrame(answers)), sheet)
    assert "may hold answers" in musiclink(*making).output
    assert "2 decision(s) added" in musiclink("decisions", "import", society.store, sheet, society.catalogue).output
    assert society.outcomes(LOG)[:4] == [("review", None), ("linked", "W017"), ("linked", "W017"), ("unmatched", None)]

    # An answer in a new sheet replaces the one that lapsed, and the work that the ISRC names is not offered again.
    sheet.unlink()
    society.edit_catalogue("W017,", "W917,")
    musiclink(*making)
    assert read_table(sheet)["title"].to_list() == ["SALT ROAD LULLABY", "Copper Moon"]
    answers = {"decision": ["accept", "not in catalogue"], "work_id": ["W917", None]}
    write_table(read_table(sheet).with_columns(pl.DataFrame(answers)), sheet)
    for added in (2, 0):
        imported = musiclink("decisions", "import", society.store, sheet, society.catalogue)
        assert f"{added} decision(s) added" in imported.output
    assert society.outcomes(LOG)[:2] == [("unmatched", None), ("linked", "W917")]


def test_past_links_come_in_under_their_own_headers(society):
    past = "Track Name;Artist Name;Song Code;State\nCopper Moon;Josie Pell;W002;undone\nOld Song;Josie Pell;W777;TX"
    assert "--work-column" in society.decide(past).output
    refused = society.decide(past, "--work-column", "Song Code")
    assert refused.exit_code == 1
    assert "table.csv, line 3: the catalogue has no work W777." in refused.output
    assert society.outcomes(LOG)[0] == ("review", None)

    assert "1 faulty row(s)" in society.decide(past, "--work-column", "Song Code", "--skip-faulty").output
    assert society.outcomes(LOG)[0] == ("linked", "W002")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ("maybe,W001,", '"maybe" is not a decision'),
        ("accept,,", "it does not say which work to accept"),
        ("not ours,W001,", 'it says "not ours", but names a work'),
        ("not in catalogue,W001,", 'it says "not in catalogue", but names a work'),
        ("alias,,", "an alias needs two names"),
        ("accept,W001,last week", '"last week" is not a time'),
    ],
)
def test_a_faulty_row_is_named(society, cells, message):
    result = society.decide(f"title,artist,decision,work_id,decided_at\nHome,Josie Pell,{cells}")
    assert result.exit_code == 1
    assert f"table.csv, line 2: {message}" in result.output


def test_a_failed_undo_changes_nothing(society, musiclink):
    society.decide(DECISIONS)
    assert "has no decision 8" in musiclink("decisions", "undo", society.store, "1-9").output
    assert "undone," not in musiclink("decisions", "export", society.store).output


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def test_a_store_of_format_1_is_obeyed(society):
    """The dump is of a store that the first release wrote. It must never be made again from later code."""
    run_sql(society.store, (Path(__file__).parent / "format_1.sql").read_text(encoding="utf-8"))
    links = society.link(LOG)
    assert links["match_work_id"].to_list() == ["W002|W003", "W016", "W017", None, None]
    assert links["match_status"].to_list()[3:] == ["unmatched", "unmatched"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.write_text(LOG), "file is not a database"),
        (lambda path: run_sql(path, "CREATE TABLE songs (title)"), "not a musiclink decisions store"),
        (
            lambda path: run_sql(path, "CREATE TABLE t (a); PRAGMA application_id=1296846411; PRAGMA user_version=99"),
            "format 99, from a later musiclink",
        ),
    ],
)
def test_another_file_is_refused_and_left_alone(society, make, message):
    make(society.store)
    before = society.store.read_bytes()
    result = society.decide(DECISIONS)
    assert result.exit_code == 1
    assert message in result.output
    assert society.store.read_bytes() == before
