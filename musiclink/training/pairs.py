"""Makes a labelled set as Katakis and Vikatos (2021, section 2) do: candidates, votes, and their consensus."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from musiclink.catalogue.blocking import CANDIDATES
from musiclink.core.errors import InputError
from musiclink.core.progress import Progress, silent
from musiclink.core.schemas import TEXT_COLUMNS
from musiclink.formats.table import NO_TEXT, refuse_any
from musiclink.linking.pipeline import Linker
from musiclink.store.consensus import consensus_by_key
from musiclink.store.decisions import ACCEPT, ALIAS, MERGE, MISSING, REJECT, voter_of
from musiclink.store.stored_decisions import StoredDecisions, stale_reason
from musiclink.store.works import WorkFinder
from musiclink.training.jobs import held_out_parts
from musiclink.training.labels import LABELLED_PAIR, Noted, has_pairs, labelled_pairs, read_answers

# Bounds the memory, as the pairs' features are let go after each.
RECORDINGS_PER_SLICE = 96_000
_WORK_CELLS = ("title", "alt_titles", "writers", "performers")
_VOTES = dict.fromkeys(LABELLED_PAIR, pl.String) | {"label": pl.Boolean}


def candidate_pairs(
    fields: pl.DataFrame,
    linker: Linker,
    candidates: int = CANDIDATES,
    sample: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> pl.DataFrame:
    """A sheet with an empty `label`: each distinct recording's likeliest candidates, but no score to sway anyone."""
    recordings = fields.select(TEXT_COLUMNS).unique().sort(TEXT_COLUMNS)
    if sample is not None and sample < len(recordings):
        recordings = recordings.sample(sample, seed=seed).sort(TEXT_COLUMNS)

    def likeliest(start: int) -> pl.DataFrame:
        progress("Comparing candidates", start, len(recordings))
        pairs = linker.candidates(recordings.slice(start, RECORDINGS_PER_SLICE)).pairs
        ranked = pairs.select(pl.col("recording") + start, "work", score=linker.model.screen.log_odds(pairs))
        ranked = ranked.sort("recording", "score", "work", descending=[False, True, False])
        return ranked.filter(pl.int_range(pl.len()).over("recording") < candidates)

    pairs = pl.concat(map(likeliest, range(0, max(len(recordings), 1), RECORDINGS_PER_SLICE)))
    return (
        recordings[pairs["recording"]]
        .hstack(_described(linker.catalogue.rows(pairs["work"])))
        .select(NO_TEXT.alias("label"), pl.all())
    )


def labelled_set(sheets: Sequence[str | Path], linker: Linker, votes: int = 1, majority: bool = False) -> Noted:
    """From reviewers' sheets and the linker's decisions store, the pairs that are settled, each with its `split`.

    A pair needs `votes` reviewers who agree and none who objects, or with `majority` fewer who object. The store has
    counted its own votes, and its ruling holds unless the sheets settle the other way.
    """
    finder = WorkFinder(linker.catalogue, linker.normalizer)
    read = [_votes_in(sheet, finder) for sheet in sheets]
    voted = pl.concat([pl.DataFrame(schema=_VOTES | {"reviewer": pl.String}), *(each.rows for each in read)]).unique()
    yes, no = pl.col("label").sum(), (~pl.col("label")).sum()
    backers, objectors = pl.max_horizontal(yes, no), pl.min_horizontal(yes, no)
    is_settled = (backers >= votes) & (objectors < backers if majority else objectors == 0)
    counted = voted.group_by(LABELLED_PAIR).agg(label=pl.when(is_settled).then(yes > no))

    consensuses = pl.concat([counted, decided_pairs(linker.decisions)] if linker.decisions else [counted])
    said = pl.col("label").drop_nulls()
    merged = consensuses.group_by(LABELLED_PAIR).agg(label=pl.when(said.n_unique() == 1).then(said.first()))
    notes = [note for each in read for note in each.notes]
    if unsettled := merged["label"].null_count():
        notes.append(f"Left out {unsettled:,} pair(s) that lack votes, or on which reviewers disagree.")
    pairs = merged.drop_nulls("label").sort(*TEXT_COLUMNS, ~pl.col("label"), "work_id")
    if pairs.is_empty():
        raise InputError(" ".join(["No pair has a settled label.", *notes]))

    rows = pairs["work_id"].replace_strict(finder.rows_of(pairs["work_id"]), return_dtype=pl.UInt32)
    pairs = pairs.select("label", *TEXT_COLUMNS).hstack(_described(linker.catalogue.rows(rows)))
    return Noted(pairs.with_columns(pl.col("label").cast(pl.Int8), split=_splits(pairs, linker)), notes)


def _described(works: pl.DataFrame) -> pl.DataFrame:
    return works.select("work_id", pl.col(_WORK_CELLS).name.prefix("work_"))


def _votes_in(sheet: str | Path, finder: WorkFinder) -> Noted:
    answers = read_answers(sheet)
    if not has_pairs(answers):
        raise InputError(f"{sheet}: has no pairs with labels. A truth file goes straight to `musiclink train`.")
    read = labelled_pairs(answers, finder)
    named = pl.Series([name and voter_of(name) for name in read.rows["reviewer"]], dtype=pl.String)
    rows = read.rows.with_columns(reviewer=named.fill_null(str(Path(sheet).resolve())))
    changes_mind = pl.col("label") != pl.col("label").first().over(*LABELLED_PAIR, "reviewer")
    refuse_any(rows, changes_mind, "the same reviewer gave this pair the other label above.")
    return Noted(rows.select(*_VOTES, "reviewer"), read.notes)


def decided_pairs(decisions: StoredDecisions) -> pl.DataFrame:
    """Accepting a work rejects the other candidates. "Not ours" does not say which work it is, and gives no label."""
    finder = decisions.finder
    consensuses = [
        one
        for one in consensus_by_key(decisions.history.filter(~pl.col("kind").is_in([ALIAS, MERGE]))).values()
        if one.settled
    ]
    places = finder.locate(work for consensus in consensuses for one in consensus.settled for work in one.works)
    texts = [consensus.settled[-1].recording[: len(TEXT_COLUMNS)] for consensus in consensuses]
    candidates = finder.candidates(pl.DataFrame(texts, dict.fromkeys(TEXT_COLUMNS, pl.String), orient="row"))
    found = sorted({row for rows in candidates for row in rows})
    work_ids = {row: work.work_id for row, work in zip(found, finder.works_at(found), strict=True)}

    pairs: list[tuple[object, ...]] = []
    for consensus, text, rows in zip(consensuses, texts, candidates, strict=True):
        refused = (*consensus.works(REJECT), *consensus.works(MISSING))
        labels = {work.work_id: False for work in refused if not places[work].trouble}
        if consensus.works(ACCEPT) and not stale_reason(consensus, places):
            labels |= {work_ids[row]: False for row in rows} | {work.work_id: True for work in consensus.works(ACCEPT)}
        pairs += [(*text, work_id, label) for work_id, label in labels.items()]
    return pl.DataFrame(pairs, _VOTES, orient="row")


def _splits(pairs: pl.DataFrame, linker: Linker) -> pl.Series:
    """No recording and no work is in two splits: a pair that would join two has none.

    A recording goes with its accepted work. A work that nobody accepted goes where most of its pairs are.
    """
    song = pl.col("work_title").filter("label").first().over(TEXT_COLUMNS).fill_null(pl.col("title"))
    sides = pairs.with_columns(held_out_parts(pairs.select(song).to_series(), linker.normalizer)["split"])
    sides = sides.with_columns(fellows=pl.len().over("work_id", "split"))
    of_work = pl.col("split").sort_by("label", "fellows", "split").last().over("work_id")
    return sides.select(pl.when(pl.col("split") == of_work).then("split")).to_series()
