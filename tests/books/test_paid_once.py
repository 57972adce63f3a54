"""Each line is paid once, and a draft can be replaced while a closed distribution cannot."""

import shutil
from pathlib import Path

import polars as pl
import pytest

JANUARY = "title,work,amount / Qxz,W1,10 / Jjw,W2,20 / Kkp,?,30"
LOG = "title,iswc,amount,currency / Copper Moon,T9124002740,10,EUR / Neon Orchard,T9124004111,5,EUR"


def test_a_folder_with_a_log_and_its_copy_is_refused(office):
    office.write("logs/jan.csv", LOG), office.write("logs/jan (1).csv", LOG.replace(",10,", ",10.00,"))
    assert "is given twice" in office.run("link logs catalogue.csv", 1)
    office.settings()
    assert "is given twice" in office.distribute("2025-01", "logs", 1)


def test_one_links_file_as_csv_and_parquet_is_refused(office):
    links = office.links(JANUARY)
    pl.read_csv(links).reverse().write_parquet("links.parquet")
    assert "links.parquet: is given twice" in office.reconcile(f"{links} links.parquet", "january", status=1)


@pytest.mark.parametrize("again", [JANUARY, f"{JANUARY} / New,W1,1", JANUARY.replace("W1,10", "W2,11")])
def test_last_months_lines_are_refused_by_its_name(office, again):
    office.reconcile(JANUARY, "january")
    assert "already in the distribution january" in office.reconcile(again, "february", status=1)
    assert not Path("february").exists()


def test_a_log_is_known_however_it_came_in(office):
    office.write("a.csv", LOG), office.write("b.csv", "title,amount,currency / Kkp,1,EUR")
    office.run("link a.csv b.csv catalogue.csv")
    office.reconcile("links.csv", "january")
    office.settings()
    shutil.copy("a.csv", "resent.csv")
    assert "already in the distribution january" in office.distribute("2025-02", "resent.csv", 1)


def test_a_few_equal_lines_and_really_new_ones_are_paid(office):
    office.reconcile(JANUARY, "january")
    assert office.reconcile("title,work,amount / Qxz,W1,10 / Jjw,W2,21 / Kkp,W3,4", "february").payable["Ann"] == 10
    assert office.reconcile(JANUARY, "march", "--really-new").payable == {"Ann": 10, "Bo": 20}


def test_a_suspense_file_is_taken_in_once(office):
    office.shares("W1,Ann,50")
    office.reconcile("work,amount / W1,100", "january")
    office.shares("W1,Ann,50 / W1,Bo,25")
    office.run("link january/suspense.csv catalogue.csv -o held.csv")
    assert office.reconcile("held.csv", "february").payable == {"Bo": 25}
    assert "already in the distribution february" in office.reconcile("held.csv", "march", status=1)


def test_a_suspense_file_whose_money_was_retried_by_itself_is_refused(office):
    office.reconcile("work,amount / ?,100", "january")
    office.decide("accept", "W1")
    assert office.reconcile("title,work,amount / Jjw,W2,1", "february").payable == {"Ann": 100, "Bo": 1}
    office.run("link january/suspense.csv catalogue.csv -o held.csv")
    assert "january held this line, which is settled now" in office.reconcile("held.csv", "march", status=1)


def test_a_dry_run_records_and_writes_nothing(office):
    links = office.links(JANUARY)
    before = sorted(Path().iterdir())
    assert "To pay now: 30.00 EUR" in office.reconcile(links, "trial", "--dry-run").result
    assert sorted(Path().iterdir()) == before
    assert office.reconcile(links, "january").payable == {"Ann": 10, "Bo": 20}


@pytest.mark.parametrize("second", ["work,plays / W1,2 / ?,5", "work,plays / W1,1 / ?,3"])
@pytest.mark.parametrize("store", ["", "--no-decisions"])
def test_another_periods_pool_does_not_overwrite_the_first(office, second, store):
    first = office.reconcile("work,plays / W1,1 / ?,3", "out", f"--pool 100 --period 2025-01 {store}")
    assert "would be lost" in office.reconcile(second, "out", f"--pool 100 --period 2025-02 {store}", 1)
    assert [row["amount"] for row in first.rows("suspense.csv")] == ["75"]


def test_a_draft_is_replaced_until_it_is_closed_or_built_on(office):
    office.reconcile(JANUARY, "january")
    assert office.reconcile(JANUARY.replace("?", "W3"), "january").payable == {"Ann": 10, "Bo": 20, "Cy": 30}
    february = office.reconcile("work,amount / W1,1", "february")
    assert (february.buckets, "january is now closed" in february.result) == ({"payable": 1}, True)
    assert "january is closed" in office.reconcile(JANUARY, "january", status=1)
    assert "other books" in office.reconcile(JANUARY, "january", "--no-decisions", 1)
    office.run("close february")
    assert "was closed on" in office.run("close february", 1) and "was closed on" in office.run("discard february", 1)


def test_a_folder_that_was_moved_away_is_not_forgotten(office):
    office.reconcile(JANUARY, "out")
    Path("out").rename("january")
    assert "would be lost" in office.reconcile("work,amount / W1,1", "out", status=1)
    assert "missing or has changed" in office.run("close out", 1)
    office.run("close out --as-drafted")
    assert office.reconcile("work,amount / W1,1", "out").buckets == {"payable": 1, "in_review": 30}
    assert "out-2" in office.run("verify")


def test_a_discarded_drafts_lines_can_be_paid_again(office):
    office.reconcile(JANUARY, "janury")
    office.run("discard janury")
    assert not Path("janury").exists()
    assert office.reconcile(JANUARY, "january").payable == {"Ann": 10, "Bo": 20}


def test_a_store_that_is_mistyped_or_emptied_is_refused(office):
    assert "no such decisions store" in office.reconcile(JANUARY, "out", "--decisions typo.sqlite", 1)
    Path("decisions.sqlite").touch()
    assert "is empty" in office.reconcile(JANUARY, "out", status=1)
    assert "is empty" in office.run(f"link {office.write('log.csv', LOG)} catalogue.csv", 1)
    assert not Path("typo.sqlite").exists() and not Path("out").exists()
