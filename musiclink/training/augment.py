"""Makes, from labelled logs, the jobs that they lack: other catalogues' sizes, covers, karaoke, uploads, typos."""

import random
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from musiclink.core.schemas import LIST_SEPARATOR, WORK_COLUMNS
from musiclink.training import noise
from musiclink.training.jobs import Job

Row = dict[str, Any]
MOST_VERSIONS = 20


class Augmenter:
    def __init__(self, titles: pl.DataFrame, names: pl.DataFrame, seed: int = 0) -> None:
        """`titles` has `title` and `recordings`; `names` has `kind` (given or family), `name` and `people`."""
        self.titles, self.names = titles, names
        self.rng, self.numbers = random.Random(seed), np.random.default_rng(seed)
        # A few strangers are everywhere, as karaoke labels and upload channels are.
        self.strangers = self._people(5000).to_list() + self._people(4).to_list() * 500

    def resized(self, job: Job, rows: float, answers: float, others: float) -> Job:
        """Keeps those shares of the log, of the works that it uses, and of the other works."""
        recordings = job.recordings.filter(self.numbers.random(len(job.recordings)) < rows)
        used = job.works["work_id"].is_in(recordings["answer"].implode()).to_numpy()
        draws = self.numbers.random(len(job.works))
        works = job.works.filter((draws < np.where(used, answers, others)) | (draws == draws.min()))
        return Job(f"{job.name} resized", recordings, job.works).with_works(works)

    def without_remakes(self, job: Job) -> Job:
        """Some catalogues abound in new works under a famous song's long title, and some have next to none."""
        title = pl.col("title").str.to_lowercase().str.replace_all(r"\(.*|\[.*| - .*|\W", "")
        sung = job.recordings.select("answer", key=title).filter(
            pl.col("key").str.len_chars() >= self.rng.randint(8, 14)
        )
        namesakes = (
            job.works.select("work_id", key=title)
            .join(sung, on="key")
            .filter(pl.col("work_id").ne_missing(pl.col("answer")))
        )
        dropped = job.works["work_id"].is_in(namesakes["work_id"].implode()).to_numpy()
        works = job.works.filter(~dropped | (self.numbers.random(len(dropped)) < self.rng.uniform(0.1, 0.4)))
        return replace(job, name=f"{job.name} without remakes").with_works(works)

    def padded(self, job: Job, count: int) -> Job:
        """Adds made-up works, as a national catalogue holds many namesakes of every song."""
        real = self._draw(self.titles["title"], self.titles["recordings"], count)
        halves = (
            self.titles["title"].sample(count, with_replacement=True, seed=seed)
            for seed in self.rng.sample(range(999), 2)
        )
        spliced = next(halves).str.extract(r"^(\S+(?: \S+)?)") + " " + next(halves).str.extract(r"(\S+)$")
        people = self._people(count // 3 + 1)
        first, second, third, act = (people.gather(self.numbers.integers(len(people), size=count)) for _ in range(4))

        def sometimes(share: float, values: pl.Series) -> pl.Expr:
            return pl.when(pl.Series(self.numbers.random(count) < share)).then(values)

        invented = pl.select(
            work_id=pl.format("invented {}", pl.int_range(count)),
            title=sometimes(0.3, real).fill_null(spliced),
            writers=pl.concat_str(
                first, sometimes(0.7, second), sometimes(0.3, third), separator="|", ignore_nulls=True
            ),
            performers=sometimes(0.35, act),
        )
        return Job(f"{job.name} padded", job.recordings, pl.concat([job.works, invented], how="diagonal"))

    def with_twins(self, job: Job) -> Job:
        """Some works are registered twice. Either registration may be taken for the answer."""
        twins = job.works.filter(self.numbers.random(len(job.works)) < self.rng.uniform(0.05, 0.4))
        twins = twins.with_columns(pl.col("work_id") + " again", pl.col("title").str.to_uppercase())
        tolerated = pl.concat_list("tolerated", pl.col("answer").fill_null("") + " again")
        return replace(job, recordings=job.recordings.with_columns(tolerated), works=pl.concat([job.works, twins]))

    def with_past(self, job: Job, lines: int | None = None) -> Job:
        """Some lines were linked earlier, and the others, or so many `lines` of them, are the log."""
        is_past = pl.Series(self.numbers.random(len(job.recordings)) < self.rng.uniform(0.2, 0.7))
        past = job.recordings.filter(is_past)
        # An imported table has only the links. A reviewer also says which lines have no work.
        past = past.drop_nulls("answer") if self.rng.random() < 0.7 else past
        return replace(job, recordings=job.recordings.filter(~is_past)[:lines], past=past)

    def beside_a_statement(self, job: Job) -> Job:
        """A second source lists the catalogue's own works."""
        own = job.works.select(
            "title",
            "writers",
            artist=pl.col("writers").str.split(LIST_SEPARATOR).list.first(),
            answer="work_id",
            tolerated=pl.lit([], pl.List(pl.String)),
            rejected=pl.lit([], pl.List(pl.String)),
            fold=pl.lit(1, pl.UInt64),
            source=pl.lit(1),
        )
        return replace(job, recordings=pl.concat([job.recordings.with_columns(source=0), own], how="diagonal"))

    def covered(self, job: Job) -> Job:
        """Most songs are sung by some other act, and a few by very many. The catalogue names few writers."""
        originals = dict(job.recordings.drop_nulls("answer").select("answer", "artist").iter_rows())
        acts = job.recordings["artist"].drop_nulls().unique(maintain_order=True).to_list() + self.strangers
        share, few_writers = self.rng.uniform(0.6, 0.95), self.rng.random() < 0.7
        with_performers = self.rng.choice((0, 0.4, 0.75, 0.9))
        if self.rng.random() < 0.6:
            some = job.recordings.filter(self.numbers.random(len(job.recordings)) < 0.5)
            versions = np.minimum(self.numbers.zipf(2, len(some)), MOST_VERSIONS)
            job = replace(job, recordings=some[np.repeat(np.arange(len(some)), versions)])

        def cover(row: Row) -> Row:
            # Cover acts have tastes: a few of them come back to one original again and again.
            admirer = random.Random(f"{row['artist']} {self.rng.randrange(3)}").choice(acts)
            act = self.rng.choice((admirer, self.rng.choice(acts))) if self.rng.random() < share else row["artist"]
            return row | {"artist": act, "writers": None, "original": row["artist"]}

        def thin(work: Row) -> Row:
            writers = noise.people(work["writers"] or "")
            performers = originals.get(work["work_id"], work["performers"] or self.rng.choice(acts))
            return work | {
                "writers": self.rng.choice(writers) if few_writers and writers else work["writers"],
                "performers": performers if self.rng.random() < with_performers else None,
            }

        return replace(self._each(job, "covered", cover), works=_changed(job.works, thin))

    def uploaded(self, job: Job) -> Job:
        """After `covered`: the act moves into the title, and a channel takes its place."""

        def upload(row: Row) -> Row:
            act, stranger = row["artist"] or "", self.rng.choice(self.strangers)
            channel = self.rng.choice((stranger, stranger, stranger.replace(" ", "") + "77", act, f"{act} - Topic"))
            title = noise.upload_title(row["title"] or "", act, row["original"] or "", self.rng)
            return row | {"title": title, "artist": channel}

        return self._each(job, "uploaded", upload)

    def spoiled(self, job: Job) -> Job:
        """Each row gets one kind of noise. Some get a sibling work, or become one, with a longer title."""
        works = {work["work_id"]: work for work in job.works.iter_rows(named=True)}
        rng, acts = self.rng, job.recordings["artist"].to_list()

        def spoil(row: Row) -> Row:
            title, act, stranger = row["title"] or "", row["artist"] or "", rng.choice(self.strangers)
            kind = rng.random()
            if kind < 0.08:
                return row | {"title": noise.typo(title, rng)}
            if kind < 0.2:
                return row | {"title": title + noise.filled(rng.choice(noise.NOTES), rng, act=stranger)}
            if kind < 0.3:
                return row | {
                    "title": noise.filled(rng.choice(noise.KARAOKE), rng, title=title, act=act),
                    "artist": stranger,
                }
            if kind < 0.4:
                return row | {"title": noise.upload_title(title, act, act, rng), "artist": rng.choice((stranger, act))}
            if kind < 0.55:
                return row | {"artist": noise.respelled_act(act, rng)}
            if kind < 0.8 and row["writers"]:
                return row | {
                    "artist": rng.choice((stranger, rng.choice(acts), None)),
                    "writers": noise.respelled_credit(row["writers"], rng),
                }
            if kind > 0.9 and row["answer"] and title.replace(" ", "").isalpha():
                return with_sibling(row, title)
            return row

        def with_sibling(row: Row, title: str) -> Row:
            sibling = title + noise.filled(rng.choice(noise.SEQUELS), rng)
            sibling = sibling if rng.random() < 0.8 else f"{rng.randint(2, 99)} {title}"
            other = self.titles["title"][rng.randrange(len(self.titles))] or "Again"
            if rng.random() < 0.3:
                sibling = f"{title} {other.split()[-1]}"
            if rng.random() < 0.25:
                sibling = f"{title} ({other})"
                if rng.random() < 0.5:
                    # The line leaves its work's subtitle out, and a stranger's work has just that title.
                    work = works[row["answer"]]
                    works[sibling] = work | {
                        "work_id": sibling,
                        "writers": rng.choice(self.strangers),
                        "performers": None,
                    }
                    work["title"] = sibling
                    return row
            elif rng.random() < 0.5:
                # Part 1 is often the song itself, so it is no safe negative.
                return row if "1" in sibling[-3:] else row | {"title": sibling, "answer": None, "tolerated": []}
            works[sibling] = works[row["answer"]] | {"work_id": sibling, "title": sibling}
            return row if rng.random() < 0.5 else row | {"title": sibling, "answer": sibling, "tolerated": []}

        spoiled = self._each(job, "spoiled", spoil)
        return replace(spoiled, works=pl.DataFrame(list(works.values()), dict.fromkeys(WORK_COLUMNS, pl.String)))

    def of_any_size(self, job: Job, rows: float) -> Job:
        resized = self.resized(job, rows, answers=self.rng.triangular(0, 1, 1), others=10 ** self.rng.uniform(-2, -0.2))
        return self.without_remakes(resized) if self.rng.random() < 0.5 else resized

    def restyled(self, job: Job) -> Job:
        """Classical titles and composers, as another edition gives them."""
        return self._each(job, "restyled", self._restyle_movement)

    def _restyle_movement(self, row: Row) -> Row:
        title, composer = noise.restyled(row["title"] or "", self.rng), row["writers"] or ""
        writers = self.rng.choice(
            (composer, noise.respelled(composer, self.rng), noise.respelled(composer, self.rng), None)
        )
        titled = f"{composer.rpartition(' ')[2]}: {title}" if self.rng.random() < 0.3 else title
        artist = f"{composer}, {row['artist']}" if self.rng.random() < 0.15 else row["artist"]
        return row | {"title": titled, "artist": artist, "writers": writers}

    def _each(self, job: Job, name: str, change: Callable[[Row], Row]) -> Job:
        recordings = (
            job.recordings.with_columns(original=pl.col("artist"))
            if "original" not in job.recordings
            else job.recordings
        )
        return Job(f"{job.name} {name}", _changed(recordings, change), job.works)

    def _people(self, count: int) -> pl.Series:
        given, family = (self.names.filter(kind=kind) for kind in ("given", "family"))
        return (
            self._draw(given["name"], given["people"], count)
            + " "
            + self._draw(family["name"], family["people"], count)
        )

    def _draw(self, values: pl.Series, weights: pl.Series, count: int) -> pl.Series:
        shares = weights.cast(pl.Float64).to_numpy()
        return values.gather(self.numbers.choice(len(values), count, p=shares / shares.sum()))


def _changed(table: pl.DataFrame, change: Callable[[Row], Row]) -> pl.DataFrame:
    return pl.DataFrame([change(row) for row in table.iter_rows(named=True)], table.schema)
