import random
import string
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pytest

from tests.embeddings.tiny_models import tiny_embedder  # noqa: F401 (a fixture)


@dataclass(frozen=True)
class Society:
    usage: Path
    catalogue: Path
    truth: Path


@pytest.fixture(scope="session")
def society(tmp_path_factory):
    """Makes the files of a society at which a "Night Mix" is a work of its own, and not in the catalogue.

    The shipped model takes such a line for a version of the song, so there is something to learn.
    """

    def make(seed, songs):
        rng, folder = random.Random(seed), tmp_path_factory.mktemp("society")

        def words():
            return " ".join("".join(rng.choices(string.ascii_lowercase, k=5)) for _ in range(2))

        works = pl.DataFrame(
            [(f"W{n}", words(), words()) for n in range(songs)], ["work_id", "title", "writers"], orient="row"
        )
        is_mix = pl.int_range(songs) % 4 == 0
        title = pl.when(is_mix).then(pl.col("title") + " (Night Mix)").otherwise("title")
        files = Society(folder / "usage.csv", folder / "catalogue.csv", folder / "truth.csv")
        works.select(usage_id="U" + pl.col("work_id"), title=title, artist="writers").write_csv(files.usage)
        works.write_csv(files.catalogue)
        works.select(usage_id="U" + pl.col("work_id"), work_id=pl.when(~is_mix).then("work_id")).write_csv(files.truth)
        return files

    return make


@pytest.fixture(scope="session")
def pipeline(tmp_path_factory):
    """The folder of a spaCy pipeline that knows a few entities."""
    import spacy

    folder, made = tmp_path_factory.mktemp("spacy"), spacy.blank("en")
    made.meta["name"] = "tiny"
    known = {"Maren Voss": "PERSON", "Night Mix": "WORK_OF_ART", "1985": "DATE", "Paris": "GPE"}
    made.add_pipe("entity_ruler").add_patterns([{"pattern": text, "label": kind} for text, kind in known.items()])
    made.to_disk(folder)
    return folder
