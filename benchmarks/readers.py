"""Times each reader on generated files of a usual size and of ten times that.

    python benchmarks/readers.py [--only cwr] [--scale 2] [--against CHECKOUT]

Each reading has a process of its own, so that its peak memory is its own. Linux only.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import polars as pl

from musiclink.formats import read_catalogue, read_shares, read_table, read_usage, write_table

EXAMPLES = Path(__file__).parents[1] / "examples" / "formats"
REPEATS, SECONDS_FOR_REPEATS = 5, 1.5


def table(rows: int) -> pl.DataFrame:
    """Serves as a catalogue. One name in seven has an accent, and every credit needs quoting."""
    number = pl.int_range(rows)
    return pl.select(
        work_id=pl.format("W{}", number),
        title=pl.format("Paper Lanterns No. {}", number * 7919 % 100_003),
        artist=pl.when(number % 7 == 0).then(pl.lit("Les Marées Basses")).otherwise(pl.lit("The Low Tides")),
        writers=pl.format("Okafor, Mira | Teo Lindqvist {}", number % 5_000),
        isrc=pl.format("ZZHS1{}", number % 9_000_000 + 1_000_000),
    )


def log(rows: int) -> pl.DataFrame:
    plays = pl.int_range(rows) % 977
    return (
        table(rows).drop("work_id").with_columns(plays=plays, amount=pl.format("0.00{}", plays), currency=pl.lit("EUR"))
    )


def repeated(lines: list[str], total: int, *ids: str) -> str:
    """An example's lines over and over, with the `ids` in them made unique and kept as long where fields are fixed."""
    text, copies = "".join(lines), []
    for copy in range(total // len(lines)):
        copies.append(text)
        for old in ids:
            copies[-1] = copies[-1].replace(old, f"{old.strip()}-{copy}".ljust(len(old)))
    return "".join(copies)


def example(name: str) -> list[str]:
    return (EXAMPLES / name).read_text(encoding="utf-8").splitlines(keepends=True)


def write_cwr(lines: int, path: Path) -> None:
    cwr = example("registrations.V21")
    path.write_text("".join([*cwr[:2], repeated(cwr[2:-2], lines, f"{'HS001':14}", f"{'HS002':14}"), *cwr[-2:]]))


def write_dsr(lines: int, path: Path) -> None:
    dsr = example("report.tsv")
    block = [line.replace("\t1\t", "\tBLOCK\t", 1) for line in dsr[3:-1]]
    path.write_text("".join([*dsr[:3], repeated(block, lines, "BLOCK"), dsr[-1]]))


def write_bwarm(lines: int, path: Path) -> None:
    path.mkdir()
    files = {file.name: example(f"bwarm/{file.name}") for file in (EXAMPLES / "bwarm").iterdir()}
    copies = lines // sum(map(len, files.values()))
    for name, text in files.items():
        (path / name).write_text(repeated(text, copies * len(text), "HS001", "HS002", "W1", "W2", "P1", "R1"))


def plain_polars(path: str) -> pl.DataFrame:
    return pl.read_csv(path, infer_schema=False)


def write_log(rows: int, path: Path) -> None:
    write_table(log(rows), path)


def write_log_with_gaps(rows: int, path: Path) -> None:
    """One line in five has nothing but a title, as a subtotal has."""
    number = pl.int_range(pl.len())
    kept = {"artist": number % 3 > 0, "writers": number % 4 == 1, "isrc": number % 5 == 1}
    log(rows).with_columns(pl.when(is_kept).then(name) for name, is_kept in kept.items()).write_csv(path)


def write_irregular_log(rows: int, path: Path) -> None:
    path.write_text(log(rows).write_csv() + 'Salt Road 12" Mix,The Low Tides,,,1,1,EUR\n', encoding="utf-8")


# The usual number of lines, the file's name, what writes it and what reads it.
CASES: dict[str, tuple[int, str, Callable[[int, Path], object], Callable[[str], object]]] = {
    "CSV log, plain Polars": (200_000, "log.csv", write_log, plain_polars),
    "CSV log, as a table": (200_000, "log.csv", write_log, read_table),
    "CSV log": (200_000, "log.csv", write_log, read_usage),
    "CSV catalogue, plain Polars": (200_000, "works.csv", lambda rows, path: table(rows).write_csv(path), plain_polars),
    "CSV catalogue": (200_000, "works.csv", lambda rows, path: table(rows).write_csv(path), read_catalogue),
    "CSV log, credits missing": (200_000, "gaps.csv", write_log_with_gaps, read_usage),
    "CSV log, irregular quoting": (20_000, "irregular.csv", write_irregular_log, read_usage),
    "Parquet log": (200_000, "log.parquet", write_log, read_usage),
    "JSON Lines log": (10_000, "log.jsonl", lambda rows, path: log(rows).write_ndjson(path), read_usage),
    "xlsx log": (3_000, "log.xlsx", write_log, read_usage),
    "CWR works": (100_000, "works.V21", write_cwr, read_catalogue),
    "CWR shares": (20_000, "shares.V21", write_cwr, read_shares),
    "DSR": (20_000, "report.tsv", write_dsr, read_usage),
    "BWARM": (50_000, "bwarm", write_bwarm, read_catalogue),
}


def memory_megabytes(measure: str) -> float:
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[measure].split()[0]) / 1024


def measure(case: str, path: str) -> dict[str, float]:
    """The best of a few readings, and how far the first raised the process's memory."""
    before, peak = memory_megabytes("VmRSS"), 0.0
    timings: list[tuple[float, float]] = []
    while len(timings) < REPEATS and sum(seconds for seconds, _ in timings) < SECONDS_FOR_REPEATS:
        start, cpu_start = time.perf_counter(), time.process_time()
        CASES[case][3](path)
        timings.append((time.perf_counter() - start, time.process_time() - cpu_start))
        peak = peak or memory_megabytes("VmHWM")
    seconds, cpu = map(min, zip(*timings, strict=True))
    return {"seconds": seconds, "cpu": cpu, "memory": peak - before}


def measured(case: str, path: Path, checkout: str | None = None) -> dict[str, float]:
    environment = os.environ | ({"PYTHONPATH": checkout} if checkout else {})
    command = [sys.executable, __file__, "--measure", case, str(path)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, env=environment).stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the cases with this in their name")
    parser.add_argument("--scale", type=float, default=1, help="multiply every size by this")
    parser.add_argument("--against", metavar="CHECKOUT", help="also give the CPU seconds of the code in this folder")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure(*arguments.measure)))
        return
    other = " CPU seconds, other code |" if arguments.against else ""
    print(f"| Reader | Lines | Seconds | CPU seconds | Memory, MB |{other} Lines a second, larger file |")
    print("|---|--:|--:|--:|--:|--:|" + "--:|" * bool(other))
    with tempfile.TemporaryDirectory() as folder:
        for case, (usual, name, write, _) in CASES.items():
            if arguments.only.lower() not in case.lower():
                continue
            sizes, results = [int(usual * arguments.scale * times) for times in (1, 10)], []
            for size in sizes:
                path = Path(folder) / f"{size}-{name}"
                if not path.exists():
                    write(size, path)
                results.append(measured(case, path))
                if arguments.against:
                    results[-1]["other"] = measured(case, path, arguments.against)["cpu"]
            forms = {"seconds": ".3f", "cpu": ".3f", "memory": ",.0f"} | ({"other": ".3f"} if arguments.against else {})
            pairs = [" / ".join(format(result[key], form) for result in results) for key, form in forms.items()]
            rate = round(sizes[1] / results[1]["seconds"], -3)
            print(f"| {case} | {sizes[0]:,} / {sizes[1]:,} | {' | '.join(pairs)} | {rate:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
