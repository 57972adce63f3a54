"""Rebuilds a model folder from the train splits of the linking suites. `make model` calls it; see models/README.md."""

import argparse
import hashlib
import time
from dataclasses import replace
from itertools import chain
from pathlib import Path

import polars as pl

from musiclink.core.batch_store import FolderBatchStore
from musiclink.core.digests import digest_of
from musiclink.formats import read_table
from musiclink.matching.rarity import Rarity
from musiclink.normalize import Normalizer
from musiclink.training import mixture
from musiclink.training.augment import Augmenter
from musiclink.training.finetune import Recipe
from musiclink.training.jobs import Job
from musiclink.training.phrases import made_up_titles, word_lists
from musiclink.training.trainer import train

ROOT = Path(__file__).parent.parent
SUITES = ("credits", "streams", "classical", "bilibili", "sekai")
SUITE_FILES = ("train_usage.csv", "catalogue.csv", "train_truth.csv")
FILES = (
    "pools/titles.csv",
    "pools/names.csv",
    *(f"linking/{suite}/{name}" for suite in SUITES for name in SUITE_FILES),
)
STARTED = time.monotonic()


def report(step: str, done: int, total: int | None) -> None:
    if done % (500 if total else 50) == 0 or done == total:
        print(f"{time.monotonic() - STARTED:6.0f} s  {step}  {done}/{total or '?'}", flush=True)


def check(data: Path, record: Path) -> str:
    """The files' checksums, as sha256sum prints them. They are recorded if there is no record yet."""
    if missing := [name for name in FILES if not (data / name).is_file()]:
        raise SystemExit(f"{data}: lacks {missing[0]}.")
    sums = [f"{hashlib.sha256((data / name).read_bytes()).hexdigest()}  {name}\n" for name in FILES]
    if not record.exists():
        record.write_text("".join(sums))
    if changed := [line.split()[1] for line in sums if line not in record.read_text()]:
        raise SystemExit(
            f"{data / changed[0]}: is not the file that {record} records. Delete that to train on new data."
        )
    return "".join(sums)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds linking/ and pools/")
    parser.add_argument("--output", type=Path, default=ROOT / "models/default")
    parser.add_argument("--checksums", type=Path, default=ROOT / "models/data.sha256")
    parser.add_argument("--checkpoints", type=Path, default=ROOT / "build/model", help="to resume from")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep-transformer", type=Path, metavar="MODEL", help="fit all else around this model's")
    parser.add_argument("--encoder", default=Recipe.encoder)
    parser.add_argument("--pairs", type=int, default=Recipe.pairs, help="to fine-tune on, all epochs together")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="for a trial: take only every Nth job")
    arguments = parser.parse_args()

    sums, normalizer = check(arguments.data, arguments.checksums), Normalizer()
    titles, names = (read_table(arguments.data / name) for name in FILES[:2])
    credits, streams, classical, *foreign = (
        Job.read(suite, *(arguments.data / "linking" / suite / name for name in SUITE_FILES), normalizer)
        for suite in SUITES
    )
    make = Augmenter(titles, names, arguments.seed)
    jobs = chain(
        mixture.songs(make, credits, streams),
        mixture.movements(make, classical),
        *(mixture.other_scripts(make, job) for job in foreign),
    )
    recipe = replace(Recipe(), encoder=arguments.encoder, pairs=arguments.pairs, seed=arguments.seed)
    phrases = titles["title"]
    if not arguments.keep_transformer:
        phrases = pl.concat([phrases, made_up_titles(word_lists(), recipe.pairs * recipe.titles_per_pair, recipe.seed)])
    # Named by all that the trees hang on, so that a change to the code or the data starts afresh.
    code = [path.read_text() for path in sorted((ROOT / "musiclink").rglob("*.py"))]
    folder = arguments.checkpoints / digest_of(
        repr((sums, normalizer.fingerprint, code, arguments.seed, arguments.every))
    )
    folder.mkdir(parents=True, exist_ok=True)
    train(
        (job for number, job in enumerate(jobs) if number % arguments.every == 0),
        Rarity.learn(titles, names, normalizer),
        arguments.output,
        transformer=arguments.keep_transformer or recipe,
        titles=phrases,
        seed=arguments.seed,
        finished=FolderBatchStore(folder),
        checkpoint=folder / "transformer.safetensors",
        progress=report,
    )


if __name__ == "__main__":
    main()
