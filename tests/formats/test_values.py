from datetime import date, timedelta
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from musiclink.core.errors import InputError
from musiclink.formats import ReadOptions, read_usage


def log_with(field, cells, **options):
    return read_usage(
        pl.DataFrame({"title": "a", "artist": "b", field: pl.Series(cells, dtype=pl.String)}), ReadOptions(**options)
    )


@pytest.mark.parametrize(
    "column",
    [
        {"1.234,56": "1234.56", "1.234": "1234", "-0,5 €": "-0.5", "1\u00a0234,5": "1234.5", "2,5-": "-2.5"},
        {"($1.220)": "-1.22", "-$1.620": "-1.62", "$1.130": "1.13", "$-1.130": "-1.13"},
        {"0.0045650001": "0.0045650001", "1.2E-05": "0.000012", "1,234": "1234", ".5": "0.5", "+3": "3"},
        {"1'234.50": "1234.5", "12,34,567.00": "1234567", "EUR 5": "5", "−２.5": "-2.5", "(5.00) USD": "-5"},
        {"0.125": "0.125", "1.234": "1.234"},
        {"99999999999999999999.000000000001": "99999999999999999999.000000000001"},
    ],
)
def test_amounts_as_statements_print_them(column):
    assert log_with("amount", [*column, " "]).amounts().to_list() == [*map(Decimal, column.values()), None]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["5", "1.234"], "line 2.*--decimal-mark"),
        (["1,234"], "line 1.*--decimal-mark"),
        (["1.5", "2,5"], 'line 2.*"2,5" has a decimal comma, but "1.5" on line 1'),
        *(
            (["1", cell], "line 2.*is not a number")
            for cell in ("n/a", "NaN", "-", "$", "1.2.3", "--5", "(-5)", "5 CR", "1e99", "1 2")
        ),
    ],
)
def test_a_doubtful_amount_is_an_error(cells, cause):
    with pytest.raises(InputError, match=cause):
        log_with("amount", cells).amounts()


@given(
    st.lists(st.decimals(-(10**9), 10**9, places=10), min_size=1, max_size=5),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["-{}", "({})", "{}-"]),
    st.sampled_from(["{}", "${}", "{} €", "CHF {}"]),
)
def test_printed_amounts_read_back_exactly(amounts, marks, negative, money):
    printed = [money.format(f"{abs(amount):,f}".translate(str.maketrans(",.", marks))) for amount in amounts]
    cells = [negative.format(text) if amount < 0 else text for amount, text in zip(amounts, printed, strict=True)]
    assert log_with("amount", cells).amounts().to_list() == amounts


def test_plays_have_thousands_rather_than_three_decimals():
    assert log_with("plays", ["1.234", "2,500", "7"]).plays().to_list() == [1234, 2500, 7]


@given(
    st.lists(st.dates(date(1990, 1, 1), date(2060, 1, 1)), max_size=4),
    st.sampled_from(
        ["%Y-%m-%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%d-%b-%y", "%B %d, %Y", "%Y-%m-%dT%H:%M:%SZ"]
    ),
)
def test_printed_dates_read_back(days, form):
    days = [*days, date(2024, 1, 31)]
    assert log_with("date", [day.strftime(form) for day in days]).dates().to_list() == days


def test_periods_give_their_first_day():
    cells = ["2024-04", "202404", "04/2024", "2024-Q2", "Q2 2024", "20242", "avril 2024", "45383"]
    assert set(log_with("date", cells).dates()) == {date(2024, 4, 1)}


def test_day_and_month_are_never_guessed():
    assert log_with("date", ["01/02/2024"], date_order="mdy").dates()[0] == date(2024, 1, 2)
    for cells, cause in [
        (["01/02/2024"], "--date-order"),
        (["31/01/2024", "01/31/2024"], "line 2.*month first"),
        (["2024-02-30"], "as a date"),
    ]:
        with pytest.raises(InputError, match=cause):
            log_with("date", cells).dates()


def test_durations():
    cells = ["3:20", "00:03:20", "PT0H3M20S", "3m 20s", "3'20\"", "200", "200000 ms"]
    assert (
        log_with("duration", [*cells, "PT0H0M0S", ""]).durations().to_list()
        == [timedelta(seconds=200)] * 7 + [None] * 2
    )
    with pytest.raises(InputError, match=r"line 2.*length of time"):
        log_with("duration", ["1", "3:70"]).durations()
