"""What a training run came to, in words and figures: for the terminal, and as the model's card."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from musiclink.matching.decision import PRECISION
from musiclink.training.held_out import Figures
from musiclink.training.jobs import FOLDS
from musiclink.training.refit import Refit

if TYPE_CHECKING:
    from musiclink.training.paper_recipe import TunedEncoder

CARD_FILE = "README.md"
LINK_HEADINGS = ("Held out", "Recordings", "Wrong links", "Precision", "Recall", "Log loss")
PAIR_HEADINGS = ("Held out", "Precision", "Recall", "F1", "False-positive rate")


@dataclass(frozen=True)
class Training:
    labels: str
    base: str | None  # the folder of the model that it started from, unless that is the shipped one
    notes: list[str]
    refit: Refit
    encoder: TunedEncoder | None = None
    magellan: bool = False

    @property
    def base_name(self) -> str:
        return f"the model {_named(self.base)}" if self.base else "the shipped model"

    @property
    def verdict(self) -> str:
        if self.refit.is_better:
            return f"The refit beat {self.base_name} on held-out rows, and was kept."
        return f"The refit did not clearly beat {self.base_name} on held-out rows, so its cascade was kept unchanged."

    @property
    def figures(self) -> dict[str, Figures]:
        encoder = {"Encoder alone": self.encoder.tested} if self.encoder else {}
        return {"Before": self.refit.before, "Refitted": self.refit.after} | encoder

    def link_rows(self) -> list[tuple[str, ...]]:
        return [
            (
                *(name, f"{each.recordings:,}", f"{each.wrong:,}"),
                *(_share(each.right, each.right + each.wrong), _share(each.right, each.linkable)),
                f"{each.log_loss:.4f}",
            )
            for name, each in self.figures.items()
        ]

    def pair_rows(self) -> list[tuple[str, ...]]:
        rows: list[tuple[str, ...]] = []
        for name, each in self.figures.items():
            hits, false, missed = each.true_positives, each.false_positives, each.false_negatives
            f1, false_rate = _share(2 * hits, 2 * hits + false + missed), _share(false, false + each.true_negatives)
            rows.append((name, _share(hits, hits + false), _share(hits, hits + missed), f1, false_rate))
        return rows


def model_card(training: Training) -> str:
    """It holds figures and file names, and no title or name from the labels."""
    known = training.refit.before
    accepted, rejected = known.true_positives + known.false_negatives, known.true_negatives + known.false_positives
    blocks = [
        "# Model card",
        f"Made by `musiclink train` {version('musiclink')} from {training.base_name}, whose card covers the word"
        " counts, the screening trees and the cascade's transformer. Use it with `musiclink link --model`.",
        "## Data",
        f"{_named(training.labels)}: {known.recordings:,} recordings, with {accepted:,} accepted and {rejected:,}"
        " rejected pairs among their candidates.",
        *training.notes,
        "## Results",
        training.verdict,
        f"Links at precision {PRECISION}. Each of {FOLDS} folds of songs was scored by a refit to the others.",
        _table(LINK_HEADINGS, training.link_rows()),
        "Pairs, taking those above a probability of 0.5 as matches:",
        _table(PAIR_HEADINGS, training.pair_rows()),
        *(_of_encoder(training.encoder) if training.encoder else ()),
        *(["## Baselines", "It holds Magellan's five, for `--matcher magellan-...`."] if training.magellan else ()),
        "## Limits",
        "The figures hold for logs and catalogues like the labelled ones, and only as far as the labels are right.",
    ]
    return "\n\n".join(blocks) + "\n"


def _of_encoder(tuned: TunedEncoder) -> list[str]:
    recipe, scores = tuned.recipe, tuned.validation_f1
    entities = (
        f"Entities are tagged by spaCy's {_named(tuned.entities)}, which linking needs too. " if tuned.entities else ""
    )
    return [
        "## Encoder",
        f"`--matcher transformer` uses {_named(recipe.encoder)}, fine-tuned on {tuned.pairs_seen:,} pairs in all"
        f" (length {recipe.length}, rate {recipe.rate:g} falling linearly, batch {recipe.batch}, seed {recipe.seed})"
        f" and saved as {tuned.weights}. {entities}It was calibrated on the validation split, and its figures are for"
        " the test split. Its weights come under the encoder's licence, and may give away text that it learnt from.",
        f"Validation F1 by epoch, of which the best was kept: {', '.join(f'{score:.4f}' for score in scores)}.",
    ]


def _named(path: str) -> str:
    """The last part only, since a card travels further than the files."""
    return "`" + re.sub(r"[`\x00-\x1f]", " ", Path(path).resolve().name) + "`"


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.4f}" if whole else "-"


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [headings, ["---", *["--:"] * (len(headings) - 1)], *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
