import io
from datetime import date, time, timedelta
from decimal import Decimal

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from musiclink.core.errors import InputError
from musiclink.formats import read_shares, read_usage
from musiclink.formats.sources import File


def workbook(*rows, corner=(0, 0), **options):
    """A cell is a value, or a value and its number format."""
    with xlsxwriter.Workbook(data := io.BytesIO(), options) as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate(rows, corner[0]):
            for column, cell in enumerate(cells, corner[1]):
                value, format = cell if isinstance(cell, tuple) else (cell, "General")
                sheet.write(row, column, value, book.add_format({"num_format": format}))
    return File("log.xlsx", data.getvalue())


@pytest.mark.parametrize("corner", [(0, 0), (3, 2)])
def test_a_title_is_the_text_that_its_cell_shows(corner):
    shown = {
        "7.10": (7.1, "0.00"),
        "7.1": 7.1,
        "007": (7, "000"),
        "1999": 1999,
        "4:44": (time(4, 44), "h:mm"),
        "10:15": (time(10, 15), 20),
        "9/11": (date(2025, 9, 11), "m/d"),
        "5-May": (date(2025, 5, 5), 16),
        "100%": (1, "0%"),
        "$20": (20, '"$"0'),
        "TRUE": True,
    }
    log = read_usage(workbook(["title", "artist"], *([cell, "Band"] for cell in shown.values()), corner=corner))
    assert log.fields["title"].to_list() == list(shown)


def test_a_format_gives_its_currency_and_hides_no_money():
    formats = [
        "[$€-407]#,##0.00",
        "[$¥-411]#,##0",
        '#,##0.00\\ "CHF"',
        '"£"#,##0.00;[Red]\\("£"#,##0.00\\)',
        "[$USD] 0",
    ]
    amounts = [1234.5, 1000, 0.004, -2.5, 1.234]
    log = read_usage(workbook(["title", "amount"], *(["a", cell] for cell in zip(amounts, formats, strict=True))))
    assert log.amounts().to_list() == [Decimal(str(amount)) for amount in amounts]
    assert log.currencies().to_list() == ["EUR", "JPY", "CHF", "GBP", "USD"]


def test_a_format_that_contradicts_the_currency_column_stops_the_run():
    with pytest.raises(InputError, match="line 2: the amount is in £, but its currency is given as EUR"):
        read_usage(workbook(["title", "amount", "currency"], ["a", (2, '"£"0.00'), "EUR"]))


@pytest.mark.parametrize("is_1904", [False, True])
def test_dates_and_durations_in_both_date_systems(is_1904):
    row = ["a", (date(2025, 2, 3), "dd/mm/yyyy"), (timedelta(seconds=185), "[h]:mm:ss")]
    log = read_usage(workbook(["title", "date", "duration"], row, date_1904=is_1904))
    assert (log.dates()[0], log.durations()[0]) == (date(2025, 2, 3), timedelta(seconds=185))


def test_shares_shown_as_percentages_need_no_scale():
    rows = [["W1", "A", (0.3333, "0%")], ["W1", "B", (0.6667, 10)], ["W2", "A", (1, "0%")]]
    shares = read_shares(workbook(["work_id", "party", "share"], *rows)).shares
    assert shares["share"].to_list() == [Decimal("33.33"), Decimal("66.67"), 100]


@settings(max_examples=25)
@given(
    st.lists(st.decimals(-(10**6), 10**6, places=8), min_size=1, max_size=2),
    st.sampled_from(["General", "0", "#,##0.000", "0.00E+00", '_-* #,##0.00\\ "€"_-;\\-* #,##0.00\\ "€"_-', "@", 44]),
)
def test_no_format_changes_an_amount(amounts, format):
    log = read_usage(workbook(["title", "amount"], *(["a", (float(amount), format)] for amount in amounts)))
    assert log.amounts().to_list() == amounts
