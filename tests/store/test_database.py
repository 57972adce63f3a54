import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from musiclink import InputError
from musiclink.store.database import DecisionStore
from musiclink.store.ledger import CLOSED_LINKS, closed_links

FORMAT_1 = next(Path(__file__).parents[1].rglob("format_1.sql"))


@pytest.fixture
def old_store(tmp_path):
    with closing(sqlite3.connect(tmp_path / "decisions.sqlite")) as database:
        database.executescript(FORMAT_1.read_text(encoding="utf-8"))
    return tmp_path / "decisions.sqlite"


def test_a_reader_leaves_a_format_1_store_as_it_is(old_store):
    before = old_store.read_bytes()
    with DecisionStore(old_store, read_only=True) as store:
        assert store.history().height == 7
        assert closed_links(store).schema == CLOSED_LINKS
        with pytest.raises(InputError, match="readonly"):
            store.undo([1], "first")
    assert old_store.read_bytes() == before


def test_a_writer_migrates_it_whole(old_store):
    with DecisionStore(old_store, read_only=True) as store:
        history, payments = store.history(), store.payments()
    with DecisionStore(old_store) as store:
        assert store.value("PRAGMA user_version") == 2
        assert store.history().equals(history) and store.payments().equals(payments)


def test_writes_inside_a_transaction_fail_with_it(old_store):
    with DecisionStore(old_store) as store:
        with pytest.raises(InputError, match="no decision 99"), store.writing():
            store.undo([1], "first")
            store.undo([99], "first")
        assert store.last_revision() == 2


def test_commands_use_the_working_folders_store_and_say_so(old_store, musiclink, examples, saved, monkeypatch):
    monkeypatch.chdir(old_store.parent)
    log = saved("title,artist,writers\nSalt Road Lullaby,Trío Marejada,Farrant/Quintero\n")
    link = ("link", log, examples / "catalogue.csv", "-o", "-")
    obeying, alone = musiclink(*link), musiclink(*link, "--no-decisions")
    assert "decisions.sqlite" in obeying.stderr and ",person," in obeying.stdout
    assert "decisions.sqlite" not in alone.stderr and ",person," not in alone.stdout
    old_store.write_bytes(b"")
    emptied = musiclink(*link)
    assert emptied.exit_code == 1 and "decisions.sqlite: is empty" in emptied.stderr
