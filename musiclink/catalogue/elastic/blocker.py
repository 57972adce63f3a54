"""Blocking on the cluster: the embedded blocker's search, on just the pages of the index that it needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from musiclink.catalogue.blocking import TITLES
from musiclink.catalogue.blocking.bm25 import NEAR_TITLE, query_terms
from musiclink.catalogue.blocking.postings import Terms, spread
from musiclink.catalogue.blocking.search import (
    QUERIES_PER_BATCH,
    SAME_TITLE_WORKS,
    Holders,
    Proposed,
    Queries,
    WorkTerms,
    may_propose,
    propose,
    rank,
    weighed,
)
from musiclink.catalogue.blocking.typos import near_titles, with_neighbours
from musiclink.catalogue.elastic.cluster import Json
from musiclink.catalogue.elastic.layout import (
    END,
    FIELDS,
    MOST_POSTINGS,
    NUMBER,
    PAGES_PER_SEARCH,
    POSTINGS,
    TERM,
    TERMS,
    VOCABULARY,
    WORKS_PER_PAGE,
    Index,
    page_of,
)
from musiclink.normalize import CleanRecordings


@dataclass(frozen=True)
class ClusterBlocker:
    index: Index
    manifest: Json

    def candidates(self, recordings: CleanRecordings, top: int) -> pl.DataFrame:
        title_terms, name_terms = query_terms(recordings)
        near = near_titles(recordings.titles, partial(self.holders, TITLES))
        title_terms = with_neighbours(title_terms, recordings.titles, near, NEAR_TITLE)
        queries, holders, numbers = zip(*map(self._asked, FIELDS, (title_terms, name_terms), strict=True), strict=True)

        count = len(title_terms.starts) - 1
        starts = range(0, max(count, 1), QUERIES_PER_BATCH)
        proposals = [
            propose(queries, holders, self.manifest["works"], start, min(start + QUERIES_PER_BATCH, count), top)
            for start in starts
        ]
        del holders
        works = _distinct(np.concatenate([each.works for each in proposals]))
        terms = self._terms_of(works, numbers)
        renumbered = (Proposed(each.starts, np.searchsorted(works, each.works).astype(np.int32)) for each in proposals)
        found = [rank(queries, terms, each, works, start, top) for start, each in zip(starts, renumbered, strict=True)]
        return pl.concat(found, rechunk=True)

    def holders(self, field: str, terms: np.ndarray) -> np.ndarray:
        return self._looked_up(field, terms).of_terms("holders", 0)

    def works_holding(self, field: str, terms: np.ndarray, most: int) -> np.ndarray:
        found = self._looked_up(field, terms)
        counts = found.of_terms("holders", 0)
        firsts, works = self._postings(field, found, counts > 0)
        return _distinct(works[spread(firsts, np.minimum(counts, min(most, MOST_POSTINGS)))[1]])

    def _asked(self, field: str, terms: Terms) -> tuple[Queries, Holders, np.ndarray]:
        """Gives the terms' numbers too."""
        found = self._looked_up(field, terms.hashes)
        counts = found.of_terms("holders", 0).astype(np.int64)
        is_read = may_propose(terms, counts) | ((field == TITLES) & terms.is_key & (counts <= SAME_TITLE_WORKS))
        # The others are made too common to propose, so that no search looks for works that were not read.
        holders = Holders(
            np.where(is_read, counts, SAME_TITLE_WORKS + 1), *self._postings(field, found, is_read & (counts > 0))
        )
        queries = weighed(terms, counts, self.manifest["works"], self.manifest["fields"][field]["terms"])
        return queries, holders, found.of_terms("number", END)

    def _looked_up(self, field: str, hashes: np.ndarray) -> LookedUp:
        entries = self.index.pages(VOCABULARY, _distinct(self._rows(field, hashes)), TERM)
        held, places = pl.Series(entries["hash"].copy()), pl.int_range(len(entries), eager=True)
        return LookedUp(entries, pl.Series(hashes).replace_strict(held, places, default=-1).to_numpy())

    def _postings(self, field: str, found: LookedUp, is_wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each wanted term's works begin, and the works."""
        rows = self._rows(field, found.entries["hash"])
        wanted = _distinct(rows[found.places[is_wanted]])
        kept = np.minimum(found.entries["holders"], MOST_POSTINGS) * np.isin(rows, wanted)
        firsts = np.concatenate([[0], np.cumsum(kept, dtype=np.int64)])
        works = self.index.pages(POSTINGS, wanted, NUMBER)
        # The kernels check no bounds.
        if len(works) != firsts[-1] or (works.view(np.uint32) >= self.manifest["works"]).any():
            raise self.index.trouble("is damaged: its postings do not fit its vocabulary")
        return firsts[found.places], works

    def _rows(self, field: str, hashes: np.ndarray) -> np.ndarray:
        about = self.manifest["fields"][field]
        return about["first_row"] + page_of(hashes, about["pages"])

    def _terms_of(self, works: np.ndarray, asked: Sequence[np.ndarray]) -> list[WorkTerms]:
        """By field. The works are distinct and in order. Their neighbours' terms are let go after each search."""
        pages, page_places = np.unique(works // WORKS_PER_PAGE, return_inverse=True)
        lengths: list[list[np.ndarray]] = [[np.zeros(1, np.int64)] for _ in FIELDS]
        terms: list[list[np.ndarray]] = [[np.empty(0, NUMBER)] for _ in FIELDS]
        for start in range(0, len(pages), PAGES_PER_SEARCH):
            some = pages[start : start + PAGES_PER_SEARCH]
            numbers = self.index.pages(TERMS, self.manifest["first_row_of_terms"] + some, NUMBER)
            bounds = np.concatenate([[0], np.flatnonzero(numbers == END) + 1])
            if len(bounds) - 1 != len(some) * len(FIELDS) * WORKS_PER_PAGE:
                raise self.index.trouble("is damaged: a page lacks some works' terms")
            here = slice(*np.searchsorted(page_places, [start, start + PAGES_PER_SEARCH]))
            title_lists = (page_places[here] - start) * len(FIELDS) * WORKS_PER_PAGE + works[here] % WORKS_PER_PAGE
            for field in range(len(FIELDS)):
                lists = title_lists + field * WORKS_PER_PAGE
                lengths[field].append(bounds[lists + 1] - bounds[lists] - 1)
                terms[field].append(numbers[spread(bounds[lists], lengths[field][-1])[1]])
        return [
            WorkTerms(np.cumsum(np.concatenate(counts), dtype=np.uint32), np.concatenate(held), numbers)
            for counts, held, numbers in zip(lengths, terms, asked, strict=True)
        ]


class LookedUp(NamedTuple):
    entries: np.ndarray  # TERM, for all the terms on the pages that were read
    places: np.ndarray  # of each term that was asked for, in `entries`; -1 if no work holds it

    def of_terms(self, name: str, default: int) -> np.ndarray:
        return np.append(self.entries[name], TERM[name].type(default))[self.places]


def _distinct(numbers: np.ndarray) -> np.ndarray:
    """As `np.unique`, in a tenth of its time."""
    numbers = np.sort(numbers)
    return numbers[np.diff(numbers, prepend=-1) > 0]
