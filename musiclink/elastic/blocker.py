"""Blocking on the cluster, with the terms, weights and formula of the embedded blocker."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from musiclink.blocking.bm25 import NEAR_TITLE, query_terms
from musiclink.blocking.postings import Terms
from musiclink.blocking.search import MOST_TERMS, idf
from musiclink.blocking.typos import edited_keys, with_neighbours
from musiclink.elastic.cluster import Json
from musiclink.elastic.layout import NAMES, TITLES, VALUES_PER_SEARCH, Index, term_numbers
from musiclink.hashing import build_table
from musiclink.normalize import CleanRecordings

# Few of the titles one edit away exist, so one search can ask for many.
EDITS_PER_SEARCH = 50_000
# Servers allow 1,024 clauses or more.
NAMES_PER_SEARCH = 100
# A hit's sort values are all that is wanted of it, so the server need not read the document.
_NO_CELLS = {"_source": False, "stored_fields": "_none_"}


@dataclass(frozen=True)
class ClusterBlocker:
    index: Index
    work_count: int

    def candidates(self, recordings: CleanRecordings, top: int) -> pl.DataFrame:
        title_terms, name_terms = query_terms(recordings)
        titles = self._holders(TITLES, title_terms.hashes)
        titles |= self._holders(TITLES, edited_keys(recordings.titles, _table(titles)), EDITS_PER_SEARCH)
        title_terms = with_neighbours(title_terms, recordings.titles, _table(titles), NEAR_TITLE)
        clauses = zip(
            self._clauses(TITLES, title_terms, titles),
            self._clauses(NAMES, name_terms, self._holders(NAMES, name_terms.hashes)),
            strict=True,
        )
        asked: list[int] = []

        def searches() -> Iterator[Json]:
            for recording, (of_title, of_names) in enumerate(clauses):
                if of_title:
                    asked.append(recording)
                    query = {"bool": {"must": {"bool": {"should": of_title}}, "should": of_names}}
                    # Left alone, ties would fall as the documents happen to lie in the replica that answers.
                    yield {"query": query, "size": top, "sort": ["_score", "row"], **_NO_CELLS}

        found = [(asked[at], *hit["sort"]) for at, hits in enumerate(self.index.search(searches())) for hit in hits]
        schema = {"recording": pl.UInt32, "bm25": pl.Float32, "work": pl.UInt32}
        return pl.DataFrame(found, schema, orient="row").select("recording", "work", "bm25")

    def works_titled(self, keys: np.ndarray) -> np.ndarray:
        holders = self._holders(TITLES, keys)
        return np.array([holders.get(key, 0) for key in term_numbers(keys)], np.uint32)

    def works_naming(self, keys: np.ndarray, most: int) -> np.ndarray:
        holders = self._holders(NAMES, keys)
        # Names whose works are all wanted can share a search.
        rare = [key for key, count in holders.items() if count <= most]
        groups = [rare[start : start + NAMES_PER_SEARCH] for start in range(0, len(rare), NAMES_PER_SEARCH)]
        groups += [[key] for key, count in holders.items() if count > most]
        searches = (
            {
                "query": {"bool": {"should": [_clause(NAMES, key, 1) for key in group]}},
                "size": sum(min(holders[key], most) for key in group),
                "sort": ["row"],
                **_NO_CELLS,
            }
            for group in groups
        )
        return np.unique(np.array([hit["sort"][0] for hits in self.index.search(searches) for hit in hits], np.int32))

    def _holders(self, field: str, hashes: np.ndarray, per_search: int = VALUES_PER_SEARCH) -> dict[int, int]:
        """How many works hold each of these terms, leaving out the terms that none holds."""
        wanted, vocabulary = np.unique(hashes), f"{field}_vocabulary"
        holders: dict[int, int] = {}
        for document in self.index.holding(vocabulary, term_numbers(wanted), per_search):
            holders.update(zip(document[vocabulary], document["holders"], strict=True))
        terms = np.array(list(holders), np.int64)
        return {term: holders[term] for term in terms[np.isin(terms.view(np.uint64), wanted)].tolist()}

    def _clauses(self, field: str, terms: Terms, holders: dict[int, int]) -> Iterator[list[Json]]:
        """For each row, a clause for each of its terms that a work holds."""
        numbers, weights = term_numbers(terms.hashes), terms.weights.tolist()
        for start, stop in pairwise(terms.starts.tolist()):
            yield [
                _clause(field, numbers[at], weights[at] * idf(holders[numbers[at]], self.work_count))
                for at in range(start, min(stop, start + MOST_TERMS))
                if numbers[at] in holders
            ]


def _clause(field: str, term: int, weight: float) -> Json:
    return {"rank_feature": {"field": f"{field}.{term}", "linear": {}, "boost": weight}}


def _table(holders: dict[int, int]) -> np.ndarray:
    return build_table(np.array(list(holders), np.int64).view(np.uint64))[0]
