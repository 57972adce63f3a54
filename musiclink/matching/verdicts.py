"""From scored pairs to one verdict for each recording's text: its best work, how sure that is, and why."""

import polars as pl

from musiclink.core.schemas import OFFERED
from musiclink.matching.candidates import CandidatePairs
from musiclink.matching.context import named
from musiclink.matching.reasons import evidence_in_words, writers_differ
from musiclink.normalize.text import HAN
from musiclink.normalize.titles import FRAGMENT, MAIN

WHOLE_TITLE = 0.9

no_mark_agrees = pl.col("marks_agreeing") == 0
numbers_differ = (pl.col("marks_conflicting") > 0) | (
    no_mark_agrees
    & ((pl.min_horizontal("best_recording_numbers", "best_work_numbers") > 0) | (pl.col("hints_conflicting") > 0))
)


def probability(log_odds: pl.Expr) -> pl.Expr:
    return 1 / (1 + (-log_odds.cast(pl.Float64)).exp())


def text_verdicts(pairs: pl.DataFrame, candidates: CandidatePairs) -> pl.DataFrame:
    """VERDICT for each recording that has a candidate, and its best `work` and `is_one_work`."""
    ranked = pairs.sort("recording", "log_odds", "work", descending=[False, True, False]).with_row_index("best")
    fields = ranked.select("recording", "best", "work", "log_odds", chance=probability(pl.col("log_odds")))
    rivals = fields.group_by("recording", maintain_order=True).agg(
        pl.first("best"),
        offered=pl.col("work").head(OFFERED),
        plausibility=pl.col("chance").head(OFFERED).sum(),
        rival=pl.col("log_odds").get(1, null_on_oob=True),
    )
    best = ranked[rivals["best"]].hstack(rivals.drop("recording", "best"))
    works = candidates.catalogue.rows(best["work"])
    best = best.with_columns(
        title=candidates.recordings["title"].gather(best["recording"]),
        work_title=works["title"],
        work_id=works["work_id"],
    )
    titles = candidates.catalogue.normalizer.titles
    ours, theirs = titles.fold(best["title"]), titles.fold(best["work_title"])
    best = best.with_columns(
        derived=titles.is_derived(ours), qualified=titles.is_qualified(ours) != titles.is_qualified(theirs)
    )

    # Pairs are scored one by one. Where two are each believed, only one can be right, and they share the odds.
    own, rival = pl.col("log_odds").cast(pl.Float64), pl.col("rival").cast(pl.Float64)
    contested = (own + rival > 0).fill_null(False)
    shared = probability(own - (1 + rival.exp()).log())
    tie = pl.when(contested & (own - rival < 3)).then(pl.lit("; another work fits about as well")).otherwise(pl.lit(""))
    return best.select(
        *("recording", "work", "offered", "plausibility", "method"),
        # A registered medley is a work, and "AC/DC - Thunderstruck" is no medley.
        is_one_work=(pl.col("clean_ratio") >= WHOLE_TITLE) | (pl.col("unexplained_words") == 0),
        works=pl.concat_list("work"),
        probability=pl.when(contested).then(shared).otherwise(probability(own)),
        veto_reason=_veto_reason(),
        is_medley=False,
        reason=pl.format(
            'against "{}" ({}), {}{}', pl.col("work_title").fill_null(""), "work_id", evidence_in_words(), tie
        ),
    )


def _veto_reason() -> pl.Expr:
    """Cases in which a like title is too often another work for any score to be trusted."""
    form = pl.col("recording_form")
    ours, theirs = (pl.col(title).str.extract_all(HAN.pattern) for title in ("title", "work_title"))
    # Characters are compared by their sound, which many share.
    homophones = (ours.list.set_difference(theirs).list.len() > 0) & (theirs.list.set_difference(ours).list.len() > 0)
    two_subtitles = (
        (form == MAIN)
        & (pl.col("work_form") == MAIN)
        & (pl.min_horizontal("clean_recording_only", "clean_work_only") > 0)
    )
    return (
        pl.when(numbers_differ)
        .then(pl.lit("the numbers, parts or keys differ"))
        .when(pl.col("qualified") & (pl.col("clean_ratio") < 1) & no_mark_agrees)
        .then(pl.lit("only one of the two is a sequel, an intro or the like"))
        .when(two_subtitles & no_mark_agrees)
        .then(pl.lit("their subtitles differ"))
        .when(writers_differ)
        .then(pl.lit("that may be another song of the same name"))
        .when((pl.col("traditional") > 0) & ~named)
        .then(pl.lit("a traditional tune may be anybody's arrangement"))
        .when((pl.col("work_form") >= FRAGMENT) & no_mark_agrees)
        .then(pl.lit("only a part of the work's title matches"))
        .when(pl.col("derived") & ((form > MAIN) | (pl.col("title_ratio") < 1)))
        .then(pl.lit("the line seems to be a parody or a sample of it"))
        .when(homophones)
        .then(pl.lit("the titles are written with different characters"))
    )
