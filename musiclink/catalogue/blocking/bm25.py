"""The embedded blocker: BM25 over the works' titles and names."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from musiclink.catalogue.blocking.postings import Postings, Terms, build_postings, holders, holding, terms_of
from musiclink.catalogue.blocking.search import QUERIES_PER_BATCH, Holders, Queries, WorkTerms, propose, rank, weighed
from musiclink.catalogue.blocking.typos import with_neighbours
from musiclink.core.compiled import in_parallel
from musiclink.core.hashing import MIXER, PRIME, find_slots
from musiclink.normalize import CleanRecordings, Normalizer
from musiclink.normalize.names import ALIAS, LISTED, NAMED_IN_TITLE, UNSPLIT
from musiclink.normalize.phrases import Phrases
from musiclink.normalize.sounds import Respellings, respelled, sound_keys
from musiclink.normalize.titles import CLEAN, CUT, FRAGMENT, MAIN, PIECE, RAW, SUBTITLE

WORKS_PER_BATCH = 100_000
OWN_ROWS = np.empty(0, np.int32)

# A whole title weighs more than its words, and names less: a writer's other songs must not crowd out the title.
TITLE_WORDS = {CLEAN: 1.0, RAW: 0.3}
TITLE_KEYS = {CLEAN: 2.0, RAW: 2.0, CUT: 2.0, MAIN: 1.5, PIECE: 1.0, FRAGMENT: 0.7, SUBTITLE: 0.5}
NEAR_TITLE = 1.5
FULL_WEIGHT_TERMS = 8
NAME_WORDS = {LISTED: 0.3, NAMED_IN_TITLE: 0.3, ALIAS: 0.3}
NAME_KEYS = {LISTED: 0.5, NAMED_IN_TITLE: 0.5, ALIAS: 0.5, UNSPLIT: 0.5}
TITLE_SOUNDS = {CLEAN: 0.7, MAIN: 0.7, PIECE: 0.7, SUBTITLE: 0.3}
NAME_SOUNDS = {LISTED: 0.5, NAMED_IN_TITLE: 0.3, ALIAS: 0.5}


def work_terms(works: pl.DataFrame, normalizer: Normalizer) -> tuple[Terms, Terms]:
    """Those of the titles, and those of the names."""
    # Adding nothing copies the texts side by side. After a sort they lie scattered, which slows every pass over them.
    works = works.select_seq(pl.col("title", "alt_titles", "writers", "performers") + "")
    titles, names = normalizer.work_titles(works), normalizer.work_names(works)
    return (
        _title_terms(titles, normalizer.respellings, {CLEAN: 1}, of_works=True),
        _name_terms(names, normalizer.respellings),
    )


def query_terms(recordings: CleanRecordings) -> tuple[Terms, Terms]:
    titles = _title_terms(recordings.titles, recordings.respellings, TITLE_WORDS, of_works=False)
    # An upload's long title shares a few words with many works, which would crowd out those that it names.
    rows = np.repeat(np.arange(len(titles.starts) - 1), np.diff(titles.starts))
    shares = np.minimum(FULL_WEIGHT_TERMS / np.diff(titles.starts)[rows], 1).astype(np.float32)
    titles = titles._replace(weights=titles.weights * np.where(titles.is_key, 1, shares))
    return titles, _name_terms(recordings.names, recordings.respellings)


def word_terms(titles: Phrases, respellings: Respellings) -> np.ndarray:
    """A title's words are indexed by their sound."""
    return respelled(titles, respellings.variants).words


def _title_terms(titles: Phrases, respellings: Respellings, words: dict[int, float], *, of_works: bool) -> Terms:
    """A title is also found by its consonants, and by its first word or two, which may be all that a line gives."""
    titles = titles._replace(words=word_terms(titles, respellings))
    lengths, firsts = np.diff(titles.phrase_starts), titles.phrase_starts[:-1]
    one = titles.words[firsts] * MIXER
    two = (one + titles.words[np.minimum(firsts + 1, len(titles.words) - 1)] * PRIME) | np.uint64(1)
    openings = (one * (lengths > 2), two * (lengths > 2)) if of_works else (one * (lengths == 1), two * (lengths > 1))
    by_sound = [sound_keys(respelled(titles, respellings.consonants)), *openings]
    return terms_of(titles, words=words, keys=TITLE_KEYS, sounds=TITLE_SOUNDS, sound_keys=by_sound)


def _name_terms(names: Phrases, respellings: Respellings) -> Terms:
    by_sound = [sound_keys(respelled(names, respellings.consonants))]
    return terms_of(names, words=NAME_WORDS, keys=NAME_KEYS, sounds=NAME_SOUNDS, sound_keys=by_sound)


@dataclass(frozen=True)
class Bm25:
    titles: Postings
    names: Postings

    @classmethod
    def build(cls, works: pl.DataFrame, normalizer: Normalizer) -> Bm25:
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
        held, terms = zip(*map(_looked_up, (self.titles, self.names), queries, strict=True), strict=True)

        def search(start: int, stop: int) -> pl.DataFrame:
            return rank(queries, terms, propose(queries, held, len(self), start, stop, top), rows, start, top)

        return pl.concat(in_parallel(search, len(queries[0].terms.starts) - 1, QUERIES_PER_BATCH), rechunk=True)

    def holders(self, field: str, terms: np.ndarray) -> np.ndarray:
        return holders(getattr(self, field), terms)

    def works_holding(self, field: str, terms: np.ndarray, most: int) -> np.ndarray:
        return pl.Series(holding(getattr(self, field), terms, most)[1]).unique().sort().to_numpy()

    def save(self, folder: Path) -> None:
        for field in ("titles", "names"):
            for name, array in getattr(self, field)._asdict().items():
                np.save(folder / f"{field}.{name}.npy", array)

    @classmethod
    def load(cls, folder: Path) -> Bm25:
        # Copy-on-write maps count as writable, so the code compiled for a fresh index serves a saved one too.
        return cls(
            *(
                Postings(*(np.asarray(np.load(folder / f"{field}.{name}.npy", "c")) for name in Postings._fields))
                for field in ("titles", "names")
            )
        )


def _looked_up(field: Postings, queries: Queries) -> tuple[Holders, WorkTerms]:
    slots = find_slots(field.table, queries.terms.hashes)
    firsts = field.term_starts[slots].astype(np.int64)
    # A term that no work holds has an empty slot, which is no work's number either.
    return Holders(field.term_starts[slots + 1] - firsts, firsts, field.works), WorkTerms(
        field.work_starts, field.terms, slots
    )
