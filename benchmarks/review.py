"""Times the review page's requests, over HTTP, with a long queue and a large catalogue.

    python benchmarks/review.py CATALOGUE [--recordings 100000] [--past 100000]

CATALOGUE is a file or a saved index. The queue is made of recordings of its own works, linked and then all marked for
review; the store starts with as many past links to other works. Linux only.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import polars as pl

import musiclink

MUSICLINK = (sys.executable, "-c", "from musiclink.cli import main; main()")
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


def work_through_queue(url: str) -> dict[str, list[float]]:
    seconds = defaultdict(list)

    def ask(label: str, request: str, **values: object) -> dict:
        started = time.perf_counter()
        with urlopen(url + request, json.dumps({"reviewer": "benchmark"} | values).encode()) as response:
            answer = json.load(response)
        seconds[label].append(time.perf_counter() - started)
        return answer

    unfiltered = {"view": "review", "text": "", "source": "", "currency": "", "start": 0}
    for turn in range(ROUNDS):
        page = ask("a page of the queue", "items", **unfiltered | {"start": turn * 10})
        item = page["items"][0]["item"]
        card = ask("a recording with its candidates", "card", item=item)
        ask("the same, when the page has asked ahead", "card", item=item)
        title, work = card["title"], card["candidates"][0]["work"]
        name = (work["writers"] or "").split("|")[0]
        ask("the queue, filtered by text", "items", **unfiltered | {"text": title[:12], "currency": "EUR"})
        ask("search by title", "search", item=item, title=title, name="")
        ask("search by title and name", "search", item=item, title="love", name=name)
        ask("search by name", "search", item=item, title="", name=name)
        ask("search by identifier", "search", item=item, title=work["iswc"] or work["work_id"], name="")
        decision = {"item": item, "work_ids": [work["work_id"]], "note": "", "seen": card["seen"]}
        for kind in ("reject", "not in catalogue"):
            ask("undo", "undo", item=item, numbers=ask(kind, "decide", kind=kind, **decision)["numbers"])
        ask("accept", "decide", kind="accept", **decision)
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
        importing = (*MUSICLINK, "decisions", "import", store, folder / "past.csv", index, "--skip-faulty")
        subprocess.run(importing, check=True, capture_output=True)
        print(f"{len(catalogue):,} works. Importing {given.past:,} past links: {time.perf_counter() - started:.1f} s")

        started = time.perf_counter()
        serving = (*MUSICLINK, "review", folder / "links.csv", index, "--decisions", store)
        with subprocess.Popen(serving, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
            try:
                url = server.stdout.readline().strip()
                print(f"Starting with {given.recordings:,} recordings: {time.perf_counter() - started:.1f} s")
                seconds = work_through_queue(url)
                peak = Path(f"/proc/{server.pid}/status").read_text().split("VmHWM:")[1].split()[0]
            finally:
                server.terminate()
    print(f"The server's peak memory: {int(peak) / 1024:,.0f} MB\n")
    print("| Request | Median, ms | 95th percentile | Slowest |\n|---|--:|--:|--:|")
    for label, times in seconds.items():
        print(f"| {label} | {' | '.join(f'{1000 * value:.0f}' for value in np.percentile(times, (50, 95, 100)))} |")


if __name__ == "__main__":
    main()
