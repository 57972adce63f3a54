"""Times the first `link` after installing, which compiles the kernels, and the second, which finds them compiled.

python benchmarks/first_link.py [--against CHECKOUT]
"""

import argparse
import os
import resource
import statistics
import tempfile
from pathlib import Path

from timing import MUSICLINK, timed

ROOT = Path(__file__).resolve().parents[1]


def link_seconds(checkout: Path, scratch: Path, kernels: str) -> tuple[float, float]:
    """On the clock, and of the processor."""
    # pip compiles Python's bytecode as it installs, so the runs share theirs.
    os.environ |= {"PYTHONPYCACHEPREFIX": str(scratch / "bytecode"), "PYTHONDONTWRITEBYTECODE": ""}
    os.environ |= {"PYTHONPATH": str(checkout), "NUMBA_CACHE_DIR": str(scratch / kernels)}
    files = ROOT / "examples" / "usage_log.csv", ROOT / "examples" / "catalogue.csv"
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    seconds, _ = timed([MUSICLINK, "link", *files, "-o", scratch / "links.csv"])
    return seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--against", type=Path, help="another checkout, to time in turn with this one")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    checkouts = [ROOT, *filter(None, [arguments.against])]
    times: dict[tuple[Path, str], list[tuple[float, float]]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for checkout in checkouts:
            link_seconds(checkout, Path(scratch), "warm-up")
        for number in range(arguments.rounds):
            for checkout in checkouts:
                for run in ("first", "second"):
                    times.setdefault((checkout, run), []).append(link_seconds(checkout, Path(scratch), str(number)))
    print("| Checkout | Run | Median seconds | Of the processor |\n|---|---|--:|--:|")
    for (checkout, run), rounds in times.items():
        clock, processor = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {checkout.name} | {run} | {clock:.1f} | {processor:.1f} |")


if __name__ == "__main__":
    main()
