"""The store as a file."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

LOG = """title,artist,writers,isrc,amount,currency
Copper Moon,Josie Pell,,ZZEXA2500001,3.00,EUR
Salt Road Lullaby,Trío Marejada,Farrant/Quintero,,1.50,EUR
SALT ROAD LULLABY,Trio Marejada,Farrant/Quintero,,-2.50,EUR
Medley: The Thistledown Reel / Ferryman's Jig,Orla Devaney,,,1.00,EUR
=1+1,@Total,,,0.50,EUR
"""


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def test_a_store_of_format_1_is_obeyed(society):
    """The dump is of a store that the first release wrote. It must never be made again from later code."""
    run_sql(society.store, (Path(__file__).parent / "format_1.sql").read_text(encoding="utf-8"))
    links = society.link(LOG)
    assert links["match_work_id"].to_list() == ["W002|W003", "W016", "W017", None, None]
    assert "lacked its work" in links["match_reason"][3] and links["match_status"][4] == "unmatched"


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
    result = society.decide("title,artist,work_id\nHome,Josie Pell,W004")
    assert result.exit_code == 1
    assert message in result.output
    assert society.store.read_bytes() == before
