"""What an index holds: a document for each work, then the vocabulary, and last the manifest.

The server's own BM25 counts a term's holders shard by shard, so its scores change with the number of shards and with
the replica that answers. Here the two halves of the formula are fixed when the index is built: a work's terms are
`rank_features` that carry its length factor, and the vocabulary has each term's holders, from which a query's boosts
are made. The server multiplies, adds and ranks.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from musiclink.catalogue.elastic.cluster import Cluster, Json, Refusal
from musiclink.core.errors import InputError

FORMAT = 1
FIELDS = TITLES, NAMES = "titles", "names"
MANIFEST_ID = "manifest"
# The default of `index.max_result_window` is 10,000, and that of `index.max_terms_count` 65,536.
HITS_PER_SEARCH, VALUES_PER_SEARCH = 5000, 20_000
MAPPINGS = {
    "dynamic": False,
    "_source": {"excludes": list(FIELDS)},
    "properties": {
        "row": {"type": "long"},
        "codes": {"type": "keyword", "doc_values": False},
        **{field: {"type": "rank_features"} for field in FIELDS},
        **{f"{field}_vocabulary": {"type": "long", "doc_values": False} for field in FIELDS},
    },
}


def term_numbers(hashes: np.ndarray) -> list[int]:
    """The server's `long` has a sign."""
    return hashes.view(np.int64).tolist()


def code_prefix(kinds: Sequence[str], kind: str) -> str:
    """All identifiers share one field."""
    return f"{kinds.index(kind)}:"


@dataclass(frozen=True)
class Index:
    """One concrete index, never an alias: a run keeps to the works that it began with."""

    cluster: Cluster
    name: str

    def search(self, searches: Iterable[Json]) -> Iterator[list[Json]]:
        """Each search's hits."""
        try:
            for found in self.cluster.search(self.name, ({"track_total_hits": False} | one for one in searches)):
                yield found["hits"]
        except Refusal as refusal:
            if refusal.kind != "index_not_found_exception":
                raise
            raise self.trouble("was deleted while in use, perhaps by indexing twice. Start again") from None

    def matching(self, query: Json) -> Iterator[Json]:
        """Every such document, in order of `row`."""
        search: Json = {"query": query, "size": HITS_PER_SEARCH, "sort": ["row"]}
        while True:
            (hits,) = self.search([search])
            yield from (hit["_source"] for hit in hits)
            if len(hits) < HITS_PER_SEARCH:
                return
            search["search_after"] = hits[-1]["sort"]

    def holding(self, field: str, values: pl.Series) -> Iterator[Json]:
        """The documents with any of the values. One that has several may come more than once."""
        for start in range(0, len(values), VALUES_PER_SEARCH):
            yield from self.matching({"terms": {field: values.slice(start, VALUES_PER_SEARCH).to_list()}})

    def trouble(self, words: str) -> InputError:
        return InputError(f"{self.cluster.url}/{self.name}: this index {words}.")
