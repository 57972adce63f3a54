"""Several reviewers: who gets which question, disputes, and votes."""

import time

import pytest

from musiclink.core.errors import InputError
from musiclink.store import assignments
from musiclink.store.assignments import Reviewer

LINKS = """title,artist,amount,match_status,match_work_id,match_score,match_candidates
Salt Road Lullaby,Act 1,9,review,,0.5,W016|W017
Home,Act 2,5,review,,0.5,W004|W005
"""


def title(card):
    return card and card["recordings"][0]["title"]


def test_reviewers_get_different_questions_even_from_different_servers(sitting, monkeypatch):
    one, other = sitting(LINKS), sitting(LINKS)
    given = [title(review.next_card(name)) for review, name in ((one, "a"), (other, "b"), (one, "c"), (one, "a"))]
    assert given == ["Salt Road Lullaby", "Home", None, "Salt Road Lullaby"]
    assert one.page("c")["colleagues"] == {"work:W016": ["a"], "work:W004": ["b"]}

    other.service.leave(Reviewer("b", "b"))
    assert title(one.next_card("c")) == "Home"
    later = time.time() + assignments.SECONDS_HELD + 1
    monkeypatch.setattr(time, "time", lambda: later)
    one.service.check_in(Reviewer("a", "a"), "work:W016", [], 0)
    assert title(other.next_card("b")) == "Home"


def test_a_vote_is_given_to_as_many_as_it_needs(sitting):
    review = sitting(LINKS, votes=2)
    assert [title(review.next_card(name)) for name in "abc"] == ["Salt Road Lullaby", "Salt Road Lullaby", "Home"]


def test_a_dispute_takes_no_side_and_says_who_chose_what(sitting, society):
    review = sitting(LINKS)
    card = review.card("salt")
    review.decide(card, "accept", "W016", reviewer="a")
    assert "Meanwhile a decided" in review.service.check_in(Reviewer("b"), None, [0], card["seen"])["notice"]
    saved = review.decide(card, "accept", "W011", reviewer="b")
    assert saved["is_disputed"]
    assert "a says it is W016 “Salt Road Lullaby”; b says it is W011 “Северный причал”" in saved["message"]

    disputed = review.card("salt", "b", "disputed")
    assert disputed["chosen"] == []
    assert [(one["work_id"], one["chosen_by"]) for one in disputed["candidates"][:3]] == [
        ("W016", ["a"]),
        ("W011", ["b"]),
        ("W017", []),
    ]
    with pytest.raises(InputError, match="Only your own"):
        review.service.undo(Reviewer("b"), [1])
    review.decide(disputed, "accept", "W017", reviewer="b")
    assert review.listed("decision", view="done")[0]["reviewer"] == "b"
    assert society.outcomes("title,artist\nSalt Road Lullaby,Act 1") == [("linked", "W017")]


def test_votes_are_blind_and_each_voter_is_told_where_they_stand(sitting):
    review = sitting(LINKS, votes=3)

    def vote(reviewer, work_id, view="review"):
        card = review.card("salt", reviewer, view)
        if view == "review":
            assert (card["history"], card["chosen"]) == ([], ["W016"])
            assert not any(one["chosen_by"] for one in card["candidates"])
            assert review.page(reviewer)["latest"] is None
        return review.decide(card, "accept", work_id, reviewer=reviewer)["message"]

    assert vote("a", "W017").endswith("1 of 3 votes are in: a.")
    assert vote("a", "W017", "waiting").endswith("a vote counts once. 1 of 3 votes are in: a.")
    assert vote("b", "W017").endswith("2 of 3 votes are in: a and b.")
    assert vote("c", "W016").endswith(
        "a and b say it is W017 “SALT ROAD LULLABY”; c says it is W016 “Salt Road Lullaby”. 3 must agree."
    )
    assert review.listed(reviewer="c") == ["Home"]
    assert vote("c", "W017", "waiting") == "Saved: “Salt Road Lullaby” is W017 “SALT ROAD LULLABY”."
    assert review.listed(view="done") == ["Salt Road Lullaby"]


def test_an_alias_waits_for_its_votes_where_colleagues_can_give_them(sitting):
    review = sitting(LINKS, votes=2)
    assert "1 of 2 votes are in: a." in review.service.alias(Reviewer("a"), "Act 1", "Odile Farrant")["message"]
    (alias,) = review.page("b")["general"]
    assert (alias["tally"], alias["numbers"]) == ("1 of 2 votes are in: a.", [])
    assert review.live.current().normalizer.alias_table is None
    review.service.agree(Reviewer("b"), alias["latest"])
    assert review.live.current().normalizer.alias_table.rows() == [("Act 1", "Odile Farrant")]
    with pytest.raises(InputError, match="Only your own"):
        review.service.undo(Reviewer("b"), [alias["latest"]])
