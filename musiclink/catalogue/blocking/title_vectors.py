"""The vectors of a catalogue's distinct titles, and the folder that keeps them from run to run."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from musiclink.core.files import write_parquet
from musiclink.core.folders import FolderFormat
from musiclink.core.progress import Progress, silent
from musiclink.embeddings import Embedder, VectorIndex, fingerprint, load_embedder

VECTORS = FolderFormat("vectors", 1)
TITLES_FILE, VECTORS_FILE, GRAPH_FILE = "titles.parquet", "vectors.npy", "hnsw.faiss"
# Up to here, an exact search for a title takes no longer than the default model takes to read it.
MOST_EXACT = 200_000
# Vectors are scaled to this length and rounded. Float32 sums such whole numbers exactly, in whatever order, so no
# distance depends on the other queries in a search.
LENGTH = 1024
TITLES_PER_BATCH = 50_000


@dataclass(frozen=True)
class TitleVectors:
    embedder: Embedder
    index: VectorIndex

    @classmethod
    def of(cls, titles: pl.Series, model: str, folder: Path | None, progress: Progress) -> TitleVectors:
        """Reads only the titles for which the folder has no vector by this model, and brings the folder up to date."""
        if folder:
            VECTORS.check_replaceable(folder)
        progress("Loading the embedding model", 0, None)
        embedder = load_embedder(model, steady=True)
        progress("Loading the embedding model", 1, 1)
        made_by = fingerprint(model) if folder else ""
        kept_titles, kept = pl.Series(dtype=pl.String), np.empty((0, embedder.dimensions), np.int16)
        if folder and VECTORS.manifest(folder).exists() and VECTORS.open(folder)["model"] == made_by:
            kept_titles = pl.read_parquet(folder / TITLES_FILE, glob=False).to_series()
            kept = np.load(folder / VECTORS_FILE)
            if kept_titles.equals(titles):
                graph = folder / GRAPH_FILE
                return cls(embedder, VectorIndex.load(graph) if graph.exists() else VectorIndex.build(kept))

        new = titles.filter(~titles.is_in(kept_titles.implode()))
        known = pl.concat([kept_titles, new]).to_frame("title").with_row_index()
        rows = titles.to_frame("title").join(known, on="title", maintain_order="left")["index"].to_numpy()
        vectors = np.concatenate([kept, _vectors(embedder, new, progress)])[rows]
        progress("Indexing the titles' vectors", 0, None)
        index = VectorIndex.build(vectors, hnsw=len(titles) > MOST_EXACT)
        progress("Indexing the titles' vectors", 1, 1)
        if folder:
            with VECTORS.writing(folder, model=made_by, titles=len(titles)) as draft:
                write_parquet(titles.to_frame("title"), draft / TITLES_FILE)
                np.save(draft / VECTORS_FILE, vectors)
                if len(titles) > MOST_EXACT:
                    index.save(draft / GRAPH_FILE)
        return cls(embedder, index)

    def nearest(self, texts: pl.Series, count: int) -> pl.DataFrame:
        """For each `text`, up to `count` of the titles: `title` (its row) and `meaning` (the cosine of the two)."""
        queries = _vectors(self.embedder, texts, silent)
        rows, distances = self.index.nearest(queries, count)
        # A static model gives zeros for a text of which it knows no word.
        query, rank = np.nonzero((rows >= 0) & queries.any(axis=1, keepdims=True))
        meaning = 1 - (distances[query, rank] / LENGTH) ** 2 / 2
        return pl.DataFrame(
            {"text": texts.gather(query), "title": rows[query, rank], "meaning": meaning},
            schema={"text": pl.String, "title": pl.UInt32, "meaning": pl.Float32},
        )


def _vectors(embedder: Embedder, texts: pl.Series, progress: Progress) -> np.ndarray:
    vectors = np.empty((len(texts), embedder.dimensions), np.int16)
    for start in range(0, len(texts), TITLES_PER_BATCH):

        def report(step: str, done: int, total: int | None, before: int = start) -> None:
            progress("Vectorising the works' titles", before + done, len(texts))

        batch = embedder.encode(texts[start : start + TITLES_PER_BATCH].to_list(), report)
        lengths = np.linalg.norm(batch, axis=1, keepdims=True)
        vectors[start : start + len(batch)] = np.rint(batch * LENGTH / np.where(lengths > 0, lengths, 1))
    return vectors
