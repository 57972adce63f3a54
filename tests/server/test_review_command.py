"""`musiclink review` as a process, through the requests that its page makes."""

import itertools
import json
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from urllib.parse import urlsplit

import numpy as np
import pytest

HEADER = "title,artist,plays,match_status,match_work_id,match_score,match_candidates\n"
MANY = HEADER + "".join(f"Lullaby,Act {n},{n + 1},review,,0,W016|W017\n" for n in range(120))


@pytest.fixture
def arguments(society, saved):
    links = saved(f"{MANY}Home,Act,1,linked,W004,1,W004", "links.csv")
    return links, society.catalogue, "--decisions", society.store


def item(number):
    return {"recordings": [{"item": number}], "seen": 0}


def test_a_kill_loses_no_acknowledged_decision(society, serve, arguments):
    notes, acknowledged = itertools.count(), []

    def decide_until_killed(server, under_way):
        try:
            for note in notes:
                server.decide(item(note % 120), "accept", "W016", note=str(note))
                acknowledged.append(str(note))
                under_way.set()
        except OSError, HTTPException:
            return

    for delay in np.random.default_rng(4).uniform(0, 0.3, 3):
        server, under_way = serve(*arguments), threading.Event()
        with ThreadPoolExecutor() as pool:
            reviewers = [pool.submit(decide_until_killed, server, under_way) for _ in range(3)]
            is_under_way = under_way.wait(30)
            threading.Timer(delay, server.process.kill).start()
        assert is_under_way
        assert [reviewer.result() for reviewer in reviewers] == [None] * 3
        assert set(acknowledged) <= set(society.stored()["note"])


def test_reviewers_at_once_lose_nothing_and_neither_overrules_the_other(society, serve, arguments):
    servers = [serve(*arguments), serve(*arguments)]

    def work(server, reviewer, work_id, items):
        for number in items:
            server.decide(item(number), "accept", work_id, reviewer=reviewer)

    shifts = [
        (servers[0], "a", "W016", range(20)),
        (servers[0], "b", "W016", range(20, 40)),
        (servers[1], "c", "W017", range(39, 59)),
    ]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda shift: work(*shift), shifts))
    assert len(society.stored()) == 60
    for server in servers:
        assert server.ask("list")["progress"]["counts"].items() >= {"done": 58, "disputed": 1}.items()
    assert society.link(MANY)["match_reason"].str.contains("linked this recording").sum() == 58
    # Each numbers its items for itself, so a page must not carry on with another.
    assert servers[1].request("/review/list", {"queue_id": servers[0].ask("setup")["queue_id"]})[0] == 409


def test_bad_requests_decide_nothing_and_ctrl_c_ends_quietly_in_mid_request(society, serve, arguments):
    server = serve(*arguments, "--floor", "100.5")
    assert server.url.startswith("http://127.0.0.1:")
    assert server.ask("setup")["floor"] == "100.5"
    choice = {"kind": "accept", "items": [0], "work_ids": ["W016"]}
    good = {"reviewer": "first", "seen": 0, "choices": [choice]}
    faulty_choices = ({"items": [999]}, {"items": []}, {"work_ids": ["W999"]}, {"work_ids": []}, {"kind": "merge"})
    for faulty in ({"reviewer": " "}, {"note": "\ud800"}, *({"choices": [choice | one]} for one in faulty_choices)):
        assert server.request("/review/decide", good | faulty)[0] == 400
    assert server.request("/review/decide", good, token="")[0] == 401
    assert server.request("/review/decide", good, headers={"Origin": "http://other.test"})[0] == 403
    assert server.request("/page/..%2fapp.py")[0] == 404
    assert society.stored().is_empty()

    server.decide(server.card("home", view="sample"), "accept", "W004", in_sample=True)
    address, body = urlsplit(server.origin), json.dumps(good)
    with socket.create_connection((address.hostname, address.port)) as unfinished:
        head = f"Host: {address.netloc}\r\nAuthorization: Bearer {server.token}\r\nContent-Length: {len(body)}"
        unfinished.sendall(f"POST /review/decide HTTP/1.1\r\n{head}\r\n\r\n{body[:9]}".encode())
        server.ask("setup")
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait() == 0
    printed = server.process.stderr.read()
    assert "1 of 1 automatic links were right; precision 100.0%, 95% interval 20.7% to 100.0%" in printed
    assert "Traceback" not in printed
