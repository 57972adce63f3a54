"""A proxy spoils the real server's answers. What passes changes no link; what lasts is an error, never "unmatched"."""

import threading

import pytest
from polars.testing import assert_frame_equal

import musiclink as package

REJECTED = {"status": 429, "error": {"type": "es_rejected_execution_exception", "reason": "the queue is full"}}
WHOLE = {"total": 2, "successful": 2, "failed": 0}


def last_item(item):
    def spoil(reply):
        return 200, {"responses": [*reply["responses"][:-1], item]}

    return spoil


SETBACKS = {
    "HTTP 429, the queue is full": last_item(REJECTED),
    "HTTP 429": lambda _: (429, REJECTED),
    "only 1 of 2 shards": last_item({"timed_out": False, "_shards": {"total": 2, "successful": 1, "failed": 1}}),
    # A shard that has no copy left may be counted as neither failed nor successful.
    "only 2 of 3 shards": last_item({"timed_out": False, "_shards": WHOLE | {"total": 3}}),
    "a search timed out": last_item({"timed_out": True, "_shards": WHOLE}),
    "answers": lambda reply: (200, {"responses": reply["responses"][1:]}),
    "HTTP 502": lambda _: (502, "<h1>Bad gateway</h1>"),
    "not JSON": lambda _: (200, "<h1>Please sign in</h1>"),
    "connection error": lambda _: None,
}


def spoiling(spoil, times):
    """Spoils the searches for candidates."""
    left = iter(range(times))

    def answer(request):
        status, reply = request.forward()
        return spoil(reply) if b'"postings"' in request.body and next(left, None) is not None else (status, reply)

    return answer


@pytest.fixture(scope="module")
def expected(search_server, example_index, examples):
    return package.link(examples / "usage_log.csv", f"{search_server}/{example_index}", matcher="features")


@pytest.mark.parametrize("setback", SETBACKS)
def test_a_passing_setback_changes_nothing(proxy, example_index, examples, expected, pauses, setback):
    address = f"{proxy(spoiling(SETBACKS[setback], 3))}/{example_index}"
    assert_frame_equal(package.link(examples / "usage_log.csv", address, matcher="features"), expected)
    assert len(pauses) == 3


@pytest.mark.parametrize("setback", SETBACKS)
def test_a_lasting_setback_is_an_error(musiclink, proxy, example_index, examples, tmp_path, pauses, setback):
    address = f"{proxy(spoiling(SETBACKS[setback], 99))}/{example_index}"
    failed = musiclink("link", examples / "usage_log.csv", address, "-o", tmp_path / "links.csv")
    assert failed.exit_code == 1
    assert "the cluster gave no full answer" in failed.output and setback in failed.output
    assert not (tmp_path / "links.csv").exists()
    assert len(pauses) == 10 and pauses[:8] == sorted(pauses[:8]) and sum(pauses) > 30


def test_a_node_that_hangs_is_given_up(proxy, example_index, pauses, monkeypatch):
    monkeypatch.setenv("MUSICLINK_ELASTIC_TIMEOUT", "1")
    monkeypatch.setenv("MUSICLINK_ELASTIC_RETRIES", "1")
    over = threading.Event()
    with pytest.raises(package.InputError, match="timed out"):
        try:
            package.Catalogue.open(f"{proxy(lambda _: over.wait() and None)}/{example_index}")
        finally:
            over.set()
    assert len(pauses) == 1


def test_only_the_rejected_documents_are_sent_again(proxy, on_cluster, examples, pauses):
    """The server takes one document a request, so the build needs more tries than any one document is given."""
    sizes = []

    def one_at_a_time(request):
        if "_bulk" not in request.path:
            return request.forward()
        lines = request.body.splitlines(keepends=True)
        sizes.append(len(lines) // 2)
        request.body = b"".join(lines[:2])
        return 200, {"items": request.forward()[1]["items"] + [{"create": REJECTED}] * (sizes[-1] - 1)}

    catalogue = examples / "catalogue.csv"
    address = on_cluster(catalogue, url=proxy(one_at_a_time))
    assert sizes[:-1] == list(range(sizes[0], 0, -1)) and len(pauses) > 18
    assert_frame_equal(package.Catalogue.open(address).rows(), package.Catalogue.open(catalogue).rows())


def test_a_build_survives_the_loss_of_every_first_answer(proxy, on_cluster, examples, expected, pauses):
    done = set()

    def lose_the_first(request):
        answer, key = request.forward(), (request.method, request.path, request.body)
        return answer if key in done else done.add(key)

    address = on_cluster(examples / "catalogue.csv", url=proxy(lose_the_first))
    assert len(pauses) >= 8
    assert_frame_equal(package.link(examples / "usage_log.csv", address, matcher="features"), expected)
