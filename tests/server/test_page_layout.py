"""The page in narrow windows and in other scripts."""

import pytest

ARABIC = "في البداية " + "كان اللحن طويلا " * 12 + "حتى النهاية"
CREDITS = "|".join(f"Writer Number{number}" for number in range(80))
LINKS = "".join(
    f"{ARABIC},Act A,{CREDITS},,1234567.89,{currency},radio,review,,0.9,W101|W001\n"
    for currency in ("EUR", "USD", "JPY")
) + "".join(
    f"{title},{artist},,,{amount},EUR,radio,review,,0.9,{work}\n"
    for title, artist, amount, work in (
        ("春の歌", "Act B", 90, "W003"),
        *((f"Delta {'and so on ' * 9}", f"Act {number}", 1, "W015") for number in range(30)),
    )
)
WORKS = f"W101,,{ARABIC},,{CREDITS},,\nW102,,さくらの季節,,山田花子,,\n"

# Whether the first `length` characters of an element's text can be seen, wherever they were laid out.
IS_IN_SIGHT = """(element, length) => {
    const text = document.createTreeWalker(element, NodeFilter.SHOW_TEXT).nextNode(), range = new Range();
    range.setStart(text, 0);
    range.setEnd(text, Math.min(length, text.length));
    const {left, right, top, bottom} = range.getBoundingClientRect();
    return [left + 1, right - 1].every((x) => element.contains(document.elementFromPoint(x, (top + bottom) / 2)));
}"""


def is_in_sight(screen, selector, length=10):
    return screen.page.locator(selector).first.evaluate(IS_IN_SIGHT, length)


@pytest.mark.parametrize("width", [640, 1280])
def test_what_a_decision_needs_is_in_sight(review, browse, width):
    screen = browse(review, width=width)
    assert screen.page.locator("header").bounding_box()["height"] < 72
    assert screen.text("#heading strong").count("1,234,567.89") == 3
    for selector in ("#heading h2", "#comparison td div", "#candidates li strong", "#accept-label"):
        assert is_in_sight(screen, selector), selector
    assert screen.page.locator("#heading h2").bounding_box()["width"] > 300
    assert screen.page.evaluate("[document.body, card].every((one) => one.scrollWidth <= one.clientWidth)")

    if width == 640:
        screen.click("#drawer")
    assert is_in_sight(screen, "#items .line")
    screen.click("#items li:has-text('30 recordings')")
    for selector in ("#group li .yes", "#group li .link", "#accept-label", "#notOurs-label"):
        assert is_in_sight(screen, selector), selector


def test_an_input_methods_keys_decide_nothing_and_its_text_is_searched(review, browse):
    screen = browse(review)
    typing = screen.page.context.new_cdp_session(screen.page)

    def compose(key, text):
        typing.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": key, "windowsVirtualKeyCode": 229})
        typing.send("Input.imeSetComposition", {"text": text, "selectionStart": len(text), "selectionEnd": len(text)})
        screen.settle()

    screen.press("j")
    compose("a", "あ")
    screen.press("s")
    for key, text in (("a", "さ"), ("u", "さく"), ("a", "さくら"), ("Enter", "さくら")):
        compose(key, text)
    assert (screen.page.evaluate("document.activeElement.id"), review.standing()) == ("search", [])
    typing.send("Input.insertText", {"text": "さくら"})
    screen.press("Enter")
    assert screen.texts("#candidates strong") == ["さくらの季節"]
    # The key in A's place on an Arabic keyboard.
    typing.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "ش", "code": "KeyA"})
    screen.settle()
    assert review.standing() == [("Act B", "accept", "W102")]
