"""Builds a new index beside the one in use, and points the name at it once it is whole."""

import secrets
from contextlib import suppress
from datetime import UTC, datetime

from musiclink.catalogue.elastic.access import check_name
from musiclink.catalogue.elastic.cluster import Cluster, Json, Refusal
from musiclink.catalogue.elastic.documents import Documents
from musiclink.catalogue.elastic.layout import MANIFEST_ID, MAPPINGS
from musiclink.catalogue.elastic.reading import open_index
from musiclink.core.compiled import in_parallel
from musiclink.core.errors import InputError
from musiclink.core.progress import Progress, silent
from musiclink.formats import WorkTable
from musiclink.normalize import Normalizer

LONGEST_NAME = 200
DOCUMENTS_PER_BATCH = 10_000
# Shards and replicas are left to the cluster's defaults and templates.
SETTINGS = {"index.refresh_interval": "-1"}


def index_catalogue(table: WorkTable, url: str, name: str, normalizer: Normalizer, progress: Progress = silent) -> str:
    """Returns the address to link against."""
    cluster = Cluster(url)
    check_name(name, LONGEST_NAME)
    _in_use(cluster, name)
    documents = Documents(table, normalizer)
    index = f"{_prefix(name)}{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{secrets.token_hex(4)}"
    try:
        _fill(cluster, index, documents, progress)
        earlier = _in_use(cluster, name)
    except BaseException:
        with suppress(InputError):
            cluster.request("DELETE", f"/{index}", retries=0)
        raise
    # By pattern, so that of two builds that end together the later holds the name alone.
    actions = [{"remove": {"index": f"{_prefix(name)}*", "alias": name}}, {"add": {"index": index, "alias": name}}]
    cluster.request("POST", "/_aliases", {"actions": actions})
    # The index that had the name is kept, since runs may still be reading it.
    _delete_older(cluster, name, min([*earlier, index]))
    return f"{cluster.url}/{name}"


def _fill(cluster: Cluster, index: str, documents: Documents, progress: Progress) -> None:
    try:
        mappings = MAPPINGS | {"_meta": {"musiclink": index}}
        cluster.request("PUT", f"/{index}", {"settings": SETTINGS, "mappings": mappings})
    except Refusal as refusal:
        # Only an earlier try of this very request can have taken the name.
        if refusal.kind != "resource_already_exists_exception":
            raise
    done: list[int] = []

    def send(start: int, stop: int) -> None:
        cluster.add(index, ((document["row"], document) for document in documents.between(start, stop)))
        done.append(stop - start)
        progress("Indexing the catalogue", sum(done), len(documents))

    in_parallel(send, len(documents), DOCUMENTS_PER_BATCH)
    cluster.add(index, [(MANIFEST_ID, documents.manifest())])
    cluster.request("POST", f"/{index}/_refresh")
    cluster.request("PUT", f"/{index}/_settings", {"index.blocks.write": True})
    open_index(cluster, index)


def _in_use(cluster: Cluster, name: str) -> list[str]:
    """The index that has the name now, if any. Raises if the name is another's."""
    found = _described(cluster, name)
    if name in found or not all(_is_ours(index, about, name) for index, about in found.items()):
        raise InputError(f'{cluster.url}: "{name}" is taken by an index that musiclink did not make for that name.')
    return list(found)


def _delete_older(cluster: Cluster, name: str, oldest_kept: str) -> None:
    """Also clears away what killed builds left. An index that someone gave an alias of their own is spared."""
    for index, about in _described(cluster, f"{_prefix(name)}*").items():
        if index < oldest_kept and _is_ours(index, about, name) and not about.get("aliases"):
            cluster.request("DELETE", f"/{index}?ignore_unavailable=true")


def _described(cluster: Cluster, pattern: str) -> dict[str, Json]:
    try:
        return cluster.request("GET", f"/{pattern}")
    except Refusal as refusal:
        if refusal.kind != "index_not_found_exception":
            raise
        return {}


def _is_ours(index: str, about: Json, name: str) -> bool:
    """The mark holds the index's own name, so that a copy does not bear it."""
    mark = about.get("mappings", {}).get("_meta", {}).get("musiclink")
    return mark == index and index.rpartition("-musiclink-")[0] == name


def _prefix(name: str) -> str:
    return f"{name}-musiclink-"
