import pytest

from musiclink.review.audit import wilson_interval

LINKS = "title,artist,match_status,match_work_id,match_candidates\n" + "".join(
    f"Home,Act {number}x,linked,W004,W004|W005\n" for number in range(20)
)


@pytest.fixture
def audit(sitting):
    """The review, and the sample's cards in the order drawn."""
    review = sitting(LINKS)
    return review, [review.card(artist, view="sample") for artist in review.listed("artist", view="sample")]


def figures(review):
    precision = review.page()["progress"]["precision"]
    return precision["right"], precision["wrong"], precision["skipped"]


def test_skipping_widens_the_interval(audit):
    review, cards = audit
    review.decide(cards[0], "accept", "W004", in_sample=True)
    review.decide(cards[2], "accept", "W018", in_sample=True)
    skipping = review.page()["progress"]["precision"]
    assert (*figures(review), skipping["estimate"]) == (1, 1, 1, 0.5)
    review.decide(cards[1], "reject", "W004", in_sample=True)
    whole = review.page()["progress"]["precision"]
    assert skipping["low"] == whole["low"] < whole["estimate"] == 1 / 3 < whole["high"] < skipping["high"]


def test_a_link_that_was_picked_out_counts_only_when_the_sample_reaches_it(audit):
    review, cards = audit
    review.decide(cards[0], "accept", "W004", in_sample=True)
    for picked in (cards[2], cards[15]):
        review.decide(picked, "accept", "W005")
    review.decide(cards[5], "reject", "W005", in_sample=True)
    assert figures(review) == (1, 0, 0)
    review.decide(cards[1], "accept", "W004", in_sample=True)
    assert figures(review) == (2, 1, 0)


@pytest.mark.parametrize(("right", "judged", "interval"), [(81, 263, (0.2553, 0.3662)), (20, 20, (0.8389, 1))])
def test_the_interval_is_wilsons(right, judged, interval):
    """The figures are those of SciPy's `binomtest(...).proportion_ci(method="wilson")`."""
    assert wilson_interval(right, judged) == pytest.approx(interval, abs=1e-4)
