"""Ties acts to the people who write for them: a band to its members, a stage name to a legal name.

The ties come from the catalogue's credits, the log's own credits, and the run's sure links. None ships with the model.
"""

import polars as pl

ACT_FEATURES = (
    *("tie_songs", "tie_total", "tie_share", "tie_strength", "act_songs"),
    *("song_tie_share", "song_writers_known", "act_linked_here", "echo_songs", "echo_weight"),
)


def act_features(
    pairs: pl.DataFrame, recordings: pl.DataFrame, acts: pl.DataFrame, writers: pl.DataFrame, credits: pl.DataFrame
) -> pl.DataFrame:
    """ACT_FEATURES, row for row with `pairs` (recording, work, sure, guess).

    `recordings` has each one's `song`, the key of its title. `acts` is (recording, act), `writers` is (recording,
    person), and `credits` is (work, person) for the candidates and for the works that credit one of the acts.
    """
    keyed = pairs.lazy().select("recording", "work", "sure", "guess").with_row_index("pair")
    sung = acts.lazy().join(recordings.lazy().select("recording", "song"), on="recording")
    credited = credits.lazy()
    with_acts = keyed.join(sung, on="recording")

    sure_links = with_acts.filter("sure").group_by("act", "work").agg(links=pl.len())
    credited_on = credited.rename({"person": "act"}).join(sung, on="act", how="semi")
    acts_works = pl.concat([credited_on.select("act", "work"), sure_links.select("act", "work")]).unique()
    in_log = sung.join(writers.lazy(), on="recording").select("act", "song", "person").unique()
    # A work's number and a title's hash both name a song, and do not collide.
    ties = pl.concat([acts_works.join(credited, on="work").select("act", song=_song("work"), person="person"), in_log])
    songs = ties.group_by("act").agg(act_songs=pl.col("song").n_unique())
    counts = ties.group_by("act", "person").agg(songs=pl.len())

    # Even with no name in common, an act's titles that keep turning up under one writer are no coincidence.
    guesses = (
        with_acts.filter(pl.col("guess") > 0)
        .join(credited, on="work")
        .group_by("act", "person", "song")
        .agg(pl.max("guess"))
    )
    by_act = pl.col("guess").sum().over("act", "person")
    echoes = guesses.select(
        "act", "person", "song", echo_songs=pl.len().over("act", "person") - 1, echo_weight=by_act - pl.col("guess")
    )

    own = pl.col("own").fill_null(0)
    per_act = (
        with_acts.join(acts_works.with_columns(own=1), on=["act", "work"], how="left")
        .join(sure_links, on=["act", "work"], how="left")
        .join(in_log.select("act", "song").unique().with_columns(known=1), on=["act", "song"], how="left")
        .join(songs, on="act", how="left")
        # The candidate itself must not vouch for itself, nor a sure link for itself.
        .with_columns(own=own, act_songs=pl.col("act_songs").fill_null(0) - own, links=pl.col("links") - pl.col("sure"))
    )
    per_person = (
        per_act.join(credited, on="work")
        .join(counts, on=["act", "person"], how="left")
        .join(in_log.with_columns(same_song=1), on=["act", "song", "person"], how="left")
        .join(echoes, on=["act", "song", "person"], how="left")
        .with_columns(songs=pl.col("songs").fill_null(0) - own, same_song=pl.col("same_song").fill_null(0))
        .group_by("pair", "person")
        .agg(
            pl.max("songs", "same_song", "echo_songs", "echo_weight"),
            strength=(pl.col("songs") / (pl.col("act_songs") + 2)).max(),
        )
    )
    of_people = per_person.group_by("pair").agg(
        pl.max("echo_songs", "echo_weight"),
        tie_songs=pl.max("songs"),
        tie_total=pl.sum("songs"),
        tie_share=(pl.col("songs") > 0).sum() / pl.len(),
        tie_strength=pl.max("strength"),
        song_tie_share=pl.sum("same_song") / pl.len(),
    )
    of_acts = per_act.group_by("pair").agg(
        pl.max("act_songs"), song_writers_known=pl.max("known"), act_linked_here=pl.max("links")
    )
    joined = keyed.join(of_people, on="pair", how="left").join(of_acts, on="pair", how="left").sort("pair")
    return joined.select(pl.col(ACT_FEATURES).cast(pl.Float32).fill_null(0)).collect(engine="in-memory")


def _song(work: str) -> pl.Expr:
    return pl.col(work).cast(pl.UInt64)
