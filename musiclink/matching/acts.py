"""Ties acts to the people who write for them: a band to its members, a stage name to a legal name.

The ties come from the catalogue's credits, the log's own credits, the run's sure links, and past links. None ships
with the model.
"""

import numpy as np
import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.catalogue.blocking import NAMES
from musiclink.catalogue.blocking.postings import spread
from musiclink.core.frames import PAIR
from musiclink.core.hashing import PRIME
from musiclink.matching.candidates import RecordingKeys, credits_of
from musiclink.matching.feature_table import EITHER, RISES, Features

WORKS_PER_ACT = 40
# Acts say nothing of each other, so they are taken in groups of about this many pairs, which bounds the memory.
PAIRS_PER_GROUP = 200_000
ACT_FEATURES: Features = {
    "tie_songs": RISES,
    "tie_total": RISES,
    "tie_share": RISES,
    "tie_strength": RISES,
    "act_songs": EITHER,
    "song_tie_share": RISES,
    "song_writers_known": EITHER,
    "act_linked_here": RISES,
    "titles_sharing_writer": RISES,
    "titles_sharing_writer_weight": RISES,
}

# An act and a person as one key.
tie = pl.col("act") * pl.lit(int(PRIME), pl.UInt64) + pl.col("person")


class Credits:
    def __init__(self, table: pl.DataFrame, works: int) -> None:
        """`table` has `work` and `person`, in order of work."""
        self.table = table.rechunk()
        self._starts = np.concatenate([[0], np.bincount(table["work"].to_numpy(), minlength=works).cumsum()])

    def beside(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Each row once for each `person` of its `work`, who is one of so many `people`."""
        works = rows["work"].to_numpy()
        starts, people = self._starts[works], self._starts[works + 1] - self._starts[works]
        each, places = spread(starts, people)
        return rows[each].with_columns(self.table["person"][places], people=people[each].astype(np.uint32))


def act_features(
    pairs: pl.DataFrame, keys: RecordingKeys, confirmed: pl.DataFrame, past: pl.DataFrame, catalogue: Catalogue
) -> pl.DataFrame:
    """ACT_FEATURES, row for row with `pairs` (recording, work, sure, guess), which are in order of recording.

    `past` has the `act` and `work` of earlier links.
    """
    naming = catalogue.blocker.works_holding(NAMES, keys.acts["act"].unique().to_numpy(writable=True), WORKS_PER_ACT)
    past = past.join(keys.acts, on="act", how="semi")
    works = pl.concat([pl.Series("work", naming, pl.UInt32), pairs["work"], confirmed["work"], past["work"]])
    works = works.unique().sort()
    credits = Credits(credits_of(works.to_numpy(), catalogue), len(catalogue))
    sung = keys.acts.join(keys.songs.select("recording", "song"), on="recording")
    sure_pairs = pl.concat([pairs.filter("sure").select(PAIR), confirmed]).unique()
    sure_links = pl.concat([sure_pairs.join(sung, on="recording").select("act", "work"), past])
    sure_links = sure_links.group_by("act", "work").agg(links=pl.len())
    credited_on = credits.table.rename({"person": "act"}).join(sung, on="act", how="semi")
    in_log = sung.join(keys.writers, on="recording").select("act", "song", "person").unique()

    features = {name: np.zeros(len(pairs), np.float32) for name in ACT_FEATURES}

    def keep_highest(found: pl.DataFrame) -> None:
        for column in found.drop("pair"):
            np.maximum.at(
                features[column.name], found["pair"].to_numpy(), column.cast(pl.Float32).fill_null(0).to_numpy()
            )

    recordings, groups, tied = pairs["recording"].to_numpy(), len(pairs) // PAIRS_PER_GROUP + 1, []
    for group in range(groups):
        # A hash's lowest bit is always set.
        sung_here, *tables = (
            table.filter(pl.col("act") // 2 % groups == group) for table in (sung, sure_links, credited_on, in_log)
        )
        first, stop = (np.searchsorted(recordings, sung_here["recording"].to_numpy() + after) for after in (0, 1))
        each, rows = spread(first, stop - first)
        per_act = pairs.select("work", "sure", "guess")[rows].hstack(sung_here.select("act", "song")[each])
        of_acts, of_people, shared_writers = _of_group(
            per_act.with_columns(pair=rows.astype(np.uint32)), credits, *tables
        )
        keep_highest(of_acts)
        keep_highest(shared_writers)
        tied.append(of_people)
    keep_highest(_ties(pl.concat(tied)))
    return pl.DataFrame(features)


def _of_group(
    per_act: pl.DataFrame, credits: Credits, sure_links: pl.DataFrame, credited_on: pl.DataFrame, in_log: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """For each pair and act: what is known of the act, its ties to the work's people, and its titles by them."""
    acts_works = pl.concat([credited_on.select("act", "work"), sure_links.select("act", "work")]).unique()
    # A work's number and a title's hash both name a song, and do not collide.
    in_catalogue = credits.beside(acts_works).select("act", song=pl.col("work").cast(pl.UInt64), person="person")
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
        .join(ties.select("act", "song").unique().group_by("act").agg(act_songs=pl.len()), on="act", how="left")
        .with_columns(own=own, act_songs=pl.col("act_songs").fill_null(0) - own, links=pl.col("links") - pl.col("sure"))
    )
    per_person = credits.beside(per_act.select("pair", "work", "act", "song", "guess", "own", "act_songs"))
    per_person = per_person.with_columns(tie=tie)
    songs = pl.col("songs") - pl.col("own")
    of_people = (
        per_person.join(ties.group_by(tie=tie).agg(songs=pl.len()), on="tie")
        .join(in_log.select("song", tie=tie, same_song=1), on=["tie", "song"], how="left")
        .select("pair", "person", "same_song", "people", songs=songs, strength=songs / (pl.col("act_songs") + 2))
    )
    of_acts = per_act.select("pair", "act_songs", song_writers_known="known", act_linked_here="links")
    return of_acts, of_people, _shared_writers(per_person)


def _ties(of_people: pl.DataFrame) -> pl.DataFrame:
    """How many of the act's other songs credit the candidate's people, and whether other lines of this song do."""
    return (
        of_people.group_by("pair", "person")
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


def _shared_writers(per_person: pl.DataFrame) -> pl.DataFrame:
    """Even with no name in common, it is no coincidence when an act's titles keep turning up under one writer."""
    guesses = per_person.select("pair", "song", "guess", "tie").filter(pl.col("guess") > 0)
    guesses = guesses.filter(pl.col("tie").is_duplicated())
    by_song = guesses.group_by("tie", "song").agg(pl.max("guess"))
    others = by_song.select(
        "tie",
        "song",
        titles_sharing_writer=pl.len().over("tie") - 1,
        titles_sharing_writer_weight=pl.sum("guess").over("tie") - pl.col("guess"),
    )
    return guesses.join(others, on=["tie", "song"]).select(
        "pair", "titles_sharing_writer", "titles_sharing_writer_weight"
    )
