"""Measures trials on one set of test lines, pair by pair and end to end, with bootstrap intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from musiclink.core.frames import PAIR
from musiclink.core.schemas import LIST_SEPARATOR
from musiclink.lab.comparison.curves import fewest_errors
from musiclink.lab.comparison.splits import Splits
from musiclink.lab.comparison.trials import Trial
from musiclink.linking.evaluation import link_figures, share
from musiclink.matching.verdicts import probability

DRAWS, DRAWS_PER_BATCH = 1000, 100
# The log-odds of a pair that a matcher dropped unjudged.
DROPPED = -50.0
is_matched = pl.col("log_odds") > 0


@dataclass(frozen=True)
class Measured:
    """A trial with its figures."""

    trial: Trial
    pairs: pl.DataFrame  # every labelled test pair: `recording`, `work`, `label`, `log_odds`
    # Each figure on the lines as they are, and then on each draw of the bootstrap.
    figures: dict[str, np.ndarray]

    @property
    def name(self) -> str:
        return self.trial.entry.contender.name

    @property
    def family(self) -> str:
        return self.trial.entry.contender.family

    @property
    def errors(self) -> int:
        return int(self.figures["pair_errors"][0])


@dataclass(frozen=True)
class Scoreboard:
    """Trials measured on the same test lines."""

    lines: int
    entries: list[Measured]

    @classmethod
    def of(cls, trials: Sequence[Trial], splits: Splits, lines: pl.DataFrame) -> Scoreboard:
        """`lines` are the first of the test lines, or all."""
        truth = lines.select(work_id="answer", tolerated=pl.col("tolerated").list.join(LIST_SEPARATOR))
        first_lines = lines.with_row_index("line").unique("recording", keep="first").select("recording", "line")
        candidates = splits.test.pairs.drop_nulls("label").select(*PAIR, "label").join(first_lines, on="recording")
        batches = _draws(lines)

        def measured(trial: Trial) -> Measured:
            pairs = candidates.join(trial.pairs, on=PAIR, how="left").sort(PAIR)
            pairs = pairs.with_columns(pl.col("log_odds").fill_null(DROPPED))
            links = truth.hstack(trial.links[: len(lines)])
            parts = [
                {f"pair_{name}": values for name, values in _pair_figures(pairs, weights).items()}
                | {f"link_{name}": values for name, values in link_figures(links, weights).items()}
                for weights in batches
            ]
            return Measured(trial, pairs, {name: np.concatenate([part[name] for part in parts]) for name in parts[0]})

        return cls(len(lines), [measured(trial) for trial in trials])

    def fully_trained(self, *families: str) -> list[Measured]:
        return [
            each for each in self.entries if each.trial.entry.share == 1 and (not families or each.family in families)
        ]

    def table(self) -> pl.DataFrame:
        return pl.DataFrame([self._row(each) for each in self.entries], infer_schema_length=None).fill_nan(None)

    def _row(self, measured: Measured) -> dict[str, Any]:
        trial = measured.trial
        row = {
            "contender": measured.name,
            "family": measured.family,
            "label_share": float(trial.entry.share),
            "test_lines": self.lines,
            "test_pairs": len(measured.pairs),
            "training_pairs": trial.training_pairs,
            "training_seconds": trial.training_seconds and round(trial.training_seconds, 2),
            "linking_ms_per_line": round(1000 * trial.linking_seconds / len(trial.links), 3),
            "pair_errors_at_best_cut": fewest_errors(measured.pairs),
        }
        for name, values in measured.figures.items():
            row |= zip((name, f"{name}_low", f"{name}_high"), np.round(with_interval(values), 5).tolist(), strict=True)
        return row


def with_interval(values: np.ndarray) -> tuple[float, float, float]:
    """A figure, and the middle 95% of the draws in which it is defined."""
    drawn = values[1:][~np.isnan(values[1:])]
    low, high = np.percentile(drawn, [2.5, 97.5]) if len(drawn) else (np.nan, np.nan)
    return float(values[0]), float(low), float(high)


def _draws(lines: pl.DataFrame) -> list[np.ndarray]:
    """How often each line counts in each draw. Errors come a song at a time, so a work's lines are drawn together."""
    songs = lines.select(pl.struct("answer", pl.when(pl.col("answer").is_null()).then("recording")).rank("dense") - 1)
    of_line, rng = songs.to_series().to_numpy(), np.random.default_rng(0)
    count = int(of_line.max()) + 1
    drawn = (
        rng.multinomial(count, np.full(count, 1 / count), DRAWS_PER_BATCH) for _ in range(DRAWS // DRAWS_PER_BATCH)
    )
    return [np.ones((1, len(lines)), np.int32), *(times.astype(np.int32)[:, of_line] for times in drawn)]


def _pair_figures(pairs: pl.DataFrame, weights: np.ndarray) -> dict[str, np.ndarray]:
    """Those of Katakis and Vikatos (2021, section 4), and Brier's score for the calibration."""
    label = pl.col("label")
    by_line = pairs.group_by("line", maintain_order=True).agg(
        found=(label & is_matched).sum(),
        missed=(label & ~is_matched).sum(),
        false=(~label & is_matched).sum(),
        rejected=(~label & ~is_matched).sum(),
        squares=((probability(pl.col("log_odds")) - label) ** 2).sum(),
    )
    totals = weights[:, by_line["line"].to_numpy()] @ by_line.drop("line").cast(pl.Float64).to_numpy()
    found, missed, false, rejected, squares = totals.T
    return {
        "precision": share(found, found + false),
        "recall": share(found, found + missed),
        "f1": share(2 * found, 2 * found + false + missed),
        "false_positive_rate": share(false, false + rejected),
        "errors": false + missed,
        "brier": share(squares, found + missed + false + rejected),
    }
