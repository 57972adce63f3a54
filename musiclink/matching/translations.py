"""A translated title shares no words with its work, so no matcher believes it. Dense blocking can still suggest it."""

import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.core.schemas import OFFERED
from musiclink.matching.decision import PLAUSIBLE
from musiclink.matching.reasons import named
from musiclink.matching.verdicts import probability

# A cosine and a ratio of letters. With these, under 1% of the lines of `credits` train are reviewed in vain.
SAME_MEANING, OTHER_WORDS = 0.85, 0.7

may_be_translation = named & (pl.col("meaning") >= SAME_MEANING) & (pl.col("title_ratio") < OTHER_WORDS)


def with_translations(verdicts: pl.DataFrame, pairs: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
    """Sends to review the recordings that have no plausible work, but one that their title may translate."""
    if not (pairs["meaning"] >= SAME_MEANING).any():
        return verdicts
    best = (
        pairs.filter(may_be_translation)
        .join(verdicts.filter(pl.col("plausibility") < PLAUSIBLE)["recording", "offered"], on="recording")
        .sort("meaning", "work", descending=[True, False])
        .unique("recording", keep="first", maintain_order=True)
    )
    works = catalogue.rows(best["work"])
    suggested = best.select(
        "recording",
        "work",
        works=pl.concat_list("work"),
        offered=pl.concat_list("work", "offered").list.unique(maintain_order=True).list.head(OFFERED),
        probability=probability(pl.col("log_odds")),
        plausibility=PLAUSIBLE,
        veto_reason=pl.lit("only a person can tell a translation from another song"),
        reason=pl.format(
            'against "{}" ({}), the title seems to mean the same and a name is in common',
            works["title"].fill_null(""),
            works["work_id"],
        ),
    )
    return verdicts.update(suggested, on="recording")
