"""The contenders other than the encoders: musiclink's own stages, Magellan's five and the exact-title rule."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import polars as pl

from musiclink.core.folders import checksum
from musiclink.core.progress import Progress
from musiclink.core.schemas import BY_FEATURES, MAGELLAN_KINDS
from musiclink.lab.baselines.exact_title import exact_title
from musiclink.lab.baselines.magellan import Magellan, labelled_records
from musiclink.lab.baselines.scoring import ScoringMatcher
from musiclink.lab.comparison.splits import TrainingSet
from musiclink.lab.comparison.trials import MAGELLAN, READY, RETRAINED, RULE, Contender, Trained, processor_seconds
from musiclink.matching.matchers import MATCHERS, Matcher
from musiclink.matching.model import MODEL, Model
from musiclink.training.trainer import with_new_trees

CASCADE, NEW_TREES = "Cascade", "New trees alone"
CERTAIN = 10.0  # in log-odds
LEARNERS = {
    "tree": "decision tree",
    "forest": "random forest",
    "svm": "SVM",
    "logistic": "logistic regression",
    "linear": "linear regression",
}


def ready_contenders(model: Model) -> list[Contender]:
    """They keep the model's own calibration: it may have been trained on the validation rows."""

    def contender(name: str, matcher: Matcher) -> Contender:
        return Contender(name, READY, _identity(model), lambda *_: Trained(matcher))

    screen = ScoringMatcher(lambda pairs, *_: model.screen.log_odds(pairs), {"score": 1, "bias": 0}, BY_FEATURES)
    return [
        contender(CASCADE, MATCHERS["cascade"](model)),
        contender("Screen alone", screen),
        contender("Trees alone", MATCHERS["features"](model)),
        contender("Transformer alone", MATCHERS["transformer"](model)),
    ]


def retrained_contenders(model: Model) -> list[Contender]:
    """Trees grown from nothing on the training rows, and calibrated on folds of those."""
    fitted: dict[float, tuple[Model, float]] = {}

    def contender(name: str, matcher: Callable[[Model], Matcher]) -> Contender:
        def train(training_set: TrainingSet, share: float, checkpoint: Path, progress: Progress) -> Trained:
            if share not in fitted:
                started = processor_seconds()
                # The cascade is calibrated on fold 0, which here has no labels, so the next takes its place.
                pairs = training_set.candidates.pairs.with_columns(fold=pl.col("fold").clip(1) - 1)
                new = with_new_trees([replace(training_set.candidates, pairs=pairs)], model)
                fitted[share] = new, processor_seconds() - started
            new, seconds = fitted[share]
            return Trained(matcher(new), len(training_set.training), seconds, new)

        return Contender(name, RETRAINED, _identity(model), train)

    return [contender("Cascade with new trees", MATCHERS["cascade"]), contender(NEW_TREES, MATCHERS["features"])]


def magellan_contenders() -> list[Contender]:
    fitted: dict[float, Magellan] = {}

    def contender(kind: str) -> Contender:
        def train(training_set: TrainingSet, share: float, checkpoint: Path, progress: Progress) -> Trained:
            if share not in fitted:
                records = (
                    labelled_records(pairs, training_set.candidates)
                    for pairs in (training_set.training, training_set.validation)
                )
                fitted[share] = Magellan.fit(next(records), next(records), progress)
            arrays = fitted[share].arrays
            return Trained(fitted[share].matcher(kind), int(arrays["pairs"]), float(arrays[f"{kind}.seconds"]))

        return Contender(f"Magellan {LEARNERS[kind]}", MAGELLAN, kind, train)

    return [contender(kind) for kind in MAGELLAN_KINDS]


def rule_contender() -> Contender:
    """A rule has no doubts: it links wherever it holds for just one work."""
    matcher = ScoringMatcher(exact_title, {"score": CERTAIN, "bias": 0}, BY_FEATURES)
    return Contender("Exact title and a shared name", RULE, str(CERTAIN), lambda *_: Trained(matcher))


def _identity(model: Model) -> str:
    return checksum(MODEL.manifest(model.folder))
