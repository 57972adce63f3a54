"""Blocking beside tantivy and bm25s: the time to index, queries a second, and recall at 10. Needs the `bench` extra.

python benchmarks/blocking.py FOLDER [--queries 12000]

FOLDER holds usage.csv, catalogue.csv and truth.csv. The peers get the words that musiclink's normaliser makes, free of
charge, and all the cores; musiclink's times include its normalising.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import bm25s
import polars as pl
import tantivy

from musiclink.catalogue.blocking import CANDIDATES
from musiclink.catalogue.blocking.bm25 import Bm25
from musiclink.formats import read_catalogue, read_table, read_usage
from musiclink.normalize import Normalizer
from musiclink.normalize.names import LISTED
from musiclink.normalize.phrases import Phrases, phrase_table, phrase_texts
from musiclink.normalize.titles import CLEAN

# Given how many of the queries to answer, gives each one's works.
Search = Callable[[int], list[list[int]]]
NORMALIZER = Normalizer()
CORES = os.cpu_count()


def words(phrases: Phrases, kind: int) -> pl.Series:
    rows = phrase_table(phrases).with_columns(text=phrase_texts(phrases)).filter(kind=kind)
    joined = rows.group_by("row").agg(pl.col("text").str.join(" "))
    return pl.repeat("", len(phrases.row_starts) - 1, eager=True).scatter(joined["row"], joined["text"])


def with_musiclink(works: pl.DataFrame, queries: pl.DataFrame) -> Search:
    blocker = Bm25.build(works, NORMALIZER)

    def search(count: int) -> list[list[int]]:
        pairs = blocker.candidates(NORMALIZER.recordings(queries[:count]), CANDIDATES)
        found = dict(pairs.group_by("recording").agg("work").rows())
        return [found.get(row, []) for row in range(count)]

    return search


def with_tantivy(works: pl.DataFrame, queries: pl.DataFrame) -> Search:
    builder = tantivy.SchemaBuilder()
    for field in ("title_words", "name_words"):
        builder.add_text_field(field, index_option="freq")
    schema, folder = builder.add_integer_field("row", stored=True).build(), tempfile.TemporaryDirectory()
    index = tantivy.Index(schema, folder.name)
    writer = index.writer(1_000_000_000, CORES)
    for row, (title, names) in enumerate(works.select("title_words", "name_words").iter_rows()):
        writer.add_document(tantivy.Document(row=row, title_words=title, name_words=names))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    searcher = index.searcher()

    def any_word(field: str, text: str) -> tantivy.Query:
        terms = (tantivy.Query.term_query(schema, field, word, "freq") for word in set(text.split()))
        return tantivy.Query.boolean_query([(tantivy.Occur.Should, term) for term in terms])

    def answer(texts: tuple[str, str], _keep_alive: object = folder) -> list[int]:
        title, names = any_word("title_words", texts[0]), any_word("name_words", texts[1])
        query = tantivy.Query.boolean_query([(tantivy.Occur.Must, title), (tantivy.Occur.Should, names)])
        return [searcher.doc(address)["row"][0] for _, address in searcher.search(query, CANDIDATES, count=False).hits]

    def search(count: int) -> list[list[int]]:
        with ThreadPoolExecutor(CORES) as pool:
            return list(pool.map(answer, queries[:count].select("title_words", "name_words").rows()))

    return search


def with_bm25s(works: pl.DataFrame, queries: pl.DataFrame) -> Search:
    def tokens(table: pl.DataFrame) -> list[list[str]]:
        return (table["title_words"] + " " + table["name_words"]).str.split(" ").to_list()

    index = bm25s.BM25(backend="numba")
    index.index(tokens(works), show_progress=False)
    return lambda count: index.retrieve(tokens(queries[:count]), k=CANDIDATES, n_threads=CORES, show_progress=False)[
        0
    ].tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--queries", type=int, default=12_000)
    arguments = parser.parse_args()
    works, log = read_catalogue(arguments.folder / "catalogue.csv").works, read_usage(arguments.folder / "usage.csv")
    works = works.with_columns(
        title_words=words(NORMALIZER.work_titles(works), CLEAN), name_words=words(NORMALIZER.work_names(works), LISTED)
    )
    queries = log.fields.with_columns(usage_id=log.lines["usage_id"])[: arguments.queries]
    cleaned = NORMALIZER.recordings(queries)
    queries = queries.with_columns(title_words=words(cleaned.titles, CLEAN), name_words=words(cleaned.names, LISTED))
    truth = read_table(arguments.folder / "truth.csv").join(
        works.select("work_id").with_row_index("work"), on="work_id"
    )
    right = queries.join(truth, on="usage_id", how="left", maintain_order="left")["work"]

    print("| Blocker | Index, seconds | Queries a second | Recall at 10 |\n|---|--:|--:|--:|")
    for name, build in (("musiclink", with_musiclink), ("tantivy", with_tantivy), ("bm25s", with_bm25s)):
        start = time.perf_counter()
        search = build(works, queries)
        indexing = time.perf_counter() - start
        search(10)  # compiles
        start = time.perf_counter()
        found = search(len(queries))
        rate = len(queries) / (time.perf_counter() - start)
        recall = sum(work in candidates for work, candidates in zip(right, found, strict=True)) / right.count()
        print(f"| {name} | {indexing:.1f} | {rate:,.0f} | {recall:.4f} |", flush=True)


if __name__ == "__main__":
    main()
