"""Times `musiclink serve` over HTTP, and checks its answers against `musiclink link`.

    python benchmarks/serve.py USAGE CATALOGUE [--seconds 120] [--batch 1000] [--decisions FILE]

CATALOGUE is a file or a saved index. The clients run on the same machine, and go through the log's lines in turn.
"""

import argparse
import itertools
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
from serving import Client, served

import musiclink
from musiclink.formats import read_table

CLIENTS, CHECKED_SINGLY = 8, 20


def load(client: Client, server: psutil.Process, requests: Iterator[list], clients: int, seconds: float) -> str:
    def keep_asking(own: Client) -> list[tuple[int, float]]:
        answered = []
        while time.perf_counter() < started + seconds:
            answer, taken = own.post("/v1/link", {"lines": next(requests)})
            answered.append((len(answer["lines"]), taken))
        return answered

    started, busy, memory = time.perf_counter(), sum(server.cpu_times()[:2]), []
    with ThreadPoolExecutor(clients) as pool:
        results = pool.map(keep_asking, [client.another() for _ in range(clients)])
        for _ in range(4):
            time.sleep(seconds / 4)
            # Less the index's files, which the system maps as they are read and takes back when it needs to.
            memory.append((server.memory_info().rss - server.memory_info().shared) / 2**20)
        sizes, times = np.array([one for result in results for one in result]).T
    rate, cost = sizes.sum() / (time.perf_counter() - started), (sum(server.cpu_times()[:2]) - busy) / len(sizes)
    figures = (clients, rate, *np.percentile(1000 * times, (50, 95)), 1000 * cost)
    return f"| {' | '.join(f'{one:,.0f}' for one in figures)} | {', '.join(f'{one:.0f}' for one in memory)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("usage")
    parser.add_argument("catalogue")
    parser.add_argument("--seconds", type=float, default=120, help="for eight clients; one client gets a quarter")
    parser.add_argument("--batch", type=int, default=1000)
    parser.add_argument("--decisions")
    given = parser.parse_args()
    lines = read_table(given.usage).to_dicts()
    singles = [[line] for line in lines]
    new_lines = itertools.cycle(singles)
    batches = [lines[start : start + given.batch] for start in range(0, len(lines), given.batch)]
    store = ("--decisions", given.decisions) if given.decisions else ("--no-decisions",)

    with served("serve", given.catalogue, *store) as (client, server):
        checked = [batches[0], *singles[-CHECKED_SINGLY:]]
        answers = [client.post("/v1/link", {"lines": request})[0]["lines"] for request in checked]
        print("| Requests | Clients | Lines a second | Median, ms | 95th percentile", end=" ")
        print("| Processor ms a request | Memory by quarter, MB |\n|---|--:|--:|--:|--:|--:|---|")
        # The server keeps its latest answers to short requests, so only the first row may repeat a line.
        for label, requests, clients, share in (
            ("one line, asked before", itertools.cycle(checked[1:]), CLIENTS, 1 / 8),
            ("one new line", new_lines, 1, 1 / 4),
            ("one new line", new_lines, CLIENTS, 1),
            (f"{given.batch:,} lines", itertools.cycle(batches), CLIENTS, 1),
        ):
            print(f"| {label}", load(client, server, requests, clients, share * given.seconds), flush=True)

    catalogue = musiclink.Catalogue.open(given.catalogue)
    if answers != [musiclink.link(request, catalogue, decisions=given.decisions) for request in checked]:
        sys.exit("The answers differ from those of link.")
    print(f"No error. A batch and {CHECKED_SINGLY} single lines were answered as by link.")


if __name__ == "__main__":
    main()
