"""Labelled logs, and their candidate pairs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.core.frames import NO_PAIRS
from musiclink.core.progress import Progress, silent
from musiclink.core.schemas import LIST_SEPARATOR, TEXT_COLUMNS
from musiclink.formats import read_catalogue, read_table, read_usage
from musiclink.linking.batches import BatchPipeline, ComparedRun
from musiclink.linking.stages import Tools
from musiclink.matching.candidates import CandidatePairs
from musiclink.matching.context import Background
from musiclink.matching.memory import PAST_LINK, Memory, keyed_links, song_keys
from musiclink.matching.rarity import Rarity
from musiclink.normalize import Normalizer

FOLDS = 5
TRAIN, VALID, TEST = SPLITS = ("train", "valid", "test")

labelled = pl.col("label").is_not_null()
of_labelled_recording = labelled.any().over("recording")


@dataclass(frozen=True)
class Job:
    """A log with its answers, and its catalogue.

    `recordings` has the TEXT_COLUMNS; `answer`, a work id or null; `tolerated`, a list of ids that count neither way;
    and `fold` and `split`, which keep a work's rows together when some are held out. Every other work is wrong, unless
    there is a list of those `rejected`: then only they are, and the rest have no label. `source` may number sources.
    """

    name: str
    recordings: pl.DataFrame
    works: pl.DataFrame
    past: pl.DataFrame | None = None  # like `recordings`: those that were linked earlier
    lines_at_a_time: int | None = None  # if the log is linked in runs of at most so many, as look-ups are
    weight: float = 1  # of each of its pairs, among other jobs

    @classmethod
    def read(cls, name: str, usage: Any, catalogue: Any, truth: Any, normalizer: Normalizer) -> Job:
        """The log and the truth share a `usage_id`."""
        log, works = read_usage(usage), read_catalogue(catalogue).works
        lines = log.fields.select(*TEXT_COLUMNS, usage_id=log.lines["usage_id"])
        return cls.of(name, answered(lines, read_table(truth)), works, normalizer)

    @classmethod
    def of(cls, name: str, recordings: pl.DataFrame, works: pl.DataFrame, normalizer: Normalizer) -> Job:
        """Adds `fold` and `split`: by the work's title where there is one, so that no work is on both sides."""
        titles = recordings.join(works, left_on="answer", right_on="work_id", how="left", maintain_order="left")
        parts = held_out_parts(titles["title_right"].fill_null(titles["title"]), normalizer)
        given = recordings.get_column("split", default=parts["split"])
        return cls(name, recordings.with_columns(fold=parts["fold"], split=given.fill_null(parts["split"])), works)

    def with_works(self, works: pl.DataFrame) -> Job:
        """A recording whose work is not among them has no answer."""
        answer = pl.when(pl.col("answer").is_in(works["work_id"].implode())).then("answer")
        return replace(self, recordings=self.recordings.with_columns(answer), works=works)

    def labelled(
        self, normalizer: Normalizer, rarity: Rarity, catalogue: Catalogue | None = None, progress: Progress = silent
    ) -> ComparedRun:
        """The job's pairs, with `label` (null where there is none), `fold` and `weight`.

        `catalogue` indexes the works.
        """
        recordings = self.recordings.unique(TEXT_COLUMNS, keep="first", maintain_order=True)
        catalogue = Catalogue.of(self.works, normalizer) if catalogue is None else catalogue
        memory = Memory(normalizer)
        if self.past is not None:
            memory = Memory(normalizer, keyed_links(self._past_links(self.past), normalizer))
        batches = BatchPipeline(recordings, Tools(catalogue, normalizer, rarity), progress)
        found = batches.compare(memory.suggested(recordings)).whole()
        answers = recordings[found.pairs["recording"]].with_columns(
            work_id=catalogue.rows(found.pairs["work"])["work_id"]
        )
        work = pl.col("work_id")
        is_wrong = ~work.is_in(pl.col("tolerated"))
        if "rejected" in recordings:
            is_wrong = work.is_in(pl.col("rejected")).fill_null(is_wrong)
        label = pl.when(work == pl.col("answer")).then(True).when(is_wrong).then(False)
        sources = found.background.sources
        if "source" in recordings:
            sources = sources.with_columns(recordings["source"].cast(pl.UInt32))
        background = Background(sources, [None] * sources["source"].n_unique() or [None], NO_PAIRS, memory)
        pairs = found.pairs.hstack(answers.select("fold", label=label, weight=pl.lit(self.weight, pl.Float32)))
        return replace(found, pairs=pairs, background=background)

    def _past_links(self, past: pl.DataFrame) -> pl.DataFrame:
        rows = self.works.select(answer="work_id").with_row_index("work")
        links = past.join(rows, on="answer", how="left", maintain_order="left")
        return links.select("title", "artist", isrc=None, work="work").cast(PAST_LINK)


def answered(lines: pl.DataFrame, truth: pl.DataFrame) -> pl.DataFrame:
    """The lines that the truth has, with `answer` and `tolerated`."""
    truth = truth.select("usage_id", "work_id", truth.get_column("tolerated", default=pl.lit("").alias("tolerated")))
    return lines.join(truth, on="usage_id", maintain_order="left").select(
        *TEXT_COLUMNS, answer="work_id", tolerated=pl.col("tolerated").fill_null("").str.split(LIST_SEPARATOR)
    )


def held_out_parts(titles: pl.Series, normalizer: Normalizer) -> pl.DataFrame:
    """`fold` and `split`, by the hash of the clean title. So a song keeps its side as more labels come in.

    Fold 0 is half the test split and half the validation split: a tenth of the songs each.
    """
    clean = song_keys(titles, normalizer)
    tenths = pl.zeros(len(titles), pl.UInt64, eager=True).scatter(clean["row"], clean["song"] // 2 % (2 * FOLDS))
    splits = tenths.replace_strict({0: TEST, FOLDS: VALID}, default=TRAIN, return_dtype=pl.String)
    return pl.DataFrame({"fold": tenths % FOLDS, "split": splits})


def pooled(runs: Iterable[CandidatePairs], wanted: pl.Expr) -> pl.DataFrame:
    return pl.concat(each.pairs.filter(wanted) for each in runs)
