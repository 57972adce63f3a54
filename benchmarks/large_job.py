"""Times whole processes, file to file, on a society-sized job, beside a peer. Unix only.

python benchmarks/large_job.py FOLDER [--peer "python splink_peer.py"]

FOLDER holds usage.csv, catalogue.csv and truth.csv. The peer is called with the log, the catalogue and the output.
"""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"
MUSICLINK = Path(sys.executable).with_name("musiclink")


def timed(command: list) -> tuple[float, float]:
    """Seconds, and peak memory in GB."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {shlex.join(map(str, command))}")
    return time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peer")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    usage, catalogue, truth = (arguments.folder / f"{name}.csv" for name in ("usage", "catalogue", "truth"))

    with tempfile.TemporaryDirectory() as scratch:
        index, ours, theirs, other = (Path(scratch) / name for name in ("index", "ours.csv", "theirs.csv", "other.csv"))
        commands = {
            "--help": [MUSICLINK, "--help"],
            "link, the examples": [
                MUSICLINK,
                "link",
                EXAMPLES / "usage_log.csv",
                EXAMPLES / "catalogue.csv",
                "-o",
                other,
            ],
            "index": [MUSICLINK, "index", catalogue, "-o", index],
            "link, from the CSV files": [MUSICLINK, "link", usage, catalogue, "-o", ours],
            "link, from the index": [MUSICLINK, "link", usage, index, "-o", other],
            "link --matcher features, from the index": [
                MUSICLINK,
                "link",
                usage,
                index,
                "-o",
                other,
                "--matcher",
                "features",
            ],
            "lookup, from the index": [MUSICLINK, "lookup", "Home", index, "--writers", "Smith"],
        }
        if arguments.peer:
            commands["the peer"] = [*shlex.split(arguments.peer), usage, catalogue, theirs]
        timed(commands["link, the examples"])  # compiles, if nothing is cached yet
        # Round by round, so that a slow spell of the machine falls on all alike.
        rounds = [[timed(command) for command in commands.values()] for _ in range(arguments.rounds)]

        print("| Command | Seconds, median | Range | Peak memory, GB |\n|---|--:|--:|--:|")
        for name, results in zip(commands, zip(*rounds, strict=True), strict=True):
            seconds, memory = zip(*results, strict=True)
            spread = f"{min(seconds):.2f} to {max(seconds):.2f}"
            print(f"| {name} | {statistics.median(seconds):.2f} | {spread} | {max(memory):.2f} |")
        for name, links in (("musiclink", ours), ("the peer", theirs)):
            if links.exists():
                print(name, end=" ", flush=True)
                subprocess.run([MUSICLINK, "evaluate", links, truth, "--json"], check=True)


if __name__ == "__main__":
    main()
