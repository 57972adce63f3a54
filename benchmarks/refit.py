"""Refits to samples of the train splits, links the dev splits, and prints the table of docs/training.md.

python benchmarks/refit.py DATA/linking
"""

import argparse
import tempfile
import time
from pathlib import Path

import musiclink
from musiclink.formats import read_table
from musiclink.linking.settings import Settings
from musiclink.matching.model import MODEL, Model
from musiclink.normalize import Normalizer
from musiclink.training.jobs import Job
from musiclink.training.run import Extras, train_model
from musiclink.training.trainer import with_new_trees


def save_trees_of(suite: Path, folder: Path) -> None:
    shipped, normalizer = Model.load(), Normalizer()
    files = (suite / name for name in ("train_usage.csv", "catalogue.csv", "train_truth.csv"))
    model = with_new_trees([Job.read(suite.name, *files, normalizer).labelled(normalizer, shipped.rarity)], shipped)
    with MODEL.writing(folder, calibration=model.calibration) as draft:
        model.save_cascade(draft)


def measure(suite: Path, base: Path | None, sizes: tuple[int, ...], scratch: Path) -> None:
    catalogue, truth = musiclink.Catalogue.open(suite / "catalogue.csv"), read_table(suite / "train_truth.csv")
    labels_file, folder = scratch / "labels.csv", scratch / "refitted"

    def report(model: Path | None, *cells: object) -> None:
        links = musiclink.link(suite / "dev_usage.csv", catalogue, model=model)
        found = musiclink.evaluate(links, suite / "dev_truth.csv")
        figures = (found[name] for name in ("wrong", "precision", "recall"))
        print("", base.name if base else "shipped", suite.name, *cells, *figures, "", sep=" | ", flush=True)

    report(base, "none", "", "")
    samples = {str(size): truth.sample(size, seed=0) for size in sizes}
    for name, labels in (samples | {"all": truth, "with a work": truth.drop_nulls("work_id")}).items():
        labels.write_csv(labels_file)
        started = time.process_time()
        done = train_model(labels_file, catalogue, [suite / "train_usage.csv"], folder, Settings(model=base), Extras())
        report(folder, name, done.refit.is_better, f"{time.process_time() - started:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", type=Path, help="holds credits/ and classical/")
    suites = parser.parse_args().suites
    print(" | Base | Suite | Labelled lines | Refit kept | Processor seconds | Wrong links | Precision | Recall |")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        save_trees_of(suites / "credits", scratch / "pop only")
        measure(suites / "credits", None, (30, 300), scratch)
        measure(suites / "classical", None, (30, 300), scratch)
        measure(suites / "classical", scratch / "pop only", (30, 100, 300), scratch)


if __name__ == "__main__":
    main()
