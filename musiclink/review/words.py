"""Text as a reviewer searches and compares it: word by word, without case, accents or punctuation."""

import re
import unicodedata
from collections.abc import Iterable

import polars as pl

from musiclink.normalize.text import change_where, fold

MOST_QUERY_WORDS = 20
# With the marks that Indic scripts and Thai write their vowels in, which `\w` leaves out.
_WORD = re.compile(r"[^\W_](?:[^\W_]|[\u0300-\u036f\u064b-\u0652\u0900-\u0e4e]|['’](?=\w))*")
_OTHER_SCRIPT = r"[\p{L}&&\P{Latin}]"


def plain(texts: pl.Series) -> pl.Series:
    """Lower-case ASCII words, one space apart."""
    return fold(texts).str.replace_all("['`]", "").str.replace_all("[^a-z0-9]+", " ").str.strip_chars()


def searchable(texts: pl.Series) -> pl.Series:
    """The plain words between spaces. Text in another script also stands there as written, before them."""
    written = texts.fill_null("")
    is_latin = ~written.str.contains(_OTHER_SCRIPT)
    written = change_where(
        written.set(is_latin, ""), _OTHER_SCRIPT, lambda some: some.str.normalize("NFKC").str.to_lowercase()
    )
    return written + " " + plain(texts) + " "


def query_words(query: str) -> list[str]:
    """What to look for in `searchable` text.

    A Latin word must open a word. Any other may stand anywhere, since Japanese, Chinese and Thai have no spaces, and
    Arabic and Hebrew join their articles to the word.
    """
    words = pl.Series(_WORD.findall(unicodedata.normalize("NFKC", query))[:MOST_QUERY_WORDS], dtype=pl.String)
    forms = zip(words.str.contains(_OTHER_SCRIPT), words.str.to_lowercase(), plain(words), strict=True)
    return [written if is_other else f" {folded}" for is_other, written, folded in forms]


def rows_with(words: list[str], texts: pl.Series) -> pl.Series:
    """The rows of `searchable` texts that have all of these `query_words`."""
    found = texts.to_frame("text").with_row_index("row")
    for word in sorted(words, key=len, reverse=True):
        found = found.filter(found["text"].str.contains(word, literal=True))
    return found["row"]


def comparable(cells: Iterable[str | None]) -> dict[str, list[tuple[str, str | None]]]:
    """Each cell cut into runs: a word with its plain form, or what stands between words with None."""
    texts = {cell for cell in cells if cell}
    words = list({word for text in texts for word in _WORD.findall(text)})
    folded = plain(pl.Series(words, dtype=pl.String)).str.replace_all(" ", "")
    forms = dict(zip(words, folded, strict=True))
    pattern = re.compile(f"({_WORD.pattern})")
    return {
        text: [(run, forms[run] if at % 2 else None) for at, run in enumerate(pattern.split(text)) if run]
        for text in texts
    }
