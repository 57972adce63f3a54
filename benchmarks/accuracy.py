"""Links each suite's dev split with each matcher, and prints the tables of docs/accuracy.md.

python benchmarks/accuracy.py DATA/linking [--large FOLDER] [--matcher cascade features] [--rows 1500]
"""

import argparse
from pathlib import Path

import polars as pl

import musiclink
from musiclink.catalogue.blocking import CANDIDATES
from musiclink.formats import read_table, read_usage

FIGURES = ("precision", "recall", "recall_after_review", "review_share")
BANDS = [0.1, 0.5, 0.9, 0.99]


def blocking_recall(usage: pl.DataFrame, catalogue: musiclink.Catalogue, truth: pl.DataFrame) -> float:
    pairs = catalogue.blocker.candidates(catalogue.normalizer.recordings(read_usage(usage).fields), CANDIDATES)
    found = catalogue.rows(pairs["work"]).select("work_id", usage_id=usage["usage_id"].gather(pairs["recording"]))
    linkable = truth.drop_nulls("work_id")
    return len(linkable.join(found, on=["usage_id", "work_id"])) / len(linkable)


def calibration(links: pl.DataFrame, truth: pl.DataFrame) -> str:
    """For each band of match_score: its mean, and how often the best candidate is right."""
    best = pl.col("match_candidates").str.split("|").list.first()
    judged = links.join(truth, on="usage_id").filter(~best.is_in(pl.col("tolerated").fill_null("").str.split("|")))
    bands = judged.group_by(band=pl.sum_horizontal(pl.col("match_score") >= edge for edge in BANDS)).agg(
        pl.mean("match_score"), right=best.eq_missing(pl.col("work_id")).mean()
    )
    cells = {band: f"{score:.3f} / {right:.3f}" for band, score, right in bands.rows()}
    return " | ".join(cells.get(band, "") for band in range(len(BANDS) + 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "suites", type=Path, help="a folder of folders with catalogue.csv, dev_usage.csv, dev_truth.csv"
    )
    parser.add_argument("--large", type=Path, help="a folder with catalogue.csv, usage.csv and truth.csv")
    parser.add_argument("--matcher", nargs="+", default=["cascade"])
    parser.add_argument("--model", type=Path)
    parser.add_argument("--precision", type=float, default=0.99)
    parser.add_argument("--rows", type=int, help="take only each log's first rows")
    arguments = parser.parse_args()
    jobs = [(folder, "dev_") for folder in sorted(arguments.suites.iterdir())]
    jobs += [(arguments.large, "")] if arguments.large else []

    calibrations = []
    print("| Suite | Matcher | Lines | Wrong | Precision | Recall | After review | Review share | In top 10 |")
    for folder, split in jobs:
        catalogue = musiclink.Catalogue.open(folder / "catalogue.csv")
        usage = read_table(folder / f"{split}usage.csv")[: arguments.rows]
        truth = read_table(folder / f"{split}truth.csv").join(usage, on="usage_id", how="semi")
        in_top = blocking_recall(usage, catalogue, truth)
        for matcher in arguments.matcher:
            links = musiclink.link(
                usage, catalogue, matcher=matcher, model=arguments.model, precision=arguments.precision
            )
            figures = musiclink.evaluate(links, truth)
            shares = " | ".join(f"{figures[name] or 0:.4f}" for name in FIGURES)
            print(f"| {folder.name} | {matcher} | {figures['rows']:,} | {figures['wrong']} | {shares} | {in_top:.4f} |")
            calibrations.append(f"| {folder.name} | {matcher} | {calibration(links, truth)} |")
    print(f"\nMean score / share right, in the bands parted at {BANDS}:", *calibrations, sep="\n")


if __name__ == "__main__":
    main()
