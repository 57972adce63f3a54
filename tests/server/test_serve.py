"""`musiclink serve`, as a program uses it."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest

import musiclink as package
from musiclink.formats import read_table
from tests.fixtures.servers import Server

HOME = {"title": "Home", "artist": "Northern Aviary"}


@pytest.fixture(scope="module")
def server(examples, tmp_path_factory):
    with Server("serve", examples / "catalogue.csv", folder=tmp_path_factory.mktemp("no-store")) as started:
        yield started


def test_answers_are_those_of_link_in_a_batch_and_singly_at_once(server, examples):
    lines, linker = read_table(examples / "usage_log.csv").to_dicts(), package.LiveLinker(examples / "catalogue.csv")
    lines = [line | {"source": f"source {number % 2}"} for number, line in enumerate(lines)]
    assert server.link(*lines) == package.link(lines, examples / "catalogue.csv")
    with ThreadPoolExecutor(8) as clients:
        assert list(clients.map(server.link, lines)) == [linker.link([line]) for line in lines]


def test_each_line_keeps_its_place_and_its_digits(server):
    body = b"""{"lines": [{"Track Name": "Home", "Artist": "Northern Aviary", "Amount": 90071992547409.93}, {},
        {"Track Name": "Total", "Amount": 90071992547409.93}]}"""
    _, answer = server.request("/v1/link", body)
    assert [line["match_status"] for line in answer["lines"]] == ["linked", "unmatched", "unmatched"]
    assert answer["lines"][0]["Amount"] == "90071992547409.93"
    assert server.link() == []


def test_candidates_are_described_on_request(server):
    medley = {"title": "Medley: The Thistledown Reel / Kettle on the Hob", "artist": "Orla Devaney"}
    home, parts, nothing = (line["candidates"] for line in server.link(HOME, medley, {"title": "Qqq"}, candidates=2))
    assert [(one["work_id"], one["writers"]) for one in home] == [
        ("W005", "Bram Teller|Sunniva Okoro"),
        ("W004", "Odile Farrant"),
    ]
    assert home[0]["score"] > home[1]["score"]
    assert "performers" in home[0]["evidence"]
    assert ([one["work_id"] for one in parts], nothing) == (["W012", "W013"], [])


def test_works_are_got_and_searched(server):
    assert server.request("/v1/works/W011")[1]["title"] == "Северный причал"
    assert server.request("/v1/works/W999")[0] == 404
    _, found = server.request("/v1/works?q=teller&start=1&count=1")
    assert (len(found["works"]), found["total"]) == (1, 3)
    assert server.request("/health", token="") == (200, {"status": "ok"})


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (b"title=Home", 400, "not JSON"),
        (b"[" * 100_000, 400, "not JSON"),
        (b'{"lines": [{"title": "\\ud800"}]}', 400, "not text"),
        ([HOME], 400, "The request: "),
        ({"lines": [HOME, "Home"]}, 400, "lines.1: "),
        ({"lines": [HOME], "precision": 0.5}, 400, "precision: "),
        ({"lines": [{"colour": "blue"}]}, 400, "title"),
        ({"lines": [HOME] * 10_001}, 413, "10,000 lines at most"),
        ({"lines": [HOME | {f"field {number}": 1} for number in range(300)]}, 413, "200 different fields"),
    ],
    ids=range(9),
)
def test_a_bad_request_gets_one_message(server, body, status, message):
    refusal = server.request("/v1/link", body)
    assert refusal[0] == status
    assert message in refusal[1]["detail"]


@pytest.mark.parametrize("framing", [{"Content-Length": str(2**30)}, {"Transfer-Encoding": "chunked"}])
def test_a_long_body_is_refused_before_its_end(server, framing):
    connection = HTTPConnection(server.origin.removeprefix("http://"), timeout=30)
    connection.putrequest("POST", "/v1/link")
    for header in ({"Authorization": f"Bearer {server.token}"} | framing).items():
        connection.putheader(*header)
    connection.endheaders(b"%x\r\n" % 2**30 + b" " * (8 * 2**20 + 1) if "Transfer-Encoding" in framing else None)
    assert connection.getresponse().status == 413
    connection.close()


def test_the_openapi_page_loads_nothing_from_outside_and_can_link(server, new_page):
    page, requested = new_page(), []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(server.origin)
    page.click("button.authorize")
    page.fill(".auth-container input", server.token)
    page.click(".auth-btn-wrapper .authorize")
    page.click(".btn-done")
    page.click("[data-path='/v1/link']")
    page.click("text=Try it out")
    page.click("button.execute")
    assert '"W005"' in page.inner_text(".live-responses-table")
    assert all(url.startswith(server.origin) for url in requested)


def test_it_makes_a_token_and_a_store_only_when_they_are_needed(society, serve):
    server = serve(society.catalogue, "--reviewer", "ana", command="serve", token="", folder=society.store.parent)
    server.token = server.process.stdout.readline().removeprefix("Token: ").strip()
    assert server.link(HOME)[0]["match_work_id"] == "W005"
    assert not society.store.exists()

    def record(*decisions, **values):
        return server.request("/v1/decisions", {"decisions": decisions} | values)

    accept = HOME | {"decision": "accept"}
    status, refusal = record(accept | {"work_ids": ["W003"]}, accept | {"work_ids": ["W999"]})
    assert (status, refusal["detail"]) == (400, "Decision 2: the catalogue has no work W999.")
    for work_id, overrule, state, linked in (
        ("W003", False, "settled", "W003"),
        ("W002", False, "unsettled", None),
        ("W001", True, "settled", "W001"),
    ):
        status, saved = record(accept | {"work_ids": [work_id]}, overrule=overrule)
        assert (status, saved["decisions"][0]["state"], server.link(HOME)[0]["match_work_id"]) == (201, state, linked)
    for number, status in ((3, 204), (2, 204), (9, 400)):
        assert server.request(f"/v1/decisions/{number}", method="DELETE")[0] == status
    assert server.link(HOME)[0]["match_reason"].startswith("ana on 2")
    assert record({"decision": "merge", "work_ids": ["W017", "W016"]})[1]["decisions"][0]["state"] == "settled"

    society.decide("title,artist,work_id\nHome,Northern Aviary,W004", "--overrule")
    assert server.link(HOME)[0]["match_work_id"] == "W004"
    # Without its decisions, it would link what people have ruled out.
    society.store.unlink()
    assert server.request("/v1/link", {"lines": [HOME]})[0] == server.request("/health")[0] == 503
    assert record(accept | {"work_ids": ["W003"]})[0] == 503


def test_look_ups_leave_a_store_of_format_1_as_it_is(society, serve, examples):
    with closing(sqlite3.connect(society.store)) as database:
        database.executescript((examples.parent / "tests/store/format_1.sql").read_text(encoding="utf-8"))
    before = society.store.read_bytes()
    server = serve(society.catalogue, "--decisions", society.store, command="serve")
    assert server.link({"title": "Copper Moon", "artist": "Josie Pell"})[0]["match_work_id"] == "W002|W003"
    assert server.request("/v1/link", {"lines": [HOME]}, token="another")[0] == 401
    assert society.store.read_bytes() == before
