"""`init`, `distribute` and `close`, with logs whose ISWCs say which works they are."""

from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest

from musiclink import Books, InputError

ONE, TWO, THREE = "Lanterns on the Estuary,T9124001372", "Copper Moon,T9124002740", "Neon Orchard,T9124004111"
SOURCES = """
currency = "EUR"
convert_to = "EUR"
[deductions]
admin = 10
[rates."2025-01"]
USD = 0.5
[sources.streaming]
files = "logs/{period}/stream*.csv"
currency = "USD"
decimal_mark = ","
columns = { amount = "Ertrag X" }
[sources.radio]
files = "logs/{period}/radio.csv"
pool = { "2025-01" = 100 }
weights = { daypart = { night = 0.5, "*" = 1 } }
[sources.live]
files = "logs/{period}/setlists.csv"
pool_per = "concert"
pool_column = "amount"
"""


@pytest.fixture
def january(office):
    office.settings(SOURCES)
    office.write("logs/2025-01/streams.csv", f'title,iswc,Ertrag X / {ONE},"1.000"')
    office.write("logs/2025-01/radio.csv", f"title,iswc,daypart / {TWO},day / {TWO},Night / Kkp,,day")
    office.write("logs/2025-01/setlists.csv", f"title,iswc,concert,Amount / {THREE},A,30 / {ONE},A, / {THREE},B,8")
    return office.distribute("2025-01")


def test_money_logs_and_pools_share_a_run(january):
    assert january.payable == {"Ann": Decimal("463.5"), "Bo": 54, "Cy": Decimal("20.7")}
    assert january.buckets == {"payable": Decimal("538.2"), "deducted": Decimal("59.8"), "unmatched": 40}
    assert "not used" not in january.result
    assert [(row["source"], row["period"]) for row in january.statement("Ann")[:2]] == [
        ("streaming", "2025-01"),
        ("live", "2025-01"),
    ]


def test_review_opens_the_draft_with_the_pools_value(january):
    links = Books().open_draft().links.sort("amount").select("title", "source", "amount", "match_lines")
    assert links.rows()[-3:] == [
        ("Kkp", "radio", 40, 1),
        ("Copper Moon", "radio", 60, 2),
        (ONE[:23], "streaming", 500, 1),
    ]


def test_held_money_finds_a_work_that_was_registered_later(office):
    office.settings()
    office.write("log.csv", "title,writers,iswc,amount / Salt Road Lullaby,Odile Farrant,T9124021927,9")
    assert office.distribute("2025-01", "log.csv").buckets == {"unmatched": 9}
    with Path("catalogue.csv").open("a") as catalogue:
        catalogue.write("W4,Salt Road Lullaby,Odile Farrant,T9124021927\n")
    office.shares("W4,Then,100,,2025-01 / W4,Now,100,2025-02", "valid_from", "valid_to")
    assert office.distribute("2025-02").payable == {"Then": 9}
    office.run("discard 2025-02")
    assert office.reconcile("work,amount / x,1", "by-hand").payable == {"Then": 9}


def test_a_redraft_reads_the_drafts_logs_again_and_says_what_it_drops(office):
    office.settings()
    office.write("a.csv", f"title,iswc,amount / {ONE},1"), office.write("b.csv", f"title,iswc,amount / {TWO},2")
    office.distribute("2025-01", "a.csv b.csv")
    assert office.distribute("2025-01").payable == {"Ann": 1, "Bo": 2}
    assert "a.csv was in the draft that this replaces" in office.distribute("2025-01", "b.csv").result
    office.run("close 2025-01")
    assert "2025-01 is closed" in office.distribute("2025-01", "a.csv", 1)


def test_a_pattern_without_the_period_takes_only_new_files(office):
    office.settings('[sources.shop]\nfiles = "inbox/*.csv"')
    office.write("inbox/a.csv", f"title,iswc,amount / {ONE},1")
    office.distribute("2025-01")
    office.write("inbox/b.csv", f"title,iswc,amount / {TWO},2")
    assert office.distribute("2025-02").payable == {"Bo": 2}
    Path("inbox/a.csv").rename("inbox/c.csv")
    assert "already in the distribution 2025-01" in office.distribute("2025-03", status=1)


def test_commands_in_the_wrong_order_say_what_comes_first(office):
    assert "musiclink init" in office.distribute("2025-01", status=1)
    assert "No draft is open" in office.run("review", 1)
    office.run("init")
    assert "is there already" in office.run("init", 1)
    for command, advice in {
        "close 2025-01": "musiclink distribute",
        "explain Ann": "Nothing has been distributed",
        "distribute 2025-01": "There is no log",
        "distribute log.csv": "comes before the logs",
        "distribute 2025-13": "is not like 2025-01",
        "distribute 2025-01 nowhere.csv": "nowhere.csv",
        f"distribute 2025-01 {office.write('log.csv', 'title,amount / A,1.234')}": "that is the source's decimal_mark",
    }.items():
        assert advice in office.run(command, 1)
    assert "No money is held" in office.run("held") and "The books balance" in office.run("verify")


def test_the_written_settings_hold_with_every_example_switched_on(office):
    office.run("init")
    lines = Path("musiclink.toml").read_text().splitlines()
    settings = (
        line[2:] if line.startswith("# [") or (line.startswith("# ") and " = " in line) else line for line in lines
    )
    Path("musiclink.toml").write_text("\n".join(settings))
    office.write("logs/2025-01/streaming.csv", f"Track,iswc,Net payable,currency / {ONE},100,USD")
    assert office.distribute("2025-01").payable == {"Ann": Decimal("79.58")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("deductions = 12", "deductions: must be a table"),
        ("[deduction]\nadmin = 12", "deduction: is no setting. Did you mean deductions?"),
        ('[deductions]\nadmin = "12%"', "deductions.admin: must be a number"),
        ("[deductions]\nadmin = -1", "deductions.admin: cannot be negative"),
        ("[deductions]\nadmin = nan", "deductions.admin: must be a number"),
        ("[deductions]\na = 60\nb = 40", "deductions: they add up to 100%"),
        ('[deductions]\ncurrency = "EUR"', "deductions.currency: belongs above the first [table]"),
        ("[minimum_payout]\nEURO = 10", 'minimum_payout.EURO: "EURO" is no currency'),
        ("[rates]\nUSD = 0.9", "convert_to: is missing"),
        ('convert_to = "EUR"\n[rates."2024-12"]\nUSD = 0.9', "rates: gives USD for other periods"),
        ("precision = 99", "precision: is a share"),
        ('model = "nowhere"', "model: there is no nowhere"),
        ("[sources.a]\npool = 1", "sources.a.files: is missing"),
        ('[sources.a]\nfiles = "*.csv"\nterritory = "Atlantis"', "sources.a.territory:"),
        ('[sources.a]\nfiles = "*.csv"\npool = { "2024-12" = 1 }', 'sources.a.pool: has no fee for "2025-01"'),
        ('[sources.a]\nfiles = "*.csv"\npools = { x = 1 }', "sources.a.pools: needs pool_per"),
        ('[sources.a]\nfiles = "*.csv"\ncolumns = { titel = "T" }', "sources.a.columns.titel: is no field"),
        ('[sources.a]\nfiles = "*.csv"\n[sources.b]\nfiles = "log*"', "sources.a.files and sources.b.files both"),
        ("admin 12", "cannot be read"),
    ],
)
def test_a_bad_setting_gets_one_message_with_the_file_and_the_key(office, text, message):
    office.settings(text)
    office.write("log.csv", f"title,iswc,amount / {ONE},1")
    assert f"Error: musiclink.toml: {message}" in office.distribute("2025-01", "log.csv", 1)


def test_the_same_from_python_and_from_another_folder(office, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path.parent)
    books = Books(tmp_path)
    books.init()
    log = pl.DataFrame({"title": "Copper Moon", "iswc": "T9124002740", "amount": "2.50", "currency": "EUR"})
    assert books.distribute("2025Q1", log).payable.rows() == [("Bo", "EUR", Decimal("2.5"))]
    books.close("2025Q1")
    with pytest.raises(InputError, match="already in the distribution 2025Q1"):
        books.distribute("2025Q2", log.to_dicts())
    assert books.explain("bo")[0].earnings["amount"].to_list() == [Decimal("2.5")]
    assert (books.verify().problems, books.verify().notes) == ([], [])
