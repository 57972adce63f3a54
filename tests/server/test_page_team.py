"""Several reviewers at the page at once, and a server that goes away."""

import signal

from playwright.sync_api import expect

from musiclink.store.database import DecisionStore
from musiclink.store.tokens import Rights, add_token, revoke_token
from tests.server.conftest import Review

LINKS = """Alpha,Act A,,,90,EUR,radio,review,,0.9,W001|W002
Beta,Act B,,,80,EUR,radio,review,,0.9,W003
Gamma,Act C,,,70,EUR,radio,review,,0.9,W012
"""


def signed_in(browse, review, name):
    with DecisionStore(review.store) as store:
        return browse(review, f"{review.origin}/#{add_token(store, Rights(name, False, True))}")


def test_two_reviewers_get_different_cards_and_see_each_others_work(review, browse):
    first, second = browse(review), signed_in(browse, review, "second")
    assert (first.title, second.title) == ("Alpha", "Beta")
    expect(first.page.locator("#items li:has-text('Beta') .colleague")).to_have_text("second")
    first.press("a")
    assert first.title == "Gamma"
    expect(second.page.locator("#team")).to_contain_text("is W001")
    expect(second.page.locator("#items li")).to_have_count(2)

    first.click("#items li:has-text('Beta')")
    assert first.text("#notices") == "second also has this open."
    second.press("s", "neon", "Enter", "a")
    expect(first.page.locator("#notices")).to_contain_text("Meanwhile second decided")
    first.press("a")
    assert "second says it is W018 “Neon Orchard”; first says it is W003" in first.text("#notices")
    assert first.texts("#candidates .tag") == ["chosen by second", "chosen by first"]
    first.press("a")
    assert first.message == "Choose a work first."
    first.press("1", "a")
    assert first.message == "Saved: “Beta” is W018 “Neon Orchard”."


def test_the_page_asks_for_a_token_and_a_revoked_one_decides_nothing(review, browse):
    screen = browse(review, review.origin)
    assert "Alpha" not in screen.text("body")
    with DecisionStore(review.store) as store:
        screen.page.fill("#token", add_token(store, Rights("third", False, True)))
        screen.click("#sign-in button")
        expect(screen.page.locator("#reviewer")).to_have_value("third")
        expect(screen.page.locator("#reviewer")).not_to_be_editable()
        screen.settle()
        revoke_token(store, "third")
    screen.press("a")
    expect(screen.page.locator("#refusal")).to_contain_text("revoked")
    assert review.standing() == []


def test_voters_are_told_where_they_stand_and_when_the_server_goes(browse, examples, tmp_path):
    with Review(tmp_path, LINKS, (examples / "catalogue.csv").read_text(encoding="utf-8"), "--votes", 3) as review:
        first, second = browse(review), signed_in(browse, review, "second")
        assert first.title == second.title == "Alpha"
        first.press("a")
        second.press("2", "a")
        assert first.message.endswith("1 of 3 votes are in: first.")
        assert "Reviewers disagree: first says it is W001" in second.message
        first.press("l", "Dario Quintero", "Enter")
        assert first.message.endswith("1 of 3 votes are in: first.")
        second.view("Aliases")
        second.click("#general button:has-text('Agree')")
        assert second.message.endswith("2 of 3 votes are in: first and second.")

        saved, trouble = review.standing(), first.page.locator("#trouble")
        review.process.send_signal(signal.SIGSTOP)
        expect(trouble).to_contain_text("not answering", timeout=15_000)
        first.press("o")
        assert first.message.startswith("Nothing was decided")
        review.process.send_signal(signal.SIGCONT)
        expect(trouble).to_be_hidden()

        review.process.kill()
        review.process.wait()
        first.press("o")
        expect(trouble).to_contain_text("has stopped")
        assert (first.title, review.standing()) == ("Beta", saved)
        assert first.texts("#views button:has-text('Decided') span") == ["0"]
