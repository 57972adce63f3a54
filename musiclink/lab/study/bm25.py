"""The product's BM25 on whole records.

`link` reads 400 characters of a title and strips notes such as "(Live)", which suits songs only. Here a record is
folded to ASCII in the same way, and then all its words go into the title field. The name field stays empty.
"""

import numpy as np
import polars as pl

from musiclink.catalogue.blocking.bm25 import Bm25
from musiclink.catalogue.blocking.postings import Terms, build_postings, terms_of
from musiclink.normalize.phrases import make_dialect, split
from musiclink.normalize.text import fold
from musiclink.normalize.titles import CLEAN


def best_by_bm25(queries: pl.Series, records: pl.Series, k: int) -> np.ndarray:
    """Each query's best records, padded with -1 where fewer share a word with it."""
    index = Bm25(*(build_postings([terms]) for terms in _fields(records)))
    found = index.best(index.queries(*_fields(queries)), k)
    best = np.full((len(queries), k), -1, np.int32)
    best[found["recording"], found.select(pl.int_range(pl.len()).over("recording")).to_series()] = found["work"]
    return best


def _fields(texts: pl.Series) -> tuple[Terms, Terms]:
    phrases = split(fold(texts), make_dialect({"&": "and"}, any_order=False))
    return terms_of(phrases, words={CLEAN: 1}, keys={}), terms_of(phrases, words={}, keys={})
