"""Blocking on the cluster, with the terms, weights and formula of the embedded blocker."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl

from musiclink.catalogue.blocking.bm25 import NEAR_TITLE, query_terms
from musiclink.catalogue.blocking.postings import Terms
from musiclink.catalogue.blocking.search import MOST_TERMS, weighed
from musiclink.catalogue.blocking.typos import near_titles, with_neighbours
from musiclink.catalogue.elastic.cluster import Json
from musiclink.catalogue.elastic.layout import NAMES, TITLES, Index, term_numbers
from musiclink.core.frames import CANDIDATE
from musiclink.normalize import CleanRecordings

# Servers allow 1,024 clauses or more.
TERMS_PER_SEARCH = 100
# A hit's sort values are all that is wanted of it, so the server need not read the document.
_NO_CELLS = {"_source": False, "stored_fields": "_none_"}


@dataclass(frozen=True)
class ClusterBlocker:
    index: Index
    work_count: int

    def candidates(self, recordings: CleanRecordings, top: int) -> pl.DataFrame:
        title_terms, name_terms = query_terms(recordings)
        near = near_titles(recordings.titles, partial(self.holders, TITLES))
        title_terms = with_neighbours(title_terms, recordings.titles, near, NEAR_TITLE)
        clauses = zip(self._clauses(TITLES, title_terms), self._clauses(NAMES, name_terms), strict=True)
        has_title = np.diff(title_terms.starts) > 0
        asked: list[int] = []

        def searches() -> Iterator[Json]:
            for recording, (of_title, of_names) in enumerate(clauses):
                if has_title[recording] and (of_title or of_names):
                    asked.append(recording)
                    query = {"bool": {"should": [*of_title, *of_names]}}
                    # Left alone, ties would fall as the documents happen to lie in the replica that answers.
                    yield {"query": query, "size": top, "sort": ["_score", "row"], **_NO_CELLS}

        found = [(asked[at], *hit["sort"]) for at, hits in enumerate(self.index.search(searches())) for hit in hits]
        schema = {"recording": pl.UInt32, "bm25": pl.Float32, "work": pl.UInt32}
        return pl.DataFrame(found, schema, orient="row").with_columns(meaning=0.0).select(*CANDIDATE).cast(CANDIDATE)

    def works_holding(self, field: str, terms: np.ndarray, most: int) -> np.ndarray:
        holders = dict(zip(term_numbers(terms), self.holders(field, terms).tolist(), strict=True))
        # Terms whose works are all wanted can share a search.
        rare = [key for key, count in holders.items() if 0 < count <= most]
        groups = [rare[start : start + TERMS_PER_SEARCH] for start in range(0, len(rare), TERMS_PER_SEARCH)]
        groups += [[key] for key, count in holders.items() if count > most]
        searches = (
            {
                "query": {"bool": {"should": [_clause(field, key, 1) for key in group]}},
                "size": sum(min(holders[key], most) for key in group),
                "sort": ["row"],
                **_NO_CELLS,
            }
            for group in groups
        )
        return np.unique(np.array([hit["sort"][0] for hits in self.index.search(searches) for hit in hits], np.int32))

    def holders(self, field: str, hashes: np.ndarray) -> np.ndarray:
        """How many works hold each of these terms. Sorted, the terms that share a document are asked for together."""
        terms, vocabulary = pl.Series(hashes.view(np.int64)), f"{field}_vocabulary"
        holders: dict[int, int] = {}
        for document in self.index.holding(vocabulary, terms.unique().sort()):
            holders.update(zip(document[vocabulary], document["holders"], strict=True))
        return terms.replace_strict(holders, default=0, return_dtype=pl.UInt32).to_numpy()

    def _clauses(self, field: str, terms: Terms) -> Iterator[list[Json]]:
        """For each row, a clause for each of its terms that a work holds."""
        holders = self.holders(field, terms.hashes)
        # The mean length is left at 0: the works' length factors are in the index already.
        weights = weighed(terms, holders, self.work_count, 0).terms.weights.tolist()
        numbers = term_numbers(terms.hashes)
        for start, stop in pairwise(terms.starts.tolist()):
            wanted = range(start, min(stop, start + MOST_TERMS))
            yield [_clause(field, numbers[at], weights[at]) for at in wanted if holders[at]]


def _clause(field: str, term: int, weight: float) -> Json:
    return {"rank_feature": {"field": f"{field}.{term}", "linear": {}, "boost": weight}}
