"""When two usage lines are one recording to a decision.

The matcher's cleaning keeps several readings of a title and weighs them. A key has one reading and is obeyed
blindly, so it drops only what never tells two works apart: "Theme (From Jaws)" keeps its note.
"""

import re

import numpy as np
import polars as pl

from musiclink.core.identifiers import isrcs, iswcs
from musiclink.core.resources import shipped_rules
from musiclink.core.schemas import TEXT_COLUMNS
from musiclink.normalize import Normalizer
from musiclink.normalize.scripts import HAN, canonical
from musiclink.normalize.text import fold

_HARMLESS_NOTE = "|".join(shipped_rules("titles")["notes"]["harmless"])
_NOTES = re.compile(rf"[(\[] *(?:{_HARMLESS_NOTE}) *[)\]]|(?: - +(?:{_HARMLESS_NOTE}))+ *$")
_WORD = re.compile(r"[a-z0-9]+[#+]*")
# Folding spells characters by their sound, which many share. It loses a natural, a long vowel, and Thai and
# Vietnamese tones.
_LOST_IN_FOLDING = re.compile(f"{HAN.pattern}|[♮ー\u0e48-\u0e4b\u1ea0-\u1ef9]")
_BEFORE_ISRC = "@"
_CREDIT_FILLERS = {"and", "the", "feat", "featuring", "ft"}


def recording_keys(recordings: pl.DataFrame, normalizer: Normalizer) -> pl.Series:
    """The `text_keys` and the ISRC, since one act may have two songs of one title."""
    keys = text_keys(recordings, normalizer)
    codes = recordings.select(isrcs(pl.col("isrc")).list.sort().list.join(" ").fill_null("")).to_series()
    return keys + _BEFORE_ISRC + codes


def without_isrc(keys: pl.Series) -> pl.Series:
    """The keys that the same lines would have with no ISRC."""
    return keys.str.replace(f"{_BEFORE_ISRC}.*", _BEFORE_ISRC)


def text_keys(recordings: pl.DataFrame, normalizer: Normalizer) -> pl.Series:
    """Title, act and writers. A line that lacks a real title, or any name, needs its identifiers to agree as well.

    Null where nothing but an ISRC, or not even that, sets the recording apart: no decision can be kept for it.
    """
    titles, acts, writers = (recordings[name].fill_null("") for name in TEXT_COLUMNS)
    keys = (title_words(titles) + "|" + name_words(acts) + "|" + name_words(writers)).alias("key")
    titled = normalizer.titles.fold(titles).str.contains("[a-z0-9]")
    names = normalizer.names.names(normalizer.names.fold(acts + "|" + writers))
    named = pl.Series(np.diff(names.row_starts) > 0)
    weak = (~(titled & named)).arg_true()
    if weak.is_empty():
        return keys
    isrc, iswc = isrcs(pl.col("isrc")).list.join(" "), iswcs(pl.col("iswc")).list.join(" ")
    is_told_apart = pl.lit(titled[weak]) | (iswc != "") | (pl.lit(named[weak]) & (isrc != ""))
    with_codes = pl.when(is_told_apart).then(pl.concat_str(keys[weak], isrc, iswc, separator="|"))
    return keys.scatter(weak, recordings[weak].select(with_codes).to_series())


def title_words(titles: pl.Series) -> pl.Series:
    """Without case, accents, punctuation or harmless notes."""
    plain = (_NOTES.sub(" ", folded).replace("&", " and ") for folded in fold(titles))
    return pl.Series([" ".join(_words(*pair)) for pair in zip(plain, titles, strict=True)], dtype=pl.String)


def name_words(credits: pl.Series) -> pl.Series:
    """In sorted order, since "VOSS MAREN / PELL JOSIE" is "Josie Pell & Maren Voss"."""
    each = (sorted(_words(*pair)) for pair in zip(fold(credits), credits, strict=True))
    return pl.Series(
        [" ".join(word for word in words if word not in _CREDIT_FILLERS) for words in each], dtype=pl.String
    )


def _words(folded: str, raw: str | None) -> list[str]:
    lost = [] if not raw or raw.isascii() else _LOST_IN_FOLDING.findall(canonical(raw))
    return _WORD.findall(folded.replace("'", "").replace("`", "")) + lost
