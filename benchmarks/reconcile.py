"""Times the books on generated links. Each run is a process of its own.

python benchmarks/reconcile.py long [--lines 10000000] [--against CHECKOUT]    one long run, beside another checkout's
python benchmarks/reconcile.py year [--lines 1000000]                          twelve months, then explain and verify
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

MUSICLINK = "from musiclink.cli import main; main()"
RECONCILE = ["reconcile", "links.csv", "catalogue.csv", "--shares", "shares.csv", "-q", "-o"]
HEADER = "| | Wall | CPU | Peak memory |\n|---|--:|--:|--:|"


def generate(folder, lines, month=1):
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

    random = np.random.default_rng(month)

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
                date=some(*(f"2025-{month:02}-{day:02}" for day in range(1, 29))),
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


def decide(folder, month):
    """Ten recordings in review are accepted, and two paid ones are moved to another work."""
    links = pl.read_csv(folder / "links.csv", n_rows=50_000, infer_schema=False).unique("isrc", maintain_order=True)
    accepted = links.filter(match_status="review").sample(10, seed=month).with_columns(work_id="match_candidates")
    moved = links.filter(match_status="linked").sample(2, seed=month).with_columns(work_id=pl.lit("W0000042"))
    pl.concat([accepted, moved]).select("title", "artist", "isrc", "work_id").write_csv(folder / "decided.csv")


def measure(name, folder, arguments, checkout=None):
    """Prints a row of HEADER, unless it has no name. Returns the wall and CPU seconds."""
    environment = os.environ | ({"PYTHONPATH": str(checkout.resolve())} if checkout else {})
    started = time.monotonic()
    command = [sys.executable, "-c", MUSICLINK, *arguments]
    process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    said = process.stdout.read().decode()
    _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(said)
    seconds = np.array([time.monotonic() - started, used.ru_utime + used.ru_stime])
    if name:
        print(
            f"| {name} | {seconds[0]:.1f} s | {seconds[1]:.1f} s | {used.ru_maxrss * 1024 / 1e9:.2f} GB |", flush=True
        )
    return seconds


def long_run(folder, options):
    if not (folder / "links.csv").exists():
        apart(generate, folder, options.lines)
    print(f"{options.lines:,} lines, {(folder / 'links.csv').stat().st_size / 1e9:.2f} GB of CSV\n\n{HEADER}")
    checkouts = {"this checkout": None} | ({str(options.against): options.against} if options.against else {})
    for _ in range(options.rounds):
        for name, checkout in checkouts.items():
            measure(name, folder, [*RECONCILE, "out"], checkout)
            shutil.rmtree(folder / "out")
            (folder / "decisions.sqlite").unlink(missing_ok=True)


def year(folder, options):
    for old in folder.iterdir():
        shutil.rmtree(old) if old.is_dir() else old.unlink()
    print(f"{options.lines:,} lines a month\n\n{HEADER}")
    seconds = []
    for month in range(1, 13):
        apart(generate, folder, options.lines, month)
        apart(decide, folder, month)
        measure(None, folder, ["decisions", "import", "decisions.sqlite", "decided.csv", "catalogue.csv", "--overrule"])
        if month == 1:
            # So that the first month does not pay for compiling.
            measure(None, folder, [*RECONCILE, "trial", "--dry-run"])
        seconds.append(measure(f"month {month}", folder, [*RECONCILE, f"2025-{month:02}"]))
    party = pl.read_csv(folder / "shares.csv", n_rows=1)["party"].item()
    for query in (party, "W0000000", "ZZBEN0000001"):
        measure(f"`explain {query}`", folder, ["explain", query])
    measure("`verify`", folder, ["verify"])
    print(
        "\nThe twelfth month took {:.2f} times the first's wall time, and {:.2f} times its CPU.".format(
            *seconds[-1] / seconds[0]
        )
    )
    print(f"The store has {(folder / 'decisions.sqlite').stat().st_size / 1e9:.2f} GB.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=["long", "year"])
    parser.add_argument("--lines", type=int)
    parser.add_argument("--against", type=Path, help="Another checkout, whose dependencies must be installed.")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--folder", type=Path, help="Keep the generated files here.")
    options = parser.parse_args()
    options.lines = options.lines or (10_000_000 if options.job == "long" else 1_000_000)
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.folder or Path(scratch)) / f"{options.job}-{options.lines}"
        folder.mkdir(parents=True, exist_ok=True)
        (long_run if options.job == "long" else year)(folder, options)


if __name__ == "__main__":
    main()
