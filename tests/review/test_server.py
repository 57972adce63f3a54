"""`musiclink review`, through the requests that its page makes."""

import itertools
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import urlopen

import numpy as np
import pytest

from musiclink.formats import read_table
from musiclink.review.audit import wilson_interval

HEADER = "title,artist,writers,isrc,plays,amount,currency,source\n"
LULLABY = "Salt Road Lullaby,Trío Marejada,Farrant/Quintero,"
MEDLEY = "Medley: The Thistledown Reel / Ferryman's Jig,Orla Devaney,,"
LOG = f"""{HEADER}Copper Moon,Josie Pell,,ZZEXA2500001,900,0.30,EUR,radio
{LULLABY},1,0.10,EUR,radio
{LULLABY},1,-0.25,EUR,streams
{MEDLEY},5,0.0004,USD,streams
Lanterns on the Estuary,The Tidewater Saints,,,1,9.00,EUR,radio
Home,Northern Aviary,Bram Teller,,1,9.00,EUR,radio
Live Wire Heart,Dario Quintero,,,1,9.00,EUR,radio
Track 04,Wendell Marsh,,,1,1.00,EUR,radio
"""
# Each goes to review, as its work is registered twice.
MANY = HEADER + "".join(f"Salt Road Lullaby,Act {n},Odile Farrant/Dario Quintero,,{n + 1},,,\n" for n in range(120))


def titles(page):
    return [item["title"][:6] for item in page["items"]]


def offered(answer):
    return [candidate["work"]["work_id"] for candidate in answer["candidates"]]


def refusal(ask, *arguments, **values):
    with pytest.raises(HTTPError) as refused:
        ask(*arguments, **values)
    with refused.value as response:
        return response.code, response.read().decode()


def stored(society):
    export = society.store.with_name("export.csv")
    assert society.run("decisions", "export", society.store, "-o", export).exit_code == 0
    return read_table(export)


def test_the_queue_its_filters_and_the_search(society, serve):
    server = serve(*society.review_arguments(LOG))
    page = server.items()
    assert titles(page) == ["Salt R", "Copper", "Medley"]
    assert [item["money"] for item in page["items"]] == [["-0.15 EUR"], ["0.30 EUR"], ["0.00040 USD"]]
    assert titles(server.items(source="streams")) == ["Salt R", "Medley"]
    assert titles(server.items(currency="USD")) == ["Medley"]
    assert titles(server.items(text="TRIO lull")) == ["Salt R"]
    assert titles(server.items(text="(.*")) == []

    def found(title="", name=""):
        return offered(server.ask("search", item=0, title=title, name=name))

    assert found("home", "okoro")[:2] == ["W005", "W004"]
    assert found("W011") == found("T-912.401.507-2")[:1] == found("severny prichal")[:1] == ["W011"]
    assert found("zz-exa-25-00014")[:1] == ["W014"]
    assert found(name="Szendrey Ilka") == ["W009", "W010"]
    assert found("qqq'; --") == found() == []

    progress = server.decide(server.card("salt"), "accept", "W016")["progress"]
    assert progress["money"][0] == {"currency": "EUR", "cleared": "0.35", "of": "0.65", "percent": 53}
    assert titles(server.items()) == ["Copper", "Medley"]

    server.decide(server.card("copper"), "reject", "W001")
    assert offered(server.card("copper")) == ["W002"]
    assert not server.card("track", "unmatched")["can_be_decided"]


def test_a_question_returns_only_when_the_catalogue_reopens_it(society, serve):
    server = serve(*society.review_arguments(LOG))
    server.decide(server.card("salt"), "accept", "W016")
    server.decide(server.card("copper"), "accept", "W002")
    server.decide(server.card("medley"), "not in catalogue")
    assert "review" not in society.link(LOG)["match_status"]

    society.edit_catalogue("W016,", "W916,")
    society.register("W019,,Ferryman's Jig,,Orla Devaney,,", "W020,,Ferryman's Jig,,Orla Devaney,,")
    server = serve(*society.review_arguments(LOG))
    assert titles(server.items()) == ["Salt R", "Medley"]
    assert "has left the catalogue" in server.card("salt")["notice"]
    server.decide(server.card("salt"), "accept", "W916")
    server.decide(server.card("medley"), "not in catalogue")
    assert titles(server.items()) == []
    assert "review" not in society.link(LOG)["match_status"]


def test_only_its_own_page_is_answered(society, serve):
    server = serve(*society.review_arguments(LOG))
    card, (origin, token, _) = server.card("salt"), server.url.rsplit("/", 2)
    assert origin.startswith("http://127.0.0.1:")
    for address in ("/", "/app.js", f"/{token[:-1]}/", f"/{token}x/app.js"):
        assert refusal(urlopen, origin + address)[0] == 403
    assert refusal(urlopen, server.url + "../server.py")[0] == 404
    for headers in ({"Host": "rebound.test"}, {"Origin": "http://other.test"}, {"Origin": "null"}):
        assert refusal(server.decide, card, "not ours", headers=headers)[0] == 403
    assert refusal(server.ask, "warm_up")[0] == 404
    for values in ({"item": 99}, {"item": "0"}, {"reviewer": " "}, {"note": "\ud800"}, {"work_ids": ["W999"]}):
        assert refusal(server.decide, card, "accept", "W016", **values)[0] == 400
    assert stored(society).is_empty()


def test_a_log_with_nothing_to_review_still_has_a_page(society, serve):
    page = serve(*society.review_arguments("title,iswc\n,T9124001372")).items()
    assert (page["items"], page["progress"]["money"], page["progress"]["counts"]["sample"]) == ([], [], 1)


def test_a_kill_loses_no_acknowledged_decision(society, serve):
    arguments, notes, acknowledged = society.review_arguments(MANY), itertools.count(), []

    def decide_until_killed(server, under_way):
        try:
            for note in notes:
                server.decide({"item": note % 120, "seen": 0}, "accept", "W016", note=str(note))
                acknowledged.append(str(note))
                under_way.set()
        except (OSError, HTTPException):
            return

    for delay in np.random.default_rng(4).uniform(0, 0.3, 3):
        server, under_way = serve(*arguments), threading.Event()
        with ThreadPoolExecutor() as pool:
            reviewers = [pool.submit(decide_until_killed, server, under_way) for _ in range(3)]
            is_under_way = under_way.wait(30)
            threading.Timer(delay, server.process.kill).start()
        assert is_under_way
        assert [reviewer.result() for reviewer in reviewers] == [None] * 3
        assert set(acknowledged) <= set(stored(society)["note"])


def test_reviewers_at_once_lose_nothing_and_neither_overrules_the_other(society, serve):
    arguments = society.review_arguments(MANY)
    servers = [serve(*arguments), serve(*arguments)]
    first_page = servers[0].items()
    assert [item["plays"] for item in first_page["items"]] == [str(plays) for plays in range(120, 70, -1)]

    def work(server, reviewer, work_id, items):
        for item in items:
            server.decide({"item": item, "seen": 0}, "accept", work_id, reviewer=reviewer)

    shifts = [
        (servers[0], "a", "W016", range(20)),
        (servers[0], "b", "W016", range(20, 40)),
        (servers[1], "c", "W017", range(39, 59)),
    ]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda shift: work(*shift), shifts))
    assert len(stored(society)) == 60
    for server in servers:
        assert server.items()["progress"]["counts"].items() >= {"done": 58, "disputed": 1}.items()
    assert servers[0].items(start=first_page["next"])["items"][0]["item"] == 59
    assert society.link(MANY)["match_status"].to_list().count("linked") == 58

    disputed = servers[1].card("salt", "disputed")
    assert refusal(servers[1].ask, "undo", item=39, numbers=[disputed["history"][0]["number"]])[0] == 400
    assert servers[1].decide(disputed, "accept", "W017")["state"] == "done"


def test_votes_are_blind_and_need_consensus(society, serve):
    server = serve(*society.review_arguments(LOG), "--votes", 3)
    for reviewer, work_id, state in (("a", "W016", "waiting"), ("b", "W017", "waiting"), ("c", "W017", "waiting")):
        card = server.card("salt", reviewer=reviewer)
        assert card["history"] == []
        assert server.decide(card, "accept", work_id, reviewer=reviewer)["state"] == state
        assert "Salt R" not in titles(server.items(reviewer=reviewer))
    assert society.outcomes(LOG)[1] == ("review", None)

    card = server.card("salt", "waiting", reviewer="a")
    assert [vote["reviewer"] for vote in card["history"]] == ["a", "b", "c"]
    assert server.decide(card, "accept", "W017", reviewer="a")["state"] == "done"
    assert society.outcomes(LOG)[1] == ("linked", "W017")


def test_the_sample_measures_precision_and_skipping_widens_the_interval(society, serve):
    server = serve(*society.review_arguments(LOG))
    cards = [server.ask("card", item=item["item"]) for item in server.items("sample")["items"]]
    assert sorted(card["works"] for card in cards) == [["W001"], ["W003"], ["W005"]]

    server.decide(cards[0], "accept", *cards[0]["works"])
    skipping = server.decide(cards[2], "accept", "W018")["progress"]["precision"]
    assert (skipping["right"], skipping["wrong"], skipping["skipped"], skipping["estimate"]) == (1, 1, 1, 0.5)
    whole = server.decide(cards[1], "reject", *cards[1]["works"])["progress"]["precision"]
    assert skipping["low"] == whole["low"] < whole["estimate"] == 1 / 3 < whole["high"] < skipping["high"]

    server.process.send_signal(signal.SIGINT)
    assert server.process.wait() == 0
    assert (
        "1 of 3 automatic links were right; precision 33.3%, 95% interval 6.1% to 79.2%" in server.process.stderr.read()
    )


@pytest.mark.parametrize(("right", "judged", "interval"), [(81, 263, (0.2553, 0.3662)), (20, 20, (0.8389, 1))])
def test_the_interval_is_wilsons(right, judged, interval):
    """The figures are those of SciPy's `binomtest(...).proportion_ci(method="wilson")`."""
    assert wilson_interval(right, judged) == pytest.approx(interval, abs=1e-4)
