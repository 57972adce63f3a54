"""How well `duplicates` finds works that were registered again, in catalogues whose editors keep each work once.

python benchmarks/duplicate_works.py DATA/linking [--model DIR]
"""

import argparse
import random
from itertools import combinations
from pathlib import Path

import polars as pl

from musiclink.formats import read_table
from musiclink.linking.duplicates import find_duplicates
from musiclink.linking.settings import Settings, open_linker
from musiclink.training import noise

SUITES, SHARE = ("covers", "classical", "eurovision"), 0.1


def registered_again(work: dict[str, str], rng: random.Random) -> dict[str, str | None]:
    """In capitals, with a typo or with a note; and with some of its writers, restyled."""
    title = rng.choice(
        (work["title"], work["title"].upper(), noise.typo(work["title"], rng), work["title"] + " (Live)")
    )
    writers = rng.choice((work["writers"], noise.respelled_credit(work["writers"], rng)))
    return work | {"work_id": work["work_id"] + " again", "title": title, "writers": writers, "performers": None}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", type=Path)
    parser.add_argument("--model", type=Path)
    arguments, rng = parser.parse_args(), random.Random(0)
    for name in SUITES:
        works = read_table(arguments.suites / name / "catalogue.csv")
        twice = works.drop_nulls(["title", "writers"]).sample(fraction=SHARE, seed=0).to_dicts()
        again = pl.DataFrame([registered_again(work, rng) for work in twice], works.schema)
        groups = find_duplicates(open_linker(pl.concat([works, again]), Settings(model=arguments.model)))
        pairs = [
            pair
            for (ids,) in groups.group_by("group").agg("work_id").drop("group").rows()
            for pair in combinations(ids, 2)
        ]
        right = sum(one.removesuffix(" again") == other.removesuffix(" again") for one, other in pairs)
        print(f"{name}: {len(twice)} twins, precision {right / len(pairs):.3f}, recall {right / len(twice):.3f}")


if __name__ == "__main__":
    main()
