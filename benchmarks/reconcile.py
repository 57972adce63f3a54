"""Times `musiclink reconcile` on generated links, beside plain Polars in floats. Each runs in a process of its own.

python benchmarks/reconcile.py [--lines 10000000] [--folder DIR]
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from timing import apart

LINES_PER_WORK, WORKS_PER_PARTY, BATCH = 100, 5, 500_000
SPLITS = ([100], [50, 50], [25, 25, 50], [33.33, 33.33, 33.33], [25, 25, 25, 25], [12.5, 12.5, 25, 20, 30])
UNDER, OVER = [50, 25], [60, 50]

JOIN = """
import polars as pl
links = pl.scan_csv("links.csv", infer_schema=False).filter(match_status="linked")
paid = links.join(pl.scan_csv("shares.csv", infer_schema=False), left_on="match_work_id", right_on="work_id")
paid = paid.with_columns(amount=pl.col("amount").cast(pl.Float64) * pl.col("share").cast(pl.Float64) / 100)
"""
SUM = 'paid.group_by("party", "currency").agg(pl.sum("amount")).sink_csv("out/payable.csv", mkdir=True, lazy=True)'
DETAIL = """paid.select("usage_id", "match_work_id", "party", "share", "currency", "amount").sink_csv(
    "out/lines.csv", mkdir=True, lazy=True)"""
MUSICLINK = "from musiclink.cli import main; main()"
RECONCILE = [MUSICLINK, "reconcile", "links.csv", "catalogue.csv", "--shares", "shares.csv", "-o", "out", "-q"]
JOBS = {
    "musiclink reconcile": RECONCILE,
    "musiclink reconcile --no-line-detail": [*RECONCILE, "--no-line-detail"],
    "Polars: join and sum in floats": [f"{JOIN}pl.collect_all([{SUM}])"],
    "Polars: the same, and the line detail": [f"{JOIN}pl.collect_all([{SUM}, {DETAIL}])"],
}


def generate(folder, lines):
    """A few works get most lines. 94% of recordings are linked; 2% of works are under-claimed and 1% over-claimed."""
    random, count = np.random.default_rng(4), max(lines // LINES_PER_WORK, 100)
    number = pl.int_range(count)
    works = pl.select(
        work_id=pl.format("W{}", number.cast(pl.String).str.zfill(7)),
        title=pl.format("Song of the {} Lanterns", number),
        writers=pl.format("Writer Number {}|Writer Number {}", number, number // 3),
    )
    works.write_csv(folder / "catalogue.csv")
    kinds = random.choice(len(SPLITS) + 2, count, p=[0.97 / len(SPLITS)] * len(SPLITS) + [0.02, 0.01])
    splits = pl.Series([[float(share) for share in split] for split in (*SPLITS, UNDER, OVER)])
    shares = works.select("work_id", share=splits.gather(kinds)).explode("share")
    parties = pl.Series(random.integers(count // WORKS_PER_PARTY, size=shares.height))
    shares.with_columns(party="Rights Holder " + parties.cast(pl.String)).write_csv(folder / "shares.csv")

    def some(*values):
        return pl.Series(values).gather(random.integers(len(values), size=size))

    with (folder / "links.csv").open("wb") as file:
        for start in range(0, lines, BATCH):
            size = min(BATCH, lines - start)
            work = (random.random(size) ** 3 * count).astype(np.int64)
            recording = pl.Series(work * 3 + random.integers(3, size=size))
            fate = pl.lit(recording * 7919 % 100)
            status = pl.when(fate < 94).then(pl.lit("linked")).when(fate < 97).then(pl.lit("review"))
            micros = random.integers(1, 5_000_000, size) * np.where(random.random(size) < 0.005, -1, 1)
            works[work].select(
                usage_id=pl.int_range(start, start + size),
                title="title",
                artist="Act " + (recording // 7).cast(pl.String),
                isrc="ZZBEN" + (recording + 1).cast(pl.String).str.zfill(7),
                plays=random.integers(1, 2000, size),
                amount=pl.Series(micros).cast(pl.Decimal(18, 6)) / 1_000_000,
                currency=some("EUR", "EUR", "EUR", "USD"),
                territory=some("DE", "FR", "GB", "US", "JP"),
                date=some(*(f"2025-01-{day:02}" for day in range(1, 32))),
                source=some("Streamly", "Tunebox", "Radio One"),
                match_status=status.otherwise(pl.lit("unmatched")),
                match_work_id=pl.when(fate < 94).then("work_id"),
                match_iswc=pl.lit(None, pl.String),
                match_title=pl.when(fate < 94).then("title"),
                match_writers=pl.when(fate < 94).then("writers"),
                match_score=pl.lit(0.9987),
                match_candidates="work_id",
                match_method=pl.lit("features"),
                match_reason=pl.format('Against "{}" ({}), the title is the same.', "title", "work_id"),
            ).write_csv(file, include_header=start == 0)


def measure(folder, arguments):
    """Wall seconds, CPU seconds, peak resident GB and GB written."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    started = time.monotonic()
    process = subprocess.Popen([sys.executable, "-c", *arguments], cwd=folder)
    _, status, used = os.wait4(process.pid, 0)
    wall = time.monotonic() - started
    if status:
        sys.exit("The job failed.")
    written = sum(path.stat().st_size for path in (folder / "out").rglob("*"))
    return wall, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e9, written / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=10_000_000)
    parser.add_argument("--folder", type=Path, help="Keep the generated files here, and use them again.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.folder or Path(scratch)) / f"reconcile-{options.lines}"
        if not folder.exists():
            folder.mkdir(parents=True)
            apart(generate, folder, options.lines)
        print(f"{options.lines:,} lines, {(folder / 'links.csv').stat().st_size / 1e9:.2f} GB of CSV\n")
        print("| | Wall | CPU | Peak memory | Written |\n|---|--:|--:|--:|--:|")
        for name, arguments in JOBS.items():
            print("| {} | {:.1f} s | {:.1f} s | {:.2f} GB | {:.2f} GB |".format(name, *measure(folder, arguments)))


if __name__ == "__main__":
    main()
