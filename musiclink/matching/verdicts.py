"""From scored pairs to one verdict for each recording's text: its best work, how sure that is, and why."""

from functools import cache

import polars as pl

from musiclink.core.frames import collected
from musiclink.core.schemas import OFFERED
from musiclink.matching.candidates import CandidatePairs
from musiclink.matching.reasons import agree, evidence_in_words, named
from musiclink.matching.vetoes import veto_reason

WHOLE_TITLE = 0.9


def probability(log_odds: pl.Expr) -> pl.Expr:
    return 1 / (1 + (-log_odds.cast(pl.Float64)).exp())


def text_verdicts(pairs: pl.DataFrame, candidates: CandidatePairs) -> pl.DataFrame:
    """VERDICT for each recording with a candidate, and its best `work`, `is_one_work`, `is_named`, `act_agrees`."""
    # Spelled in Latin letters, the wrong one of two such titles looks as good as the right one.
    is_other_title = pl.col("written_differently") > 0
    log_odds = pl.when(is_other_title).then(pl.col("log_odds").clip(None, -1)).otherwise("log_odds")
    rivals = collected(
        pairs["recording", "work", "log_odds", "written_differently"]
        .with_row_index("best")
        .lazy()
        .with_columns_seq(log_odds=log_odds)
        .with_columns_seq(chance=probability(pl.col("log_odds")))
        .sort("recording", "log_odds", "work", descending=[False, True, False])
        .group_by("recording", maintain_order=True)
        .agg(
            pl.first("best"),
            own=pl.first("log_odds"),
            offered=pl.col("work").head(OFFERED),
            plausibility=pl.col("chance").head(OFFERED).sum(),
            rival=pl.col("log_odds").get(1, null_on_oob=True),
        )
    )
    best = pairs[rivals["best"]].hstack(rivals["own", "offered", "plausibility", "rival"])
    works = candidates.catalogue.rows(best["work"])
    titles, count = candidates.catalogue.normalizer.titles, len(best)
    both = titles.fold(candidates.recordings["title"][best["recording"]].append(works["title"]))
    is_qualified = titles.is_qualified(both)
    described = {
        "work_title": works["title"],
        "work_id": works["work_id"],
        "derived": titles.is_derived(both[:count]),
        "qualified": is_qualified[:count] != is_qualified[count:],
    }
    return best.hstack([column.alias(name) for name, column in described.items()]).select_seq(
        "recording", "work", "offered", "plausibility", "method", **_verdict()
    )


@cache
def _verdict() -> dict[str, pl.Expr]:
    # Pairs are scored one by one. Where two are each believed, only one can be right, and they share the odds.
    own, rival = pl.col("own").cast(pl.Float64), pl.col("rival").cast(pl.Float64)
    contested = (own + rival > 0).fill_null(False)
    shared = probability(own - (1 + rival.exp()).log())
    tie = pl.when(contested & (own - rival < 3)).then(pl.lit("; another work fits about as well")).otherwise(pl.lit(""))
    return {
        # A registered medley is a work, and "AC/DC - Thunderstruck" is no medley.
        "is_one_work": (pl.col("clean_ratio") >= WHOLE_TITLE) | (pl.col("unexplained_words") == 0),
        "is_named": named,
        "act_agrees": agree("act_performer") | agree("act_writer"),
        "works": pl.concat_list("work"),
        "probability": pl.when(contested).then(shared).otherwise(probability(own)),
        "veto_reason": veto_reason(),
        "is_medley": pl.lit(False),
        "reason": pl.format(
            'against "{}" ({}), {}{}', pl.col("work_title").fill_null(""), "work_id", evidence_in_words(), tie
        ),
    }
