"""Says a pair's features in words that an analyst can check."""

import polars as pl

from musiclink.matching.name_features import CREDIT_PAIRS, SAME_PERSON
from musiclink.matching.sound_features import SAME_SOUND
from musiclink.normalize.titles import CUT, MAIN, RAW

LIKE_TITLES, LIKE_OPENINGS = 0.8, 0.9
NAME_IN_COMMON = 6.0
SAME_ACT = 0.95


def agree(credits: str) -> pl.Expr:
    return pl.col(f"{credits}_similarity") >= SAME_PERSON


same_title = pl.col("title_ratio") == 1
names_sound_alike = pl.col("name_sound_ratio") >= SAME_SOUND
named = (pl.col("name_evidence") >= NAME_IN_COMMON) | names_sound_alike
mentioned = pl.col("mention_evidence") > 0
act_tied_to_writer = pl.col("act_tied_to_writer")
# Where the writers disagree, an act that is only nearly a performer may well be another act.
writers_differ = (pl.min_horizontal("writers", "work_writers") > 0) & ~pl.any_horizontal(
    *(agree(credits) for credits in CREDIT_PAIRS if credits != "act_performer"),
    pl.col("act_performer_similarity") >= SAME_ACT,
    *(mentioned, names_sound_alike, act_tied_to_writer),
)


def evidence_in_words() -> pl.Expr:
    return pl.format("{} and {}", _titles(), _names())


def tells_of_proof(reason: pl.Expr) -> pl.Expr:
    """Whether a link's reason, as it was written down, is a name or an identifier on the line beside the same title."""
    names = "the writer agrees|the line credits|the artist is one of its|a credited writer is"
    return reason.str.contains(rf"\), the title is the same[a-z ]* and ({names})|^The catalogue has .* title agrees\.$")


def _titles() -> pl.Expr:
    same, form = same_title, pl.max_horizontal("recording_form", "work_form")
    return _first(
        (same & (pl.col("same_raw") > 0), "the title is the same"),
        (same & (form <= RAW), "the title is the same without its notes"),
        (same & (form == MAIN), "the title is the same but for a bracket"),
        (same & (form == CUT), "the title is the same as far as it was registered"),
        ((pl.col("marks_agreeing") > 0) & (pl.col("marks_conflicting") == 0), "the work's numbers agree"),
        (pl.col("contained_rarity") > 0, "the line's title holds the work's"),
        (same, "a part of the title is the same"),
        (pl.col("sound_ratio") == 1, "the title sounds the same"),
        (pl.col("title_ratio") >= LIKE_TITLES, "the title is nearly the same"),
        (pl.col("titles_mean_the_same"), "the title seems to mean the same"),
        (pl.col("opening_ratio") >= LIKE_OPENINGS, "one title is the first words of the other"),
        (pl.col("consonant_ratio") >= LIKE_TITLES, "the title sounds much the same"),
        (pl.col("title_was_linked_here"), "this title was linked to it before"),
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
        (names_sound_alike, "a name sounds the same"),
        (act_tied_to_writer, "other credits or links tie the artist to its writers"),
        (writers_differ, "the writers differ"),
        (pl.col("title_was_linked_here"), "past links of this title lead to it"),
        (pl.col("other_titles_lead_to_writer"), "other titles of the artist lead to the same writers"),
        otherwise="no name is in common",
    )


def _first(*cases: tuple[pl.Expr, str | pl.Expr], otherwise: str) -> pl.Expr:
    chosen = (pl.when(holds).then(pl.lit(words) if isinstance(words, str) else words) for holds, words in cases)
    return pl.coalesce(*chosen, pl.lit(otherwise))
