"""What an index holds: a document for each work, then the embedded blocker's index in pages, and last the manifest.

A search for each recording would cost the server more the more works share a common word, and its own BM25 changes
with the number of shards. So the server looks up pages, for many recordings at once, and the client adds up the scores.

Each field's terms are spread over pages by their hashes. Such a page has a `vocabulary` of TERM entries and, in the
same order, their `postings`. A page of `terms` has the term numbers of WORKS_PER_PAGE works: their titles', then their
names', each list closed by END.
"""

from binascii import a2b_base64
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from musiclink.catalogue.blocking import NAMES, TITLES
from musiclink.catalogue.elastic.cluster import Cluster, Json, Refusal
from musiclink.core.compiled import without_garbage_collection
from musiclink.core.errors import InputError

FORMAT = 2
FIELDS = TITLES, NAMES
MANIFEST_ID = "manifest"
VOCABULARY, POSTINGS, TERMS = "vocabulary", "postings", "terms"
TERM = np.dtype([("hash", "<u8"), ("number", "<i4"), ("holders", "<u4")])
NUMBER, END = np.dtype("<i4"), -1
TERMS_PER_PAGE, WORKS_PER_PAGE = 4, 16
# Of a term's works only the first are kept, as no search reads more.
MOST_POSTINGS = 20_000
# The default of `index.max_result_window` is 10,000, and that of `index.max_terms_count` 65,536.
HITS_PER_SEARCH, VALUES_PER_SEARCH, PAGES_PER_SEARCH = 5000, 20_000, 2000
MAPPINGS = {
    "dynamic": False,
    "properties": {
        "row": {"type": "long"},
        "codes": {"type": "keyword", "doc_values": False},
        # As doc values, they are read without unpacking the documents around them.
        **{part: {"type": "binary", "doc_values": True} for part in (VOCABULARY, POSTINGS, TERMS)},
    },
}


def page_of(hashes: np.ndarray, pages: int) -> np.ndarray:
    """A hash's lowest bit is always set."""
    return ((hashes >> np.uint64(1)) % np.uint64(pages)).astype(np.int64)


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

    @without_garbage_collection()
    def pages(self, part: str, rows: np.ndarray, dtype: np.dtype) -> np.ndarray:
        """That part of these pages, end to end. The rows are distinct and in order."""
        joined = bytearray()
        for start in range(0, len(rows), PAGES_PER_SEARCH):
            some = rows[start : start + PAGES_PER_SEARCH].tolist()
            search = {"query": {"terms": {"row": some}}, "size": len(some), "sort": ["row"], "docvalue_fields": [part]}
            (hits,) = self.search([search | {"_source": False, "stored_fields": "_none_"}])
            if len(hits) != len(some):
                raise self.trouble(f"is damaged: asked for {len(some):,} pages, it gave {len(hits):,}")
            # An empty page has no field. OpenSearch leaves out Base64's padding, and Python ignores any that is spare.
            joined += b"".join([a2b_base64(hit["fields"][part][0] + "==") for hit in hits if "fields" in hit])
        if len(joined) % dtype.itemsize:
            raise self.trouble("is damaged: a page is cut short")
        return np.frombuffer(joined, dtype)

    def trouble(self, words: str) -> InputError:
        return InputError(f"{self.cluster.url}/{self.name}: this index {words}.")
