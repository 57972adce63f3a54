"""Cases in which a like title is too often another work for any score to be trusted. They wait for a person."""

import polars as pl

from musiclink.matching.name_features import CREDIT_PAIRS
from musiclink.matching.reasons import LIKE_OPENINGS, LIKE_TITLES, agree, mentioned, named, writers_differ
from musiclink.normalize.titles import FRAGMENT, FREE, MAIN

# A title that was recorded this often is very likely that of several works, whatever one catalogue holds.
COMMON = 20

no_mark_agrees = pl.col("marks_agreeing") == 0
numbers_differ = (
    (pl.col("marks_conflicting") > 0)
    | pl.col("settings_differ")
    | (
        no_mark_agrees
        & ((pl.min_horizontal("best_recording_numbers", "best_work_numbers") > 0) | (pl.col("hints_conflicting") > 0))
    )
)


def veto_reason() -> pl.Expr:
    """For a recording's best pair, which also has `qualified` and `derived`. Null if nothing speaks against it."""
    form, is_partial = pl.col("recording_form"), pl.col("clean_ratio") < 1
    two_subtitles = (
        (form == MAIN)
        & (pl.col("work_form") == MAIN)
        & (pl.min_horizontal("clean_recording_only", "clean_work_only") > 0)
    )
    before, after = pl.col("unexplained_spans_before"), pl.col("unexplained_spans_after")
    # Before the song stands at most its act. So if the act is known, an unexplained span there is the song itself.
    act_is_known = (pl.col("name_spans") > 0) | ((pl.col("act_performer_similarity") == 1) & ~mentioned)
    follows_the_song = (pl.col("song_span_kind") == FREE) & (before > 1 - act_is_known.cast(pl.Int8))
    # Uploads give a song's title in two scripts, one after the other.
    follows_the_song &= pl.col("title_has_another_script") == 0
    titles_differ = (
        (pl.max_horizontal("title_ratio", "sound_ratio") < LIKE_TITLES)
        & (pl.col("opening_ratio") < LIKE_OPENINGS)
        & (pl.min_horizontal("best_recording_only", "best_work_only") > 0)
        & (pl.col("contained_rarity") == 0)
        # Between scripts, a loanword keeps little but its consonants.
        & ((pl.col("consonant_ratio") < LIKE_OPENINGS) | (pl.col("title_scripts_differ") == 0))
        & ~pl.any_horizontal("title_was_linked_here", "titles_mean_the_same")
    )
    only_in_a_note = (pl.col("clean_shared") == 0) & (pl.col("contained_rarity") > 0)
    names_nobody = (pl.col("acts") + pl.col("writers") == 0) & (pl.col("clean_ratio") == 1)
    is_title_alone = ~pl.any_horizontal(*map(agree, CREDIT_PAIRS), named, "act_tied_to_writer", "title_was_linked_here")
    vetoes = {
        "the numbers, parts, keys or instruments differ": numbers_differ,
        "only one of the two is a sequel, an intro or the like": pl.col("qualified") & is_partial & no_mark_agrees,
        "their subtitles differ": two_subtitles & no_mark_agrees,
        "that may be another song of the same name": writers_differ,
        "the name may be another person's": (pl.col("name_tags_differ") > 0) & ~named,
        "a traditional tune may be anybody's arrangement": (pl.col("traditional") > 0) & ~named,
        "the title is a common one, and the line names nobody": names_nobody & (pl.col("times_recorded") >= COMMON),
        "too few lines tell what a title alone is worth": pl.col("source_is_small") & is_title_alone,
        "only a part of the work's title matches": (pl.col("work_form") >= FRAGMENT) & no_mark_agrees,
        "the line seems to be a parody or a sample of it": pl.col("derived")
        & ((form > MAIN) | (pl.col("title_ratio") < 1)),
        "the titles are written with different characters": pl.col("written_differently") > 0,
        "a word differs, and is no misspelling": (pl.col("other_word") > 0) & no_mark_agrees,
        "each title has words that the other lacks": titles_differ & no_mark_agrees,
        "that part of the title is the act's name": (pl.col("song_span_is_name") > 0)
        & (before + after > 0)
        & is_partial,
        "that part of the title may be an album or a film": (follows_the_song & is_partial & no_mark_agrees)
        | (only_in_a_note & (pl.col("title_ratio") < LIKE_TITLES)),
    }
    return pl.coalesce(pl.when(holds).then(pl.lit(reason)) for reason, holds in vetoes.items())
