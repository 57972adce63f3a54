"""Whether a title in one script means what a work's title does in another. Sounds cannot tell; the transformer can."""

import numpy as np
import polars as pl

from musiclink.core.progress import Progress, silent
from musiclink.matching.context import margin
from musiclink.matching.feature_table import EITHER, RISES, Features
from musiclink.matching.transformer import Transformer, by_work_title, readable

MEANING_FEATURES: Features = {
    # A cosine, of the span of the line's title that comes closest; and its lead over the other candidates'.
    "title_meaning": RISES,
    "title_meaning_margin": RISES,
    "trees": RISES,
    "trees_margin": EITHER,
}
# The trees' log-odds below which no meaning would save a pair, and above which its recording needs no help.
TOO_UNLIKELY, SURE = -7.0, 5.0
# From this cosine up, a reason says that the titles mean the same.
SAME_MEANING = 0.7
SPAN_END = r"""[()\[\]【】〔〕「」『』《》〈〉“”"/|~〜]|\s-\s|\b(?:feat|ft)\b\.?"""
MOST_SPANS, LONGEST_SPAN = 8, 80
PAIRS_PER_BATCH = 4096

may_be_translated = (
    (pl.max_horizontal("title_is_not_latin", "title_scripts_differ") > 0)
    & (pl.col("trees") > TOO_UNLIKELY)
    & (pl.col("trees").max().over("recording") < SURE)
)


def with_meanings(pairs: pl.DataFrame, transformer: Transformer, progress: Progress = silent) -> pl.DataFrame:
    """Adds MEANING_FEATURES to pairs that have their records and `trees`, and are in order of recording."""
    titled = by_work_title(pairs)
    spans = readable(titled["text_title"]).str.replace_all(SPAN_END, "\n").str.split("\n")
    compared = titled.select("pair", ours=spans, theirs=readable(titled["work_text_title"])).explode("ours")
    compared = compared.with_columns(pl.col("ours", "theirs").str.strip_chars().str.head(LONGEST_SPAN))
    compared = compared.filter(pl.col("ours") != "").filter(pl.int_range(pl.len()).over("pair", "theirs") < MOST_SPANS)

    closest = np.zeros(len(pairs), np.float32)
    if len(compared):
        titles = pl.concat([compared["ours"], compared["theirs"]]).unique().sort()
        vectors = transformer.meanings(titles, progress)
        for batch in compared.iter_slices(PAIRS_PER_BATCH):
            ours, theirs = (vectors[titles.search_sorted(batch[side]).to_numpy()] for side in ("ours", "theirs"))
            np.maximum.at(closest, batch["pair"].to_numpy(), (ours * theirs).sum(axis=1))
    pairs = pairs.with_columns(title_meaning=closest)
    return pairs.with_columns(
        title_meaning_margin=margin(pairs, "title_meaning"), trees_margin=margin(pairs, "trees", alone=TOO_UNLIKELY)
    )
