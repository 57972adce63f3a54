"""How often a title meets a stranger's work of the same name, measured on the catalogue at hand and without labels."""

from collections.abc import Mapping
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.catalogue.blocking import TITLES
from musiclink.matching.calibration import Weights, calibrated, fit_logistic
from musiclink.matching.commonness import commonness
from musiclink.matching.rarity import Rarity
from musiclink.normalize.phrases import phrase_table

SAMPLED_WORKS = 4000
# A title that more works have than this is taken to have a stranger among them.
MOST_REGISTRATIONS = 3
# How firmly a fit holds to the model's weights: each is expected to move by about 1 / sqrt(PULL).
PULL = 2
SCORES = ("size", "world_rarity", "catalogue_rarity", "popularity", "length", "in_log")

_sampled: WeakKeyDictionary[Catalogue, dict[Rarity, pl.DataFrame]] = WeakKeyDictionary()
# To the sample alone, by rarity and prior.
_fitted: WeakKeyDictionary[Catalogue, dict[tuple, Weights]] = WeakKeyDictionary()


def scores_of(titles: pl.DataFrame, catalogue: Catalogue, in_log: bool) -> pl.DataFrame:
    """SCORES from COMMONNESS_FEATURES, each about 0 for an ordinary title in a catalogue of 20,000 works."""
    return titles.select_seq(
        size=pl.repeat(np.log(len(catalogue) / 20_000), pl.len()),
        world_rarity=2 * ((pl.col("title_surprisal") + 1) / 18).log(),
        catalogue_rarity=2 * ((pl.col("catalogue_surprisal") + 1) / 16).log(),
        popularity=pl.col("times_recorded").log(),
        length=(pl.col("title_letters") / 13).log(),
        # The songs that get played may have plainer titles than those that get registered.
        in_log=pl.repeat(float(in_log), pl.len()),
    ).cast(pl.Float32)


def sampled_titles(catalogue: Catalogue, rarity: Rarity) -> pl.DataFrame:
    """SCORES for works spread over the catalogue, and as `label` whether other people's work has the same title."""
    kept = _sampled.setdefault(catalogue, {})
    if rarity not in kept:
        rows = np.unique(np.linspace(0, len(catalogue) - 1, min(len(catalogue), SAMPLED_WORKS)).astype(np.uint32))
        titles = catalogue.normalizer.work_titles(catalogue.rows(rows))
        titled = np.flatnonzero(np.diff(titles.row_starts))
        sample = commonness(titles, titles.row_starts[titled], catalogue, rarity).with_columns(work=rows[titled])
        twins = _twins(sample.filter(pl.col("works_titled").is_between(2, MOST_REGISTRATIONS)), catalogue)
        others = sample.join(twins, on="work", how="left", maintain_order="left").select(
            label=pl.col("works_titled") - pl.col("twins").fill_null(0) > 1
        )
        kept[rarity] = scores_of(sample, catalogue, in_log=False).hstack(others)
    return kept[rarity]


def namesake_log_odds(
    titles: pl.DataFrame, proved: pl.DataFrame, catalogue: Catalogue, rarity: Rarity, prior: Mapping[str, float]
) -> pl.Series:
    """For `titles`, which have COMMONNESS_FEATURES. So have the log's `proved` titles, with `has_namesake`."""
    sample = sampled_titles(catalogue, rarity)
    fits, key = _fitted.setdefault(catalogue, {}), (rarity, *prior.items())
    if key not in fits:
        fits[key] = fit_logistic(sample, SCORES, prior, PULL)
    weights = fits[key]
    if len(proved):
        known = scores_of(proved, catalogue, in_log=True).hstack([proved["has_namesake"].alias("label")])
        weights = fit_logistic(sample.vstack(known), SCORES, prior, PULL, start=weights)
    return scores_of(titles, catalogue, in_log=True).select_seq(calibrated(weights)).to_series()


def _twins(sample: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
    """For each `work`, how many others have its title and one of its names: the same work, registered again."""
    rows = catalogue.blocker.works_holding(TITLES, sample["title_key"].to_numpy(writable=True), MOST_REGISTRATIONS)
    works, numbers = catalogue.rows(rows), pl.Series(rows, dtype=pl.UInt32)
    titles, names = (
        phrase_table(phrases).select(work=pl.lit(numbers).gather("row"), key="key")
        for phrases in (catalogue.normalizer.work_titles(works), catalogue.normalizer.work_names(works))
    )
    credited = titles.rename({"key": "title_key"}).join(names, on="work")
    pairs = sample.select("work", "title_key").join(credited, on=["work", "title_key"])
    pairs = pairs.join(credited, on=["title_key", "key"]).filter(pl.col("work") != pl.col("work_right"))
    return pairs.group_by("work").agg(twins=pl.col("work_right").n_unique())
