"""Negative lines, after `reconcile` has recorded what was paid."""

import pytest

from musiclink.store.database import DecisionStore

HEADER = "title,artist,amount,currency\n"
HOME = "Home,Odile Farrant"
REVERSAL = f"{HEADER}{HOME},-5.00,EUR"


@pytest.fixture
def pay(society, examples, tmp_path):
    with DecisionStore(society.store):
        pass

    def pay(line, month):
        links = society.links_file(f"{HEADER}{line},5.00,EUR") if isinstance(line, str) else line
        options = ("--shares", examples / "shares.csv", "--decisions", society.store, "-o", tmp_path / month)
        result = society.run("reconcile", links, society.catalogue, *options)
        assert result.exit_code == 0, result.output

    return pay


def correct(society, work_id):
    society.decide(f"title,artist,work_id\n{HOME},{work_id}", "--overrule")


def test_a_reversal_goes_to_the_work_that_was_paid_and_new_money_to_the_right_one(society, pay):
    pay(HOME, "january")
    correct(society, "W003")
    links = society.link(f"{REVERSAL}\n{HOME},5.00,EUR\nHOME (Live),FARRANT ODILE,-1,EUR\nHome,Northern Aviary,-1,EUR")
    assert links["match_work_id"].to_list() == ["W004", "W003", "W004", "W005"]
    assert (links["match_method"] == "payment").to_list() == [True, False, True, False]


def test_a_medley_is_reversed_whole(society, pay):
    medley = "Medley: The Thistledown Reel / Kettle on the Hob,Orla Devaney"
    pay(medley, "january")
    links = society.link(f"{HEADER}{medley},-5.00,EUR")
    assert links.select("match_work_id", "match_method").rows() == [("W012|W013", "payment")]


def test_after_payments_on_two_works_a_person_chooses(society, pay, serve):
    pay(HOME, "january")
    links = society.saved(f"{HEADER[:-1]},match_status,match_work_id\n{HOME},6,EUR,linked,W003", "february.csv")
    pay(links, "february")
    assert society.outcomes(REVERSAL) == [("review", None)]

    server = serve(*society.review_arguments(REVERSAL))
    card = server.card("home")
    assert {"W003", "W004"} <= {candidate["work_id"] for candidate in card["candidates"]}
    server.decide(card, "accept", "W003")
    assert server.titles() == []
    assert society.outcomes(REVERSAL) == [("linked", "W003")]


@pytest.mark.parametrize("now", ["W904,T9124005487,Home", "W004,T9124005487,Away"])
def test_a_reversal_goes_to_review_if_its_work_is_gone(society, pay, now):
    pay(HOME, "january")
    society.edit_catalogue("W004,T9124005487,Home", now)
    links = society.link(REVERSAL)
    assert links.select("match_status", "match_method").rows() == [("review", "payment")]
