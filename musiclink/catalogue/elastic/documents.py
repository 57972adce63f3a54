"""Turns a catalogue into the documents that layout.py describes."""

from binascii import b2a_base64
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from musiclink.catalogue.blocking.bm25 import Bm25
from musiclink.catalogue.blocking.postings import Postings, spread
from musiclink.catalogue.elastic.cluster import Json
from musiclink.catalogue.elastic.layout import (
    END,
    FIELDS,
    FORMAT,
    MOST_POSTINGS,
    NUMBER,
    POSTINGS,
    TERM,
    TERMS,
    TERMS_PER_PAGE,
    VOCABULARY,
    WORKS_PER_PAGE,
    code_prefix,
    page_of,
)
from musiclink.catalogue.index.identifiers import IdentifierTables
from musiclink.catalogue.parts import in_order_of_id
from musiclink.core.schemas import WORK_COLUMNS
from musiclink.formats import WorkTable
from musiclink.normalize import Normalizer


class Documents:
    """Numbered by `row`: the works, each field's vocabulary, and the works' terms. They are made as they are sent."""

    def __init__(self, table: WorkTable, normalizer: Normalizer) -> None:
        self.works, self.normalizer = in_order_of_id(table.works.rechunk()), normalizer
        identifiers = IdentifierTables.of(self.works, table.other_ids)
        self.kinds = identifiers.kinds
        self.codes = pl.concat(
            identifiers.table(kind).with_columns(code=code_prefix(self.kinds, kind) + pl.col("code"))
            for kind in self.kinds
        ).sort("work", "code")
        index = Bm25.build(self.works, normalizer)
        self.fields = index.titles, index.names
        self.vocabularies = [_Vocabulary(field) for field in self.fields]
        counts = len(self.works), *(each.pages for each in self.vocabularies), -(-len(self.works) // WORKS_PER_PAGE)
        self.first_rows = np.cumsum([0, *counts]).tolist()

    def __len__(self) -> int:
        return int(self.first_rows[-1])

    def between(self, start: int, stop: int) -> Iterator[Json]:
        makers = self._works, *(each.documents for each in self.vocabularies), self._terms
        for make, (first, end) in zip(makers, pairwise(self.first_rows), strict=True):
            if rows := range(max(start, first), min(stop, end)):
                for row, document in zip(rows, make(rows.start - first, rows.stop - first), strict=True):
                    yield {"row": row, **document}

    def manifest(self) -> Json:
        facts = {"works": len(self.works), "rules": self.normalizer.fingerprint, "identifiers": list(self.kinds)}
        fields = {
            name: {"first_row": first, "pages": each.pages, "terms": len(each.field.terms)}
            for name, first, each in zip(FIELDS, self.first_rows[1:], self.vocabularies, strict=False)
        }
        pages = {"fields": fields, "first_row_of_terms": self.first_rows[-2]}
        return {"musiclink": {"format": FORMAT, "documents": len(self) + 1, **facts, **pages}}

    def _works(self, start: int, stop: int) -> Iterator[Json]:
        first, end = self.codes["work"].search_sorted(pl.Series([start, stop], dtype=pl.UInt32), "left")
        codes = dict(self.codes[first:end].group_by("work").agg("code").iter_rows())
        for row, work in enumerate(self.works[start:stop].select(WORK_COLUMNS).iter_rows(named=True), start):
            yield {"work": {column: cell for column, cell in work.items() if cell is not None}, "codes": codes[row]}

    def _terms(self, start: int, stop: int) -> Iterator[Json]:
        for page in range(start, stop):
            # The last page is filled up with works that have no terms.
            bounds = np.minimum(page * WORKS_PER_PAGE + np.arange(WORKS_PER_PAGE + 1), len(self.works))
            lists = []
            for field in self.fields:
                starts = field.work_starts[bounds].astype(np.int64)
                lists.append(np.insert(field.terms[starts[0] : starts[-1]], starts[1:] - starts[0], END))
            yield {TERMS: _encoded(np.concatenate(lists, dtype=NUMBER))}


class _Vocabulary:
    def __init__(self, field: Postings) -> None:
        slots = np.flatnonzero(field.table)
        self.field, self.pages = field, len(slots) // TERMS_PER_PAGE + 1
        pages = page_of(field.table[slots], self.pages)
        self.slots = slots[np.argsort(pages, kind="stable")]
        self.starts = np.cumsum(np.bincount(pages + 1, minlength=self.pages + 1))

    def documents(self, start: int, stop: int) -> Iterator[Json]:
        field, slots = self.field, self.slots[self.starts[start] : self.starts[stop]]
        holders = field.term_starts[slots + 1] - field.term_starts[slots]
        entries = np.asarray(np.rec.fromarrays([field.table[slots], slots, holders], TERM))
        kept = np.minimum(holders, MOST_POSTINGS)
        works = field.works[spread(field.term_starts[slots], kept)[1]].astype(NUMBER)
        firsts = [0, *np.cumsum(kept).tolist()]
        for first, end in pairwise((self.starts[start : stop + 1] - self.starts[start]).tolist()):
            parts = {VOCABULARY: entries[first:end], POSTINGS: works[firsts[first] : firsts[end]]}
            yield {name: _encoded(part) for name, part in parts.items() if len(part)}


def _encoded(array: np.ndarray) -> str:
    return b2a_base64(array.tobytes(), newline=False).decode()
