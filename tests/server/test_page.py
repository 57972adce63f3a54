"""One reviewer at the page: what each key and click decides, and what it must not."""

import pytest
from playwright.sync_api import expect

MARKUP = "<script>document.title='run'</script><img src=x onerror=document.title='run'>"
LINKS = f"""Alpha,Act A,,ZZEXA2599901,90071992547409.93,EUR,radio,review,,0.9,W001|W002
Beta,Act B,,,90,EUR,radio,review,,0.9,W003
Gamma,Act C,,,80,EUR,streams,review,,0.9,W012|W013|W014
Delta,Act D,,,30,EUR,radio,review,,0.9,W015
Delta,Act E,,,20,EUR,radio,review,,0.9,W015
Delta,Act F,,,10,EUR,radio,review,,0.9,W015
Epsilon,Act G,,,50,USD,radio,review,,0.9,W016|W017
{MARKUP},{MARKUP},=1+1,,40,EUR,{MARKUP},review,,0.9,W100
Zeta,Act H,,,9,EUR,radio,linked,W004,0.999,W004
Eta,Act I,,,8,EUR,radio,linked,W005,0.991,W005
""" + "".join(f"Jingle {number},Station,,,1,EUR,radio,unmatched,,0,\n" for number in range(70))
WORKS = "W100,,<b>Wait</b><iframe src=x>,,Lio Tanaka,,\n" + "".join(
    f"S{number},,Study {number},,Tove Marchetti,,\n" for number in range(25)
)


@pytest.fixture
def screen(review, browse):
    return browse(review)


def test_a_sitting_at_the_keyboard(review, screen):
    # No float holds this amount.
    assert screen.text("#heading strong") == "90,071,992,547,409.93 EUR"
    assert "Lanterns on the Estuary" in screen.texts("#comparison mark")
    screen.press("a", "u")
    assert (screen.title, screen.message) == ("Alpha", "Undone: “Alpha” is W001 “Lanterns on the Estuary”.")
    screen.press("2", "c", "the ISRC is a typo", "Enter", "j")
    assert screen.page.input_value("#note") == ""
    screen.press("k")
    assert screen.page.input_value("#note") == "the ISRC is a typo"
    screen.press("2", "a", "o")
    assert review.standing() == [("Act A", "accept", "W002"), ("Act B", "not ours")]
    assert [one.note for one in review.decisions()] == ["the ISRC is a typo", None]
    assert screen.text("#progress").startswith("90,071,992,547,499.93 of 90,071,992,547,679.93 EUR cleared")

    screen.view("Decided")
    assert screen.texts("#items .outcome") == ["is not ours", "is W002 “COPPER MOON”"]
    screen.press("j")
    assert "it is W001 “Lanterns on the Estuary” (undone)" in screen.text("#details")
    assert all(address.startswith(review.origin) for address in screen.requested)


def test_one_click_or_key_makes_one_decision(review, screen):
    screen.page.dblclick("[data-action=accept]")
    screen.press("Enter", " ")
    assert (screen.title, len(review.standing())) == ("Beta", 1)
    for _ in range(4):
        screen.page.keyboard.down("o")
        screen.settle()
    screen.page.keyboard.up("o")
    assert (screen.title, len(review.standing())) == ("Gamma", 2)

    screen.page.evaluate(
        "for (const key of 'oo') document.body.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}))"
    )
    screen.settle()
    assert "nothing was decided" in screen.message
    assert review.standing()[2:] == [("Act C", "not ours")]


def test_a_filter_does_not_keep_the_keys(review, screen):
    screen.page.focus("#source")
    screen.page.select_option("#source", "streams")
    screen.settle()
    screen.press("a")
    assert (screen.page.input_value("#source"), review.standing()) == ("streams", [("Act C", "accept", "W012")])
    assert screen.text("#empty p") == "The filters leave nothing of the 7 recordings in “To review”."
    screen.click("#empty button")
    assert screen.title == "Alpha"


def test_keys_typed_ahead_are_kept(review, screen):
    screen.page.keyboard.type("jjkcnoted\n")
    screen.settle()
    screen.page.keyboard.type("sw018\na")
    screen.settle()
    assert [(one.recording.title, one.work_ids, one.note) for one in review.decisions()] == [
        ("Beta", ["W018"], "noted")
    ]


def test_a_medley_loses_no_part(review, screen):
    screen.press("j", "j", "m", "2", "m", "3", "r")
    assert screen.texts("#marked button") == ["W012 The Thistledown Reel ×", "W013 Kettle on the Hob ×"]
    screen.press("s", "neon", "Enter", "a")
    assert screen.message.startswith("W018 is not in the medley.")
    screen.press("m", "a")
    assert review.standing() == [("Act C", "reject", "W014"), ("Act C", "accept", "W012", "W013", "W018")]


def test_a_group_is_accepted_with_exceptions_and_undone_at_once(review, screen):
    screen.click("#items li:has-text('3 recordings')")
    screen.press("ArrowDown", "x", "ArrowDown", "x", "x")
    assert screen.text("#accept-label") == "Accept 1, reject 1"
    screen.press("n")
    assert review.standing() == []
    screen.press("a")
    assert review.standing() == [("Act D", "accept", "W015"), ("Act E", "reject", "W015")]
    screen.press("u")
    assert review.standing() == []


def test_many_are_put_aside_at_once_and_more_rows_keep_the_place(review, screen):
    screen.view("Unmatched")
    screen.page.locator("#more").scroll_into_view_if_needed()
    scrolled = screen.page.evaluate("list.scrollTop")
    screen.click("#more")
    assert (len(screen.texts("#items li")), screen.page.evaluate("list.scrollTop")) == (70, scrolled)
    assert scrolled > 0
    screen.click("#summary input")
    screen.press("n")
    assert [one.kind for one in review.decisions()] == ["not in catalogue"] * 70
    screen.press("u")
    assert review.standing() == []


def test_search_counts_its_results(screen):
    screen.press("s", "marchetti", "Enter")
    assert screen.text("#candidates-heading") == "20 of 25 works found"
    screen.click("#candidates button")
    assert len(screen.texts("#candidates li")) == 25
    screen.press("Escape")
    assert screen.text("#accept-label") == "Accept W001"


def test_twins_are_merged_and_an_alias_can_be_seen_and_removed(review, screen):
    screen.click("#items li:has-text('Epsilon')")
    screen.click("#notices button:has-text('Merge')")
    screen.click("#merge [value=W017]")
    screen.click("#merge .primary")
    screen.press("l", "Odile Farrant", "Enter")
    assert review.standing() == [(None, "merge", "W017", "W016"), ("Act G", "alias")]
    screen.view("Aliases")
    assert screen.texts("#general li p:first-child") == [
        "“Act G” is also “Odile Farrant”",
        "W016 merged into W017 “SALT ROAD LULLABY”",
    ]
    screen.click("#general button")
    assert review.standing() == [(None, "merge", "W017", "W016")]


def test_dialogs_close_by_mouse_and_explain_the_page(review, screen):
    for key, dialog in (("?", "#help"), ("l", "#alias")):
        for close in (lambda one: one.locator("[data-closes]").click(), lambda _: screen.page.mouse.click(5, 5)):
            screen.press(key)
            close(screen.page.locator(f"{dialog}[open]"))
            expect(screen.page.locator(dialog)).to_be_hidden()
    screen.press("?", "a")
    assert {"Score", "Method", "Marked words"} < set(screen.texts("#help dt"))
    assert review.standing() == []


def test_links_show_their_work_and_only_the_sample_is_an_audit(screen):
    screen.view("Linked")
    screen.page.select_option("#order", "low score")
    expect(screen.page.locator("#items .outcome")).to_have_text(["→ W005 · Home", "→ W004 · Home"])
    assert screen.texts("#items .quiet") == ["0.9910", "0.9990"]
    screen.view("Sample")
    first, second = screen.texts("#items li .line:first-child")
    screen.view("Linked")
    screen.click(f"#items li:has(.line:text-is('{second}'))")
    screen.press("r")
    screen.view("Sample")
    assert (screen.title, screen.text("#precision")[:17]) == (first, "2 automatic links")
    screen.press("a")
    assert "1 right, 1 wrong, of 2 drawn." in screen.text("#precision")


def test_text_stays_text(screen):
    screen.page.fill("#reviewer", MARKUP)
    screen.press("Enter", "f", "script", "Enter")
    assert screen.title == MARKUP
    assert "<b>Wait</b><iframe src=x>" in screen.text("#comparison")
    assert "=1+1" in screen.text("#comparison")
    screen.press("c", MARKUP, "Enter", "r")
    assert screen.text("#details").count(MARKUP) == 2
    assert screen.page.locator("body :is(script, img, iframe, b)").count() == 0
    assert screen.page.title() == "musiclink review"


def test_a_sitting_in_firefox(review, firefox):
    firefox.open(review.url)
    firefox.press("2", "c", "ノート", "Enter", "a", "s", "причал", "Enter", "a", "m", "2", "m", "a")
    assert firefox.text("#group h3") == "Are these 3 recordings this work?"
    firefox.press("ArrowDown", "x", "a", "u", "Enter")
    assert firefox.text("#message").startswith("Undone: 2 recordings are W015")
    assert review.standing() == [
        ("Act A", "accept", "W002"),
        ("Act B", "accept", "W011"),
        ("Act C", "accept", "W012", "W013"),
    ]
    assert review.decisions()[0].note == "ノート"
