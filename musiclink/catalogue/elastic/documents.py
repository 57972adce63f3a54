"""Turns a catalogue into the documents that layout.py describes."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from musiclink.catalogue.blocking.bm25 import work_terms
from musiclink.catalogue.blocking.postings import Terms
from musiclink.catalogue.blocking.search import saturation
from musiclink.catalogue.elastic.cluster import Json
from musiclink.catalogue.elastic.layout import FIELDS, FORMAT, code_prefix, term_numbers
from musiclink.catalogue.index.identifiers import IdentifierTables
from musiclink.catalogue.parts import in_order_of_id
from musiclink.core.compiled import in_parallel
from musiclink.core.schemas import WORK_COLUMNS
from musiclink.formats import WorkTable
from musiclink.normalize import Normalizer

WORKS_PER_BATCH = 10_000
TERMS_PER_DOCUMENT = 16
# A rank feature keeps nine significant bits. The server would cut off the rest; rounding errs half as much.
FEATURE_BITS = 9


class Documents:
    """Numbered by `row`: first the works, then the vocabulary. They are made as they are sent."""

    def __init__(self, table: WorkTable, normalizer: Normalizer) -> None:
        self.works, self.normalizer = in_order_of_id(table.works.rechunk()), normalizer
        identifiers = IdentifierTables.of(self.works, table.other_ids)
        self.kinds = identifiers.kinds
        self.codes = pl.concat(
            identifiers.table(kind).with_columns(code=code_prefix(self.kinds, kind) + pl.col("code"))
            for kind in self.kinds
        ).sort("work", "code")
        batches = in_parallel(
            lambda start, stop: [terms.hashes for terms in work_terms(self.works[start:stop], normalizer)],
            len(self.works),
            WORKS_PER_BATCH,
        )
        self.vocabularies = {
            field: np.unique(np.concatenate(hashes), return_counts=True)
            for field, hashes in zip(FIELDS, zip(*batches, strict=True), strict=True)
        }
        self.mean_lengths = [holders.sum() / max(len(self.works), 1) for _, holders in self.vocabularies.values()]
        self.first_rows = np.cumsum(
            [len(self.works), *(-(-len(terms) // TERMS_PER_DOCUMENT) for terms, _ in self.vocabularies.values())]
        ).tolist()

    def __len__(self) -> int:
        return int(self.first_rows[-1])

    def between(self, start: int, stop: int) -> Iterator[Json]:
        if start < len(self.works):
            yield from self._works(start, min(stop, len(self.works)))
        for field, (first, end) in zip(FIELDS, pairwise(self.first_rows), strict=True):
            terms, holders = self.vocabularies[field]
            for row in range(max(start, first), min(stop, end)):
                held = slice((row - first) * TERMS_PER_DOCUMENT, (row - first + 1) * TERMS_PER_DOCUMENT)
                yield {"row": row, f"{field}_vocabulary": term_numbers(terms[held]), "holders": holders[held].tolist()}

    def manifest(self) -> Json:
        facts = {"works": len(self.works), "rules": self.normalizer.fingerprint, "identifiers": list(self.kinds)}
        return {"musiclink": {"format": FORMAT, "documents": len(self) + 1, **facts}}

    def _works(self, start: int, stop: int) -> Iterator[Json]:
        works = self.works[start:stop]
        first, end = self.codes["work"].search_sorted(pl.Series([start, stop], dtype=pl.UInt32), "left")
        codes = dict(self.codes[first:end].group_by("work").agg("code").iter_rows())
        features = map(_features, work_terms(works, self.normalizer), self.mean_lengths, strict=False)
        cells = works.select(WORK_COLUMNS).iter_rows(named=True)
        for row, work, *fields in zip(range(start, stop), cells, *features, strict=True):
            filled = {column: cell for column, cell in work.items() if cell is not None}
            yield {"row": row, "work": filled, "codes": codes[row], **dict(zip(FIELDS, fields, strict=True))}


def _features(terms: Terms, mean_length: float) -> Iterator[dict[int, float]]:
    """For each work, its terms with BM25's factor for its length."""
    lengths = np.diff(terms.starts).tolist()
    factors = {length: _rounded(saturation(length, mean_length)) for length in set(lengths) if length}
    numbers = term_numbers(terms.hashes)
    for start, length in zip(terms.starts.tolist(), lengths, strict=False):
        yield dict.fromkeys(numbers[start : start + length], factors.get(length, 0))


def _rounded(factor: float) -> float:
    mantissa, exponent = np.frexp(factor)
    return float(np.ldexp(np.round(mantissa * 2**FEATURE_BITS), exponent - FEATURE_BITS))
