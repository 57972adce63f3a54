"""Measures linking through a local OpenSearch node, and prints the tables of docs/elasticsearch.md.

python benchmarks/elastic.py [--suites DATA/linking] [--large FOLDER] [--works 200000] [--queries 6000]

Each suite has catalogue.csv, dev_usage.csv and dev_truth.csv; FOLDER has catalogue.csv and usage.csv. Speeds count the
processor time of both the client and the server, which is read from /proc.
"""

import argparse
import os
import runpy
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

import musiclink
from musiclink.catalogue.blocking import CANDIDATES
from musiclink.catalogue.elastic import index_catalogue
from musiclink.catalogue.elastic.cluster import Cluster
from musiclink.formats import read_catalogue, read_table, read_usage
from musiclink.normalize import Normalizer

running = runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "search_server.py"))["running"]
NORMALIZER = Normalizer()


def linked_otherwise(here: pl.DataFrame, there: pl.DataFrame) -> int:
    return int(here["match_work_id"].ne_missing(there["match_work_id"]).sum())


def compare_suites(suites: Path, url: str, matcher: str) -> None:
    print("| Suite | Lines | Precision, embedded / cluster | Recall, embedded / cluster | Lines linked otherwise |")
    print("|---|--:|--:|--:|--:|")
    addresses: dict[bytes, str] = {}
    for folder in sorted(suites.iterdir()):
        file, usage = folder / "catalogue.csv", read_table(folder / "dev_usage.csv")
        if file.read_bytes() not in addresses:
            addresses[file.read_bytes()] = index_catalogue(read_catalogue(file), url, folder.name, NORMALIZER)
        here, there = (
            musiclink.link(usage, source, matcher=matcher) for source in (file, addresses[file.read_bytes()])
        )
        scores = [musiclink.evaluate(links, folder / "dev_truth.csv") for links in (here, there)]
        cells = (" / ".join(f"{score[name] or 0:.4f}" for score in scores) for name in ("precision", "recall"))
        print(f"| {folder.name} | {len(usage):,} | {' | '.join(cells)} | {linked_otherwise(here, there)} |", flush=True)


def measure_speed(folder: Path, url: str, server: int, works: int | None, queries: int) -> None:
    def clocks() -> tuple[float, ...]:
        user, system = Path(f"/proc/{server}/stat").read_text().rpartition(")")[2].split()[11:13]
        return time.process_time(), (int(user) + int(system)) / os.sysconf("SC_CLK_TCK"), time.perf_counter()

    @contextmanager
    def timed(step: str, count: int) -> Iterator[None]:
        start = clocks()
        yield
        client, node, wall = (now - then for now, then in zip(clocks(), start, strict=True))
        print(f"| {step} | {count:,} | {client:.1f} | {node:.1f} | {count / (client + node):,.0f} | {wall:.1f} |")

    table, log = read_catalogue(folder / "catalogue.csv"), read_usage(folder / "usage.csv").fields
    table = replace(table, works=table.works.sample(works, seed=0)) if works else table
    # The server compiles its hot code as it runs, so one half of the log warms it up and the other is timed.
    log = log.unique(["title", "artist", "writers"], maintain_order=True).sample(2 * queries, seed=0, shuffle=True)
    index_catalogue(replace(table, works=table.works.head(30_000)), url, "warming", NORMALIZER)
    print("| Step | Count | Client, s | Server, s | A processor-second | Wall, s |\n|---|--:|--:|--:|--:|--:|")
    with timed("Indexing works", len(table.works)):
        address = index_catalogue(table, url, "large", NORMALIZER)
    catalogue = musiclink.Catalogue.open(address)
    musiclink.link(log[:queries], catalogue, matcher="features")
    with timed("Blocking recordings", queries):
        catalogue.blocker.candidates(NORMALIZER.recordings(log[queries:]), CANDIDATES)
    with timed("Linking recordings with `--matcher features`", queries):
        there = musiclink.link(log[queries:], catalogue, matcher="features")
    here = musiclink.link(log[queries:], table.works, matcher="features")
    size = Cluster(url).request("GET", "/large/_stats/store")["_all"]["primaries"]["store"]["size_in_bytes"]
    print(f"\nThe index takes {size / len(table.works):,.0f} bytes a work.")
    print(f"The embedded blocker links {linked_otherwise(here, there)} of these recordings otherwise.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--suites", type=Path)
    parser.add_argument("--matcher", default="cascade")
    parser.add_argument("--large", type=Path)
    parser.add_argument("--works", type=int, help="index only a sample of the large catalogue")
    parser.add_argument("--queries", type=int, default=6000)
    arguments = parser.parse_args()
    with running(heap="1g", flags=()) as (node,):
        if arguments.suites:
            compare_suites(arguments.suites, node.url, arguments.matcher)
        if arguments.large:
            measure_speed(arguments.large, node.url, node.process.pid, arguments.works, arguments.queries)


if __name__ == "__main__":
    main()
