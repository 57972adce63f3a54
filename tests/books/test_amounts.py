from decimal import Decimal

import pytest

from musiclink import InputError

SHARES = "work_id,party,share / W1,Ann,100 / W2,Bo,100 / W3,Ann,33.33 / W3,Bo,33.33 / W3,Cy,33.33"


@pytest.mark.parametrize("sign", ["", "-"])
@pytest.mark.parametrize(
    ("line", "amounts"),
    [
        ("1.00,EUR", "0.33 0.33 0.34"),
        ("200,JPY", "66 67 67"),
        ("1.00,KWD", "0.333 0.333 0.334"),
        ("3,", "1.00 1.00 1.00"),
    ],
)
def test_payable_is_rounded_to_the_currencys_unit_alike_for_both_signs(month, sign, line, amounts):
    rows = month(f"work,amount,currency / W3,{sign}{line}", SHARES).rows("payable.csv")
    assert [row["amount"] for row in rows] == [sign + amount for amount in amounts.split()]


def test_only_sums_are_rounded(month):
    run = month([{"work": "W1", "amount": "0.0004"}] * 1000, SHARES)
    assert run.payable == {"Ann": Decimal("0.40")}


def test_a_tied_cent_goes_to_the_first_name(month):
    assert month("work,amount / W2,0.005 / W1,0.005", SHARES).payable == {"Ann": Decimal("0.01"), "Bo": 0}


def test_a_medley_is_split_equally_and_reverses_exactly(month):
    assert month("work,amount / W1|W2|GONE,9", SHARES).buckets == {"payable": 6, "on_hold": 3}
    lines = month("work,amount / W1|W2|W3,1 / W3|W1|W2,-1", SHARES).rows("lines.csv")
    forth, back = ([(row["party"], Decimal(row["amount"])) for row in lines if row["line"] == at] for at in "12")
    assert len(forth) == 5
    assert back == [(party, -amount) for party, amount in forth]


def test_currencies_stay_apart_unless_a_rate_is_given(month):
    lines = "work,amount,currency / W1,10,eur / W1,10,USD / W1,10,GBP / ?,1,USD"
    assert month(lines, SHARES).result.payable["currency"].to_list() == ["EUR", "GBP", "USD"]
    run = month(lines, SHARES, convert_to="EUR", rates={"usd": "0.9"})
    assert run.result.payable.rows() == [("Ann", "EUR", 19), ("Ann", "GBP", 10)]
    assert [(row["amount"], row["currency"]) for row in run.rows("suspense.csv")] == [("0.9", "EUR")]


def test_the_highest_rate_converts_exactly(month):
    rate = 10**14 - 1
    run = month("work,amount,currency / W1,0.999999999999,USD", SHARES, convert_to="EUR", rates={"USD": rate})
    assert run.buckets == {"payable": rate * Decimal("0.999999999999")}


@pytest.mark.parametrize(
    ("lines", "by", "buckets"),
    [
        ("work,plays / W1,1 / ?,3", "plays", {"payable": 25, "in_review": 75}),
        ("work / W1 / W1 / W1 / -", "plays", {"payable": 75, "unmatched": 25}),
        ("work,plays,duration / W1,3,1:00 / -,1,2:00", "duration", {"payable": 60, "unmatched": 40}),
        ("work,plays / W1,999999999999999 / W1,7 / W2,13", "plays", {"payable": 100}),
    ],
)
def test_a_pool_is_spread_over_all_lines(month, lines, by, buckets):
    assert month(lines, SHARES, pool="100", pool_by=by, currency="CHF").buckets == buckets


def test_each_station_has_its_own_fee(month):
    lines = "work,plays,station / W1,1,North / W2,3,north / W2,1,South / W1,5,East"
    assert month(lines, SHARES, pool_per="Station", pools={"North": 40, "*": 7}).payable == {"Ann": 17, "Bo": 37}


def test_a_services_revenue_is_paid_only_at_a_stated_rate(month):
    lines = "work,amount,block_id,summary_id,transaction_id,allocated_amount / W1,200,1,1,1, / W2,50,2,1,2,3"
    with pytest.raises(InputError, match=r"line 1: has the service's revenue.*--royalty-rate"):
        month(lines, SHARES)
    assert month(lines, SHARES, royalty_rate="12.5").payable == {"Ann": 25, "Bo": 3}


@pytest.mark.parametrize(
    ("lines", "settings", "message"),
    [
        ("work,plays / W1,1", {}, "line 1: has no amount.*--pool"),
        ("work,amount / W1,1 / W1,", {}, "line 2: has no amount"),
        ("work,amount / W1,1 / W1,lots", {}, 'line 2: the amount "lots" is not a number'),
        (f"work,amount / W1,{9 * 10**24} / W1,{9 * 10**24}", {}, r"line 2: the amounts add up to 10\^25"),
        ("work,amount / W1,1", {"pool": "5"}, "line 1: has an amount"),
        ("work,plays / W1,1 / W1,", {"pool": "5"}, "line 2: has no plays"),
        ("work,plays / W1,0", {"pool": "5"}, "nothing to be spread over"),
        ("work,plays / W1,1", {"pool": "5", "pool_by": "duration"}, "line 1: has no duration"),
        ("work,currency / W1,EUR / W1,USD", {"pool": "5"}, "one currency"),
        ("work / W1", {"pool": "1,000"}, "not a plain number"),
        ("work / W1", {"pool": 0.1}, "a float is not exact"),
        ("work,amount / W1,1", {"rates": {"USD": "1"}}, "go together"),
        ("work,amount / W1,1", {"rates": {"USD": "0"}, "convert_to": "EUR"}, "above zero"),
        ("work,amount,currency / W1,0.9,USD", {"rates": {"USD": 10**15}, "convert_to": "EUR"}, r"below 10\^14"),
        ("work,amount / W1,1", {"period": "soon"}, "--period"),
        ("work,amount / W1,1", {"territory": "Atlantis"}, "--territory"),
    ],
)
def test_money_that_cannot_be_told_is_refused(month, tmp_path, lines, settings, message):
    with pytest.raises(InputError, match=message):
        month(lines, SHARES, **settings)
    assert not list(tmp_path.iterdir())
