"""Which questions are asked, which together, and in what order."""

from decimal import Decimal

import pytest

from musiclink.core.errors import InputError
from musiclink.review.service import Choice
from musiclink.store.assignments import Reviewer

HEADER = "title,artist,isrc,amount,currency,source,match_status,match_work_id,match_score,match_candidates\n"
LINKS = f"""{HEADER}Seven Crowns,Act 1,,100,EUR,radio,review,,0.1,W015
Home,Act 2,,20,EUR,radio,review,,0.9,W004|W005
Home,Act 3,,-10,EUR,streams,review,,0.8,W004|W005
Home Again,Act 4,,1,EUR,radio,review,,0.1,W004
Copper Moon,Act 5,ZZ-EXA-25-00001,30,EUR,radio,review,,0,W001|W002
COPPER MOON (Live),ACT 5,ZZEXA2500001,0.0004,USD,streams,review,,0,W001|W002
Neon Orchard,Act 6,,900,EUR,radio,unmatched,,0.05,W018
Kettle,Act 7,,2,USD,radio,unmatched,,0.05,W013
Jingle,Act 8,,5000,EUR,radio,unmatched,,0,
Live Wire,Act 9,,3,USD,streams,review,,0.5,W003
Lanterns,Act 10,,9,EUR,radio,linked,W001,0.999,W001
Wait Up,Act 11,,4,EUR,radio,linked,W014,0.95,W014
"""


def test_the_money_likely_to_be_recovered_comes_first(sitting):
    review = sitting(LINKS)
    # 45 from an unmatched recording, 26.1 from three together, 15 held by an ISRC, 10, and 1.5.
    assert review.listed() == ["Neon Orchard", "Home", "Copper Moon", "Seven Crowns", "Live Wire"]
    assert review.listed("size") == [1, 3, 1, 1, 1]
    assert review.listed("money")[1:3] == [["11.00 EUR"], ["30.00 EUR", "0.00040 USD"]]
    assert review.listed(view="unmatched") == ["Jingle", "Kettle"]
    assert review.card("jingle", view="unmatched")["chosen"] == []


def siblings(title, artist, candidates):
    rows = (f"{title},{artist},ZZEXA250008{at},{9 - at},EUR,radio,review,,0,{candidates}" for at in range(3))
    return HEADER + "\n".join(rows)


@pytest.mark.parametrize("decision", [("accept", "W013"), ("not ours",), ("not in catalogue",)])
def test_a_decision_settles_the_same_song_under_its_other_isrcs(sitting, decision):
    review = sitting(siblings("Kettle", "Act", "W013"))
    assert len(review.listed()) == 3
    saved = review.decide(review.card("ZZEXA2500081"), *decision)
    assert (len(review.listed()), len(review.listed(view="done"))) == (0, 3)
    assert review.card("ZZEXA2500082", view="done")["history"][0]["saved_with"] == saved["numbers"]
    review.service.undo(Reviewer("first"), saved["numbers"])
    assert len(review.listed()) == 3


def test_an_acts_two_songs_of_one_title_are_each_asked_about(sitting, society):
    society.register("W091,,First Light,,Ada Quill,Northern Aviary,", "W092,,First Light,,Bo Marsh,Northern Aviary,")
    review = sitting(siblings("First Light", "Northern Aviary", "W091|W092"))
    review.decide(review.card("ZZEXA2500080"), "accept", "W091")
    review.rescore()
    assert (review.page()["recordings"], review.listed("isrc", view="done")) == (2, ["ZZEXA2500080"])


def test_without_money_the_order_is_by_plays(sitting):
    header = "title,artist,plays,match_status,match_work_id,match_score,match_candidates\n"
    review = sitting(f'{header}Home,A,100,review,,"0,2",W004\nKettle,B,30,review,,0.9,W013')
    assert review.listed() == ["Kettle", "Home"]
    assert review.listed(floor=Decimal(31)) == ["Home"]


def test_filters_and_orders(sitting):
    review = sitting(LINKS)
    assert review.listed(floor=Decimal(31)) == ["Neon Orchard", "Home", "Seven Crowns"]
    assert review.listed(source="streams") == ["Copper Moon", "Home", "Live Wire"]
    assert review.listed(currency="USD") == ["Live Wire", "Copper Moon"]
    for text in ("LIVE copp", "zzexa2500001", "zz-exa-25-00001"):
        assert review.listed(text=text) == ["Copper Moon"]
    assert review.listed(text="home (.* nowhere") == []
    assert review.listed(view="linked") == review.listed(view="linked", order="high score") == ["Lanterns", "Wait Up"]
    assert review.listed(view="linked", order="low score") == ["Wait Up", "Lanterns"]
    assert review.listed(view="linked", text="w014") == review.listed(view="linked", highest_score=0.99) == ["Wait Up"]
    assert review.listed("work", view="linked", order="work")[0]["title"] == "Lanterns on the Estuary"


def test_a_group_is_decided_with_an_exception_and_undone_at_once(sitting, society):
    review, first = sitting(LINKS), Reviewer("first")
    card = review.card("home")
    shown = [(one["artist"], one["is_ticked"]) for one in card["recordings"]]
    assert shown == [("Act 4", False), ("Act 2", True), ("Act 3", True)]
    _, yes, no = (one["item"] for one in card["recordings"])
    choices = [Choice("accept", [yes], ["W004"]), Choice("reject", [no], ["W004"])]
    saved = review.service.decide(first, choices, "", card["seen"], False)
    assert society.standing() == [("Home", "accept", "W004"), ("Home", "reject", "W004")]
    assert review.listed("size", text="home") == [1, 1]
    assert review.page()["progress"]["money"][0]["cleared"] == "20.00"

    assert review.card("act 2", view="done")["history"][0]["saved_with"] == saved["numbers"]
    review.service.undo(first, saved["numbers"])
    assert society.standing() == []
    assert review.listed("size", text="home") == [3]

    with pytest.raises(InputError, match="no work W999"):
        review.service.decide(first, [choices[0], Choice("reject", [no], ["W999"])], "", 0, False)
    assert society.standing() == []


def test_a_medley_is_never_accepted_with_a_group(sitting):
    titles = ("The Thistledown Reel", "Medley: The Thistledown Reel / Kettle on the Hob")
    review = sitting(HEADER + "".join(f"{title},Act,,1,EUR,,review,,0.8,W012\n" for title in titles))
    assert review.listed("size") == [1, 1]


def test_a_log_with_nothing_to_review_still_has_a_page(sitting):
    page = sitting("title,match_status,match_work_id\nHome,linked,W004").page()
    assert (page["rows"], page["progress"]["money"], page["progress"]["counts"]["sample"]) == ([], [], 1)


def test_a_question_returns_only_when_the_catalogue_reopens_it(society, sitting):
    log = """title,artist,writers
Salt Road Lullaby,Trío Marejada,Farrant/Quintero
Medley: The Thistledown Reel / Ferryman's Jig,Orla Devaney,
"""
    review = sitting(society.links_file(log))
    review.decide(review.card("salt"), "accept", "W016")
    review.decide(review.card("medley"), "not in catalogue")
    assert "review" not in society.link(log)["match_status"]

    society.edit_catalogue("W016,", "W916,")
    society.register("W019,,Ferryman's Jig,,Orla Devaney,,", "W020,,Ferryman's Jig,,Orla Devaney,,")
    review = sitting(society.links_file(log))
    assert len(review.listed()) == 2
    assert "has left the catalogue" in review.card("salt")["notice"]
    review.decide(review.card("salt"), "accept", "W916")
    review.decide(review.card("medley"), "not in catalogue")
    assert review.listed() == []
    assert "review" not in society.link(log)["match_status"]
