"""Cleans titles and names, for recordings and works alike."""

import hashlib
import json
from dataclasses import dataclass

import numpy as np
import polars as pl

from musiclink.normalize.names import LISTED, NAMED_IN_TITLE, Aliases, NameReader
from musiclink.normalize.phrases import Phrases
from musiclink.normalize.rules import Rules, load_rules
from musiclink.normalize.titles import Marks, TitleReader

# Raise this when the code cleans or hashes anything differently: saved indexes then rebuild their terms.
REVISION = 1


@dataclass(frozen=True)
class Cleaned:
    """Recordings or works, row for row, in the forms that are compared."""

    titles: Phrases
    acts: Phrases
    writers: Phrases
    marks: Marks
    hints: Marks
    traditional: np.ndarray


@dataclass(frozen=True)
class CleanRecordings(Cleaned):
    mentions: Phrases  # the title, read as if it were names
    names: Phrases  # all that may be a name: acts, writers, and the pieces of a title that has several
    written_titles: pl.Series  # in their own script, for a multilingual model


class Normalizer:
    def __init__(self, rules: Rules | None = None, aliases: pl.DataFrame | None = None) -> None:
        """`aliases` has the columns `name` and `alias`."""
        self.rules = rules = rules or load_rules()
        self.fingerprint = hashlib.sha256(json.dumps([REVISION, rules]).encode()).hexdigest()
        self.titles = TitleReader(rules)
        self.names = NameReader(rules)
        self.alias_table = aliases
        self.aliases = None if aliases is None else Aliases(aliases, self.names)

    def recordings(self, recordings: pl.DataFrame) -> CleanRecordings:
        titles = self.titles.fold(recordings["title"])
        named = chr(NAMED_IN_TITLE) + self.names.fold(self.titles.named_acts(titles))
        acts = self.names.with_unsplit(self.names.fold(recordings["artist"])) + named
        writers = self.names.fold(recordings["writers"])
        credits = [acts, self.names.with_surname_first(writers)]
        if self.aliases:
            credits = [self.aliases.added_to(credit) for credit in credits]
        pieces = self.names.fold(self.titles.pieces(titles))
        several = pieces.set(~pieces.str.contains("|", literal=True), "")
        return CleanRecordings(
            self.titles.forms(titles, cut=True),
            self.names.names(credits[0]),
            self.names.names(credits[1]),
            *self.titles.marks(titles),
            self.names.is_traditional(writers).to_numpy(),
            self.names.names(pieces),
            self.names.names(credits[0] + chr(LISTED) + credits[1] + chr(NAMED_IN_TITLE) + several),
            recordings["title"],
        )

    def works(self, works: pl.DataFrame) -> Cleaned:
        titles, writers = self.titles.fold(works["title"]), self.names.fold(works["writers"])
        return Cleaned(
            self.titles.forms(titles, works["alt_titles"]),
            self.names.names(self.names.with_unsplit(self.names.fold(works["performers"]))),
            self.names.names(self.names.with_surname_first(writers)),
            *self.titles.marks(titles),
            self.names.is_traditional(writers).to_numpy(),
        )

    def work_titles(self, works: pl.DataFrame) -> Phrases:
        return self.titles.forms(self.titles.fold(works["title"]), works["alt_titles"])

    def work_names(self, works: pl.DataFrame) -> Phrases:
        """Writers and performers together."""
        performers = self.names.with_unsplit(self.names.fold(works["performers"]))
        return self.names.names(self.names.fold(works["writers"]) + "|" + performers)
