"""`musiclink decisions`."""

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
def test_the_queue_can_be_decided_in_a_spreadsheet(society, musiclink, tmp_path, ending):
    sheet = tmp_path / f"queue.{ending}"
    making = ("decisions", "queue", society.store, society.links_file(LOG), society.catalogue, "-o", sheet)
    musiclink(*making)
    queue = read_table(sheet)
    assert queue["at_stake"].to_list() == ["-1 EUR", "3 EUR", "1 EUR"]
    assert queue.select("candidate_1", "candidate_2").row(1) == ("W001", "W002")

    filled = {"decision": [None, None, "not ours"], "work_id": ["W017", None, None]}
    write_table(queue.with_columns(pl.DataFrame(filled)), sheet)
    assert "may hold decisions" in musiclink(*making).output
    assert "2 decision(s) added" in musiclink("decisions", "import", society.store, sheet, society.catalogue).output
    assert society.outcomes(LOG)[:4] == [("review", None), ("linked", "W017"), ("linked", "W017"), ("unmatched", None)]

    # A decision in a new sheet replaces the one that went stale, and the work that the ISRC names is not offered again.
    sheet.unlink()
    society.edit_catalogue("W017,", "W917,")
    musiclink(*making)
    assert read_table(sheet)["title"].to_list() == ["SALT ROAD LULLABY", "Copper Moon"]
    filled = {"decision": ["accept", "not in catalogue"], "work_id": ["W917", None]}
    write_table(read_table(sheet).with_columns(pl.DataFrame(filled)), sheet)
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


def sheet_of(society, musiclink, *links):
    sheet = society.store.with_name("queue.csv")
    assert musiclink("decisions", "queue", society.store, *links, society.catalogue, "-o", sheet).exit_code == 0
    return sheet


def filled_in(sheet, **columns):
    write_table(read_table(sheet).with_columns(pl.DataFrame(columns)), sheet)
    return sheet.read_text(encoding="utf-8")


LINKS = "title,artist,amount,match_status,match_work_id,match_score,match_candidates\n"


def test_a_sheet_has_several_files_scores_and_performers_and_takes_a_candidates_number(society, musiclink, saved):
    radio = saved(f"{LINKS}Home,Act 1,5,review,,0.6,W004|W005\nKettle,Act 2,4,review,,0.5,W013|W012", "radio.csv")
    streams = saved(f"{LINKS}Home,Act 3,1,review,,0.7,W004|W005\nHome,Act 1,2,review,,0.6,W004|W005", "streams.csv")
    sheet = sheet_of(society, musiclink, radio, streams)
    assert read_table(sheet).select("artist", "at_stake", "score", "candidate_2_performers").rows() == [
        ("Act 1", "7", "0.6", "Northern Aviary"),
        ("Act 3", "1", "0.7", "Northern Aviary"),
        ("Act 2", "4", "0.5", "Orla Devaney"),
    ]
    society.decide(filled_in(sheet, candidate=["2", "1", "2|1"], decision=[None, "reject", None]))
    assert society.standing() == [
        ("Home", "accept", "W005"),
        ("Home", "reject", "W004"),
        ("Kettle", "accept", "W012|W013"),
    ]
    assert society.stored()["artist"].to_list() == ["Act 1", "Act 3", "Act 2"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"candidate": ["3"]}, 'it has no candidate "3"'),
        ({"candidate": ["1"], "work_id": ["W005"]}, "it has both a candidate and a work_id"),
        ({"work_id": ["2"]}, 'a candidate\'s number goes under "candidate"'),
    ],
)
def test_a_number_that_could_mean_another_work_is_refused(society, musiclink, saved, cells, message):
    society.register("2,,Second Song,,Wendell Marsh,,")
    sheet = sheet_of(society, musiclink, saved(f"{LINKS}Home,Act 1,5,review,,0.6,W004|W005", "radio.csv"))
    assert f"line 2: {message}" in society.decide(filled_in(sheet, **cells)).output


def test_a_merge_is_imported_once_and_restored_from_an_export(society):
    merge = "title,decision,work_id\nSalt Road Lullaby,merge,W017|W016"
    assert "1 decision(s) added" in society.decide(merge).output
    assert "0 decision(s) added" in society.decide(merge).output
    assert "a merge needs" in society.decide(merge.replace("|W016", "")).output
    society.stored()
    society.store.unlink()
    society.decide(society.store.with_name("export.csv").read_text(encoding="utf-8"))
    assert society.stored().select("state", "title", "work_id", "remembered_title").rows() == [
        ("settled", None, "W017|W016", "SALT ROAD LULLABY ¶ Salt Road Lullaby")
    ]
