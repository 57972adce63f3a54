"""Puts one model through the experiments that each data set allows."""

from functools import cached_property
from importlib import import_module
from pathlib import Path

import numpy as np

from musiclink.core.errors import InputError
from musiclink.core.extras import needing
from musiclink.core.progress import Progress
from musiclink.embeddings import MODELS, Embedder, ModelSpec, ModelUnavailable, WordEmbedder, load_embedder, nearest
from musiclink.embeddings.loading import files_of
from musiclink.embeddings.models import STATIC
from musiclink.lab.cache import Record, TrialCache, key_of
from musiclink.lab.study import saved_trials
from musiclink.lab.study.blocking import KS, blocking_results, scaling_results
from musiclink.lab.study.bm25 import best_by_bm25
from musiclink.lab.study.datasets import Dataset, Records
from musiclink.lab.study.plan import BM25, Plan
from musiclink.lab.study.results import SEED, Result, Trial
from musiclink.lab.study.supervised import Classifier, classifier_quality, fine_tuned
from musiclink.lab.study.unsupervised import (
    LABEL_FREE_THRESHOLD,
    clustering_results,
    distribution_results,
    label_free,
    neighbour_pairs,
    pair_quality,
)


def bm25_trial(dataset: Dataset, matches: np.ndarray, plan: Plan) -> Trial:
    trial = _new_trial(dataset, BM25, BM25, f"all words of a record; {plan.clock} time")
    left, right = dataset.left.texts, dataset.right.texts
    # Loading the compiled code is no part of the search.
    best_by_bm25(left[:1], right[:1], 1)
    if dataset.is_dirty:
        trial.results += scaling_results(
            len(left), matches, plan, lambda rows, k: best_by_bm25(left[rows], left[rows], k)
        )
        return trial
    for side, queries, others in (("left", left, right), ("right", right, left)):
        found, seconds = plan.timed(best_by_bm25, queries, others, KS[-1])
        trial.results += blocking_results(found, side, matches, seconds)
    return trial


class ModelTrials:
    """The model is loaded once, and only if the cache lacks something."""

    def __init__(self, model: ModelSpec, plan: Plan, cache: TrialCache, progress: Progress) -> None:
        self.model, self.plan, self.cache, self.progress = model, plan, cache, progress
        self.identity = [model.checkpoint, model.pooling, _state_on_disk(model), plan.clock]
        self.unavailable: str | None = None

    def run(self, dataset: Dataset) -> None:
        plan = self.plan
        if dataset.splits:
            settings = f"{plan.epochs} epochs; length {plan.length}"
        else:
            settings = "fast vectors" if plan.fast else "float32 vectors"
        conditions = f"{self.model.checkpoint}; {settings}; {plan.clock} time"
        new = _new_trial(dataset, self.model.name, key_of(self.identity, settings), conditions)
        trial = saved_trials.resumed(new, self.cache)
        try:
            if self.unavailable and not trial.results:
                trial.not_run = self.unavailable
            elif dataset.splits:
                self._supervised(dataset, trial)
            elif not trial.results:
                self._by_vectors(dataset, trial)
        except ModelUnavailable as error:
            # A name or a path that the user typed is more likely a slip than a model to report on.
            if self.model not in MODELS.values():
                raise
            trial.not_run = self.unavailable = str(error)
        saved_trials.save(trial, self.cache)

    def _by_vectors(self, dataset: Dataset, trial: Trial) -> None:
        tables = [dataset.left] if dataset.is_dirty else [dataset.left, dataset.right]
        made = [self._vectors(records, dataset) for records in tables]
        trial.results += [
            Result("vectorising", "start_up_seconds", float(made[0]["start_up_seconds"])),
            Result("vectorising", "seconds", sum(float(each["seconds"]) for each in made)),
        ]
        self.progress(f"{self.model.name} on {dataset.name}: blocking and matching", 0, 1)
        left, right = made[0]["vectors"], made[-1]["vectors"]
        # Loading FAISS is no part of the search.
        nearest(left[:1], right[:1], 1)
        if not dataset.is_dirty:
            self._two_tables(left, right, dataset, trial)
        elif dataset.matches is not None:
            trial.results += scaling_results(
                len(left),
                dataset.matches,
                self.plan,
                search=lambda rows, k: nearest(left[rows], left[rows], k, hnsw=True)[0],
                exact=lambda rows, k: nearest(left[rows], left[rows], k)[0],
            )
        self.progress(f"{self.model.name} on {dataset.name}: blocking and matching", 1, 1)

    def _two_tables(self, left: np.ndarray, right: np.ndarray, dataset: Dataset, trial: Trial) -> None:
        neighbours, matches = {}, dataset.matches
        for side, queries, others in (("left", left, right), ("right", right, left)):
            (found, distances), seconds = self.plan.timed(nearest, queries, others, KS[-1])
            neighbours[side] = neighbour_pairs(found, distances, side)
            if matches is not None:
                trial.results += blocking_results(found, side, matches, seconds)

        smaller = "left" if len(left) <= len(right) else "right"
        pairs = label_free(neighbours[smaller])
        ids = dataset.left.ids.gather(pairs.left), dataset.right.ids.gather(pairs.right)
        trial.pairs = list(zip(*ids, pairs.similarity.tolist(), strict=True))
        figures = ({} if matches is None else pair_quality(pairs, matches)) | {"pairs": len(trial.pairs)}
        trial.results += [
            Result("end_to_end", *each, KS[-1], smaller, LABEL_FREE_THRESHOLD) for each in figures.items()
        ]
        if matches is not None:
            trial.results += clustering_results(left, right, neighbours, matches, self.plan)
            trial.results += distribution_results(left, right, matches)

    def _supervised(self, dataset: Dataset, trial: Trial) -> None:
        if self.model.name == "S-GTR-T5":
            trial.not_run = "The paper does not fine-tune S-GTR-T5: it is an encoder alone, with no head for pairs."
            return
        for seed in range(1, self.plan.seeds + 1):
            if any(result.task == f"{SEED}{seed}" for result in trial.results):
                continue
            checkpoint = self.cache.checkpoint(key_of(trial.data_key, trial.model_key, seed))
            was_interrupted = checkpoint.exists()
            self._load_for_training()
            classifier, train_seconds = self.plan.timed(self._train, dataset, seed, checkpoint)
            figures, test_seconds = self.plan.timed(classifier_quality, classifier, dataset.splits["test"])
            figures |= {"test_seconds": test_seconds} | ({} if was_interrupted else {"train_seconds": train_seconds})
            trial.results += [Result(f"{SEED}{seed}", *figure) for figure in figures.items()]
            saved_trials.save(trial, self.cache)
            checkpoint.unlink(missing_ok=True)

    def _load_for_training(self) -> WordEmbedder | None:
        """The word vectors of a static model. Of any other, only the files are fetched."""
        with needing("study"):
            import_module("musiclink.training.encoders")
        if self.model.family == STATIC and isinstance(embedder := self._started[0], WordEmbedder):
            return embedder
        files_of(self.model)
        return None

    def _train(self, dataset: Dataset, seed: int, checkpoint: Path) -> Classifier:
        from musiclink.lab.study.deepmatcher import trained_on_words

        progress = self._progress(f"{dataset.name}, seed {seed}")
        if self.model.family == STATIC and (words := self._load_for_training()):
            return trained_on_words(dataset, words, self.plan, seed, checkpoint, progress)
        return fine_tuned(dataset, self.model, self.plan, seed, checkpoint, progress)

    def _vectors(self, records: Records, dataset: Dataset) -> Record:
        """Cached by their texts, so a table that several data sets share is vectorised once."""

        def make() -> Record:
            embedder, start_up_seconds = self._started
            vectors, seconds = self.plan.timed(embedder.encode, records.texts.to_list(), self._progress(dataset.name))
            if not np.isfinite(vectors).all():
                raise InputError(f"{self.model.name}: gives vectors that are not finite numbers on {dataset.name}.")
            return {"vectors": vectors, "seconds": seconds, "start_up_seconds": start_up_seconds}

        return self.cache.vectors(key_of(key_of(self.identity, self.plan.fast), records.texts.to_list()), make)

    @cached_property
    def _started(self) -> tuple[Embedder, float]:
        # Neither the download nor the libraries' import is the model's start-up.
        files_of(self.model)
        with needing("study"):
            import_module("sentence_transformers")
        return self.plan.timed(load_embedder, self.model, self.plan.fast)

    def _progress(self, place: str) -> Progress:
        return lambda step, done, total: self.progress(f"{self.model.name} on {place}: {step.lower()}", done, total)


def _new_trial(dataset: Dataset, model: str, model_key: str, conditions: str) -> Trial:
    columns = dict.fromkeys([*dataset.left.values.columns, *dataset.right.values.columns])
    if not dataset.schema_agnostic:
        conditions += f"; columns {', '.join(columns)}"
    if dataset.splits:
        known = ", ".join(f"{len(pairs):,} {split}" for split, pairs in dataset.splits.items())
    else:
        known = "none" if dataset.matches is None else f"{len(dataset.matches):,} matches"
    records = f"{len(dataset.left):,}" + ("" if dataset.is_dirty else f" and {len(dataset.right):,}")
    about = {"Records": records, "Known pairs": known, "Columns read": ", ".join(columns)}
    return Trial(dataset.name, model, about, dataset.schema_agnostic, dataset.fingerprint, model_key, conditions)


def _state_on_disk(model: ModelSpec) -> list[tuple[int, int]]:
    """So that a folder that was trained anew is not taken for the old one."""
    path = Path(model.checkpoint).expanduser()
    files = [each.stat() for each in (path, *sorted(path.rglob("*"))) if each.is_file()]
    return [(each.st_size, each.st_mtime_ns) for each in files]
