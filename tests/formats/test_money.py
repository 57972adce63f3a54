"""Signs, currencies and units, wherever a report states them."""

from decimal import Decimal

import polars as pl
import pytest

from musiclink.core.errors import InputError
from musiclink.formats import ReadOptions, read_links, read_usage, write_table


def money(log):
    return list(zip(log.amounts(), log.currencies(), strict=True))


@pytest.mark.parametrize(
    "column",
    [
        "Debit/Credit,Credit,Debit",
        "Dr/Cr,CR,DR",
        "Credit Debit Flag,C,D",
        "CdtDbtInd,CRDT,DBIT",
        "Soll/Haben,H,S",
        "Sales or Return,S,R",
        "Sign,1,-1",
        "+/-,+,-",
        "Is Reversal,N,Y",
        "Type,Stream,Refund",
        "Adjustment Type,,Reversal",
        "Anything,sale,return",
    ],
)
def test_a_debit_is_negative_also_in_the_links_file(saved, tmp_path, column):
    header, credit, debit = column.split(",")
    log = read_usage(saved(f"title,{header},plays,amount\nDawn,{credit},9,90.00\nDawn,{debit},3,30.00\n"))
    write_table(log.lines.with_columns(match_status=pl.lit("linked"), match_work_id=pl.lit("W1")), tmp_path / "l.csv")
    for again in (log, read_links(tmp_path / "l.csv")):
        assert (again.amounts().to_list(), again.plays().to_list()) == ([90, -30], [9, -3])


@pytest.mark.parametrize(
    ("content", "amounts"),
    [
        ("title,Debit,Credit\nA,,90.00\nA,30.00,\n", [90, -30]),
        ("title,Debit/Credit,amount\nA,Credit,90.00\nA,Debit,-30.00\n", [90, -30]),
        ("title,Category,amount\nA,C,90.00\nA,D,30.00\n", [90, 30]),
        ("title,amount_cents\nA,1050\n", [10.5]),
        ("title,Royalty (pence)\nA,1050\n", [10.5]),
        ("title,Amount (EUR thousands)\nA,1.5\n", [1500]),
        ("Amounts in thousands of EUR\ntitle,artist,amount\nA,X,1.5\n", [1500]),
        ("title,artist,amount\n,,cents\nA,X,150\n", [1.5]),
    ],
)
def test_amounts_are_what_the_report_means(saved, content, amounts):
    assert read_usage(saved(content)).amounts().to_list() == amounts


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("title,Debit/Credit,amount\nA,Credit,-9\n", 'line 2: "Credit" has the amount -9'),
        ("title,Debit/Credit,amount\nA,Debit,-9\nB,Debit,3\n", "line 3.*others have a minus sign"),
        ("title,Debit/Credit,amount\nA,C,9\nB,X,3\n", "line 3.*neither a debit nor a credit"),
        ("title,quantity,amount\nA,5,5.00\nB,-2,2.00\n", "line 3: has -2 plays but the amount 2.00"),
        ("title,amount,currency\nA,EUR 1.00,EUR\nB,USD 2.00,EUR\n", "line 3: the amount is in USD, but.*EUR"),
        ("title,amount,currency\nA,¥200,EUR\n", "line 2: the amount is in ¥"),
        ("title,Amount (EUR)\nA,£2.00\n", "line 2: the amount is in £"),
        ("title,amount\nA,$2\nB,¥200\n", "line 3.*¥ does not name one"),
        ("title,amount\nA,€2\nB,20 kr\n", "line 3.*kr does not name one"),
        ("title,Amount (USD),currency\nA,2.00,EUR\n", "line 1: the header puts the amounts in USD.*as EUR"),
        ("Currency: USD\ntitle,amount,currency\nA,2.00,EUR\n", "title rows put the amounts in USD.*as EUR"),
        ("Amounts in thousands\ntitle,artist,Amount (cents)\nA,X,2\n", "two different units"),
        ("title,Amount (cents)\nA,€2\n", "line 2.*smaller unit"),
        ("title,Net Revenue,Royalty Due\nA,1000,120\n", '"Royalty Due", "Net Revenue" could each be the amount'),
    ],
)
def test_what_contradicts_itself_stops_the_run(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        read_usage(saved(content))


@pytest.mark.parametrize(("column", "currency"), [("currency", "EUR"), ("", "USD")])
def test_the_user_settles_which_currency_holds(saved, column, currency):
    path = saved("title,Amount (USD),currency\nA,2.00,EUR\n")
    assert money(read_usage(path, ReadOptions(columns={"currency": column}))) == [(2, currency)]


def test_currencies_are_known_by_their_codes_under_any_header(saved):
    log = read_usage(saved("title,amount,Cur,Region\nA,1.50,XCG,ALL\nB,200,ZWG,ALL\nC,VED 3,VED,ALL\nD,4,SVC,ALL\n"))
    assert money(log) == [(Decimal("1.5"), "XCG"), (200, "ZWG"), (3, "VED"), (4, "SVC")]


def test_pence_are_never_taken_for_pounds(saved):
    log = read_usage(saved("title,amount,currency\nA,150,GBp\nB,1,gbp\nC,1,Euro\n"))
    assert log.currencies().to_list() == ["GBX", "GBP", "EUR"]
