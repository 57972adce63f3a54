"""Ties acts to the people who write for them: a band to its members, a stage name to a legal name.

The ties come from the catalogue's credits, the log's own credits, the run's sure links, and past links. None ships
with the model.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.catalogue.blocking import NAMES
from musiclink.catalogue.blocking.postings import spread
from musiclink.core.frames import PAIR, collected
from musiclink.core.tallies import Tally, grouped, highest, paired
from musiclink.matching.candidates import RecordingKeys, credits_of
from musiclink.matching.feature_table import EITHER, RISES, Columns, Features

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


class Credits:
    def __init__(self, table: pl.DataFrame) -> None:
        """`table` has `work` and `person`, in order of work."""
        self.works, self.people = table["work"].to_numpy(), table["person"].to_numpy()

    def of(self, works: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each person of each of these works: which of them it is, and the person."""
        starts = np.searchsorted(self.works, works)
        each, places = spread(starts, np.searchsorted(self.works, works, "right") - starts)
        return each, self.people[places]


class Acts:
    """What is known of the run's acts. A tie is an act and a person, `paired`."""

    def __init__(self, sung: pl.DataFrame, sure_links: pl.DataFrame, in_log: pl.DataFrame, credits: Credits) -> None:
        """`sure_links` has `act` and `work`. `in_log` has the distinct `act`, `song` and `person` of its credits."""
        is_act = Tally(sung["act"])[credits.people] > 0
        acts = np.append(credits.people[is_act], sure_links["act"].to_numpy())
        works = np.append(credits.works[is_act], sure_links["work"].to_numpy())
        distinct = grouped(paired(acts, works))[0]
        acts, works = acts[distinct], works[distinct]
        self.works, self.links = Tally(paired(acts, works)), Tally(paired(sure_links["act"], sure_links["work"]))

        log_acts, log_songs, log_people = (in_log[name].to_numpy() for name in ("act", "song", "person"))
        self.songs_in_log = Tally(paired(log_acts, log_songs))
        self.ties_in_log = Tally(paired(paired(log_acts, log_people), log_songs))

        each, people = credits.of(works)
        # A work's number and a title's hash both name a song, and do not collide.
        acts, songs = np.append(acts[each], log_acts), np.append(works[each], log_songs)
        self.songs = Tally(acts[grouped(paired(acts, songs))[0]])
        self.ties = Tally(paired(acts, np.append(people, log_people)))


class Tied(NamedTuple):
    """A row for each pair, act and person of the pair's work, where that act has a tie to that person."""

    pair: np.ndarray
    person: np.ndarray
    songs: np.ndarray  # the act's others that credit the person
    strength: np.ndarray
    is_on_song: np.ndarray  # a line of this song by this act credits the person


def act_features(
    pairs: pl.DataFrame, keys: RecordingKeys, confirmed: pl.DataFrame, past: pl.DataFrame, catalogue: Catalogue
) -> pl.DataFrame:
    """ACT_FEATURES, row for row with `pairs` (recording, work, sure, guess), which are in order of recording.

    `past` has the `act` and `work` of these acts' earlier links.
    """
    recordings, works, sure, guesses = (pairs[name].to_numpy() for name in ("recording", "work", "sure", "guess"))
    naming = catalogue.blocker.works_holding(NAMES, np.unique(keys.acts["act"].to_numpy()), WORKS_PER_ACT)
    wanted = np.concatenate([naming, works, confirmed["work"].to_numpy(), past["work"].to_numpy()])
    credits = Credits(credits_of(np.unique(wanted), catalogue))
    sung = keys.acts.join(keys.songs["recording", "song"], on="recording")
    sure_links = pairs[np.flatnonzero(sure)][PAIR].vstack(confirmed).lazy().unique().join(sung.lazy(), on="recording")
    in_log = sung.lazy().join(keys.writers.lazy(), on="recording").unique(["act", "song", "person"])
    known = Acts(sung, collected(sure_links)["act", "work"].vstack(past), collected(in_log), credits)

    features = {name: np.zeros(len(pairs), np.float32) for name in ACT_FEATURES}

    def keep_highest(rows: np.ndarray, **found: np.ndarray) -> None:
        for name, values in found.items():
            np.maximum.at(features[name], rows, values.astype(np.float32))

    groups, tied = len(pairs) // PAIRS_PER_GROUP + 1, []
    for group in range(groups):
        # A hash's lowest bit is always set.
        here = sung[np.flatnonzero(sung["act"].to_numpy() // 2 % groups == group)]
        first, stop = (np.searchsorted(recordings, here["recording"].to_numpy() + after) for after in (0, 1))
        each, rows = spread(first, stop - first)
        acts, songs = here["act"].to_numpy()[each], here["song"].to_numpy()[each]

        # The candidate must not vouch for itself, nor a sure link for itself.
        with_work = paired(acts, works[rows])
        own, links = known.works[with_work], known.links[with_work] - sure[rows]
        act_songs, are_writers_known = known.songs[acts] - own, known.songs_in_log[paired(acts, songs)] > 0
        keep_highest(rows, act_songs=act_songs, song_writers_known=are_writers_known, act_linked_here=links)

        each, people = credits.of(works[rows])
        rows, songs, ties = rows[each], songs[each], paired(acts[each], people)
        guessed = guesses[rows] > 0
        keep_highest(rows[guessed], **_shared_writers(ties[guessed], songs[guessed], guesses[rows[guessed]]))
        count = known.ties[ties]
        others, is_on_song = count - own[each], known.ties_in_log[paired(ties, songs)]
        columns = (rows, people, others, others / (act_songs[each] + 2), is_on_song)
        tied.append([column[count > 0] for column in columns])
    people = np.bincount(credits.of(works)[0], minlength=len(pairs)).clip(1)
    keep_highest(np.arange(len(pairs)), **_ties(Tied(*map(np.concatenate, zip(*tied, strict=True))), people))
    return pl.DataFrame(features)


def _ties(tied: Tied, people: np.ndarray) -> Columns:
    """How many of the act's other songs credit the candidate's people, and whether other lines of this song do."""
    distinct, groups = grouped(paired(tied.person, tied.pair))
    pair, count = tied.pair[distinct], len(people)
    songs, is_on_song = (highest(groups, values, len(distinct)) for values in (tied.songs, tied.is_on_song))
    return {
        "tie_songs": highest(pair, songs, count),
        "tie_total": np.bincount(pair, songs, count),
        "tie_share": np.bincount(pair, songs > 0, count) / people,
        "tie_strength": highest(tied.pair, tied.strength, count),
        "song_tie_share": np.bincount(pair, is_on_song, count) / people,
    }


def _shared_writers(ties: np.ndarray, songs: np.ndarray, guesses: np.ndarray) -> Columns:
    """Even with no name in common, it is no coincidence when an act's titles keep turning up under one writer."""
    distinct, groups = grouped(paired(ties, songs))
    best = highest(groups, guesses, len(distinct))
    return {
        "titles_sharing_writer": Tally(ties[distinct])[ties] - 1,
        "titles_sharing_writer_weight": Tally(ties[distinct], best)[ties] - best[groups],
    }
