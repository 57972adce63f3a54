"""The review page in Chromium."""

from playwright.sync_api import expect

MARKUP = "<script>document.title='run'</script><img src=x onerror=document.title='run'>"
LOG = f"""title,artist,writers,isrc,amount,currency,source
Copper Moon,Josie Pell,,ZZEXA2500001,90071992547409.93,EUR,radio
Medley: The Thistledown Reel / Ferryman's Jig,Orla Devaney,,,2.00,EUR,radio
Salt Road Lullaby,Trío Marejada,Farrant/Quintero,,1.00,EUR,streams
{MARKUP},{MARKUP},=1+1,ZZEXA2500014,0.50,EUR,{MARKUP}
Lanterns on the Estuary,The Tidewater Saints,,,9.00,EUR,radio
"""


def test_a_sitting_at_the_keyboard(society, serve, browse):
    server = serve(*society.review_arguments(LOG))
    screen = browse(server)
    # No float holds this amount.
    assert screen.text("#heading strong") == "90,071,992,547,409.93 EUR"
    assert "Lanterns on the Estuary" in screen.texts("#comparison mark")
    screen.press("ArrowDown")
    assert screen.texts("#comparison mark") == ["VOSS MAREN", "CALLOWAY IDRIS"]
    screen.press("1", "a", "u")
    assert screen.text("#heading h2").strip() == "Copper Moon"
    screen.press("2", "c", "the ISRC is a typo", "Enter", "a")
    assert "90,071,992,547,409.93 of 90,071,992,547,413.43 EUR cleared" in screen.text("#progress")

    screen.press("m", "s", "kettle", "Enter", "m")
    assert screen.text("#accept-label") == "Accept W012 + W013"
    screen.press("a", "l", "Odile Farrant", "Enter")
    assert screen.text("#message") == "Saved: “Trío Marejada” is also “Odile Farrant”."
    screen.press("k", "k")
    assert "accept W001 (undone)" in screen.text("#details")
    assert "“the ISRC is a typo”" in screen.text("#details")

    screen.page.select_option("#source", "streams")
    expect(screen.page.locator("#items li")).to_have_count(1)
    screen.page.click("#heading")
    screen.page.dblclick("[data-action=notOurs]")
    screen.settle()
    screen.page.select_option("#source", "")
    screen.page.click("#views button:has-text('Sample')")
    screen.settle()
    screen.press("a")
    assert screen.text("#precision").startswith("Precision 100.0%, 95% interval 20.7% to 100.0%.")

    assert [work for _, work in society.outcomes(LOG)] == ["W002", "W012|W013", None, None, "W001"]
    assert not screen.errors
    assert all(address.startswith(server.url) for address in screen.requested)

    server.process.kill()
    server.process.wait()
    screen.press("u")
    assert "may not have been saved" in screen.text("#message")


def test_text_stays_text_and_a_hurried_key_decides_nothing_unseen(society, serve, browse):
    society.edit_catalogue("(Don't You) Wait Up for Me", "<b>Wait</b><iframe src=x>")
    screen = browse(serve(*society.review_arguments(LOG)))
    screen.page.evaluate(
        "for (const key of 'oo') document.body.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}))"
    )
    screen.settle()
    assert screen.texts("#items .tag") == ["decided"]

    screen.page.fill("#reviewer", MARKUP)
    screen.press("Enter", "f", "script", "Enter")
    assert screen.text("#heading h2").strip() == MARKUP
    assert "<b>Wait</b><iframe src=x>" in screen.text("#comparison")
    assert "=1+1" in screen.text("#comparison")
    screen.press("c", MARKUP, "Enter", "r")
    assert screen.text("#details").count(MARKUP) == 2
    assert screen.page.locator("body :is(script, img, iframe, b)").count() == 0
    assert screen.page.title() == "musiclink review"
    assert not screen.errors
