"""Times indexing, updating and linking at national scale, one run each.

python benchmarks/scale.py CATALOGUE LOG... [--spark MASTER]
"""

import argparse
import tempfile
from pathlib import Path

import polars as pl
from timing import MUSICLINK, apart, timed

CHANGES = 10_000


def write_changes(catalogue: Path, folder: Path) -> None:
    """Of CHANGES works from all over the catalogue, 40% are retitled, 40% come again as new works, and 20% go."""
    works = pl.scan_csv(catalogue, infer_schema=False)
    step = works.select(pl.len()).collect().item() // CHANGES
    some = works.gather_every(step).head(CHANGES).collect(engine="streaming")
    changed, added, withdrawn = some.iter_slices(CHANGES * 2 // 5)
    added = added.with_columns(pl.col("work_id") + "N", iswc=pl.lit(None, pl.String))
    pl.concat([changed.with_columns(pl.col("title") + " Again"), added]).write_csv(folder / "changes.csv")
    withdrawn.select("work_id").write_csv(folder / "withdrawn.csv")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("catalogue", type=Path)
    parser.add_argument("logs", type=Path, nargs="*")
    parser.add_argument("--spark", help="also link the first log on this master")
    arguments = parser.parse_args()

    def show(name: str, *command: object) -> None:
        print("| {} | {:.1f} | {:.2f} |".format(name, *timed([MUSICLINK, *command])), flush=True)

    with tempfile.TemporaryDirectory() as name:
        scratch, index = Path(name), Path(name) / "index"
        print("| Step | Seconds | Peak memory, GB |\n|---|--:|--:|")
        show("index", "index", arguments.catalogue, "-o", index)
        print(f"| the index takes {sum(file.stat().st_size for file in index.iterdir()) / 1e9:.2f} GB | | |")
        for log in arguments.logs:
            show(f"link {log}", "link", log, index, "-o", scratch / "links.csv")
        if arguments.spark:
            show("on Spark", "link", arguments.logs[0], index, "-o", scratch / "links.csv", "--spark", arguments.spark)
        show("lookup", "lookup", "Home", index)
        apart(write_changes, arguments.catalogue, scratch)
        changes = (scratch / "changes.csv", "--withdraw", scratch / "withdrawn.csv")
        show(f"update {CHANGES:,} works", "index", *changes, "-o", index, "--update")
        show("lookup, after the update", "lookup", "Home", index)


if __name__ == "__main__":
    main()
