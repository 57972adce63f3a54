"""Trains the model in models/default from the train splits of the linking suites. See models/README.md."""

import argparse
import time
from itertools import chain
from pathlib import Path

from musiclink.formats import read_table
from musiclink.matching.model import Model
from musiclink.matching.rarity import Rarity
from musiclink.normalize import Normalizer
from musiclink.training.augment import Augmenter
from musiclink.training.finetune import Recipe
from musiclink.training.jobs import Job
from musiclink.training.trainer import recalibrate, train

STARTED = time.monotonic()


def report(step: str, done: int, total: int | None) -> None:
    if done % 50 == 0 or done == total:
        print(f"{time.monotonic() - STARTED:6.0f} s  {step}  {done}/{total or '?'}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds linking/ and pools/")
    parser.add_argument("output", type=Path)
    parser.add_argument("--checkpoint", type=Path, help="a file to save fine-tuning in, and to resume it from")
    parser.add_argument("--keep-transformer", type=Path, metavar="MODEL", help="refit all else around this model's")
    parser.add_argument(
        "--recalibrate", type=Path, metavar="MODEL", help="only calibrate this model's transformer anew"
    )
    arguments = parser.parse_args()

    normalizer = Normalizer()
    titles, names = (read_table(arguments.data / "pools" / name) for name in ("titles.csv", "names.csv"))

    def suite(name: str) -> Job:
        files = (
            arguments.data / "linking" / name / file for file in ("train_usage.csv", "catalogue.csv", "train_truth.csv")
        )
        return Job.read(name, *files, normalizer)

    augmenter = Augmenter(titles, names)
    jobs = chain(augmenter.songs([suite("credits"), suite("streams")]), augmenter.movements(suite("classical")))
    if arguments.recalibrate:
        recalibrate(jobs, Model.load(arguments.recalibrate), arguments.output, report)
        return
    train(
        jobs,
        Rarity.learn(titles["title"], names, normalizer),
        arguments.output,
        transformer=arguments.keep_transformer or Recipe(),
        other_texts=[*titles["title"].drop_nulls(), *names["name"].drop_nulls()],
        checkpoint=arguments.checkpoint,
        progress=report,
    )


if __name__ == "__main__":
    main()
