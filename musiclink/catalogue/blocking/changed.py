"""BM25 over a saved index and the changes to it, with the scores that a fresh index would give."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from musiclink.catalogue.blocking import NAMES, TITLES
from musiclink.catalogue.blocking.bm25 import NEAR_TITLE, Bm25, query_terms
from musiclink.catalogue.blocking.postings import holding
from musiclink.catalogue.blocking.search import weighed
from musiclink.catalogue.blocking.typos import near_titles, with_neighbours
from musiclink.normalize import CleanRecordings


@dataclass(frozen=True)
class ChangedBm25:
    first: Bm25
    first_rows: np.ndarray  # each of its works' row in the catalogue, or -1 if the work is gone
    added: Bm25
    added_rows: np.ndarray
    gone: Bm25  # only to take its counts off those of `first`

    def candidates(self, recordings: CleanRecordings, top: int) -> pl.DataFrame:
        title_terms, name_terms = query_terms(recordings)
        near = near_titles(recordings.titles, partial(self.holders, TITLES))
        title_terms = with_neighbours(title_terms, recordings.titles, near, NEAR_TITLE)
        count = len(self.first) - len(self.gone) + len(self.added)
        queries = [
            weighed(terms, self.holders(field, terms.hashes), count, self._term_count(field))
            for field, terms in ((TITLES, title_terms), (NAMES, name_terms))
        ]
        found = [self.first.best(queries, top, self.first_rows), self.added.best(queries, top, self.added_rows)]
        ranked = pl.concat(found).sort("recording", "bm25", "work", descending=[False, True, False])
        return ranked.filter(pl.int_range(pl.len()).over("recording") < top)

    def works_holding(self, field: str, terms: np.ndarray, most: int) -> np.ndarray:
        found = []
        for part, rows in ((self.first, self.first_rows), (self.added, self.added_rows)):
            key, works = holding(getattr(part, field), terms, most + self.gone.holders(field, terms))
            found.append(pl.DataFrame({"key": key, "work": rows[works]}).filter(pl.col("work") >= 0))
        firsts = pl.concat(found).sort("key", "work").filter(pl.int_range(pl.len()).over("key") < most)
        return firsts["work"].unique().sort().to_numpy()

    def holders(self, field: str, terms: np.ndarray) -> np.ndarray:
        first, added, gone = (part.holders(field, terms) for part in (self.first, self.added, self.gone))
        return first + added - gone

    def _term_count(self, field: str) -> int:
        first, added, gone = (len(getattr(part, field).terms) for part in (self.first, self.added, self.gone))
        return first + added - gone
