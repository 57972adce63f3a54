"""Finds works by whatever a person types: words of a title or a name, a work id, an ISWC or an ISRC."""

import threading
from dataclasses import dataclass

import numpy as np
import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.catalogue.blocking import NAMES
from musiclink.catalogue.index.identifiers import ISRC, ISWC, OWN_IDS
from musiclink.core.compiled import in_parallel
from musiclink.core.frames import TEXT
from musiclink.core.identifiers import isrcs, iswcs
from musiclink.review.words import query_words, rows_with, searchable

WORKS_PER_BATCH = 200_000
SIMILAR = 10
# What a cluster is asked for, by title and for each name.
MOST_FETCHED = 1000


@dataclass(frozen=True)
class Found:
    works: pl.DataFrame  # WORK_COLUMNS, the best first
    total: int  # with the identifier, or with every word
    is_identified: bool = False  # the text is an identifier, and these are its works
    is_similar: bool = False  # no work has every word, and these come closest


class WorkSearch:
    """Reads through every work's text, so that "none" and a count are exact.

    A catalogue on a cluster may be of any size, so there only the works that its index proposes are read.
    """

    def __init__(self, catalogue: Catalogue, *, is_on_cluster: bool) -> None:
        self.catalogue, self._is_on_cluster = catalogue, is_on_cluster
        self._all_texts: pl.DataFrame | None = None
        self._lock = threading.Lock()

    def find(self, query: str, start: int = 0, count: int = 20) -> Found:
        query = query.strip()
        if len(rows := self._identified(query)):
            return Found(self.catalogue.rows(rows.slice(start, count)), len(rows), is_identified=True)
        if not (words := query_words(query)):
            return Found(self.catalogue.rows(rows), 0)
        texts = self._texts(self._proposed(query)) if self._is_on_cluster else self.read_all()
        hits = texts[rows_with(words, texts["text"])]
        if hits.is_empty():
            return Found(self.catalogue.rows(self._by_title(query, SIMILAR).slice(start, count)), 0, is_similar=True)
        return Found(self.catalogue.rows(_best(hits, words, start + count).slice(start)), len(hits))

    def read_all(self) -> pl.DataFrame:
        """The first search does this, unless it was done ahead."""
        with self._lock:
            if self._all_texts is None:
                count = 0 if self._is_on_cluster else len(self.catalogue)
                batches = in_parallel(lambda start, stop: self._texts(np.arange(start, stop)), count, WORKS_PER_BATCH)
                self._all_texts = pl.concat(batches)
            return self._all_texts

    def _texts(self, rows: np.ndarray) -> pl.DataFrame:
        """`work`, its `text`, and the `title_length` of its opening part, which is the title's."""
        works = self.catalogue.rows(rows)
        title = searchable(works["title"])
        others = pl.concat_str("alt_titles", "writers", "performers", "work_id", separator=" ", ignore_nulls=True)
        text = title + searchable(works.select(others).to_series())
        return pl.DataFrame({"work": rows.astype(np.uint32), "text": text, "title_length": title.str.len_chars()})

    def _identified(self, query: str) -> pl.Series:
        catalogue, code = self.catalogue, pl.col("code")
        for work_id in dict.fromkeys([query, query.upper(), query.lower()]):
            if len(rows := catalogue.identified(OWN_IDS, pl.Series([work_id]))["work"]):
                return rows
        if any(map(str.isdigit, query)):
            codes = pl.DataFrame({"code": [query]}).select(iswcs(code).alias(ISWC), isrcs(code).alias(ISRC))
            found = (catalogue.identified(kind.name, kind.explode().drop_nulls()) for kind in codes)
            rows = pl.concat(found)["work"].unique().sort()
        return rows

    def _proposed(self, query: str) -> np.ndarray:
        names = self.catalogue.normalizer.recordings(_as_recording(query)).names
        by_name = self.catalogue.blocker.works_holding(NAMES, np.concatenate([names.keys, names.words]), MOST_FETCHED)
        return np.union1d(by_name, self._by_title(query, MOST_FETCHED).to_numpy())

    def _by_title(self, query: str, count: int) -> pl.Series:
        cleaned = self.catalogue.normalizer.recordings(_as_recording(query))
        return self.catalogue.blocker.candidates(cleaned, count)["work"]


def _as_recording(query: str) -> pl.DataFrame:
    return pl.DataFrame([{"title": query, "artist": query, "writers": query}], TEXT)


def _best(hits: pl.DataFrame, words: list[str], count: int) -> pl.Series:
    """First the works that have the words whole, then those whose title is typed out, then by title."""
    text, title = pl.col("text"), pl.col("text").str.head("title_length")
    typed = pl.sum_horizontal(title.str.contains(f"{word} ", literal=True) * len(word) for word in words)
    order = [
        pl.sum_horizontal(~text.str.contains(f"{word} ", literal=True) for word in words),
        -typed.cast(pl.Float64) / pl.col("title_length"),
        title,
        pl.col("work"),
    ]
    return hits.lazy().sort(order).head(count).collect()["work"]
