import json
from decimal import Decimal

import pytest

from musiclink import InputError

PLAIN = "work_id,party,share / "
HALF, WHOLE = f"{PLAIN}W1,Ann,50", f"{PLAIN}W1,Ann,50 / W1,Bo,50 / W2,Cy,100"


@pytest.fixture
def january(month):
    """Ann has had her half, and the other half is held."""
    return month("work,amount,currency,usage_id / W1,100,USD,U1", HALF, period="2025-01")


def test_a_held_line_keeps_its_origin_period_and_payments(month, january):
    (row,) = month(None, HALF, carried=january.carried("W1"), period="2025-02").rows("suspense.csv")
    assert row == january.rows("suspense.csv")[0] | {"suspense_run": row["suspense_run"]}
    assert (row["amount"], row["suspense_whole"], row["suspense_period"]) == ("50", "100", "2025-01-01")
    assert json.loads(row["suspense_paid"]) == [{"work_id": "W1", "party": "Ann", "share": "50", "amount": "50"}]
    assert json.loads(row["suspense_cells"]) == {"usage_id": "U1"}


@pytest.mark.parametrize(
    ("shares", "payable", "held"),
    [
        (WHOLE, {"Bo": 50}, []),
        (f"{PLAIN}W1,Ann,70 / W1,Bo,10", {"Ann": 20, "Bo": 10}, ["20"]),
        (f"{PLAIN}W1,Ann,50 / W1,Bo,50.06", {"Bo": 50}, []),
        (f"{PLAIN}W1,Ann,40 / W1,Bo,60", {}, ["50"]),
        (f"{PLAIN}W1,Ann Renamed,50 / W1,Bo,50", {}, ["50"]),
        (f"{PLAIN}W1,Ann,50 / W1,Bo,60", {}, ["50"]),
    ],
)
def test_parties_get_only_what_they_are_still_owed(month, january, shares, payable, held):
    february = month(None, shares, carried=january.carried("W1"))
    assert february.payable == payable
    assert [row["amount"] for row in february.rows("suspense.csv")] == held


@pytest.mark.parametrize(("work", "bucket"), [("W2", "on_hold"), ("?", "in_review"), ("-", "unmatched")])
def test_payments_are_remembered_through_a_month_with_another_link(month, january, work, bucket):
    february = month(None, WHOLE, carried=january.carried(work))
    assert february.buckets == {bucket: 50}
    assert month(None, WHOLE, carried=february.carried("W1")).payable == {"Bo": 50}


def test_claw_back_moves_the_money_to_the_right_party(month, january):
    assert month(None, WHOLE, carried=january.carried("W2"), claw_back=True).payable == {"Ann": -50, "Cy": 100}
    disputed = month(None, f"{PLAIN}W1,Ann,50 / W1,Bo,60", carried=january.carried("W1"), claw_back=True)
    assert disputed.buckets == {"on_hold": 50}


def test_a_reversal_takes_back_just_what_was_paid(month, january):
    february = month("work,amount,currency / W1,-100,USD", f"{PLAIN}W1,Bo,100", carried=january.carried("W1"))
    assert (february.payable, february.rows("suspense.csv")) == ({"Ann": -50}, [])


def test_a_reversal_follows_its_line_even_if_its_own_link_is_in_review(month, january):
    february = month("work,amount,currency / ?,-100,USD", HALF, carried=january.carried("W1"))
    assert (february.payable, february.rows("suspense.csv")) == ({"Ann": -50}, [])


def test_a_reversal_of_a_line_that_paid_nobody_charges_nobody(month):
    waiting = month("work,amount / ?,100", WHOLE).carried("?")
    february = month("work,amount / W1,-100", WHOLE, carried=waiting)
    assert (february.payable, february.rows("suspense.csv")) == ({}, [])


def test_a_partial_reversal_is_held_in_the_same_proportion(month, january):
    february = month("work,amount,currency / W1,-30,USD", HALF, carried=january.carried("W1"))
    assert february.payable == {"Ann": -15}
    assert month(None, WHOLE, carried=february.carried("W1")).payable == {"Bo": 35}


def test_a_medleys_paid_part_is_not_paid_again(month):
    first = month("work,amount / W1|W2,100", f"{PLAIN}W1,Ann,100 / W2,Ann,70 / W2,Bo,70")
    second = month(None, f"{PLAIN}W1,Ann,100 / W2,Ann,40 / W2,Bo,60", carried=first.carried("W2|W1"))
    assert (first.payable, second.payable) == ({"Ann": 50}, {"Ann": 20, "Bo": 30})


def test_a_held_line_keeps_its_own_period_and_right(month):
    shares = (
        "work_id,party,share,right,valid_from,valid_to / W1,Then,100,PR,,2025-01-31 / W1,Now,100,PR,2025-02-01,"
        " / W1,Mech,100,MR,,"
    )
    first = month("work,amount / ?,1", shares, period="2025-01", right="PR")
    second = month("work,amount / W1,2", shares, carried=first.carried("W1"), period="2025-02", right="MR")
    assert second.payable == {"Then": 1, "Mech": 2}


def test_a_held_line_takes_nothing_from_the_next_pool(month):
    first = month("work,plays / W1,1 / ?,1", WHOLE, pool="100")
    assert month("work / W1", WHOLE, carried=first.carried("W2"), pool="10").payable == {"Ann": 5, "Bo": 5, "Cy": 50}


def test_converting_a_held_line_converts_its_payments_too(month, january):
    euros = {"convert_to": "EUR", "rates": {"USD": "0.9"}}
    february = month(None, f"{HALF} / W1,Bo,25", carried=january.carried("W1"), **euros)
    assert february.payable == {"Bo": Decimal("22.5")}
    march = month(None, f"{HALF} / W1,Bo,25 / W1,Cy,25", carried=february.carried("W1"), **euros)
    assert march.result.payable.rows() == [("Cy", "EUR", Decimal("22.5"))]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"amount": "50.01"}, "do not add up"),
        ({"suspense_paid": ""}, "do not add up"),
        ({"suspense_paid": "[{oops"}, "cannot be read"),
        ({"suspense_id": ""}, "lost its suspense_id"),
    ],
)
def test_a_changed_suspense_line_is_refused(month, january, change, message):
    (row,) = january.carried("W1")
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        month(None, WHOLE, carried=[row | {"suspense_id": "other"}, row | change])


def test_two_months_suspense_files_together_are_refused(month, january):
    february = month(None, HALF, carried=january.carried("W1"))
    with pytest.raises(InputError, match=r"line 2: .* would be paid twice"):
        month(None, WHOLE, carried=january.carried("W1") + february.carried("W1"))
