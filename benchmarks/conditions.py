"""Runs that are unlike the suites, made from their dev splits: does the promised precision hold there too?"""

import random
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl
from click.testing import CliRunner

import musiclink
from musiclink.cli import main
from musiclink.formats import read_table

OTHER_WORKS, LOOK_UPS = 160_000, 300
Figures = dict[str, float | None]


@dataclass(frozen=True)
class Trial:
    data: Path  # holds linking/ and pools/
    seed: int = 0
    model: Path | None = None

    def suite(self, name: str) -> Iterator[pl.DataFrame]:
        files = ("dev_usage.csv", "catalogue.csv", "dev_truth.csv")
        return (read_table(self.data / "linking" / name / file) for file in files)

    def link(self, usage, works, **settings) -> pl.DataFrame:
        return musiclink.link(usage, works, model=self.model, **settings)


def as_it_is(name: str, trial: Trial) -> Figures:
    usage, works, truth = trial.suite(name)
    return musiclink.evaluate(trial.link(usage, works), truth)


def sparse(kept: float, trial: Trial) -> Figures:
    """A part of the catalogue of `streams`, among other people's works. A fifth of those have a known song's title."""
    usage, works, truth = trial.suite("streams")
    rng, works = random.Random(trial.seed), works.sample(fraction=kept, seed=trial.seed)
    titles, names = (read_table(trial.data / "pools" / file).drop_nulls() for file in ("titles.csv", "names.csv"))
    known = rng.choices(titles["title"].to_list(), titles["recordings"].cast(int).to_list(), k=OTHER_WORKS // 5)
    halves = (rng.choices(titles["title"].str.split(" ").to_list(), k=OTHER_WORKS - len(known)) for _ in range(2))
    spliced = [" ".join(first[:2] + second[-1:]) for first, second in zip(*halves, strict=True)]
    given, family = (
        rng.choices(some["name"].to_list(), some["people"].cast(int).to_list(), k=60_000)
        for some in (names.filter(kind="given"), names.filter(kind="family"))
    )
    people = list(map(" ".join, zip(given, family, strict=True)))
    others = [
        (f"other {number}", title, "|".join(rng.sample(people, 2)), rng.choice(people) if number % 3 == 0 else None)
        for number, title in enumerate(known + spliced)
    ]
    truth = truth.with_columns(pl.when(pl.col("work_id").is_in(works["work_id"].implode())).then("work_id"))
    catalogue = pl.concat([works, pl.DataFrame(others, works.schema, orient="row")])
    return musiclink.evaluate(trial.link(usage, catalogue), truth)


def mixed(trial: Trial) -> Figures:
    """The log of `publisher`, which is mostly other people's works, beside a statement of the catalogue's own."""
    usage, works, truth = trial.suite("publisher")
    own = works.select("title", "writers", artist=pl.col("writers").str.split("|").list.first())
    statement = [own.with_columns(pl.col("title") + note, source=pl.lit("statement")) for note in ("", " (Live)")]
    lines = pl.concat([usage.with_columns(source=pl.lit("radio")), *statement], how="diagonal")
    return musiclink.evaluate(trial.link(lines, works).drop_nulls("usage_id"), truth)


def twins(trial: Trial) -> Figures:
    """Three in ten of the works of `covers` are registered twice. The lines of the others are scored."""
    usage, works, truth = trial.suite("covers")
    twice = works.sample(fraction=0.3, seed=trial.seed)
    again = twice.with_columns(pl.col("work_id") + "B", pl.col("title").str.to_uppercase())
    return musiclink.evaluate(trial.link(usage, pl.concat([works, again])), truth.join(twice, on="work_id", how="anti"))


def by_money(trial: Trial) -> Figures:
    """A line of `streams` earns as much as its title has been recorded, and counts that many times."""
    usage, works, truth = trial.suite("streams")
    titles = read_table(trial.data / "pools/titles.csv")
    titles = titles.select(key=pl.col("title").str.to_lowercase(), amount="recordings").unique("key", keep="last")
    usage = usage.join(titles, left_on=pl.col("title").str.to_lowercase(), right_on="key", how="left").drop("key")
    links = trial.link(usage.with_columns(pl.col("amount").fill_null("1"), currency=pl.lit("EUR")), works)
    lines = links.join(truth, on="usage_id").with_columns(unit=pl.int_ranges(pl.col("amount").cast(int)))
    units = lines.explode("unit").with_columns(usage_id=pl.format("{} {}", "usage_id", "unit"))
    return musiclink.evaluate(units.drop("work_id", "tolerated"), units.select(truth.columns))


def with_past(name: str, one_by_one: bool, trial: Trial) -> Figures:
    """Half of the suite's links are imported into a store, and the other lines are linked with it."""
    usage, works, truth = trial.suite(name)
    usage = usage.sample(fraction=1, shuffle=True, seed=trial.seed)
    past, usage = usage[: len(usage) // 2], usage[len(usage) // 2 :][: LOOK_UPS if one_by_one else None]
    with tempfile.TemporaryDirectory() as folder:
        store, table, catalogue = (Path(folder) / file for file in ("store.sqlite", "past.csv", "works.csv"))
        past.join(truth.drop("tolerated").drop_nulls(), on="usage_id").write_csv(table)
        works.write_csv(catalogue)
        CliRunner().invoke(main, ["decisions", "import", *map(str, (store, table, catalogue))], catch_exceptions=False)
        linker = musiclink.LiveLinker(catalogue, decisions=store, model=trial.model)
        links = pl.concat(map(linker.link, usage.iter_slices(1 if one_by_one else len(usage))))
    return musiclink.evaluate(links, truth.join(usage, on="usage_id", how="semi"))


CONDITIONS: dict[str, Callable[[Trial], Figures]] = {
    "sparse-30": partial(sparse, 0.3),
    "sparse-10": partial(sparse, 0.1),
    "mixed": mixed,
    "twins": twins,
    "by-money": by_money,
    "past-covers": partial(with_past, "covers", False),
    "past-streams": partial(with_past, "streams", False),
    "one-by-one": partial(with_past, "streams", True),
}
