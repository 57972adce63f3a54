"""Labelled logs, and their candidate pairs."""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.formats import read_catalogue, read_table, read_usage
from musiclink.matching.rarity import Rarity
from musiclink.matching.survey import Survey, survey
from musiclink.normalize import Normalizer
from musiclink.normalize.phrases import phrase_table
from musiclink.records import LIST_SEPARATOR, TEXT_COLUMNS

FOLDS = 5


@dataclass(frozen=True)
class Job:
    """A log with its answers, and its catalogue.

    `recordings` has the TEXT_COLUMNS; `answer`, a work id or null; `tolerated`, a list of ids that count neither way;
    and `fold`, which keeps a work's rows together when some are held out.
    """

    name: str
    recordings: pl.DataFrame
    works: pl.DataFrame

    @classmethod
    def read(cls, name: str, usage: Any, catalogue: Any, truth: Any, normalizer: Normalizer) -> "Job":
        """The log and the truth share a `usage_id`."""
        log, works = read_usage(usage), read_catalogue(catalogue).works
        answers = read_table(truth)
        answers = answers.with_columns(answers.get_column("tolerated", default=pl.lit("").alias("tolerated")))
        recordings = (
            log.fields.select(*TEXT_COLUMNS, usage_id=log.lines["usage_id"])
            .join(answers, on="usage_id", maintain_order="left")
            .select(
                *TEXT_COLUMNS, answer="work_id", tolerated=pl.col("tolerated").fill_null("").str.split(LIST_SEPARATOR)
            )
        )
        # By the work's title where there is one, so that no work is on both sides.
        titles = recordings.join(works, left_on="answer", right_on="work_id", how="left", maintain_order="left")
        forms = phrase_table(
            normalizer.titles.forms(normalizer.titles.fold(titles["title_right"].fill_null(titles["title"])))
        )
        clean = forms.unique("row", keep="first")
        folds = pl.zeros(len(recordings), pl.UInt64, eager=True).scatter(clean["row"], clean["key"] // 2 % FOLDS)
        return cls(name, recordings.with_columns(fold=folds), works)

    def labelled(self, normalizer: Normalizer, rarity: Rarity) -> Survey:
        """The survey, its pairs with `label` (null for a tolerated work) and `fold`."""
        recordings = self.recordings.unique(TEXT_COLUMNS, keep="first", maintain_order=True)
        catalogue = Catalogue.of(self.works, normalizer)
        found = survey(recordings, catalogue, normalizer, rarity)
        answers = recordings[found.pairs["recording"]].with_columns(
            work_id=catalogue.rows(found.pairs["work"])["work_id"]
        )
        work = pl.col("work_id")
        label = pl.when(work == pl.col("answer")).then(True).when(~work.is_in(pl.col("tolerated"))).then(False)
        return replace(found, pairs=found.pairs.hstack(answers.select("fold", label=label)))
