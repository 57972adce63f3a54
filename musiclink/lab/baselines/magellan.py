"""Magellan's five matchers (Konda et al., 2016), the baselines of Katakis and Vikatos (2021), by py_entitymatching."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.progress import Progress, silent
from musiclink.core.schemas import LIST_SEPARATOR, MAGELLAN_KINDS, TEXT_COLUMNS
from musiclink.lab.baselines.magellan_learners import as_log_odds, own_scores
from musiclink.lab.baselines.magellan_process import Arrays, run_magellan
from musiclink.lab.baselines.scoring import ScoringMatcher, calibration_of
from musiclink.matching.candidates import CandidatePairs
from musiclink.matching.model import Model
from musiclink.normalize.text import fold

MAGELLAN_FILE = "magellan.npz"
WORK_TEXT = ("title", "alt_titles", "writers", "performers")
# Its edit distances take time by the square of the length, and its SVM by the square of the pairs.
MOST_LETTERS, MOST_PAIRS = 400, 100_000
PAIRS_PER_PROCESS = 100_000


@dataclass(frozen=True)
class Magellan:
    """All five, fitted and calibrated."""

    arrays: Arrays

    @classmethod
    def fit(cls, training: pl.DataFrame, held_out: pl.DataFrame, progress: Progress = silent) -> Magellan:
        """Both have the columns of `pair_records`, and `label`."""
        if any(pairs["label"].n_unique() < 2 for pairs in (training, held_out)):
            raise InputError("Magellan needs right and wrong pairs, both to learn from and to hold out. Label more.")
        training = training if len(training) <= MOST_PAIRS else training.sample(MOST_PAIRS, seed=0)
        pairs = pl.concat([training.with_columns(held_out=False), held_out.with_columns(held_out=True)])
        progress("Fitting Magellan's five", 0, None)
        arrays = run_magellan("fit", pairs, (), progress) | {"pairs": np.array(len(training))}
        for kind in MAGELLAN_KINDS:
            weights = calibration_of(as_log_odds(kind, arrays[f"{kind}.held_out"]), held_out["label"])
            arrays[f"{kind}.calibration"] = np.array([weights["score"], weights["bias"]])
        progress("Fitting Magellan's five", 1, 1)
        return cls(arrays)

    @classmethod
    def load(cls, folder: Path) -> Magellan:
        if not (folder / MAGELLAN_FILE).is_file():
            raise InputError(
                "This model has no Magellan matchers. Train one with `musiclink train --magellan`; give it as --model."
            )
        with np.load(folder / MAGELLAN_FILE, allow_pickle=False) as arrays:
            return cls(dict(arrays))

    def save(self, folder: Path) -> None:
        kept = {name: array for name, array in self.arrays.items() if not name.endswith((".held_out", ".seconds"))}
        np.savez_compressed(folder / MAGELLAN_FILE, allow_pickle=False, **kept)

    def vectors(self, records: pl.DataFrame, progress: Progress = silent) -> np.ndarray:
        parts, step = [np.empty((0, len(self.arrays["means"])))], "Comparing pairs with Magellan"
        progress(step, 0, len(records))
        for batch in records.iter_slices(PAIRS_PER_PROCESS):
            parts.append(run_magellan("describe", batch, self.arrays["types"].tolist(), progress)["vectors"])
            progress(step, sum(map(len, parts)), len(records))
        return np.concatenate(parts)

    def matcher(self, kind: str) -> ScoringMatcher:
        weight, bias = self.arrays[f"{kind}.calibration"].tolist()
        return ScoringMatcher(partial(self._scores, kind), {"score": weight, "bias": bias}, f"magellan-{kind}")

    def _scores(self, kind: str, pairs: pl.DataFrame, candidates: CandidatePairs, progress: Progress) -> np.ndarray:
        if pairs.is_empty():
            return np.empty(0)
        return as_log_odds(kind, own_scores(kind, self.arrays, self.vectors(pair_records(pairs, candidates), progress)))


class SavedMagellan:
    """Makes the matcher of this name, such as magellan-forest, from a model folder."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, model: Model) -> ScoringMatcher:
        return Magellan.load(model.folder).matcher(self.name.removeprefix("magellan-"))

    def __str__(self) -> str:
        return self.name


def fit_magellan(runs: Sequence[CandidatePairs], folder: Path, progress: Progress = silent) -> None:
    """Adds the five to a model folder's draft. The pairs have `label` and `fold`; fold 0 is held out to calibrate."""

    def some(wanted: pl.Expr) -> pl.DataFrame:
        return pl.concat(labelled_records(each.pairs.filter(wanted).drop_nulls("label"), each) for each in runs)

    Magellan.fit(some(pl.col("fold") > 0), some(pl.col("fold") == 0), progress).save(folder)


def labelled_records(pairs: pl.DataFrame, candidates: CandidatePairs) -> pl.DataFrame:
    return pair_records(pairs, candidates).with_columns(pairs["label"])


def pair_records(pairs: pl.DataFrame, candidates: CandidatePairs) -> pl.DataFrame:
    """Row for row with `pairs`. Magellan's measures heed case and accents, so it is given text without them."""
    sides = {
        "left": candidates.recordings[pairs["recording"]].select(TEXT_COLUMNS),
        "right": candidates.catalogue.rows(pairs["work"]).select(WORK_TEXT),
    }
    texts = {
        f"{side}_{column.name}": fold(column.cast(pl.String).str.head(MOST_LETTERS))
        for side, records in sides.items()
        for column in records
    }
    return pl.DataFrame(texts).select(
        pl.all()
        .str.replace_all(LIST_SEPARATOR, " ", literal=True)
        .str.replace_all(" +", " ")
        .str.strip_chars()
        .replace("", None)
    )
