"""The embedded blocker: BM25 over the works' titles and names."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from musiclink.blocking.postings import Postings, Terms, build_postings, terms_of
from musiclink.blocking.search import search
from musiclink.blocking.typos import with_neighbours
from musiclink.compiled import in_parallel
from musiclink.hashing import find_slots
from musiclink.normalize import CleanRecordings, Normalizer
from musiclink.normalize.names import ALIAS, LISTED, NAMED_IN_TITLE, UNSPLIT
from musiclink.normalize.titles import CLEAN, CUT, FRAGMENT, MAIN, PIECE, RAW, SUBTITLE

WORKS_PER_BATCH = 100_000
QUERIES_PER_BATCH = 2000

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

    def candidates(self, recordings: CleanRecordings, top: int) -> pl.DataFrame:
        title_terms, name_terms = query_terms(recordings)
        title_terms = with_neighbours(title_terms, recordings.titles, self.titles.table, NEAR_TITLE)
        found = in_parallel(
            lambda start, stop: search(self.titles, self.names, title_terms, name_terms, start, stop, top),
            len(title_terms.starts) - 1,
            QUERIES_PER_BATCH,
        )
        works, scores = (np.concatenate(arrays) for arrays in zip(*found, strict=True))
        rows, ranks = np.nonzero(works >= 0)
        return pl.DataFrame(
            {"recording": rows, "work": works[rows, ranks], "bm25": scores[rows, ranks]},
            schema={"recording": pl.UInt32, "work": pl.UInt32, "bm25": pl.Float32},
        )

    def works_titled(self, keys: np.ndarray) -> np.ndarray:
        slots = find_slots(self.titles.table, keys)
        return self.titles.term_starts[slots + 1] - self.titles.term_starts[slots]

    def works_naming(self, keys: np.ndarray, most: int) -> np.ndarray:
        slots = find_slots(self.names.table, keys)
        starts = self.names.term_starts[slots].astype(np.int64)
        counts = np.minimum(self.names.term_starts[slots + 1] - starts, most)
        return np.unique(
            self.names.works[np.repeat(starts + counts - np.cumsum(counts), counts) + np.arange(counts.sum())]
        )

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
