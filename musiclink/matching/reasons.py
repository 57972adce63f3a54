"""Says a pair's features in words that an analyst can check."""

import polars as pl

from musiclink.matching.name_features import CREDIT_PAIRS, SAME_PERSON
from musiclink.normalize.titles import CUT, MAIN, RAW

LIKE_TITLES = 0.8


def agree(credits: str) -> pl.Expr:
    return pl.col(f"{credits}_similarity") >= SAME_PERSON


mentioned = pl.col("mention_evidence") > 0
act_tied_to_writer = pl.col("act_tied_to_writer")
writers_differ = (pl.min_horizontal("writers", "work_writers") > 0) & ~pl.any_horizontal(
    *map(agree, CREDIT_PAIRS), mentioned, act_tied_to_writer
)


def evidence_in_words() -> pl.Expr:
    return pl.format("{} and {}", _titles(), _names())


def _titles() -> pl.Expr:
    same, form = pl.col("title_ratio") == 1, pl.max_horizontal("recording_form", "work_form")
    return _first(
        (same & (pl.col("same_raw") > 0), "the title is the same"),
        (same & (form <= RAW), "the title is the same without its notes"),
        (same & (form == MAIN), "the title is the same but for a bracket"),
        (same & (form == CUT), "the title is the same as far as it was registered"),
        ((pl.col("marks_agreeing") > 0) & (pl.col("marks_conflicting") == 0), "the work's numbers agree"),
        (pl.col("contained_rarity") > 0, "the line's title holds the work's"),
        (same, "a part of the title is the same"),
        (pl.col("title_ratio") >= LIKE_TITLES, "the title is nearly the same"),
        otherwise="the titles differ",
    )


def _names() -> pl.Expr:
    writers = pl.col("work_writers")
    credited = (pl.col("writer_writer_work_share") * writers).round().clip(1).cast(pl.Int32)
    return _first(
        (agree("writer_writer") & (writers <= 1), "the writer agrees"),
        (agree("writer_writer"), pl.format("the line credits {} of its {} writers", credited, writers.cast(pl.Int32))),
        (agree("act_performer"), "the artist is one of its performers"),
        (agree("act_writer"), "the artist is one of its writers"),
        (agree("writer_performer"), "a credited writer is one of its performers"),
        (mentioned, "the line's title names one of its writers or performers"),
        (act_tied_to_writer, "other credits tie the artist to its writers"),
        (writers_differ, "the writers differ"),
        (pl.col("other_titles_lead_to_writer"), "other titles of the artist lead to the same writers"),
        otherwise="no name is in common",
    )


def _first(*cases: tuple[pl.Expr, str | pl.Expr], otherwise: str) -> pl.Expr:
    chosen = (pl.when(holds).then(pl.lit(words) if isinstance(words, str) else words) for holds, words in cases)
    return pl.coalesce(*chosen, pl.lit(otherwise))
