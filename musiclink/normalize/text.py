"""Turns any text into lower-case ASCII, with its punctuation.

A call to Polars costs as much as a thousand short texts do, and it keeps only 32 compiled patterns on each thread. So
that one line is cleaned quickly too, steps are chained in one call, and one that has no rows is skipped.
"""

import html
import math
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

import numpy as np
import polars as pl

from musiclink.normalize.romanisation import romanised
from musiclink.normalize.scripts import canonical

# UTF-8 read as Latin-1 or Windows-1252: a lead byte's letter, then a continuation byte's sign.
MOJIBAKE = r"[Â-ô][\x80-¿ŒœŠšŸŽžƒˆ˜–—‘-„†-•…‰‹›€™]|Ã "
ENTITY = r"&#?[A-Za-z0-9]+;"
HAS_SECOND_READING = r"[\p{Han}äöüøåÄÖÜØÅ\x{308}]"
IS_NOT_LATIN = r"[\p{L}--\p{Latin}--\p{Common}]"
FEW_TEXTS = 200
NO_ROWS = pl.Series(dtype=pl.UInt32)
SCRIPTS = (
    *(r"\p{Han}", r"[\p{Hiragana}\p{Katakana}]", r"\p{Hangul}"),
    r"[\p{L}--\p{Latin}--\p{Common}--\p{Han}--\p{Hiragana}--\p{Katakana}--\p{Hangul}]",
)


def fold(texts: pl.Series, spell: Callable[[str], str] = romanised) -> pl.Series:
    if not are_few_and_plain(texts):
        texts = change_where(texts, rf"[^ -~]|{ENTITY}", lambda some: _spelled(some, spell))
    return evaluated(texts, pl.first().fill_null("").str.to_lowercase())


def are_few_and_plain(texts: pl.Series, longest: float = math.inf) -> bool:
    """If so, none has an entity or a sign beyond printable ASCII. Among many, some nearly always do."""
    return len(texts) <= FEW_TEXTS and all(
        text.isascii() and text.isprintable() and len(text) <= longest and not ("&" in text and ";" in text)
        for text in filter(None, texts.to_list())
    )


def rows_with_signs(texts: pl.Series, signs: str) -> pl.Series:
    """As `rows_with`, for signs beyond ASCII."""
    return NO_ROWS if are_few_and_plain(texts) else rows_with(texts, signs)


def evaluated(texts: pl.Series, expression: pl.Expr) -> pl.Series:
    """The expression reads the texts as `pl.first()`."""
    return texts.to_frame().select_seq(expression).to_series()


def are_blank(texts: pl.Series) -> bool:
    return (texts == "").all()


def blanks(like: pl.Series) -> pl.Series:
    return pl.Series(like.name, [""]).new_from_index(0, len(like))


def rows_with(texts: pl.Series, pattern: str | pl.Expr) -> pl.Series:
    """Those of the texts that hold the pattern, or of which the expression is true."""
    if are_blank(texts):
        return NO_ROWS
    holds = evaluated(texts, pl.first().str.contains(pattern) if isinstance(pattern, str) else pattern)
    return holds.arg_true() if holds.any() else NO_ROWS


def scripts_of(texts: pl.Series) -> np.ndarray:
    """For each text, a bit for each of SCRIPTS that it has."""
    scripts, rows = np.zeros(len(texts), np.uint8), rows_with_signs(texts, IS_NOT_LATIN)
    for bit, letters in enumerate(SCRIPTS if len(rows) else ()):
        scripts[rows] |= texts.gather(rows).str.contains(letters).to_numpy().astype(np.uint8) << bit
    return scripts


def appended(texts: pl.Series, rows: pl.Series, additions: pl.Series) -> pl.Series:
    return texts.clone().scatter(rows, texts[rows] + additions) if len(rows) else texts


def change_where(texts: pl.Series, pattern: str | pl.Expr, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Applies a costly change to just the texts that hold the pattern."""
    rows = rows_with(texts, pattern)
    return texts.clone().scatter(rows, change(texts[rows])) if len(rows) else texts


def rewritten(texts: pl.Series, rewrites: Iterable[list[str]]) -> pl.Series:
    text = pl.first()
    for pattern, replacement in rewrites:
        text = text.str.replace_all(pattern, replacement)
    return texts.to_frame().select(text).to_series()


def repaired(texts: pl.Series) -> pl.Series:
    """Without HTML entities, and with text that was read in the wrong encoding put right."""
    if are_few_and_plain(texts):
        return texts
    return change_where(texts, f"{MOJIBAKE}|{ENTITY}", lambda some: _each_distinct(some, _repaired))


def _spelled(texts: pl.Series, spell: Callable[[str], str]) -> pl.Series:
    texts = repaired(texts).str.normalize("NFC")
    # Latin text can be spelled sign by sign, which Polars does many times as fast.
    texts = change_where(texts, r"[^\x00-\x{2e7f}]|" + IS_NOT_LATIN, lambda some: _each_distinct(some, _speller(spell)))
    signs = evaluated(texts, pl.first().str.extract_all(r"[^ -~\p{Han}]").explode().drop_nulls().unique()).to_list()
    return texts.str.replace_many(signs, [spell(canonical(sign)) for sign in signs]) if signs else texts


def _each_distinct(texts: pl.Series, change: Callable[[str], str]) -> pl.Series:
    distinct = texts.unique()
    return texts.replace(distinct, pl.Series([change(text) for text in distinct], dtype=pl.String))


@cache
def _speller(spell: Callable[[str], str]) -> Callable[[str], str]:
    # The same text turns up in many batches, and this work keeps other threads waiting.
    return lru_cache(2**16)(lambda text: spell(canonical(text)))


@lru_cache(2**16)
def _repaired(text: str) -> str:
    import ftfy  # slow to import, and most files never need it

    return ftfy.fix_encoding(html.unescape(text))
