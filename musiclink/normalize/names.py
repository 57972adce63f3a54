"""Reads credits: free text that names one or more people or acts."""

from collections.abc import Callable, Iterable

import polars as pl

from musiclink.normalize.phrases import Phrases, make_dialect, phrase_table, split
from musiclink.normalize.romanisation import second_reading, with_characters
from musiclink.normalize.rules import Rules, any_of
from musiclink.normalize.text import (
    HAS_SECOND_READING,
    appended,
    are_blank,
    are_few_and_plain,
    blanks,
    change_where,
    evaluated,
    fold,
    rewritten,
    rows_with_signs,
)

# Where a name comes from: a credit, the credit unsplit ("Earth, Wind & Fire"), a note in the title, or an alias or a
# second reading.
LISTED, UNSPLIT, NAMED_IN_TITLE, ALIAS = range(1, 5)

LONGEST_CREDIT = 4000
# A father and his son are two people. Their tags are the characters for young and old.
GENERATIONS = [[r",? (?:jr|jnr)\b\.?", " 少"], [r",? (?:sr|snr)\b\.?", " 老"]]
SURNAME_FIRST = r"^[^,|&/;]+, [^,|&/; ]+(?: [a-z]\.?)*$"


class NameReader:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules["names"]
        nobody = pl.Series(self.rules["placeholders"] + self.rules["traditional"], dtype=pl.String)
        self.dialect = make_dialect(
            rules["numbers"]["spellings"] | self.rules["spellings"],
            any_order=True,
            joining_signs=self.rules["joining_signs"],
            joining_words=self.rules["joining_words"],
            dropped_phrases=[*fold(nobody, with_characters), *fold(nobody, _second_reading)],
        )
        signs = [pl.escape_regex(sign) for sign in self.rules["joining_signs"] if sign != "|"]
        self.joiner = any_of([*signs, rf" {_any_word(self.rules['joining_words'])}\b"])
        self.rewrites = [*self.rules["rewrites"], *GENERATIONS]
        self.may_be_rewritten = any_of(pattern for pattern, _ in self.rewrites)
        self.traditional = rf"(?:^|[|,;/(\[&] *){_any_word(self.rules['traditional'])} *(?:$|[|,;/()\]&-]|arr)"

    def fold(self, credits: pl.Series, spell: Callable[[str], str] = with_characters) -> pl.Series:
        """ASCII, but for tags: signs that must be the same wherever two names both have some."""
        if are_blank(credits):
            return blanks(credits)
        folded = fold(
            credits if are_few_and_plain(credits, LONGEST_CREDIT) else credits.str.head(LONGEST_CREDIT), spell
        )
        return change_where(folded, self.may_be_rewritten, lambda some: rewritten(some, self.rewrites))

    def names(self, folded: pl.Series) -> Phrases:
        return split(folded, self.dialect)

    def with_second_reading(self, folded: pl.Series, credits: pl.Series) -> pl.Series:
        """`folded` was made from these credits."""
        rows = rows_with_signs(credits, HAS_SECOND_READING)
        return (
            appended(folded, rows, chr(ALIAS) + self.fold(credits.gather(rows), _second_reading))
            if len(rows)
            else folded
        )

    def with_unsplit(self, folded: pl.Series) -> pl.Series:
        """For acts: "Salt & Ash" may be two acts or one, so both readings are kept."""
        return change_where(folded, self.joiner, self._add_unsplit)

    def with_surname_first(self, folded: pl.Series) -> pl.Series:
        """For writers: "Richie, Lionel" may be two writers or one."""
        return change_where(folded, SURNAME_FIRST, self._add_unsplit)

    def is_traditional(self, folded: pl.Series) -> pl.Series:
        return evaluated(folded, pl.first().str.replace_all(".", "", literal=True).str.contains(self.traditional))

    def unsplit(self, folded: pl.Series) -> pl.Series:
        return folded.str.replace_all(self.joiner, " ")

    def _add_unsplit(self, folded: pl.Series) -> pl.Series:
        return folded + chr(UNSPLIT) + self.unsplit(folded)


class Aliases:
    """Other names of the same person or act. A name and all its aliases stand for one another."""

    def __init__(self, pairs: pl.DataFrame, reader: NameReader) -> None:
        self.reader = reader
        names, aliases = (self._keyed(pairs[column]) for column in ("name", "alias"))
        person = names.select("row", person="key")
        known_as = pl.concat([names, aliases]).join(person, on="row").select("person", "key", "text").unique()
        others = known_as.join(known_as, on="person").filter(pl.col("key") != pl.col("key_right"))
        self.others = others.select("key", text="text_right")

    def added_to(self, folded: pl.Series) -> pl.Series:
        found = phrase_table(self.reader.names(folded)).join(self.others, on="key")
        if found.is_empty():
            return folded
        extra = found.group_by("row").agg(chr(ALIAS) + pl.col("text").unique().sort().str.join("|"))
        return folded + blanks(folded).scatter(extra["row"], extra[:, 1])

    def _keyed(self, names: pl.Series) -> pl.DataFrame:
        texts = self.reader.unsplit(self.reader.fold(names))
        table = phrase_table(self.reader.names(texts))
        return table.with_columns(text=texts.gather(table["row"]))


def _second_reading(text: str) -> str:
    return second_reading(text, keeps_characters=True)


def _any_word(words: Iterable[str]) -> str:
    return any_of(pl.escape_regex(word.lower()) for word in words)
