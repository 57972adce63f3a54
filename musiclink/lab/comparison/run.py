"""The flow of a comparison: split the rows, enter the contenders, try each, and measure."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from musiclink.core.errors import InputError
from musiclink.core.progress import Progress, silent
from musiclink.formats import read_usage
from musiclink.lab.baselines.magellan_process import environment
from musiclink.lab.cache import TrialCache
from musiclink.lab.comparison.contenders import (
    NEW_TREES,
    magellan_contenders,
    ready_contenders,
    retrained_contenders,
    rule_contender,
)
from musiclink.lab.comparison.encoders import encoder_contender
from musiclink.lab.comparison.figures import Scoreboard
from musiclink.lab.comparison.splits import Splits
from musiclink.lab.comparison.trials import Entry, Trial, run_trial
from musiclink.linking.settings import Settings, open_linker
from musiclink.matching.model import Model
from musiclink.training.encoders import EncoderRecipe
from musiclink.training.jobs import Job
from musiclink.training.labels import read_answers
from musiclink.training.run import labelled_recordings


@dataclass(frozen=True)
class Labels:
    file: str  # a labelled set, or a truth file
    usage: Sequence[str] = ()  # the logs that a truth file is about


@dataclass(frozen=True)
class Plan:
    encoders: Sequence[str] = ()
    recipe: EncoderRecipe = field(default_factory=EncoderRecipe)  # all but its `encoder`
    magellan: bool = True
    shares: Sequence[float] = (0.2, 0.5)  # of the labels, besides all of them
    validation_rows: int | None = None
    # The test lines that the slow runs link: the encoders after the first, and the baselines with fewer labels.
    sample: int | None = None


@dataclass(frozen=True)
class Comparison:
    splits: Splits
    whole: Scoreboard  # the entries that linked all the test lines
    sample: Scoreboard  # every entry; the same as `whole` if no sample was asked for
    notes: list[str]


def compare(
    train: Labels,
    test: Labels | None,
    catalogue: str,
    settings: Settings,
    plan: Plan,
    cache_folder: Path,
    progress: Progress = silent,
) -> Comparison:
    """`settings.model` is the cascade to measure. A finished trial is kept in the cache, and not run again."""
    linker, notes = open_linker(catalogue, settings, progress), []

    def job(labels: Labels) -> Job:
        log = read_usage(list(labels.usage), settings.usage_options) if labels.usage else None
        read = labelled_recordings(read_answers(labels.file), labels.file, log, linker)
        notes.extend(read.notes)
        return Job.of(labels.file, read.rows, linker.catalogue.rows(), linker.normalizer)

    progress("Comparing candidates", 0, None)
    splits = Splits.of(job(train), job(test) if test else None, linker, plan.validation_rows)
    entries = _entries(linker.model, plan)
    cache = TrialCache(cache_folder, "contender")
    # Whatever would stop the run is better found now than after hours of fine-tuning.
    for share in (1, *plan.shares):
        splits.training_set(share)
    if plan.magellan:
        environment(progress)

    trials: list[Trial] = []
    for entry in entries:
        progress("Contenders", len(trials), len(entries))
        trials.append(run_trial(entry, splits, linker, cache, progress))
    progress("Contenders", len(entries), len(entries))
    whole = Scoreboard.of([each for each in trials if len(each.links) == len(splits.lines)], splits, splits.lines)
    is_sampled = len(splits.lines[: plan.sample]) < len(splits.lines)
    sample = Scoreboard.of(trials, splits, splits.lines[: plan.sample]) if is_sampled else whole
    return Comparison(splits, whole, sample, notes + splits.notes)


def _entries(model: Model, plan: Plan) -> list[Entry]:
    retrained, magellan = retrained_contenders(model), magellan_contenders() if plan.magellan else []
    encoders = [encoder_contender(name, plan.recipe) for name in plan.encoders]
    names = [each.name for each in encoders]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two of the encoders would both be called {repeated[0]}.")
    entries = [Entry(each) for each in (*ready_contenders(model), *retrained, rule_contender(), *magellan)]
    entries += [Entry(each, lines=plan.sample if number else None) for number, each in enumerate(encoders)]
    for share in sorted(set(plan.shares) - {1}):
        # The trees learn from the log that they link, so they always get all of it.
        entries += [Entry(each, share) for each in retrained if each.name == NEW_TREES]
        entries += [Entry(each, share, plan.sample) for each in (*magellan, *encoders[:1])]
    return entries
