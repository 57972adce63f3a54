"""The latest decision counts, the past is corrected forwards, and a reversal goes to whoever was paid."""

from decimal import Decimal

import pytest

LINE, OTHER = "work,amount / W1,100", "title,work,amount / Jjw,W3,{}"
DATED = ("valid_from", "valid_to")


def adjustments(month):
    return [(row["party"] or row["bucket"], Decimal(row["amount"])) for row in month.rows("adjustments.csv")]


@pytest.mark.parametrize("options", ["", "--decisions decisions.sqlite"])
def test_a_link_that_was_rejected_after_linking_is_not_paid(office, options):
    office.write("log.csv", "title,artist,iswc,amount / Copper Moon,The Vvk,T9124002740,10")
    office.run("link log.csv catalogue.csv")
    office.decide("reject", "W2", title="Copper Moon")
    assert office.reconcile("links.csv", "january", options).buckets == {"in_review": 10}


@pytest.mark.parametrize("options", ["", "--claw-back"])
def test_a_paid_link_that_is_overruled_is_adjusted_once(office, options):
    office.reconcile(LINE, "january")
    number = office.decide("accept", "W2")
    february = office.reconcile(OTHER.format(1), "february", options)
    assert adjustments(february) == [("Ann", -100), ("Bo", 100)]
    assert february.payable == {"Ann": 0, "Bo": 100, "Cy": 1}
    assert "reviewer on" in february.rows("adjustments.csv")[0]["why"]
    assert office.reconcile(OTHER.format(2), "march").earned == {"Cy": 2}
    office.run(f"decisions undo decisions.sqlite {number}")
    april = office.reconcile(OTHER.format(3), "april")
    assert (april.earned, april.payable["Ann"]) == ({"Ann": 100, "Bo": -100, "Cy": 3}, 0)


@pytest.mark.parametrize(
    ("decision", "then"),
    [(["not ours"], "excluded"), (["reject", "W1"], "in_review"), (["merge", "W2", "W1"], "Bo")],
)
def test_every_kind_of_decision_takes_back_what_it_overrules(office, decision, then):
    office.reconcile(LINE, "january")
    office.decide(*decision)
    assert adjustments(office.reconcile(OTHER.format(1), "february")) == [("Ann", -100), (then, 100)]


def test_a_rejected_work_is_not_paid_through_a_merge(office):
    office.decide("merge", "W2", "W1"), office.decide("reject", "W2")
    assert office.reconcile(LINE, "january").buckets == {"in_review": 100}


def test_a_draft_that_pays_an_overruled_link_is_not_closed(office):
    office.reconcile("title,work,amount / Qxz,W1,100 / Kkp,?,5", "january")
    office.decide("accept", "W2", title="Kkp"), office.decide("reject", "W1")
    assert "pays 1 link(s)" in office.run("close january", 1)
    assert office.reconcile("links-1.csv", "january").payable == {"Bo": 5}
    office.decide("accept", "W3")
    office.run("close january")


def test_another_verdict_of_the_model_or_an_undated_change_of_shares_claws_nothing_back(office):
    office.reconcile(LINE, "january", "--period 2025-01")
    office.shares("W1,New,100 / W2,Bo,100")
    assert office.reconcile("work,amount / W2,7", "february", "--claw-back").earned == {"Bo": 7}


def test_shares_dated_back_correct_the_uses_that_they_cover(office):
    office.reconcile("work,amount,date / W1,10,2025-01-05 / W1,20,2025-01-25", "january")
    office.shares("W1,Ann,100,,2025-01-14 / W1,New,100,2025-01-15 / W3,Cy,100", *DATED)
    february = office.reconcile(OTHER.format(1), "february")
    assert adjustments(february) == [("Ann", -20), ("New", 20)]
    assert "shares for the date of use" in february.rows("adjustments.csv")[0]["why"]


def test_the_reversal_of_a_line_that_was_ruled_not_ours_debits_nobody(office):
    office.write("log.csv", "title,artist,iswc,amount / Copper Moon,The Vvk,T9124002740,10")
    for decide in (False, True):
        decide and office.decide("not ours", title="Copper Moon")
        office.run("link log.csv catalogue.csv")
        office.reconcile("links.csv", "january")
    office.write("log.csv", "title,artist,iswc,amount / Copper Moon,The Vvk,T9124002740,-10")
    office.run("link log.csv catalogue.csv")
    february = office.reconcile("links.csv", "february")
    assert (february.payable, february.buckets) == ({}, {"excluded": -10})


@pytest.mark.parametrize("amount", [100, 30])
def test_a_reversal_debits_the_owner_of_that_time(office, amount):
    office.reconcile(LINE, "january", "--period 2025-01")
    office.shares("W1,Ann,100,,2025-01-31 / W1,New,100,2025-02-01", *DATED)
    february = office.reconcile(f"work,amount / W1,-{amount} / W1,55", "february", "--period 2025-02")
    assert february.earned == {"Ann": -amount, "New": 55}


def test_a_reversal_goes_at_the_rate_of_that_time(office):
    office.reconcile("work,amount,currency / W1,100,USD", "january", "--convert-to EUR --rate USD=0.9")
    february = office.reconcile("work,amount,currency / W1,-100,USD", "february", "--convert-to EUR --rate USD=0.5")
    assert february.earned == {"Ann": -90}


def test_a_rate_does_not_part_a_carried_line_from_its_reversal(office):
    euros = "--convert-to EUR --rate USD=0.9"
    office.shares("W1,Ann,50 / W2,Bo,100")
    office.reconcile("title,work,amount,currency / Qxz,W1,100,USD / Kkp,?,10,USD", "january")
    february = office.reconcile("title,work,amount / Jjw,W2,1", "february", euros)
    assert [(row["amount"], row["currency"]) for row in february.rows("suspense.csv")] == [("50", "USD"), ("9", "EUR")]
    march = office.reconcile("title,work,amount,currency / Qxz,W1,-100,USD / Kkp,?,-10,USD", "march", euros)
    assert (march.earned, march.rows("suspense.csv")) == ({"Ann": -50}, [])
    office.run("verify")


def test_without_books_too_a_converted_line_meets_its_reversal(month):
    half, euros = "work_id,party,share / W1,Ann,50", {"convert_to": "EUR", "rates": {"USD": "0.333333333333"}}
    january = month("work,amount,currency / W1,100.01,USD", half)
    february = month(None, half, carried=january.carried("W1"), **euros)
    march = month("work,amount,currency / W1,-100.01,USD", half, carried=february.carried("W1"), **euros)
    assert (march.payable, march.rows("suspense.csv")) == ({"Ann": Decimal("-16.67")}, [])


def test_a_reversal_and_a_correction_of_one_line_cost_it_once(office):
    office.reconcile(LINE, "january")
    office.decide("accept", "W2")
    assert office.reconcile("work,amount / W2,-100", "february").earned == {"Ann": -100}
