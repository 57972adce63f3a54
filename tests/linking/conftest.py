import random

import polars as pl
import pytest

from musiclink.linking import batches


@pytest.fixture
def job(examples, tmp_path, monkeypatch):
    """A log of several batches, whose links hang on what the whole run teaches, and its catalogue."""
    monkeypatch.setattr(batches, "RECORDINGS_PER_BATCH", 25)
    rng = random.Random(0)
    works, log = (pl.read_csv(examples / name, infer_schema=False) for name in ("catalogue.csv", "usage_log.csv"))
    acts = [*works["performers"].drop_nulls(), "Trio Sol", "Volna"]
    more = pl.DataFrame([{"title": rng.choice(works["title"]), "artist": rng.choice(acts)} for _ in range(200)])
    log = pl.concat([log, more], how="diagonal").with_columns(usage_id=pl.format("U{}", pl.int_range(pl.len())))
    log.write_csv(tmp_path / "log.csv")
    return tmp_path / "log.csv", examples / "catalogue.csv"
