"""Measures linking through a local OpenSearch node, against the embedded index.

python benchmarks/elastic.py [--suites DATA/linking] [--large FOLDER] [--works 200000]

Each suite has catalogue.csv, dev_usage.csv and dev_truth.csv; FOLDER has catalogue.csv and usage.csv. Speeds count the
processor time of both the client and the server, which is read from /proc.
"""

import argparse
import os
import runpy
import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import polars as pl

import musiclink
from musiclink.catalogue.blocking import CANDIDATES
from musiclink.catalogue.elastic import index_catalogue
from musiclink.catalogue.elastic.cluster import Cluster
from musiclink.formats import read_catalogue, read_table, read_usage
from musiclink.linking.batches import RECORDINGS_PER_BATCH
from musiclink.normalize import Normalizer

running = runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "search_server.py"))["running"]
NORMALIZER = Normalizer()
WARMING_ROUNDS, TIMED_ROUNDS = 3, 3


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


def measure_speed(folder: Path, url: str, server: int, works: int | None) -> None:
    def clocks() -> tuple[float, ...]:
        user, system = Path(f"/proc/{server}/stat").read_text().rpartition(")")[2].split()[11:13]
        return time.process_time(), (int(user) + int(system)) / os.sysconf("SC_CLK_TCK"), time.perf_counter()

    def timed(step: str, work: Callable[[pl.DataFrame], object], rounds: list[pl.DataFrame]) -> None:
        times = []
        for rows in rounds:
            start = clocks()
            work(rows)
            times.append([now - then for now, then in zip(clocks(), start, strict=True)])
        (client, node, wall), count = map(statistics.median, zip(*times, strict=True)), len(rounds[0])
        print(
            f"| {step} | {count:,} | {client:.1f} | {node:.1f} | {count / (client + node):,.0f} | {wall:.1f} |",
            flush=True,
        )

    def blocking(catalogue: musiclink.Catalogue) -> Callable[[pl.DataFrame], pl.DataFrame]:
        return lambda rows: catalogue.blocker.candidates(NORMALIZER.recordings(rows), CANDIDATES)

    table, log = read_catalogue(folder / "catalogue.csv"), read_usage(folder / "usage.csv").fields
    table = replace(table, works=table.works.sample(works, seed=0)) if works else table
    log = log.unique(["title", "artist", "writers"], maintain_order=True)
    # The server compiles its hot code as it runs. Each round has another sample, so that it can reuse no answer.
    samples = [log.sample(RECORDINGS_PER_BATCH, seed=seed) for seed in range(WARMING_ROUNDS + TIMED_ROUNDS + 1)]
    print("| Step | Count | Client, s | Server, s | A processor second | Wall, s |\n|---|--:|--:|--:|--:|--:|")
    timed("Indexing works", lambda _: index_catalogue(table, url, "large", NORMALIZER), [table.works])
    there, here = musiclink.Catalogue.open(f"{url}/large"), musiclink.Catalogue.open(table)
    same = all(blocking(there)(rows).equals(blocking(here)(rows)) for rows in samples[:WARMING_ROUNDS])
    for name, catalogue in (("the cluster", there), ("the embedded index", here)):
        timed(f"Blocking recordings on {name}", blocking(catalogue), samples[WARMING_ROUNDS:-1])
    links = [musiclink.link(samples[-1], here, matcher="features")]
    timed(
        "Linking them on the cluster, `--matcher features`",
        lambda rows: links.append(musiclink.link(rows, there, matcher="features")),
        samples[-1:],
    )
    size = Cluster(url).request("GET", "/large/_stats/store")["_all"]["primaries"]["store"]["size_in_bytes"]
    print(f"\nThe index takes {size / len(table.works):,.0f} bytes a work.")
    print(f"The same candidates and scores: {same}. Recordings linked otherwise: {linked_otherwise(*links)}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--suites", type=Path)
    parser.add_argument("--matcher", default="cascade")
    parser.add_argument("--large", type=Path)
    parser.add_argument("--works", type=int, help="index only a sample of the large catalogue")
    arguments = parser.parse_args()
    with running(heap="1g", flags=()) as (node,):
        if arguments.suites:
            compare_suites(arguments.suites, node.url, arguments.matcher)
        if arguments.large:
            measure_speed(arguments.large, node.url, node.process.pid, arguments.works)


if __name__ == "__main__":
    main()
