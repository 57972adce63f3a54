"""One decision settles or sharpens other questions."""

import musiclink
from musiclink.store.assignments import Reviewer

HEADER = "title,artist,writers,match_status,match_work_id,match_score,match_candidates\n"
FIRST = Reviewer("first")


def test_a_rejection_moves_a_recording_on_to_its_next_work_and_undo_moves_it_back(sitting):
    review = sitting(f"{HEADER}Home,Northern Aviary,Bram Teller,review,,0.9999,W004\nKettle,Act,,review,,0.3,W013")
    saved = review.decide(review.card("home"), "reject", "W004")
    review.rescore()
    assert review.listed() == ["Kettle"]
    card = review.card("home", view="linked")
    assert (card["chosen"], card["recordings"][0]["is_rescored"]) == (["W005"], True)
    # The audit is of the run's own links.
    assert review.listed(view="sample") == []

    review.service.undo(FIRST, saved["numbers"])
    review.rescore()
    assert "Home" in review.listed() + review.listed(view="linked")
    assert review.listed("match_score", text="kettle") == [0.3]


def test_an_alias_settles_the_acts_other_recordings_also_in_the_next_sitting(sitting):
    links = f"{HEADER}Neon Orchard,Midnight Arcade,,review,,0.3,W018\nLive Wire Heart,Dario Quintero,,review,,0.3,W003"
    review = sitting(links)
    review.service.alias(FIRST, "Midnight Arcade", "Pippa Volt")
    for each in (review, sitting(links, linked_at="2000-01-01T00:00:00Z")):
        each.rescore()
        assert (each.listed(), each.listed(view="linked")) == (["Live Wire Heart"], ["Neon Orchard"])


def test_a_score_is_not_lowered_for_want_of_the_runs_other_lines(sitting):
    review = sitting(f"{HEADER}Home,Act 1,,review,,0.97,W004\nHome,Act 2,,review,,0.97,W005")
    review.decide(review.card("act 1"), "not ours")
    review.rescore()
    assert review.listed("match_score") == [0.97]


def test_an_updated_index_reopens_a_question(society, sitting, tmp_path):
    musiclink.Catalogue.open(society.catalogue).save(tmp_path / "index")
    review = sitting(f"{HEADER}Home,Act 1,,review,,0.9,W004", tmp_path / "index")
    review.decide(review.card("home"), "accept", "W004")
    musiclink.update_index(tmp_path / "index", withdrawn=["W004"])
    review.rescore()
    assert "has left the catalogue" in review.card("home")["notice"]
