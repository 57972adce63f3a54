"""Cleans titles and names, for recordings and works alike."""

import hashlib
import json
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from musiclink.normalize.names import LISTED, NAMED_IN_TITLE, Aliases, NameReader
from musiclink.normalize.phrases import Phrases
from musiclink.normalize.rules import Rules, load_rules
from musiclink.normalize.sounds import Respellings, respelling_table
from musiclink.normalize.text import scripts_of
from musiclink.normalize.titles import Marks, TitleReader

# Raise this when the code cleans or hashes anything differently: saved indexes then rebuild their terms.
REVISION = 2


@dataclass(frozen=True)
class Cleaned:
    """Recordings or works, row for row, in the forms that are compared."""

    titles: Phrases
    acts: Phrases
    writers: Phrases
    marks: Marks
    hints: Marks
    traditional: np.ndarray
    written_titles: pl.Series  # as given; a work's are joined by "|"
    title_scripts: np.ndarray  # a bit for each script but Latin
    name_scripts: np.ndarray


class Spans(NamedTuple):
    """The spans of the titles that have several, each read both as a title and as names."""

    starts: np.ndarray  # for each recording, into the spans
    kinds: np.ndarray
    titles: Phrases  # a row for each span
    names: Phrases


@dataclass(frozen=True)
class CleanRecordings(Cleaned):
    mentions: Phrases  # the title, read as if it were names
    names: Phrases  # all that may be a name: acts, writers, and the pieces of a title that has several
    spans: Spans
    respellings: Respellings


class Normalizer:
    def __init__(self, rules: Rules | None = None, aliases: pl.DataFrame | None = None) -> None:
        """`aliases` has the columns `name` and `alias`."""
        self.rules = rules = rules or load_rules()
        self.fingerprint = hashlib.sha256(json.dumps([REVISION, rules]).encode()).hexdigest()
        self.titles = TitleReader(rules)
        self.names = NameReader(rules)
        self.respellings = Respellings(*(respelling_table(rules["sounds"][name]) for name in Respellings._fields))
        self.alias_table = aliases
        self.aliases = None if aliases is None else Aliases(aliases, self.names)

    def recordings(self, recordings: pl.DataFrame) -> CleanRecordings:
        written, artists = recordings["title"], recordings["artist"]
        titles, writers = self.titles.fold(written), self.names.fold(recordings["writers"])
        named = self.names.fold(self.titles.named_acts(titles))
        credits = [self._acts(artists) + chr(NAMED_IN_TITLE) + named, self._writers(writers, recordings["writers"])]
        if self.aliases:
            credits = [self.aliases.added_to(credit) for credit in credits]
        pieces = self.names.fold(self.titles.pieces(titles))
        several = pieces.set(~pieces.str.contains("|", literal=True), "")
        spans = self.titles.spans(titles)
        return CleanRecordings(
            self.titles.forms(written, cut=True, folded=titles),
            self.names.names(credits[0]),
            self.names.names(credits[1]),
            *self.titles.marks(titles),
            self.names.is_traditional(writers).to_numpy(),
            written,
            scripts_of(written),
            scripts_of(artists) | scripts_of(recordings["writers"]),
            self.names.names(pieces),
            self.names.names(credits[0] + chr(LISTED) + credits[1] + chr(NAMED_IN_TITLE) + several),
            Spans(
                np.searchsorted(spans["row"].to_numpy(), np.arange(len(titles) + 1)),
                spans["kind"].to_numpy(writable=True),
                self.titles.split(spans["text"]),
                self.names.names(self.names.fold(spans["text"])),
            ),
            self.respellings,
        )

    def works(self, works: pl.DataFrame) -> Cleaned:
        titles, writers = self.titles.fold(works["title"]), self.names.fold(works["writers"])
        written = works.select_seq(pl.concat_str("title", "alt_titles", separator="|", ignore_nulls=True)).to_series()
        return Cleaned(
            self.titles.forms(works["title"], works["alt_titles"], folded=titles),
            self.acts(works["performers"]),
            self.names.names(self._writers(writers, works["writers"])),
            *self.titles.marks(titles),
            self.names.is_traditional(writers).to_numpy(),
            written,
            scripts_of(works["title"]),
            scripts_of(works["performers"]) | scripts_of(works["writers"]),
        )

    def work_titles(self, works: pl.DataFrame) -> Phrases:
        return self.titles.forms(works["title"], works["alt_titles"])

    def work_names(self, works: pl.DataFrame) -> Phrases:
        """Writers and performers together."""
        writers = self.names.with_second_reading(self.names.fold(works["writers"]), works["writers"])
        return self.names.names(writers + chr(LISTED) + self._acts(works["performers"]))

    def acts(self, credits: pl.Series) -> Phrases:
        return self.names.names(self._acts(credits))

    def _acts(self, credits: pl.Series) -> pl.Series:
        return self.names.with_second_reading(self.names.with_unsplit(self.names.fold(credits)), credits)

    def _writers(self, folded: pl.Series, credits: pl.Series) -> pl.Series:
        return self.names.with_second_reading(self.names.with_surname_first(folded), credits)
