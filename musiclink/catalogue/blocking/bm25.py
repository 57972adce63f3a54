"""The embedded blocker: BM25 over the works' titles and names."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from musiclink.catalogue.blocking.postings import Postings, Terms, build_postings, holders, holding, terms_of
from musiclink.catalogue.blocking.search import Queries, search, weighed
from musiclink.catalogue.blocking.typos import with_neighbours
from musiclink.core.compiled import in_parallel
from musiclink.core.frames import CANDIDATE
from musiclink.normalize import CleanRecordings, Normalizer
from musiclink.normalize.names import ALIAS, LISTED, NAMED_IN_TITLE, UNSPLIT
from musiclink.normalize.titles import CLEAN, CUT, FRAGMENT, MAIN, PIECE, RAW, SUBTITLE

WORKS_PER_BATCH = 100_000
QUERIES_PER_BATCH = 2000
OWN_ROWS = np.empty(0, np.int32)

# A whole title weighs more than its words, and names less: a writer's other songs must not crowd out the title.
TITLE_WORDS = {CLEAN: 1.0, RAW: 0.3}
TITLE_KEYS = {CLEAN: 2.0, RAW: 2.0, CUT: 2.0, MAIN: 1.5, PIECE: 1.0, FRAGMENT: 0.7, SUBTITLE: 0.5}
NEAR_TITLE = 1.5
NAME_WORDS = {LISTED: 0.3, NAMED_IN_TITLE: 0.3, ALIAS: 0.3}
NAME_KEYS = {LISTED: 0.3, NAMED_IN_TITLE: 0.3, ALIAS: 0.3, UNSPLIT: 0.3}


def work_terms(works: pl.DataFrame, normalizer: Normalizer) -> tuple[Terms, Terms]:
    """Those of the titles, and those of the names."""
    return (
        terms_of(normalizer.work_titles(works), words={CLEAN: 1}, keys=TITLE_KEYS),
        terms_of(normalizer.work_names(works), words=NAME_WORDS, keys=NAME_KEYS),
    )


def query_terms(recordings: CleanRecordings) -> tuple[Terms, Terms]:
    return (
        terms_of(recordings.titles, words=TITLE_WORDS, keys=TITLE_KEYS),
        terms_of(recordings.names, words=NAME_WORDS, keys=NAME_KEYS),
    )


@dataclass(frozen=True)
class Bm25:
    titles: Postings
    names: Postings

    @classmethod
    def build(cls, works: pl.DataFrame, normalizer: Normalizer) -> "Bm25":
        batches = in_parallel(
            lambda start, stop: work_terms(works[start:stop], normalizer), len(works), WORKS_PER_BATCH
        )
        fields = list(zip(*batches, strict=True))
        return cls(*in_parallel(lambda field, _: build_postings(fields[field]), len(fields), 1))

    def __len__(self) -> int:
        return len(self.titles.work_starts) - 1

    def candidates(self, recordings: CleanRecordings, top: int) -> pl.DataFrame:
        title_terms, name_terms = query_terms(recordings)
        title_terms = with_neighbours(title_terms, recordings.titles, self.titles.table, NEAR_TITLE)
        return self.best(self.queries(title_terms, name_terms), top)

    def queries(self, title_terms: Terms, name_terms: Terms) -> list[Queries]:
        return [
            weighed(terms, holders(field, terms.hashes), len(self), len(field.terms))
            for field, terms in ((self.titles, title_terms), (self.names, name_terms))
        ]

    def best(self, queries: Sequence[Queries], top: int, rows: np.ndarray = OWN_ROWS) -> pl.DataFrame:
        """As `candidates`, from the queries for titles and for names."""
        found = in_parallel(
            lambda start, stop: search(self.titles, self.names, *queries, rows, start, stop, top),
            len(queries[0].terms.starts) - 1,
            QUERIES_PER_BATCH,
        )
        works, scores = (np.concatenate(arrays) for arrays in zip(*found, strict=True))
        asked, ranks = np.nonzero(works >= 0)
        return pl.DataFrame([asked, works[asked, ranks], scores[asked, ranks], np.zeros(len(asked))], CANDIDATE)

    def works_titled(self, keys: np.ndarray) -> np.ndarray:
        return holders(self.titles, keys)

    def works_naming(self, keys: np.ndarray, most: int) -> np.ndarray:
        return pl.Series(holding(self.names, keys, most)[1]).unique().sort().to_numpy()

    def save(self, folder: Path) -> None:
        for field in ("titles", "names"):
            for name, array in getattr(self, field)._asdict().items():
                np.save(folder / f"{field}.{name}.npy", array)

    @classmethod
    def load(cls, folder: Path) -> "Bm25":
        # Copy-on-write maps count as writable, so the code compiled for a fresh index serves a saved one too.
        return cls(
            *(
                Postings(*(np.asarray(np.load(folder / f"{field}.{name}.npy", "c")) for name in Postings._fields))
                for field in ("titles", "names")
            )
        )
