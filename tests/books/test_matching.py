"""What the books tell the matcher: each line's source and money, and what closed periods proved."""

from functools import cache

import polars as pl
import pytest

from musiclink.formats import read_table
from musiclink.linking.pipeline import Linker
from musiclink.live import LiveLinker

ISRC = "ZZEXA2500007"
SOURCES = """
currency = "EUR"
convert_to = "EUR"
[rates]
USD = 0.5
[sources.shop]
files = "{period}/shop*.csv"
[sources.live]
files = "{period}/live.csv"
pool_per = "concert"
pools = { big = 900, small = 10 }
"""


@pytest.fixture
def matched(monkeypatch):
    """The totals of each run of the matcher, with how many of a source's past recordings were proved, of all."""
    runs, match = [], Linker.match

    def watched(linker, *arguments, totals, **options):
        run = totals.with_columns(sender_ids=pl.lit(linker.sender_ids, pl.String))
        if linker.decisions:
            run = run.with_columns(coverage=linker.decisions.memory.past_coverage(totals["source"].to_list()))
        runs.append(run)
        return match(linker, *arguments, totals=totals, **options)

    monkeypatch.setattr(Linker, "match", watched)
    return runs


def values(runs, *columns):
    return sorted(pl.concat(run.select(columns) for run in runs).rows())


def test_a_closed_period_teaches_link_until_a_person_rejects_it(office):
    @cache
    def kept_open():
        return LiveLinker("catalogue.csv", decisions="decisions.sqlite")

    def found_by_its_isrc():
        office.run("link next.csv catalogue.csv")
        found = read_table("links.csv").select("match_method", "match_work_id")
        assert kept_open().link("next.csv").select(found.columns).equals(found)
        return found.rows() == [("identifier", "W1")]

    office.settings()
    office.write("log.csv", f"title,artist,isrc,amount / Lanterns on the Estuary,Maren Voss,{ISRC},10")
    office.write("next.csv", f"title,artist,isrc / Lanterns on the Estuary,Various Artists,{ISRC}")
    assert office.distribute("2025-01", "log.csv").payable == {"Ann": 10}
    assert not found_by_its_isrc()
    office.run("close 2025-01")
    assert found_by_its_isrc()
    office.decide("reject", "W1", title="Lanterns on the Estuary", artist="Maren Voss", isrc=ISRC)
    assert not found_by_its_isrc()
    assert office.distribute("2025-02").earned == {"Ann": -10}
    office.run("close 2025-02")
    assert not found_by_its_isrc()


def test_the_matcher_gets_the_ledgers_sources_and_amounts(office, matched):
    office.settings(SOURCES)
    office.write("2025-01/shop-1.csv", "title,artist,amount,currency / Copper Moon,Idris Calloway,8,USD / Qxz,Vvk,3,")
    office.write("2025-01/shop-2.csv", "title,artist,amount,source / Qxz,Vvk,-1, / Jjw,Vvk,2,Kiosk")
    office.write("2025-01/live.csv", "title,artist,concert / Kkp,Vvk,big / Zzv,Vvk,small")
    office.distribute("2025-01")
    assert values(matched, "source", "title", "amount", "currency") == [
        ("Kiosk", "Jjw", 2, "EUR"),
        ("live", "Kkp", 900, "EUR"),
        ("live", "Zzv", 10, "EUR"),
        ("shop", "Copper Moon", 4, "EUR"),
        ("shop", "Qxz", 4, "EUR"),
    ]
    office.run("close 2025-01")

    matched.clear()
    office.write("2025-02/shop.csv", "title,artist,amount / Xxq,Vvk,1")
    office.distribute("2025-02")

    assert dict(values(matched, "source", "coverage")) == {"shop": [1, 2], "live": [0, 2], "Kiosk": [0, 1]}


def test_a_held_line_is_matched_again_as_it_was_at_first(office, matched):
    office.settings('[sources.shop]\nfiles = "{period}.csv"\nsender_ids = "catalogue"')
    office.write("2025-01.csv", "title,version,album,amount / Qxz,Part 2,Tides,700 / Qxz,Part 2,Tides,50 / Qxz,,,1")
    january = office.distribute("2025-01")
    assert [(row["version"], row["album"]) for row in january.rows("suspense.csv")][1:] == [
        ("Part 2", "Tides"),
        ("", ""),
    ]
    office.distribute("2025-02")
    first, again = (run.sort("amount") for run in matched)
    columns = ["title", "version", "album", "source", "lines", "amount", "sender_ids"]
    assert again[columns].rows() == first[columns].rows()
    assert again[columns].row(1) == ("Qxz (Part 2)", "Part 2", "Tides", "shop", 2, 750, "catalogue")
