"""Makes the two lists in rules/lists/. Needs `pip install janome wordfreq`; rules/lists/README.md credits them."""

from importlib import import_module

import numpy as np
import polars as pl
import wordfreq

from musiclink.core.resources import shipped
from musiclink.normalize import Normalizer
from musiclink.normalize.real_words import REAL_WORDS_FILE, short_hashes
from musiclink.normalize.romanisation import LONGEST_READING, READINGS_FILE
from musiclink.normalize.scripts import HAN, canonical

LANGUAGES = "ar bg ca cs da de el en es fa fi fil fr he hu id is it lt lv nb nl pl pt ro ru sh sk sl sv tr uk"
WORDS_PER_LANGUAGE = 20_000
# IPADIC's costs make names as cheap as words. In titles, a word is far likelier.
NAME_HANDICAP = 3000


def japanese_readings() -> pl.DataFrame:
    """The likeliest reading of each word that starts with a kanji. Places and organisations are left out."""
    entries = []
    for part in range(10):
        costs, details = (import_module(f"janome.sysdic.entries_{kind}{part}").DATA for kind in ("compact", "extra"))
        for number, (word, _, _, cost) in costs.items():
            role, reading = details[number][0], details[number][4]
            is_wanted = "固有名詞" not in role or "人名" in role or "地域,国" in role
            if is_wanted and HAN.match(word) and len(word) <= LONGEST_READING and reading != "*":
                entries.append(
                    (canonical(word), reading, cost + NAME_HANDICAP * ("固有名詞" in role or "接尾" in role))
                )
    table = pl.DataFrame(entries, ["word", "reading", "cost"], orient="row").sort("word", "cost", "reading")
    return table.unique("word", keep="first", maintain_order=True).drop("cost")


def real_words() -> np.ndarray:
    """Two rows: words' short hashes, in order, and a bit for each language that has the word."""
    titles, found = Normalizer().titles, []
    for bit, language in enumerate(LANGUAGES.split()):
        words = titles.split(titles.fold(pl.Series(wordfreq.top_n_list(language, WORDS_PER_LANGUAGE)))).words
        found.append(
            pl.DataFrame({"word": np.unique(short_hashes(words))}).with_columns(bit=pl.lit(1 << bit, pl.UInt32))
        )
    return pl.concat(found).group_by("word").sum().sort("word").to_numpy().T.copy()


if __name__ == "__main__":
    japanese_readings().write_parquet(shipped("rules") / READINGS_FILE, compression_level=19)
    np.save(shipped("rules") / REAL_WORDS_FILE, real_words())
