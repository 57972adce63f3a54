"""Times the review page's requests, over HTTP, with a long queue and a large catalogue.

    python benchmarks/review.py CATALOGUE [--recordings 100000] [--past 100000]

CATALOGUE is a file or a saved index. The queue is made of recordings of its own works, linked and then all marked for
review; the store starts with as many past links to other works.
"""

import argparse
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from serving import Client, served
from timing import MUSICLINK

import musiclink

ROUNDS = 60


def write_job(catalogue: musiclink.Catalogue, recordings: int, past: int, folder: Path) -> None:
    random = np.random.default_rng(0)
    works = catalogue.rows(random.choice(len(catalogue), recordings + past, replace=False))
    lines = works.select("title", "writers", "work_id", artist=pl.format("Act {}", pl.int_range(pl.len())))
    lines[recordings:].write_csv(folder / "past.csv")
    cents = pl.Series(random.zipf(1.5, recordings) % 10**6)
    log = lines[:recordings].drop("work_id").with_columns(amount=pl.format("{}.25", cents), currency=pl.lit("EUR"))
    links = musiclink.link(log, catalogue, matcher="features")
    links.with_columns(match_status=pl.lit("review"), match_work_id=None).write_csv(folder / "links.csv")


def work_through_queue(client: Client) -> dict[str, list[float]]:
    seconds = defaultdict(list)

    def ask(label: str, request: str, **values: object) -> dict:
        answer, taken = client.post(f"/review/{request}", {"reviewer": "benchmark"} | values)
        seconds[label].append(taken)
        return answer

    for _ in range(ROUNDS):
        question = ask("the list, after a decision", "list")["rows"][0]["question"]
        ask("a card", "open", question=question, is_ahead=True)
        card = ask("a card that the page has asked for ahead", "first", questions=[question])
        recording, work = card["recordings"][0], card["candidates"][0]
        ask("the list, filtered by text", "list", text=recording["title"][:12], currency="EUR")
        ask("search by title", "search", text=recording["title"])
        ask("search by name", "search", text=(work["writers"] or "").split("|")[0])
        ask("search by identifier", "search", text=work["iswc"] or work["work_id"])
        accept = {"kind": "accept", "items": [recording["item"]], "work_ids": [work["work_id"]]}
        decision = {"choices": [accept], "seen": card["seen"]}
        ask("undo", "undo", numbers=ask("accept", "decide", **decision)["numbers"])
        ask("accept", "decide", **decision)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalogue")
    parser.add_argument("--recordings", type=int, default=100_000)
    parser.add_argument("--past", type=int, default=100_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, catalogue = Path(scratch), musiclink.Catalogue.open(given.catalogue)
        index, store = folder / "index", folder / "decisions.sqlite"
        catalogue.save(index)
        write_job(catalogue, given.recordings, given.past, folder)
        started = time.perf_counter()
        importing = (MUSICLINK, "decisions", "import", store, folder / "past.csv", index, "--skip-faulty")
        subprocess.run(importing, check=True, capture_output=True)
        print(f"{len(catalogue):,} works. Importing {given.past:,} past links: {time.perf_counter() - started:.1f} s")

        with served("review", folder / "links.csv", index, "--decisions", store) as (client, server):
            seconds = work_through_queue(client)
            print(f"The server's memory: {server.memory_info().rss / 2**20:,.0f} MB\n")
    print("| Request | Median, ms | 95th percentile | Slowest |\n|---|--:|--:|--:|")
    for label, times in seconds.items():
        print(f"| {label} | {' | '.join(f'{1000 * value:.0f}' for value in np.percentile(times, (50, 95, 100)))} |")


if __name__ == "__main__":
    main()
