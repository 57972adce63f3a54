"""Keeps vectors and finished trials, so that a study resumes where it stopped and a later one adds to it."""

import hashlib
import json
import re
import zipfile
from collections.abc import Callable, Collection
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.folders import FolderFormat
from musiclink.formats import replacing
from musiclink.lab.study.datasets import Dataset
from musiclink.lab.study.results import Result, Trial

FORMAT = FolderFormat("study", 1)


class Vectors(NamedTuple):
    vectors: np.ndarray
    seconds: float
    start_up_seconds: float


def key_of(*facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not FORMAT.manifest(folder).exists():
            with FORMAT.writing(folder):
                pass
        FORMAT.open(folder)

    def vectors(self, model_key: str, texts: pl.Series, make: Callable[[], Vectors]) -> Vectors:
        """Known by their texts, so a table that several data sets share is vectorised once."""
        path = self.folder / f"vectors-{key_of(model_key, texts.to_list())}.npz"
        try:
            with np.load(path) as saved:
                return Vectors(saved["vectors"], float(saved["seconds"]), float(saved["start_up_seconds"]))
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            made = make()
        with replacing(path) as draft:
            np.savez(draft, **made._asdict())
        return made

    def checkpoint(self, trial: Trial, seed: int) -> Path:
        return self.folder / f"training-{key_of(trial.data_key, trial.model_key, seed)}.safetensors"

    def resumed(self, trial: Trial) -> Trial:
        """The saved trial, if it had the same data, model and settings and could be run."""
        if (path := self._path(trial)).exists():
            saved = _read(path)
            if (saved.data_key, saved.model_key, saved.not_run) == (trial.data_key, trial.model_key, None):
                return saved
        return trial

    def save(self, trial: Trial) -> None:
        with replacing(self._path(trial)) as draft:
            draft.write_text(json.dumps(asdict(trial)), encoding="utf-8")

    def trials(self, datasets: Collection[Dataset]) -> list[Trial]:
        """All that were ever saved, D2 before D10, less those on an earlier state of one of these data sets."""
        current = {dataset.name: dataset.fingerprint for dataset in datasets}
        kept = []
        for path in self.folder.glob("trial-*.json"):
            trial = _read(path)
            if current.get(trial.dataset, trial.data_key) == trial.data_key:
                kept.append(trial)
            else:
                path.unlink()
        return sorted(kept, key=lambda each: (re.sub(r"\d+", lambda run: run[0].zfill(12), each.dataset), each.model))

    def _path(self, trial: Trial) -> Path:
        return self.folder / f"trial-{key_of(trial.dataset, trial.model)}.json"


def _read(path: Path) -> Trial:
    try:
        saved = json.loads(path.read_text(encoding="utf-8"))
        return Trial(**saved | {"results": [Result(*result) for result in saved["results"]]})
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: is damaged. Delete it, and that trial will be run again.") from error
