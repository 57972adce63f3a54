"""Finds works in today's catalogue: by id, by text, and as a decision remembers them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.catalogue.blocking import CANDIDATES
from musiclink.catalogue.index.identifiers import OWN_IDS
from musiclink.core.schemas import TEXT_COLUMNS
from musiclink.matching.medleys import with_parts
from musiclink.normalize import Normalizer
from musiclink.store.decisions import Work
from musiclink.store.keys import name_words, title_words

GONE, CHANGED = "has left the catalogue", "now has another title or other writers"


class WorkStatus(NamedTuple):
    row: int | None  # of the work that has the id now
    trouble: str | None  # GONE, CHANGED, or None if it is the same work


class WorkFinder:
    def __init__(self, catalogue: Catalogue, normalizer: Normalizer) -> None:
        self.catalogue, self.normalizer = catalogue, normalizer

    def rows_of(self, work_ids: Iterable[str]) -> dict[str, int]:
        """For those that the catalogue has, in the order given."""
        wanted = list(dict.fromkeys(work_ids))
        found = self.catalogue.identified(OWN_IDS, pl.Series(wanted, dtype=pl.String))
        rows = dict(found.select("code", "work").iter_rows())
        return {work_id: rows[work_id] for work_id in wanted if work_id in rows}

    def works_at(self, rows: Iterable[int]) -> list[Work]:
        found = self.catalogue.rows(pl.Series(list(rows), dtype=pl.UInt32))
        return [Work(*cells) for cells in found.select(Work._fields).iter_rows()]

    def current(self, work_ids: Iterable[str]) -> dict[str, Work]:
        return {work.work_id: work for work in self.works_at(self.rows_of(work_ids).values())}

    def locate(self, remembered: Iterable[Work]) -> dict[Work, WorkStatus]:
        works = list(dict.fromkeys(remembered))
        rows = self.rows_of(work.work_id for work in works)
        now = dict(zip(rows, self.works_at(rows.values()), strict=True))
        changed = changed_works([(work, now[work.work_id]) for work in works if work.work_id in now])
        return {
            work: WorkStatus(rows[work.work_id], CHANGED if work in changed else None)
            if work.work_id in rows
            else WorkStatus(None, GONE)
            for work in works
        }

    def candidates(self, recordings: pl.DataFrame) -> list[list[int]]:
        """For each recording, the rows that the blocker has for its title and, in a medley, for each part."""
        found: list[list[int]] = [[] for _ in range(len(recordings))]
        if found:
            texts, parts = with_parts(recordings.select(TEXT_COLUMNS), self.normalizer)
            wholes = dict(parts.select("recording", "medley").iter_rows())
            pairs = self.catalogue.blocker.candidates(self.normalizer.recordings(texts), CANDIDATES)
            for text, work in pairs.select("recording", "work").iter_rows():
                found[wholes.get(text, text)].append(work)
        return found

    def namesakes(self, works: Sequence[Work]) -> dict[Work, list[int]]:
        """For each, the rows with its title, among which it would be had it been given a new id."""
        if not works:
            return {}
        texts = _frame(works).with_columns(artist=pl.lit(None, pl.String))
        pairs = pl.DataFrame({"row": self.candidates(texts)}, {"row": pl.List(pl.UInt32)}).with_row_index()
        pairs = pairs.with_columns(title=title_words(texts["title"])).explode("row").drop_nulls()
        pairs = pairs.filter(pl.col("title") == title_words(self.catalogue.rows(pairs["row"])["title"]))
        return {works[index]: rows for index, rows in pairs.group_by("index").agg("row").iter_rows()}


def changed_works(then_and_now: Iterable[tuple[Work, Work]]) -> set[Work]:
    """Those whose id now names another work."""
    pairs = list(then_and_now)
    then, now = (_frame([pair[side] for pair in pairs]).drop("work_id") for side in (0, 1))
    return {pairs[row][0] for row in are_other_works(then, now).arg_true()}


def are_other_works(then: pl.DataFrame, now: pl.DataFrame) -> pl.Series:
    """Row for row, whether an id that had that title and those writers now names another work.

    It does if the title has other words, or if a writer was replaced. Restyled text, or a writer added or taken off,
    leaves it the same work. Each frame has two columns: the title and the writers.
    """
    differs = then[:, 0].ne_missing(now[:, 0]) | then[:, 1].ne_missing(now[:, 1])
    rows = differs.arg_true()
    if rows.is_empty():
        return differs
    old, new = (zip(title_words(side[rows, 0]), name_words(side[rows, 1]), strict=True) for side in (then, now))
    changed = []
    for (title, writers), (new_title, new_writers) in zip(old, new, strict=True):
        fewer, more = sorted((set(writers.split()), set(new_writers.split())), key=len)
        changed.append(title != new_title or not fewer <= more or bool(more and not fewer))
    return differs.scatter(rows, changed)


def _frame(works: Sequence[Work]) -> pl.DataFrame:
    return pl.DataFrame([tuple(work) for work in works], dict.fromkeys(Work._fields, pl.String), orient="row")
