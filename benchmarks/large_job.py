"""Times whole processes, file to file, on the examples and on a society-sized job, beside a peer. Unix only.

python benchmarks/large_job.py FOLDER [--peer "python splink_peer.py"]

FOLDER holds usage.csv, catalogue.csv and truth.csv. The peer is called with the log, the catalogue and the output.
"""

import argparse
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl
from timing import MUSICLINK, apart, timed

EXAMPLES = Path(__file__).parents[1] / "examples"
FROM_PYTHON = "import sys, polars, musiclink; musiclink.link(polars.read_csv(sys.argv[1]), sys.argv[2])"


def commands_on(usage: Path, catalogue: Path, truth: Path, shares: Path, folder: Path) -> dict[str, list]:
    """Every command that needs no extra, in an order in which each finds what it reads."""
    index, links, other = folder / "index", folder / "links.csv", folder / "other.csv"
    arguments = {
        "`check` on the catalogue": ["check", catalogue],
        "`index`": ["index", catalogue, "-o", index],
        "`link`, from the CSV files": ["link", usage, catalogue, "-o", links],
        "`link`, from the index": ["link", usage, index, "-o", other],
        "the same, with `--report`": ["link", usage, index, "-o", other, "--report", folder / "report.html"],
        "`lookup`": ["lookup", "Home", index, "--writers", "Smith"],
        "`evaluate`": ["evaluate", links, truth],
        "`pairs --sample 1000`": ["pairs", usage, index, "--sample", "1000", "-o", folder / "pairs.csv"],
        "`reconcile`": ["reconcile", links, index, "--shares", shares, "--no-decisions", "-o", folder / "money"],
    }
    return {name: [MUSICLINK, *rest] for name, rest in arguments.items()} | {
        "`musiclink.link` on a frame": [sys.executable, "-c", FROM_PYTHON, usage, index]
    }


def write_shares(catalogue: Path, path: Path) -> None:
    """All of each work goes to one of 2,000 parties."""
    party = pl.format("Party {}", pl.int_range(pl.len()) % 2000)
    pl.scan_csv(catalogue, infer_schema=False).select("work_id", party=party, share=100).sink_csv(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peer")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    large = [arguments.folder / f"{name}.csv" for name in ("usage", "catalogue", "truth")]
    small = [EXAMPLES / f"{name}.csv" for name in ("usage_log", "catalogue", "truth")]

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        jobs = {}
        for size, (usage, catalogue, truth) in {"small": small, "large": large}.items():
            (folder := scratch / size).mkdir()
            apart(write_shares, catalogue, folder / "shares.csv")
            jobs[size] = commands_on(usage, catalogue, truth, folder / "shares.csv", folder)
            if arguments.peer:
                jobs[size]["the peer"] = [*shlex.split(arguments.peer), usage, catalogue, folder / "peer.csv"]

        def one_round(size: str) -> list[tuple[float, float]]:
            (scratch / size / "pairs.csv").unlink(missing_ok=True)
            shutil.rmtree(scratch / size / "money", ignore_errors=True)
            return [timed(command) for command in jobs[size].values()]

        # Round by round, so that a slow spell of the machine falls on all alike. The first also compiles, if need be.
        rounds = [(one_round("small"), one_round("large")) for _ in range(arguments.rounds)]
        print("| Command | Examples, s | Large job, s | Its range | Its peak memory, GB |\n|---|--:|--:|--:|--:|")
        for at, command in enumerate(jobs["large"]):
            brief = statistics.median(of_small[at][0] for of_small, _ in rounds)
            seconds, memory = zip(*(of_large[at] for _, of_large in rounds), strict=True)
            spread = f"{min(seconds):.1f} to {max(seconds):.1f}"
            print(f"| {command} | {brief:.2f} | {statistics.median(seconds):.1f} | {spread} | {max(memory):.2f} |")
        for links in (scratch / "large" / "links.csv", scratch / "large" / "peer.csv"):
            if links.exists():
                print(links.stem, end=" ", flush=True)
                subprocess.run([MUSICLINK, "evaluate", links, large[2], "--json"], check=True)


if __name__ == "__main__":
    main()
