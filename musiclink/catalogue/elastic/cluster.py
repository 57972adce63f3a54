"""Requests to the cluster. Each gets a whole answer, after retries if need be, or raises: none gets a part of one.

The `elasticsearch` client refuses to talk to OpenSearch, so this uses the transport beneath it, which does not.
"""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from time import sleep
from typing import Any

import orjson
from elastic_transport import JsonSerializer, SerializationError, TlsError, Transport, TransportError

from musiclink.catalogue.elastic.access import API_KEY, CA_FILE, PASSWORD, USER, Access
from musiclink.core.errors import InputError

Json = dict[str, Any]

FIRST_PAUSE, LONGEST_PAUSE = 0.1, 20.0
BYTES_PER_REQUEST = 2**20
SEARCHES_PER_REQUEST, DOCUMENTS_PER_REQUEST = 200, 2000
_HIT_PARTS = ("hits.hits.sort", "hits.hits._source", "hits.hits.fields")
# Every item keeps its status: the server leaves out an item of which the filter spares nothing.
_SEARCH_REPLY = ",".join(
    f"responses.{path}" for path in ("status", "error", "timed_out", "_shards", "hits.total", *_HIT_PARTS)
)
_BULK_REPLY = "items.create.status,items.create.error"
# A shard that moves to another node takes its half-done searches with it. The server calls that "not found".
_PASSING = ("search_context_missing_exception", "shard_not_found_exception", "illegal_index_shard_state_exception")


class _QuickJson(JsonSerializer):
    def json_loads(self, data: bytes) -> Any:
        return orjson.loads(data)


class Setback(Exception):
    """A failure that may pass: an overloaded or missing node, a failed shard, a time-out."""


class Refusal(InputError):
    """A failure that will not."""

    def __init__(self, message: str, kind: str | None) -> None:
        super().__init__(message, kind)
        self.kind = kind

    def __str__(self) -> str:
        return str(self.args[0])


class Cluster:
    """Safe for several threads. Nodes take turns, and one that fails is left out for a while."""

    def __init__(self, url: str) -> None:
        self.access = Access.to(url)
        self.url = self.access.url
        self.transport = Transport(
            self.access.nodes,
            max_retries=0,
            retry_on_status=(),
            meta_header=False,
            serializers={_QuickJson.mimetype: _QuickJson()},
        )

    def request(self, method: str, path: str, body: Json | None = None, *, retries: int | None = None) -> Json:
        """For requests that can be repeated without harm."""
        pauses = self._pauses(retries)
        while True:
            try:
                reply = self._send(method, path, body, "application/json")
                if reply.get("acknowledged") is False or reply.get("_shards", {}).get("failed"):
                    raise Setback("not every node confirmed the request")
                return reply
            except Setback as setback:
                self._pause(pauses, setback)

    def search(self, index: str, searches: Iterable[Json], *, also: str = "") -> Iterator[Json]:
        """Each search's `hits`, in order. `also` is a further path of the reply to keep."""
        path = f"/{index}/_msearch?filter_path={_SEARCH_REPLY}" + (also and f",responses.{also}")
        for batch in _batches((b"{}\n" + orjson.dumps(search) for search in searches), SEARCHES_PER_REQUEST):
            for reply in self._item_by_item(path, batch, "responses", self._check_search):
                yield {"hits": []} | reply.get("hits", {})

    def add(self, index: str, documents: Iterable[tuple[object, Json]]) -> None:
        """Takes ids and documents."""
        items = (
            orjson.dumps({"create": {"_id": str(key)}}) + b"\n" + orjson.dumps(document) for key, document in documents
        )
        for batch in _batches(items, DOCUMENTS_PER_REQUEST):
            self._item_by_item(f"/{index}/_bulk?filter_path={_BULK_REPLY}", batch, "items", self._check_added)

    def _item_by_item(self, path: str, items: Sequence[bytes], key: str, check: Callable[[Json], None]) -> list[Json]:
        """Sends again only the items that failed. Patience starts afresh whenever some get through."""
        done: dict[int, Json] = {}
        pauses = self._pauses()
        while waiting := [at for at in range(len(items)) if at not in done]:
            try:
                replies = self._send("POST", path, [items[at] for at in waiting], "application/x-ndjson").get(key, [])
                if len(replies) != len(waiting):
                    raise Setback(f"{len(waiting)} items got {len(replies)} answers")
                setbacks = []
                for at, reply in zip(waiting, replies, strict=True):
                    try:
                        check(reply)
                        done[at] = reply
                    except Setback as setback:
                        setbacks.append(setback)
                if len(setbacks) < len(waiting):
                    pauses = self._pauses()
                if setbacks:
                    raise setbacks[0]
            except Setback as setback:
                self._pause(pauses, setback)
        return [done[at] for at in range(len(items))]

    def _check_search(self, reply: Json) -> None:
        """With a shard missing or out of time, the server still says 200, and gives the hits that it has."""
        if "error" in reply:
            raise self._failure(reply.get("status", 500), reply)
        shards = reply.get("_shards", {})
        if reply.get("timed_out") is not False:
            raise Setback("a search timed out")
        if shards.get("failed") or not 0 < shards.get("successful", 0) == shards.get("total"):
            raise Setback(f"only {shards.get('successful', 0)} of {shards.get('total', 0)} shards answered")

    def _check_added(self, reply: Json) -> None:
        # A conflict means that an earlier try did arrive, though its answer did not.
        if (status := reply["create"]["status"]) not in (201, 409):
            raise self._failure(status, reply["create"])

    def _send(self, method: str, path: str, body: Any, content_type: str) -> Json:
        headers = {"accept": "application/json", "content-type": content_type} | self.access.headers
        try:
            meta, reply = self.transport.perform_request(
                method, path, body=body, headers=headers, request_timeout=self.access.timeout
            )
        except SerializationError:
            raise Setback("the answer was not JSON") from None
        except TransportError as error:
            if _is_distrusted(error):
                advice = f"{CA_FILE} can name the authority that signed it."
                raise InputError(f"{self.url}: the certificate is not trusted: {error.message}. {advice}") from None
            raise Setback(str(error).partition(" caused by")[0].lower()) from None
        if meta.status >= 300:
            raise self._failure(meta.status, reply)
        if not isinstance(reply, dict):
            raise Setback("the answer was not JSON")
        return reply

    def _failure(self, status: int, reply: Any) -> Exception:
        error = reply.get("error") if isinstance(reply, dict) else None
        error = error if isinstance(error, dict) else {}
        kind, cause = error.get("type"), (error.get("root_cause") or [error])[0]
        words = self.access.without_secrets(f"HTTP {status}" + (f", {cause.get('reason') or kind}" if kind else ""))
        if status in (408, 429) or status >= 500 or kind in _PASSING or cause.get("type") in _PASSING:
            return Setback(words[:300])
        # The server's own words here would name the user or the key.
        if status == 401:
            words = f"HTTP 401, the credentials are missing or wrong. Set {API_KEY}, or {USER} and {PASSWORD}"
        elif status == 403 and kind != "cluster_block_exception":
            words = "HTTP 403, the credentials lack a privilege on this index"
        return Refusal(f"{self.url}: the cluster refused a request: {words[:300].rstrip('.')}.", kind)

    def _pauses(self, retries: int | None = None) -> Iterator[float]:
        """Doubling, and partly random, so that many clients do not all come back at once."""
        for retry in range(self.access.retries if retries is None else retries):
            yield min(FIRST_PAUSE * 2 ** min(retry, 20), LONGEST_PAUSE) * random.uniform(0.5, 1)

    def _pause(self, pauses: Iterator[float], setback: Setback) -> None:
        if (seconds := next(pauses, None)) is None:
            raise InputError(
                f"{self.url}: the cluster gave no full answer, also when asked again: {setback}."
            ) from None
        sleep(seconds)


def _is_distrusted(error: TransportError) -> bool:
    """Other failures of TLS, such as a line cut short, may pass. Only those of the certificate are ValueErrors."""
    reasons = error.__cause__.args if isinstance(error, TlsError) and error.__cause__ else ()
    return any(isinstance(reason, ValueError) for reason in reasons)


def _batches(items: Iterable[bytes], most: int) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for item in items:
        batch.append(item)
        size += len(item)
        if len(batch) == most or size >= BYTES_PER_REQUEST:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
