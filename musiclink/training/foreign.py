"""Turns English jobs into ones in a made-up language, where no word is known and titles collide as often as before."""

import random
import re
from dataclasses import replace
from itertools import accumulate

import polars as pl

from musiclink.core.schemas import LIST_SEPARATOR
from musiclink.training.jobs import Job

VOWELS, CONSONANTS = "aeiou", "bdghjklmnprstv"
# Where a title's own words end, and its notes begin.
NOTES = re.compile(r"\s*(?:[(\[]| - ).*")
# How two people may spell one word of a language that has its own script.
ROMANISATIONS = (
    *(("a", "aa"), ("a", "aa"), ("i", "ee"), ("u", "oo"), ("v", "w"), ("j", "z"), ("e", "ai"), ("o", "au")),
    *(("k", "q"), ("i", "y"), ("t", "th"), ("d", "dh"), ("k", "kh"), ("s", "sh"), ("l", "ll"), ("a", "")),
    *(("e$", "eh"), ("e$", "ein"), ("i$", "in"), ("a$", "e"), ("a$", "ah"), ("e$", "i"), ("o", "u"), ("i", "e")),
)


class Language:
    """Gives each English word a made-up one of about its length, and keeps to it."""

    def __init__(self, rng: random.Random) -> None:
        self.rng, self.words = rng, dict[str, str]()

    def translated(self, title: str | None) -> str | None:
        if not title:
            return title
        own = NOTES.sub("", title)
        return re.sub(r"[A-Za-z']+", lambda word: self._word(word[0].lower().replace("'", "")), own) + title[len(own) :]

    def _word(self, english: str) -> str:
        if english not in self.words:
            kinds = (CONSONANTS, VOWELS) if self.rng.random() < 0.8 else (VOWELS, CONSONANTS)
            self.words[english] = "".join(self.rng.choice(kinds[at % 2]) for at in range(len(english) + 1))
        return self.words[english].capitalize()


def in_another_language(job: Job, rng: random.Random) -> Job:
    """All titles are translated, or all that begin with some letters, as a repertoire may be partly English."""
    language, initials = Language(rng), rng.sample("abcdefghijklmnopqrstuvwxyz", rng.choice((13, 26, 26)))

    def translated(table: pl.DataFrame) -> pl.DataFrame:
        titles = [language.translated(one) if one and one[0].lower() in initials else one for one in table["title"]]
        return table.with_columns(title=pl.Series(titles, dtype=pl.String))

    return replace(job, recordings=translated(job.recordings), works=translated(job.works))


def as_film_songs(job: Job, phrases: pl.Series, rng: random.Random) -> Job:
    """A song is known by its first line, cut off anywhere and spelled by ear.

    A few people sing and write most of them.
    """
    language = Language(rng)
    singers, writers = (
        [f"{language.translated('given' + part)} {language.translated('family' + part)}" for part in parts]
        for parts in (["".join(rng.choices(CONSONANTS, k=3)) for _ in range(600)] for _ in range(2))
    )
    fame = list(accumulate(1 / (rank + 2) for rank in range(len(singers))))

    def song(title: str | None, number: str) -> tuple[list[str], int, list[str], list[str]]:
        """Its first line, the fewest words that it is known by, its singers and its writers."""
        own, opening = random.Random(f"{number} {singers[0]}"), NOTES.sub("", title or "")
        more = [NOTES.sub("", phrases[own.randrange(len(phrases))] or "") for _ in range(own.choice((0, 1, 1, 2)))]
        words = (language.translated(" ".join([opening, *more])) or "").split()
        people = (own.choices(pool, cum_weights=fame, k=own.randint(1, 2)) for pool in (singers, writers))
        return words, max(len(opening.split()), own.randint(2, 4)), next(people), next(people)

    def sometimes(share: float, names: list[str]) -> str | None:
        return LIST_SEPARATOR.join(names) if rng.random() < share else None

    def written(words: list[str], fewest: int, whole: float) -> str:
        return " ".join(words if rng.random() < whole else words[: rng.randint(fewest, max(len(words), fewest))])

    first_titles, works, lines = dict(job.works.select("work_id", "title").iter_rows()), [], []
    for number, title in first_titles.items():
        words, fewest, sung_by, written_by = song(title, number)
        works.append((written(words, fewest, 0.7), sometimes(0.6, sung_by), sometimes(0.6, written_by)))
    for answer, title, artist in job.recordings.select("answer", "title", "artist").iter_rows():
        words, fewest, sung_by, written_by = song(first_titles.get(answer, title), answer or f"{title} {artist}")
        # Now and then the words that stick are not the first.
        words = words[rng.randint(0, len(words) - fewest) :] if len(words) > fewest and rng.random() < 0.15 else words
        spelled = _by_ear(written(words, fewest, 0.2), rng)
        lines.append((spelled, _by_ear(", ".join(sung_by), rng, 0.1), sometimes(0.15, written_by)))

    def changed(table: pl.DataFrame, rows: list[tuple[str, str | None, str | None]], *names: str) -> pl.DataFrame:
        return table.with_columns(pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row"))

    return replace(
        job,
        name=f"{job.name} as film songs",
        recordings=changed(job.recordings, list(lines), "title", "artist", "writers"),
        works=changed(job.works, works, "title", "performers", "writers"),
    )


def _by_ear(text: str, rng: random.Random, share: float = 0.2) -> str:
    spelled = ""
    for word in text.split():
        fitting = [change for change in ROMANISATIONS if re.search(change[0], word)]
        if fitting and rng.random() < share:
            word = re.sub(*rng.choice(fitting), word, count=1)
        spelled += word.lower() if rng.random() < share / 6 else f" {word}"
    return spelled.strip()
