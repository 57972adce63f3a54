# ruff: noqa: E501
"""Rows that are no usage are left out, and lines that only resemble them stay."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from musiclink.formats import read_usage
from musiclink.formats.problems import check_file
from musiclink.formats.sources import File

HEADER = "title,artist,amount,currency\n"
A, B, C = "Dawn,Ann Lee,6.00,EUR\n", "Dusk,Ann Lee,2.50,EUR\n", "Noon,Cy Ray,4.25,EUR\n"
LINES = A + B + C


def rows(text):
    """ "Total=12.75" stands for a row with a title, an amount and a currency."""
    return "".join(f"{row.replace('=', ',,')},EUR\n" for row in text.split("; "))


def problems(path):
    return check_file(path).problems.select("line", "problem").rows()


ADD_UP = {
    "a total with an artist": LINES + "Grand Total,All artists,12.75,EUR\n",
    "a total of all tracks": LINES + "All tracks,Various,12.75,EUR\n",
    "a total in an unknown language": LINES + rows("Jumlah=12.75"),
    "a total named like a line, without its currency": LINES + "Jumlah,Semua,12.75,\n",
    "an unknown total with its sign": LINES + rows("Jumlah=€12.75"),
    "a decorated total": LINES + "-----,-----,-----,---\n*** TOTAL ***,-,12.75,EUR\n",
    "a total on top": rows("Total=12.75") + LINES,
    "a bare total on top": rows("=12.75") + LINES,
    "subtotals": A + B + rows("Subtotal — radio=8.50") + C + rows("Subtotal — web=4.25; Total=12.75"),
    "subtotals without a label": A + B + rows("Radio=8.50") + C + rows("Web=4.25; Everything=12.75"),
    "subtotals by artist": A + B + ",Ann Lee,8.50,EUR\n" + C + ",Cy Ray,4.25,EUR\n",
    "a pivot table": A + B + ",Ann Lee Total,8.50,EUR\n" + C + ",Cy Ray Total,4.25,EUR\n,Grand Total,12.75,EUR\n",
    "subtotals above their lines": rows("Radio=8.50") + A + B + rows("Web=4.25") + C,
    "sums carried over a page": A + B + rows("Carried forward=8.50; Brought forward=8.50") + C,
    "headings": "Radio,,,\n" + A + B + "Web,,,\n" + C,
    "a summary": LINES + ",,,\nBy artist,,,\n,Ann Lee,8.50,EUR\n,Cy Ray,4.25,EUR\n",
    "two summaries": LINES + "\nStores,,,\n" + rows("Web=10.75; TV=2.00") + "\nLands,,,\n" + rows("DE=6.75; FR=6.00"),
    "a summary right under the lines": LINES + rows("Web=10.75; TV=2.00"),
    "a second table": LINES + "Total_Rows,3\n\nStore,Country,Amount,Currency\nWeb,DE,12.75,EUR\n",
    "a second table in an unknown language": LINES + "\nKauppa,Tulot\nWeb,10.75\nTV,2.00\n",
    "a footnote": LINES + "* Amounts are net of tax\n",
}


@pytest.mark.parametrize("kind", ADD_UP)
def test_rows_that_are_no_usage_are_left_out_and_noted(saved, kind):
    path = saved(HEADER + ADD_UP[kind])
    log = read_usage(path)
    assert (log.fields["title"].to_list(), log.amounts().sum()) == (["Dawn", "Dusk", "Noon"], Decimal("12.75"))
    assert any("left out" in note for note in log.notes)
    assert problems(path) == []


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (LINES + rows("Total=15.00"), [5]),
        (LINES + "Grand Total,All artists,15.00,EUR\n", [5]),
        (A + B + rows("Subtotal radio=9.50") + C, [4]),
        (LINES + "Total_Rows,4\n", [5]),
        (LINES + rows("Total=12.75; Less commission=-1.00; Net payable=11.75"), [6, 7]),
        (LINES + rows("Summe netto=12.75; MwSt 19%=2.42; Summe brutto=15.17"), [6, 7]),
        (LINES + rows("Jumlah=12.75; Pajak=1.40; Dibayar=14.15"), [6, 7]),
        (LINES + rows("Total HT=12.75; TVA 20%=2.55; Total TTC=15.30"), [6, 7]),
        (rows("Opening balance=100.00") + LINES + rows("Closing balance=112.75"), [2, 6]),
    ],
)
def test_a_figure_that_is_not_our_sum_is_left_out_and_is_a_problem(saved, content, lines):
    path = saved(HEADER + content)
    assert read_usage(path).amounts().sum() == Decimal("12.75")
    assert [line for line, problem in problems(path) if "12.75" in problem] == lines


def test_a_total_far_from_either_end_is_left_out(saved):
    content = HEADER + LINES * 1_000 + "Subtotal,All artists,12750.00,EUR\n" + LINES * 1_000
    assert read_usage(saved(content)).amounts().sum() == 25_500


def test_a_total_in_the_title_rows_is_compared(saved):
    assert problems(saved("Total amount,12.75\n" + HEADER + LINES)) == []
    assert "says 13.75" in problems(saved("Total amount,13.75\n" + HEADER + LINES))[0][1]


def test_a_summary_by_territory_leaves_the_title_blank(saved):
    content = (
        "title,artist,country,amount\nA,X,DE,2.00\nB,Y,FR,1.50\nC,Y,FR,1.00\n,,,\nBy country,,,\n,,DE,2.00\n,,FR,2.50\n"
    )
    assert read_usage(saved(content)).amounts().to_list() == [2, 1.5, 1]


@pytest.mark.parametrize(
    "content",
    [
        A + B + "Total,Bo Ek,8.50,EUR\n",
        A + "Total,Ann Lee,6.00,EUR\n" + C,
        "Total,Bo Ek,8.50,EUR\n" + A + B,
        A + "Grand Total,Bo Ek,1.00,EUR\nSum,,3.00,EUR\n" + C,
        LINES + "Total Eclipse,Bo Ek,12.75,EUR\n",
        A + B + "Night,,8.50,EUR\n" + C,
        LINES + "\nMoney,Band,1.00,EUR\n",
    ],
)
def test_songs_stay_whatever_they_are_called_or_earn(saved, content):
    assert read_usage(saved(HEADER + content)).lines.height == content.count("EUR")


def test_a_song_that_may_be_a_total_is_a_problem(saved):
    assert "may be a song" in problems(saved(HEADER + LINES + "Total Eclipse,Bo Ek,12.75,EUR\n"))[0][1]


@pytest.mark.parametrize(
    ("content", "line"),
    [(LINES + rows("Admin fee=-1.00; Total=11.75"), 5), (A + B + rows("Net=8.50; Tax=1.00; To pay=9.50"), 4)],
)
def test_a_closing_row_that_is_kept_is_a_problem(saved, content, line):
    assert [at for at, problem in problems(saved(HEADER + content)) if "kept" in problem] == [line]


def test_each_shows_own_header_rows_are_left_out(saved):
    def show(hour, song):
        return f"Date,From,Programme,Host\n2025-03-01,{hour}:00,Show {hour},Di\nTime,Artist,Song,Album\n{hour}:05,Band,{song},LP\n"

    assert read_usage(saved(show(10, "Dawn") + show(11, "Dusk"))).fields["title"].to_list() == ["Dawn", "Dusk"]


def test_a_stores_report_ends_at_its_row_count(saved):
    content = (
        "Start Date;End Date;Quantity;Partner Share;Extended Partner Share;Partner Share Currency;Sales or Return;Title\n"
        "03/02/2025;03/29/2025;4;0.50;2.00;EUR;S;Dawn\n03/02/2025;03/29/2025;-1;0.50;-0.50;EUR;R;Dusk\n"
        "Total_Rows;2\n\nCountry Of Sale;Partner Share Currency;Quantity;Extended Partner Share\nDE;EUR;3;1.50\n"
    )
    log = read_usage(saved(content.replace(";", "\t")))
    assert (log.amounts().to_list(), set(log.currencies()), log.dates()[0].month) == ([2, -0.5], {"EUR"}, 3)


@given(
    st.lists(st.lists(st.decimals("0.01", 500, places=2), min_size=2, max_size=4), min_size=2, max_size=4),
    st.sampled_from(["Subtotal", "Total for radio", "Zwischensumme", "Web", ""]),
    st.sampled_from([None, "Total", "Grand total", "Kokku", ""]),
)
def test_any_grouped_report_gives_its_lines(groups, subtotal, total):
    amounts = [amount for group in groups for amount in group]
    content = HEADER
    for group in groups:
        content += "".join(f"Song {at},Band,{amount},EUR\n" for at, amount in enumerate(group))
        content += rows(f"{subtotal}={sum(group)}")
    content += "" if total is None else rows(f"{total}={sum(amounts)}")
    assert read_usage(File("log.csv", content.encode())).amounts().to_list() == amounts
