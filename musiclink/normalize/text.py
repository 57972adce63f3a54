"""Turns any text into lower-case ASCII, with its punctuation."""

import html
import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache

import polars as pl
from anyascii import anyascii

# UTF-8 read as Latin-1 or Windows-1252: a lead byte's letter, then a continuation byte's sign.
MOJIBAKE = r"[Â-ô][\x80-¿ŒœŠšŸŽžƒˆ˜–—‘-„†-•…‰‹›€™]|Ã "
ENTITY = r"&#?[A-Za-z0-9]+;"
HAN = re.compile("[㐀-鿿]")


def fold(texts: pl.Series) -> pl.Series:
    # Adding nothing copies the texts side by side. After a sort they lie scattered, which slows every pass over them.
    folded = change_where(texts.fill_null("") + "", rf"[^ -~]|{ENTITY}", _to_ascii)
    return folded.str.to_lowercase()


def change_where(texts: pl.Series, pattern: str, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Applies a costly change to just the texts that hold the pattern."""
    rows = texts.str.contains(pattern).arg_true()
    return texts.clone().scatter(rows, change(texts.gather(rows))) if len(rows) else texts


def rewrite(text: pl.Expr, rewrites: Iterable[list[str]]) -> pl.Expr:
    for pattern, replacement in rewrites:
        text = text.str.replace_all(pattern, replacement)
    return text


def _to_ascii(texts: pl.Series) -> pl.Series:
    texts = change_where(texts, f"{MOJIBAKE}|{ENTITY}", _repair).str.normalize("NFC")
    signs = texts.str.extract_all(r"[^ -~]").explode().drop_nulls().unique().to_list()
    return texts.str.replace_many(signs, [_spell(sign) for sign in signs]) if signs else texts


def _repair(texts: pl.Series) -> pl.Series:
    return texts.replace({text: _repaired(text) for text in texts.unique()})


# The same text turns up in many batches, and this work keeps other threads waiting.
@lru_cache(2**16)
def _repaired(text: str) -> str:
    import ftfy  # slow to import, and most files never need it

    return ftfy.fix_encoding(html.unescape(text))


def _spell(sign: str) -> str:
    if HAN.match(sign):
        return f" {anyascii(sign)} "
    if unicodedata.category(sign) in ("Cc", "So", "Zl", "Zp") and sign != "♭":
        return " "
    return re.sub(r"[^ -~]", " ", anyascii(sign))
