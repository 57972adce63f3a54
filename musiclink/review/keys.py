"""When two usage lines are one recording to a decision.

The matcher's cleaning keeps several readings of a title and weighs them. A key has one reading and is obeyed
blindly, so it drops only what never tells two works apart: "Theme (From Jaws)" keeps its note.
"""

import numpy as np
import polars as pl

from musiclink.identifiers import isrcs, iswcs
from musiclink.normalize import Normalizer
from musiclink.normalize.rules import any_of
from musiclink.normalize.text import HAN, fold

_HARMLESS_NOTE = any_of(
    [
        r"(\d{4} )?(digital(ly)? )?re-?master(ed)?( \d{4})?( version)?",
        r"(live|acoustic|instrumental|karaoke|mono|stereo|explicit|clean)( version)?",
        r"(radio|single|album) (edit|version)",
        r"official (music |lyrics? )?(video|audio)|(music|lyrics?) video|lyrics|audio|hd|hq|4k",
    ]
)
# Folding spells characters by their sound, which many share, and loses a flat.
_LOST_IN_FOLDING = f"{HAN.pattern}|[♭♮]"
_CREDIT_FILLERS = ["and", "the", "feat", "featuring", "ft"]


def recording_keys(recordings: pl.DataFrame, normalizer: Normalizer) -> pl.Series:
    """Title, act and writers. A line that lacks a real title, or any name, needs its identifiers to agree as well.

    Null where nothing but an ISRC, or not even that, sets the recording apart: no decision can be kept for it.
    """
    credits = recordings["artist"].fill_null("") + "|" + recordings["writers"].fill_null("")
    names = normalizer.names.names(normalizer.names.fold(credits))
    parts = pl.DataFrame(
        {
            "title": title_words(recordings["title"]),
            "act": name_words(recordings["artist"]),
            "writers": name_words(recordings["writers"]),
            "titled": normalizer.titles.fold(recordings["title"]).str.contains("[a-z0-9]"),
            "named": np.diff(names.row_starts) > 0,
        }
    )
    titled, named = pl.col("titled"), pl.col("named")
    weak = parts.select(~(titled & named)).to_series()
    codes = recordings.select(pl.when(weak).then(pl.col("isrc", "iswc"))).select(
        isrcs(pl.col("isrc")).list.sort().list.join(" ").alias("isrc"),
        iswcs(pl.col("iswc")).list.sort().list.join(" ").alias("iswc"),
    )
    is_told_apart = titled | (pl.col("iswc") != "") | (named & (pl.col("isrc") != ""))
    key = pl.concat_str("title", "act", "writers", "isrc", "iswc", separator="|")
    return parts.hstack(codes).select(key=pl.when(is_told_apart).then(key)).to_series()


def title_words(titles: pl.Series) -> pl.Series:
    """Without case, accents, punctuation or harmless notes."""
    plain = fold(titles).str.replace_all(rf"[(\[] *{_HARMLESS_NOTE} *[)\]]", " ")
    plain = plain.str.replace(rf"( +- +{_HARMLESS_NOTE})+ *$", "").str.replace_all("&", " and ", literal=True)
    return _words(plain).list.join(" ") + _lost_in_folding(titles)


def name_words(credits: pl.Series) -> pl.Series:
    """In sorted order, since "VOSS MAREN / PELL JOSIE" is "Josie Pell & Maren Voss"."""
    words = _words(fold(credits)).list.filter(~pl.element().is_in(_CREDIT_FILLERS))
    return words.list.sort().list.join(" ") + _lost_in_folding(credits)


def _words(folded: pl.Series) -> pl.Series:
    return folded.str.replace_all("['`]", "").str.extract_all(r"[a-z0-9]+[#+]*")


def _lost_in_folding(texts: pl.Series) -> pl.Series:
    return texts.fill_null("").str.extract_all(_LOST_IN_FOLDING).list.eval(" " + pl.element()).list.join("")
