"""`held`, `explain`, `verify`, `backup` and `restore`."""

import json
import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest

from musiclink import Books, InputError
from musiclink.books import outcome
from musiclink.store.database import DecisionStore
from musiclink.store.ledger import closed_links


@pytest.fixture
def books(office):
    """Two periods, the first of them closed."""
    office.settings("[deductions]\nadmin = 10\n[minimum_payout]\nEUR = 50")
    office.shares("W1,Ann,60,M1 / W2,Bo,100", "member_number")
    lines = "title,work,amount,date,match_candidates / Qxz,W1,100,2021-05, / Jjw,W2,20,2024-01, / Kkp,?,8,2024-02,W1"
    office.reconcile(lines, "first")
    office.reconcile("title,work,amount / Zzv,x,3 / Jjw,W2,1", "second")
    return Books()


def test_held_money_is_aged_by_its_use_and_listed_without_amounts(office, books):
    assert books.held().ages.rows() == [("EUR", 2021, "unclaimed", 40), ("EUR", 2024, "in_review", 8)]
    assert "2021 unclaimed 40.00" in office.run("held --before 2022 -o list.csv")
    listed = pl.read_csv("list.csv")
    assert listed.select("title", "work_id", "period").rows() == [("Qxz", "W1", "2021-05")] and "amount" not in listed


def test_old_money_is_released_to_those_who_earned_beside_it(office, books):
    assert office.distribute("2025-01").buckets["unclaimed"] == 40
    released = office.distribute("2025-01", "--release-before 2022")
    assert (released.earned, released.buckets["deducted"]) == ({"Ann": 27, "Bo": 9}, 4)
    assert [row["title"] for row in released.rows("suspense.csv")] == ["Kkp"]
    office.shares("W1,Ann,60,M1 / W1,Late,40", "member_number")
    assert office.distribute("2025-02").earned == {}
    assert books.verify().problems == []


def test_money_that_was_written_off_debits_nobody_when_it_is_reversed(office, books):
    assert office.distribute("2025-01", "--write-off-before 2022").buckets["written_off"] == 40
    reversed_ = office.reconcile("work,amount / W1,-100", "later")
    assert (reversed_.earned, reversed_.buckets["written_off"]) == ({"Ann": -54}, -40)


@pytest.mark.parametrize(
    ("query", "facts"),
    [
        ("M1", ["Payee: Ann, member M1", "W1 60% Qxz", "54.00", "less than 100% 40.00", "awaits review 8.00"]),
        ("bo", ["18.90", "under the minimum"]),
        ("w1", ["Work: W1", "Ann W1 60%", "less than 100% 40.00"]),
        ("zzv", ["Recording: zzv", "Nothing has been earned", "not ours 3.00"]),
    ],
)
def test_explain_says_why_money_was_paid_or_not(office, books, query, facts, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    said = office.run(f"explain {query}")
    assert [fact for fact in facts if fact not in said] == []


def test_explain_nets_a_correction_and_suggests_names(office, books):
    office.decide("accept", "W1", title="Jjw")
    office.reconcile("work,amount / x,1", "third")
    (bo,) = books.explain("Bo", period="third")
    assert bo.earnings.select("event", "amount").rows() == [("corrected", -21)] and "linked" in bo.earnings["why"][0]
    assert 'Did you mean "Ann"' in office.run("explain an", 1)


def test_only_closed_periods_teach_their_links(books):
    with DecisionStore(books.store, read_only=True) as store:
        assert sorted(closed_links(store).select("title", "work_id", "lines").drop_nulls().rows()) == [
            ("Jjw", "W2", 1),
            ("Qxz", "W1", 1),
        ]


def test_a_period_records_what_it_takes_to_repeat_it(books):
    record = json.loads(Path("first/musiclink-reconciliation.json").read_text())["record"]
    assert [one["role"] for one in record["inputs"]] == ["links", "catalogue", "shares", "model", "shipped rules"]
    assert (record["last_decision"], record["settings"]["deductions.admin"]) == (0, "10")


@pytest.mark.parametrize("pattern", ["payable.csv", "statements/ann-*.csv", "statements/ann-*.xlsx"])
def test_verify_finds_a_changed_file(office, books, pattern):
    assert "The books balance" in office.run("verify")
    (path,) = Path("first").glob(pattern)
    path.write_bytes(path.read_bytes() + b"\n")
    assert str(path) in office.run("verify", 1)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ("UPDATE ledger SET parquet = parquet || x'00' WHERE name = 'lines'", "table of lines has been altered"),
        ("DELETE FROM ledger WHERE name = 'held'", "table of held has been altered"),
        ("UPDATE distributions SET record = replace(record, '\"10\"', '\"9\"')", "its record"),
        ("DELETE FROM distributions WHERE name = 'first'", "second: its record"),
    ],
)
def test_a_closed_period_resists_a_change_and_verify_finds_a_forced_one(office, books, change, problem):
    with closing(sqlite3.connect(books.store, isolation_level=None)) as database:
        with pytest.raises(sqlite3.IntegrityError, match="cannot be changed"):
            database.execute(change)
        for (trigger,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
            database.execute(f"DROP TRIGGER {trigger}")
        database.execute(change)
    assert problem in office.run("verify", 1)
    assert "is not sound" in office.run("backup copy.sqlite", 1) and not Path("copy.sqlite").exists()


def test_verify_works_the_accounts_out_again(office, monkeypatch):
    accounts_after = outcome.accounts_after
    one_unit_more = lambda *given: accounts_after(*given).with_columns(pl.col("earned", "closing") + 1)  # noqa: E731
    monkeypatch.setattr(outcome, "accounts_after", one_unit_more)
    office.reconcile("work,amount / W1,1", "out")
    assert "its accounts are not what its lines come to" in office.run("verify", 1)


def test_a_lost_store_is_noticed_and_restored(office, books):
    office.run("backup early.sqlite")
    office.distribute("2025-01")
    office.run("backup late.sqlite")
    assert "is there already" in office.run("backup late.sqlite", 1) + office.run("restore late.sqlite", 1)
    books.store.unlink()
    assert "could be paid twice" in office.distribute("2025-02", status=1)
    assert "could be paid twice" in office.run("restore early.sqlite", 1)
    books.store.unlink()
    assert "The books balance, and the 3" in office.run("restore late.sqlite")
    assert books.explain("Bo")[0].balances["closing"][-1] == Decimal("18.9")
    with pytest.raises(InputError, match="cannot be used"):
        Books(decisions="new.sqlite").restore("shares.csv")
