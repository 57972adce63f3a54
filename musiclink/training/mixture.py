"""The jobs that the shipped model learns from: many sizes, coverages and kinds, so that it learns what a run's own
figures mean and cannot memorise any of them.
"""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from musiclink.training.augment import Augmenter
from musiclink.training.foreign import as_film_songs, in_another_language
from musiclink.training.jobs import Job

# Lines as real logs have them count this many times as much as those that were made from them.
REAL_WEIGHT = 5


def songs(make: Augmenter, credited: Job, streamed: Job) -> Iterator[Job]:
    """From two jobs of popular songs with one set of work ids.

    The first has writers, the second the fuller catalogue.
    """
    both = Job("songs", pl.concat([credited.recordings, streamed.recordings]), streamed.works)
    rng = make.rng
    for job in (credited, streamed):
        yield _real(job)
        yield make.spoiled(make.resized(job, rows=0.5, answers=0.8, others=0.5))
    for rows, answers, others in ((0.7, 0.1, 0.1), (0.4, 0.3, 0.3), (0.5, 0.03, 0.03), (0.4, 0.1, 1)):
        yield _real(make.resized(both, rows, answers, others))
    for job, answers, others in (
        (both, 0.15, 0.1),
        (credited, 0.6, 0.05),
        (credited, 0.3, 0.02),
        (streamed, 0.4, 0.02),
    ):
        yield make.spoiled(make.resized(job, 0.5, answers, others))
    for rows, kept, factor in ((0.5, 0.1, 4), (0.5, 0.3, 3), (0.3, 0.2, 8), (0.25, 0.6, 6), (0.5, 1, 45)):
        yield _real(make.padded(make.resized(both, rows, kept, kept), factor * len(both.works)))
    for kept in (0.05, 0.15):
        yield make.beside_a_statement(make.resized(both, 0.3, kept, kept))
    for answers in (1, 0.5, 0.15):
        yield make.with_past(make.resized(streamed, 0.7, answers, answers))

    def varied(job: Job) -> Job:
        job = in_another_language(job, rng) if rng.random() < 0.35 else job
        job = make.with_twins(job) if rng.random() < 0.2 else job
        return make.with_past(job) if rng.random() < 0.25 else job

    for _ in range(8):
        yield varied(make.of_any_size(both, rng.uniform(0.05, 0.2)))
    for _ in range(36):
        yield varied(make.covered(make.of_any_size(both, 10 ** rng.uniform(-1.6, -0.7))))
    # A closed repertoire: a small catalogue that holds most of the log, and little else.
    for _ in range(30):
        few = make.resized(both, rng.uniform(0.02, 0.1), rng.uniform(0.6, 1), 10 ** rng.uniform(-2.5, -1.3))
        yield varied(make.covered(make.without_remakes(few)))
    for _ in range(20):
        yield make.uploaded(make.covered(make.of_any_size(both, rng.choice((0.015, 0.04, 0.1)))))
    for _ in range(24):
        films = make.resized(streamed, 0.1, rng.uniform(0.3, 1), 10 ** rng.uniform(-1, 0))
        films = make.without_remakes(films) if rng.random() < 0.5 else films
        yield as_film_songs(films, make.titles["title"], rng)
    for _ in range(40):
        others = rng.choice((0.001, 0.001, 0.01, 0.1, 1))
        yield make.spoiled(make.resized(both, rng.choice((0.002, 0.006)), rng.choice((0.1, 0.3, 0.9)), others))
    # Look-ups: a line or a few at a time, with a past and without.
    for answers, others in ((1, 1), (0.9, 0.1), (0.2, 0.3), (0.7, 0.002), (0.5, 0.02)):
        yield replace(make.spoiled(make.resized(both, 0.02, answers, others)), lines_at_a_time=4)
    for answers in (1, 1, 0.6, 0.2):
        yield replace(make.with_past(make.resized(streamed, 0.6, answers, answers), lines=400), lines_at_a_time=3)


def movements(make: Augmenter, job: Job) -> Iterator[Job]:
    """From a job of classical music."""
    yield _real(job)
    for answers in (0.8, 0.6, 0.5, 0.2):
        yield _real(make.resized(job, 1, answers, answers))
    for rows in (1, 1, 1, 1, 0.6, 0.03, 0.03, 0.03):
        yield make.restyled(make.resized(job, rows, 0.7, 0.7))


def other_scripts(make: Augmenter, job: Job) -> Iterator[Job]:
    """From a job whose titles and names are in several scripts."""
    yield _real(job)
    for rows, kept in ((1, 0.9), (1, 0.8), (1, 0.7), (1, 0.5), (1, 0.2), (0.3, 0.8), (0.05, 0.6), (0.05, 0.9)):
        yield make.resized(job, rows, kept, kept)
    yield make.padded(make.resized(job, 1, 0.8, 0.8), 30 * len(job.works))
    yield make.with_past(make.resized(job, 1, 0.8, 0.8))
    yield replace(make.resized(job, 0.2, 0.8, 0.3), lines_at_a_time=4)


def _real(job: Job) -> Job:
    return replace(job, weight=REAL_WEIGHT)
