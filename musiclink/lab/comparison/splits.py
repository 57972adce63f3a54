"""The rows that all contenders share: to train on, to set a threshold on, and to be tested on."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from musiclink.core.digests import digest_of
from musiclink.core.errors import InputError
from musiclink.core.schemas import LIST_SEPARATOR, TEXT_COLUMNS
from musiclink.linking.batches import ComparedRun
from musiclink.linking.pipeline import Linker
from musiclink.training.jobs import Job

VALIDATION_FOLD, TEST_FOLD = 0, 1


@dataclass(frozen=True)
class TrainingSet:
    """What a contender may learn from."""

    candidates: ComparedRun  # only the pairs to train on have a `label`; the others still give the run its context
    validation: pl.DataFrame  # pairs of that run, with their `label`

    @property
    def training(self) -> pl.DataFrame:
        return self.candidates.pairs.drop_nulls("label")


@dataclass(frozen=True)
class Splits:
    train: ComparedRun
    validation: pl.DataFrame
    test: ComparedRun
    # The test log's lines, shuffled, so that any first few are a fair sample. `recording` is a row of `test`.
    lines: pl.DataFrame
    notes: list[str]
    fingerprint: str

    @classmethod
    def of(cls, train: Job, test: Job | None, linker: Linker, validation_rows: int | None = None) -> Splits:
        """Without a `test` job, one fold of `train` is set aside."""
        if test is None:
            test = replace(train, recordings=train.recordings.filter(fold=TEST_FOLD))
            train = replace(train, recordings=train.recordings.filter(pl.col("fold") != TEST_FOLD))
        _check_answers(train.recordings.filter(pl.col("fold") != VALIDATION_FOLD), "training")
        _check_answers(test.recordings, "test")
        trained_on, tested = (
            job.labelled(linker.normalizer, linker.model.rarity, linker.catalogue) for job in (train, test)
        )

        held_out = pl.col("fold") == VALIDATION_FOLD
        chosen = _shuffled(trained_on.recordings.with_row_index("recording").filter(held_out))[:validation_rows]
        validation = trained_on.pairs.filter(pl.col("recording").is_in(chosen["recording"].implode())).drop_nulls(
            "label"
        )
        _check_both_kinds(validation, "validation")
        _check_both_kinds(tested.pairs, "test")
        texts = tested.recordings.select(TEXT_COLUMNS).with_row_index("recording")
        lines = _shuffled(test.recordings).join(texts, on=TEXT_COLUMNS, nulls_equal=True, maintain_order="left")
        return cls(
            replace(trained_on, pairs=trained_on.pairs.with_columns(label=pl.when(~held_out).then("label"))),
            validation,
            tested,
            _with_unlabelled_tolerated(lines, tested),
            _leaks(train.recordings, test.recordings),
            _fingerprint(linker.normalizer.fingerprint, train.recordings, test.recordings, train.works, chosen),
        )

    def training_set(self, share: float = 1) -> TrainingSet:
        """With the labels of that share of the training rows. A larger share holds all of a smaller one."""
        rows = _shuffled(self.train.pairs.drop_nulls("label").select(pl.col("recording").unique().sort()))
        kept = pl.col("recording").is_in(rows["recording"].head(round(share * len(rows))).implode())
        pairs = self.train.pairs.with_columns(label=pl.when(kept).then("label"))
        _check_both_kinds(pairs, "training" if share == 1 else f"first {share:.0%} of the training")
        return TrainingSet(replace(self.train, pairs=pairs), self.validation)


def _check_both_kinds(pairs: pl.DataFrame, role: str) -> None:
    if pairs["label"].drop_nulls().n_unique() < 2:
        raise InputError(f"The {role} rows need both right and wrong candidates. Label more lines.")


def _check_answers(lines: pl.DataFrame, role: str) -> None:
    if not lines["answer"].count():
        raise InputError(f"None of the {role} rows has a work in the truth. Label more lines.")


def _with_unlabelled_tolerated(lines: pl.DataFrame, test: ComparedRun) -> pl.DataFrame:
    """A link to a candidate that nobody judged counts neither way. One to the line's answer does count."""
    unjudged = test.pairs.filter(pl.col("label").is_null())
    ids = unjudged.select("recording", unjudged=test.catalogue.rows(unjudged["work"])["work_id"])
    lines = lines.join(ids.group_by("recording").agg("unjudged"), on="recording", how="left", maintain_order="left")
    tolerated = pl.col("tolerated").list.set_union(pl.col("unjudged").fill_null([]))
    return lines.with_columns(tolerated.list.set_difference(pl.concat_list("answer"))).drop("unjudged")


def _shuffled(rows: pl.DataFrame) -> pl.DataFrame:
    return rows[np.random.default_rng(0).permutation(len(rows))]


def _leaks(train: pl.DataFrame, test: pl.DataFrame) -> list[str]:
    shared = test.join(train, on="answer", how="semi")
    warning = f"{len(shared):,} test lines have a work that a training line has too, which flatters what was trained."
    return [warning] if len(shared) else []


def _fingerprint(rules: str, *tables: pl.DataFrame) -> str:
    flattened = pl.col(pl.List(pl.String)).list.join(LIST_SEPARATOR)
    return digest_of(rules, *(table.with_columns(flattened) for table in tables))
