"""Opens an index on a cluster as a catalogue, which fetches works and identifiers as they are asked for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from musiclink.catalogue.elastic.access import split_address
from musiclink.catalogue.elastic.blocker import ClusterBlocker
from musiclink.catalogue.elastic.cluster import Cluster, Json, Refusal
from musiclink.catalogue.elastic.layout import FORMAT, MANIFEST_ID, Index, code_prefix
from musiclink.catalogue.parts import Indexed
from musiclink.core.errors import InputError
from musiclink.core.schemas import WORK_COLUMNS
from musiclink.normalize import Normalizer

ROWS_PER_FRAME = 40_000


def open_on_cluster(url: str, normalizer: Normalizer) -> Indexed:
    """`url` ends in the name given to `index_catalogue`, or in a catalogue's `version`."""
    cluster_url, name = split_address(url)
    index, manifest = open_index(Cluster(cluster_url), name)
    # Format 1 has no pages to search. Its works are read as they are, and indexed afresh, as for other rules.
    rules = manifest["rules"] if manifest["format"] == FORMAT else ""
    if rules and rules != normalizer.fingerprint:
        raise index.trouble("was built with other rules. Give the same --rules, or run `musiclink index` again")
    return Indexed(
        ClusterWorks(index, manifest["works"]),
        ClusterBlocker(index, manifest),
        ClusterIdentifiers(index, manifest["identifiers"]),
        index.name,
        rules,
    )


def open_index(cluster: Cluster, name: str) -> tuple[Index, Json]:
    """The index that the name stands for, and its manifest. By searches, which work without a master node."""
    try:
        (found,) = cluster.search(name, [{"query": {"ids": {"values": [MANIFEST_ID]}}}], also="hits.hits._index")
    except Refusal as refusal:
        if refusal.kind != "index_not_found_exception":
            raise
        raise InputError(f'{cluster.url}: has no index "{name}". `musiclink index` makes one.') from None
    if len(found["hits"]) != 1 or "musiclink" not in found["hits"][0].get("_source", {}):
        raise InputError(f"{cluster.url}/{name}: is not one whole index that musiclink made.")
    index, manifest = Index(cluster, found["hits"][0]["_index"]), found["hits"][0]["_source"]["musiclink"]
    if manifest["format"] not in (1, FORMAT):
        raise index.trouble(f"has format {manifest['format']}, from another musiclink. Run `musiclink index` again")
    (counted,) = cluster.search(index.name, [{"size": 0, "track_total_hits": True}])
    if (count := counted["total"]["value"]) != manifest["documents"]:
        raise index.trouble(f"is damaged: it has {count:,} documents, and was made with {manifest['documents']:,}")
    return index, manifest


@dataclass(frozen=True)
class ClusterWorks:
    index: Index
    count: int

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, rows: np.ndarray) -> pl.DataFrame:
        distinct, places = np.unique(rows, return_inverse=True)
        schema = pl.Schema(dict.fromkeys(WORK_COLUMNS, pl.String))
        frames = [pl.DataFrame(schema=schema)]
        for start in range(0, len(distinct), ROWS_PER_FRAME):
            documents = self.index.holding("row", pl.Series(distinct[start : start + ROWS_PER_FRAME]))
            frames.append(pl.DataFrame([document["work"] for document in documents], schema))
        works = pl.concat(frames, rechunk=True)
        if len(works) != len(distinct):
            raise self.index.trouble(f"is damaged: asked for {len(distinct):,} works, it gave {len(works):,}")
        return works[places]


@dataclass(frozen=True)
class ClusterIdentifiers:
    index: Index
    kinds: Sequence[str]

    def find(self, kind: str, codes: pl.Series) -> pl.DataFrame:
        prefix, wanted = code_prefix(self.kinds, kind), codes.drop_nulls().unique()
        found = _codes(self.index.holding("codes", prefix + wanted), prefix)
        return found.filter(pl.col("code").is_in(wanted.implode())).unique().sort("work", "code")

    def table(self, kind: str) -> pl.DataFrame:
        prefix = code_prefix(self.kinds, kind)
        return _codes(self.index.matching({"prefix": {"codes": prefix}}), prefix)


def _codes(documents: Iterable[Json], prefix: str) -> pl.DataFrame:
    pairs = (
        (code.removeprefix(prefix), document["row"])
        for document in documents
        for code in document["codes"]
        if code.startswith(prefix)
    )
    return pl.DataFrame(list(pairs), {"code": pl.String, "work": pl.UInt32}, orient="row")
