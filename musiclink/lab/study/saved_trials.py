"""A study's trials in the cache: one for each model on each data set, so that a later study adds to them."""

import re
from collections.abc import Collection
from dataclasses import asdict, replace

from musiclink.lab.cache import Record, TrialCache, key_of
from musiclink.lab.study.datasets import Dataset
from musiclink.lab.study.results import Result, Trial


def save(trial: Trial, cache: TrialCache) -> None:
    cache.save(key_of(trial.dataset, trial.model), asdict(trial))


def resumed(trial: Trial, cache: TrialCache) -> Trial:
    """The saved trial, if it had the same data, model and settings and could be run."""
    saved = cache.load(key_of(trial.dataset, trial.model), _read)
    if saved and (saved.data_key, saved.model_key, saved.not_run) == (trial.data_key, trial.model_key, None):
        return saved
    return trial


def all_current(datasets: Collection[Dataset], cache: TrialCache) -> list[Trial]:
    """All that were ever saved, D2 before D10. Those on an earlier state of one of these data sets are removed."""
    current, kept = {dataset.name: dataset.fingerprint for dataset in datasets}, []
    for key in cache:
        if (trial := cache.load(key, _read)) and current.get(trial.dataset, trial.data_key) == trial.data_key:
            kept.append(trial)
        else:
            cache.remove(key)
    return sorted(kept, key=lambda each: (re.sub(r"\d+", lambda run: run[0].zfill(12), each.dataset), each.model))


def _read(saved: Record) -> Trial:
    return replace(Trial(**saved), results=[Result(*result) for result in saved["results"]])
