"""A made-up log with its catalogue and truth, in which titles repeat and credits are written in several ways."""

import random

import polars as pl
import pytest

WORDS = "amber bitter copper distant ember feather glass harbour iron juniper kettle lantern meadow night orchard paper"
GIVEN = "Odile Tomas Wren Ivo Marit Kofi Selma Bruno Yuna Pavel Nadia Emeka"
FAMILY = "Farrant Quill Osgood Brandvold Achebe Lindqvist Moravec Tennant Vasquez Whitlock Ibarra Kessler"


@pytest.fixture(scope="session")
def suite(tmp_path_factory):
    """A folder with catalogue.csv, and `train` and `test` usage and truth files that share no song."""
    rng, folder = random.Random(0), tmp_path_factory.mktemp("suite")
    titles = [f"{first} {second}".title() for first in WORDS.split() for second in WORDS.split() if first < second]
    people = [(given, family) for given in GIVEN.split() for family in FAMILY.split()]
    rng.shuffle(titles)
    works, lines = [], []
    for at, title in enumerate(titles):
        for namesake, (given, family) in enumerate(rng.sample(people, 2)):
            work_id, is_held = f"W{at:03}{namesake}", rng.random() < 0.8
            if is_held:
                works.append((work_id, title.upper(), f"{family} {given}".upper()))
            shown = rng.choice([title, title, title, f"{title} (Live)", title[:-1], f"<b>{title}</b>"])
            credit = rng.choice([f"{given} {family}"] * 4 + [f"{given[0]}. {family}", None])
            lines.append(
                (f"U{at}-{namesake}", shown, f"The {rng.choice(FAMILY.split())}s", credit, is_held and work_id)
            )
    pl.DataFrame(works, ["work_id", "title", "writers"], orient="row").write_csv(folder / "catalogue.csv")
    rows = [(*line[:4], line[4] or None) for line in lines]
    log = pl.DataFrame(rows, ["usage_id", "title", "artist", "writers", "work_id"], orient="row")
    for name, part in (("train", log[:180]), ("test", log[180:])):
        part.drop("work_id").write_csv(folder / f"{name}_usage.csv")
        part.select("usage_id", "work_id").write_csv(folder / f"{name}_truth.csv")
    return folder
