"""Ties acts to the people who write for them: a band to its members, a stage name to a legal name.

The ties come from the catalogue's credits, the log's own credits, and the run's sure and confirmed links. None ships
with the model.
"""

import numpy as np
import polars as pl

from musiclink.hashing import PRIME
from musiclink.matching.survey import PAIR, Survey

WORKS_PER_ACT = 40
ACT_FEATURES = (
    *("tie_songs", "tie_total", "tie_share", "tie_strength", "act_songs"),
    *("song_tie_share", "song_writers_known", "act_linked_here", "echo_songs", "echo_weight"),
)


def act_features(pairs: pl.DataFrame, survey: Survey) -> pl.DataFrame:
    """ACT_FEATURES, row for row with `pairs` (recording, work, sure, guess)."""
    naming = survey.catalogue.blocker.works_naming(survey.acts["act"].unique().to_numpy(writable=True), WORKS_PER_ACT)
    credits = survey.credits(np.unique(np.concatenate([naming, pairs["work"], survey.confirmed["work"]])))
    keyed = pairs.select("recording", "work", "sure", "guess").with_row_index("pair")
    sung = survey.acts.join(survey.songs.select("recording", "song"), on="recording")
    per_act = keyed.join(sung, on="recording")
    sure_pairs = pl.concat([keyed.filter("sure").select(PAIR), survey.confirmed]).unique()
    sure_links = sure_pairs.join(sung, on="recording").group_by("act", "work").agg(links=pl.len())
    credited_on = credits.rename({"person": "act"}).join(sung, on="act", how="semi")
    acts_works = pl.concat([credited_on.select("act", "work"), sure_links.select("act", "work")]).unique()
    in_log = sung.join(survey.writers, on="recording").select("act", "song", "person").unique()
    # A work's number and a title's hash both name a song, and do not collide.
    in_catalogue = acts_works.join(credits, on="work").select(
        "act", song=pl.col("work").cast(pl.UInt64), person="person"
    )
    ties = pl.concat([in_catalogue, in_log])

    # The candidate must not vouch for itself, nor a sure link for itself.
    own = pl.col("own").fill_null(0)
    per_act = (
        per_act.join(
            acts_works.join(sure_links, on=["act", "work"], how="left").with_columns(own=1),
            on=["act", "work"],
            how="left",
        )
        .join(in_log.select("act", "song").unique().with_columns(known=1), on=["act", "song"], how="left")
        .join(ties.group_by("act").agg(act_songs=pl.col("song").n_unique()), on="act", how="left")
        .with_columns(own=own, act_songs=pl.col("act_songs").fill_null(0) - own, links=pl.col("links") - pl.col("sure"))
    )
    people = credits.with_columns(people=pl.len().over("work"))
    per_person = per_act.select("pair", "work", "act", "song", "guess", "own", "act_songs").join(people, on="work")
    of_acts = per_act.group_by("pair").agg(
        pl.max("act_songs"), song_writers_known=pl.max("known"), act_linked_here=pl.max("links")
    )
    features = keyed.select("pair")
    for table in (of_acts, _ties(per_person, ties, in_log), _echoes(per_person)):
        features = features.join(table, on="pair", how="left", maintain_order="left")
    return features.select(pl.col(ACT_FEATURES).cast(pl.Float32).fill_null(0))


def _ties(per_person: pl.DataFrame, ties: pl.DataFrame, in_log: pl.DataFrame) -> pl.DataFrame:
    """How many of the act's other songs credit the candidate's people, and whether other lines of this song do."""
    songs = pl.col("songs") - pl.col("own")
    return (
        per_person.join(ties.group_by("act", "person").agg(songs=pl.len()), on=["act", "person"])
        .join(in_log.with_columns(same_song=1), on=["act", "song", "person"], how="left")
        .with_columns(songs=songs, strength=songs / (pl.col("act_songs") + 2))
        .group_by("pair", "person")
        .agg(pl.max("songs", "same_song", "strength", "people"))
        .group_by("pair")
        .agg(
            tie_songs=pl.max("songs"),
            tie_total=pl.sum("songs"),
            tie_share=(pl.col("songs") > 0).sum() / pl.max("people"),
            tie_strength=pl.max("strength"),
            song_tie_share=pl.sum("same_song") / pl.max("people"),
        )
    )


def _echoes(per_person: pl.DataFrame) -> pl.DataFrame:
    """Even with no name in common, it is no coincidence when an act's titles keep turning up under one writer."""
    tie = pl.col("act") * pl.lit(int(PRIME), pl.UInt64) + pl.col("person")
    guesses = per_person.filter(pl.col("guess") > 0).select("pair", "song", "guess", tie=tie)
    guesses = guesses.filter(pl.col("tie").is_duplicated())
    by_song = guesses.group_by("tie", "song").agg(pl.max("guess"))
    others = by_song.select(
        "tie", "song", echo_songs=pl.len().over("tie") - 1, echo_weight=pl.sum("guess").over("tie") - pl.col("guess")
    )
    return guesses.join(others, on=["tie", "song"]).group_by("pair").agg(pl.max("echo_songs", "echo_weight"))
