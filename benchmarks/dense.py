"""What dense and hybrid blocking add to BM25.

python benchmarks/dense.py DATA/linking --vectors FOLDER [--embedder NAME]

It links the dev splits of `covers` and `credits`, and translated_titles.csv. That file is model-labelled: well-known
songs under a `literal` translation of their title, or the `free` title of an adaptation. Its works are hidden in the
catalogue of `credits`, and each title is asked for with its first writer and with no name.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

import musiclink
from musiclink.catalogue.blocking import CANDIDATES
from musiclink.catalogue.blocking.dense import dense_blocker
from musiclink.formats import read_table, read_usage
from musiclink.normalize import Normalizer
from musiclink.normalize.phrases import phrase_table, phrase_texts

TITLES = Normalizer().titles


@dataclass(frozen=True)
class Job:
    name: str
    works: pl.DataFrame
    usage: pl.DataFrame
    truth: pl.DataFrame
    groups: dict[str, pl.Expr]  # the rows of `truth` to report on


def forms(titles: pl.Series) -> pl.DataFrame:
    phrases = TITLES.forms(titles)
    return phrase_table(phrases).with_columns(word=phrase_texts(phrases).str.split(" "))


def suite(folder: Path) -> Job:
    works, usage, truth = (read_table(folder / f"{name}.csv") for name in ("catalogue", "dev_usage", "dev_truth"))
    linkable = truth.join(usage, on="usage_id").join(works, on="work_id", suffix="_of_work")
    ours, theirs = (forms(linkable[title]).explode("word") for title in ("title", "title_of_work"))
    sharing = linkable["usage_id"].gather(ours.join(theirs, on=["row", "word"])["row"])
    apart = pl.col("work_id").is_not_null() & ~pl.col("usage_id").is_in(sharing.implode())
    return Job(folder.name, works, usage, truth, {"all": pl.lit(True), "no title word shared": apart})


def translations(others: pl.DataFrame) -> Job:
    songs = read_table(Path(__file__).with_name("translated_titles.csv")).with_columns(
        work_id="T " + pl.col("work_title")
    )
    # A work under either title might be the very song.
    namesakes = forms(others["title"]).join(forms(pl.concat([songs["title"], songs["work_title"]])), on="key")["row"]
    others = others.filter(~pl.int_range(pl.len()).is_in(namesakes.implode()))
    works = pl.concat([others, songs.select("work_id", "writers", title="work_title").unique()], how="diagonal")
    first_writer = pl.col("writers").str.split(" | ").list.first()
    lines = pl.concat(songs.with_columns(writers=writer) for writer in (first_writer, pl.lit(None, pl.String)))
    lines = lines.with_columns(usage_id=pl.int_range(pl.len()).cast(pl.String))
    groups = {
        f"{kind}, {names}": (pl.col("kind") == kind) & (pl.col("writers").is_null() == (names == "no name"))
        for kind in ("literal", "free")
        for names in ("a writer", "no name")
    }
    return Job("translated", works, lines.select("usage_id", "title", "writers"), lines, groups)


def measure(job: Job, embedder: str | None, vectors: Path) -> Iterator[str]:
    catalogue = musiclink.Catalogue.open(job.works)
    dense = dense_blocker(
        catalogue.rows(), catalogue.blocker, catalogue.normalizer, False, embedder, vectors / job.name
    )
    recordings = catalogue.normalizer.recordings(read_usage(job.usage).fields)
    for name, blocker in {"bm25": catalogue.blocker, "dense": dense, "hybrid": replace(dense, hybrid=True)}.items():
        pairs = blocker.candidates(recordings, CANDIDATES)
        found = catalogue.rows(pairs["work"]).select(
            "work_id", usage_id=job.usage["usage_id"].gather(pairs["recording"])
        )
        links = musiclink.link(job.usage, replace(catalogue, blocker=blocker))
        offered = links.select("usage_id", work_id=pl.col("match_candidates").str.split("|")).explode("work_id")
        for group, rows in job.groups.items():
            truth = job.truth.filter(rows)
            if not (linkable := truth["work_id"].count()):
                continue
            figures = musiclink.evaluate(links, truth)
            shares = [len(truth.join(among, on=["usage_id", "work_id"])) / linkable for among in (found, offered)]
            shares += [figures[figure] or 0 for figure in ("recall", "recall_after_review", "review_share")]
            cells = " | ".join(f"{share:.4f}" for share in shares)
            yield f"| {job.name}, {group} | {len(truth):,} | {name} | {cells} | {figures['wrong']} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", type=Path, help="a folder that holds the suites covers and credits")
    parser.add_argument("--vectors", type=Path, required=True, help="keeps each catalogue's vectors for the next run")
    parser.add_argument("--embedder")
    arguments = parser.parse_args()
    covers, credits = suite(arguments.suites / "covers"), suite(arguments.suites / "credits")

    print("| Lines | Count | Blocker | In top 10 | Offered | Linked | After review | Review share | Wrong |")
    for job in (covers, credits, translations(credits.works)):
        print(*sorted(measure(job, arguments.embedder, arguments.vectors)), sep="\n", flush=True)


if __name__ == "__main__":
    main()
