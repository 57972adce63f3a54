"""Dense blocking finds the works whose titles mean what a recording's does. Hybrid blocking fuses that with BM25."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from musiclink.catalogue.blocking import Blocker
from musiclink.catalogue.blocking.bm25 import WORKS_PER_BATCH
from musiclink.catalogue.blocking.search import SHORTLIST
from musiclink.catalogue.blocking.title_vectors import TitleVectors
from musiclink.core.compiled import in_parallel
from musiclink.core.frames import CANDIDATE, PAIR, conformed
from musiclink.core.progress import Progress, silent
from musiclink.core.schemas import LIST_SEPARATOR
from musiclink.normalize import CleanRecordings, Normalizer
from musiclink.normalize.phrases import phrase_table
from musiclink.normalize.titles import LONGEST_TITLE, TitleReader

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NEAREST_TITLES = 50
# Added to the cosine for a name in common: a translation keeps its writers, and so is the right "Love" told apart.
SHARED_NAME = 0.3
# Reciprocal rank fusion, with the constant of Cormack, Clarke and Büttcher (2009).
FUSION = 60


@dataclass(frozen=True)
class DenseBlocker:
    lexical: Blocker
    hybrid: bool
    reader: TitleReader
    vectors: TitleVectors
    titled: pl.DataFrame  # title (a row of the vectors), work, place (among that title's works)
    credited: pl.DataFrame  # title, work, person

    def candidates(self, recordings: CleanRecordings, top: int) -> pl.DataFrame:
        """`meaning` and `bm25` are 0 where their search did not find the work."""
        lexical, dense = self.lexical.candidates(recordings, max(top, SHORTLIST)), self._by_meaning(recordings, top)
        rankings = (lexical, dense) if self.hybrid else (dense,)
        votes = pl.concat(_first(ranking, top).select(*PAIR, "rank") for ranking in rankings)
        found = votes.group_by(PAIR).agg(fused=(1 / (FUSION + pl.col("rank"))).sum())
        found = found.join(lexical.drop("meaning"), on=PAIR, how="left").join(dense, on=PAIR, how="left").fill_null(0)
        found = found.sort("recording", -pl.col("fused"), -pl.col("bm25"), "work")
        return conformed(_first(found, top), CANDIDATE)

    def holders(self, field: str, terms: np.ndarray) -> np.ndarray:
        return self.lexical.holders(field, terms)

    def works_holding(self, field: str, terms: np.ndarray, most: int) -> np.ndarray:
        return self.lexical.works_holding(field, terms, most)

    def _by_meaning(self, recordings: CleanRecordings, top: int) -> pl.DataFrame:
        """`recording`, `work` and `meaning`, best first."""
        texts = texts_to_read(recordings.written_titles, self.reader).rename({"row": "recording"})
        near = texts.join(self.vectors.nearest(texts["text"].unique(), NEAREST_TITLES), on="text").drop("text")
        names = phrase_table(recordings.names).select(recording="row", person="key").unique()
        named = near.join(names, on="recording").join(self.credited, on=["title", "person"])
        others = near.join(self.titled.filter(pl.col("place") < top), on="title")
        scored = [found.select(*PAIR, "meaning", bonus=bonus) for found, bonus in ((named, SHARED_NAME), (others, 0.0))]
        best = pl.concat(scored).group_by(PAIR).agg(pl.max("meaning", "bonus"))
        return best.sort("recording", -(pl.col("meaning") + pl.col("bonus")), "work").drop("bonus")


def dense_blocker(
    works: pl.DataFrame,
    lexical: Blocker,
    normalizer: Normalizer,
    hybrid: bool,
    embedder: str | None = None,
    vectors: Path | None = None,
    progress: Progress = silent,
) -> Blocker:
    """`embedder` is any model that `load_embedder` takes. The folder `vectors` keeps the works' vectors."""

    def of_batch(start: int, stop: int) -> tuple[pl.DataFrame, pl.DataFrame]:
        batch = works[start:stop]
        others = pl.col("alt_titles").str.split(LIST_SEPARATOR).fill_null([])
        each = batch.select(pl.concat_list("title", others)).with_row_index("work", start).explode("title")
        texts = texts_to_read(each["title"], normalizer.titles)
        names = phrase_table(normalizer.work_names(batch))
        return (
            texts.select("text", work=each["work"].gather(texts["row"])).unique(),
            names.select(work=pl.col("row") + start, person="key").unique(),
        )

    texts, names = map(pl.concat, zip(*in_parallel(of_batch, len(works), WORKS_PER_BATCH), strict=True))
    texts = texts.sort("text", "work").with_columns(title=pl.col("text").rle_id())
    titled = texts.select("title", "work", place=pl.int_range(pl.len()).over("title"))
    return DenseBlocker(
        lexical,
        hybrid,
        normalizer.titles,
        TitleVectors.of(texts["text"].unique(maintain_order=True), embedder or MULTILINGUAL, vectors, progress),
        titled,
        titled.drop("place").join(names, on="work"),
    )


def texts_to_read(titles: pl.Series, reader: TitleReader) -> pl.DataFrame:
    """`row` and `text`: each title in lower case and without its notes.

    An accented title is read both with and without its accents, and one in another script only as it is written.
    """
    written = titles.fill_null("").str.head(LONGEST_TITLE).str.normalize("NFKC").str.to_lowercase().str.strip_chars()
    folded = reader.fold(titles)
    forms = (
        (folded, ~written.str.contains(r"[\p{L}--\p{Latin}]")),
        (written, written.str.contains(r"[\p{L}--a-z]") & (folded != "")),
    )
    texts = pl.concat(
        pl.DataFrame({"row": wanted.arg_true(), "text": reader.readable(form.filter(wanted))}) for form, wanted in forms
    )
    return texts.filter(pl.col("text") != "")


def _first(ranking: pl.DataFrame, top: int) -> pl.DataFrame:
    return ranking.with_columns(rank=pl.int_range(1, pl.len() + 1).over("recording")).filter(pl.col("rank") <= top)
