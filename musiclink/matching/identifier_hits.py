"""A hit is a work that has a line's identifier. It is no proof: one that the text contradicts goes to review."""

import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.catalogue.index.identifiers import ISRC, ISWC
from musiclink.core.identifiers import isrcs, iswcs
from musiclink.core.schemas import BY_IDENTIFIER, OFFERED
from musiclink.matching.decision import FLOOR
from musiclink.matching.reasons import LIKE_TITLES, writers_differ
from musiclink.matching.verdicts import numbers_differ, probability

# Set, not fitted: no labelled data with real identifiers was at hand.
HIT_ALONE, HIT_AND_TITLE = 0.995, 0.999


def identifier_hits(recordings: pl.DataFrame, catalogue: Catalogue, sender_ids: str | None) -> pl.DataFrame:
    """`row` of `recordings`, its `recording` (the text's number), the `kind` of identifier, and the `work` it names."""
    cells = {ISWC: iswcs(pl.col("iswc")), ISRC: isrcs(pl.col("isrc"))}
    if sender_ids:
        cells[sender_ids] = pl.concat_list(pl.col("sender_work_id").str.strip_chars())
    hits = []
    for kind, cell in cells.items():
        codes = recordings.select("row", "recording", code=cell).explode("code").drop_nulls()
        label = kind if kind in (ISWC, ISRC) else "work number"
        hits.append(codes.join(catalogue.identified(kind, codes["code"]), on="code").with_columns(kind=pl.lit(label)))
    return pl.concat(hits).drop("code").unique()


def hit_evidence(pairs: pl.DataFrame) -> pl.DataFrame:
    """For the judged pairs that an identifier names: their `chance` by the text, and whether it has `contradicted`."""
    chance = probability(pl.col("log_odds"))
    titles_agree = (pl.col("title_ratio") >= LIKE_TITLES) | (pl.col("contained_rarity") > 0) | (chance >= 0.5)
    contradicted = ~titles_agree | numbers_differ | writers_differ
    return pairs.filter("identified").select("recording", "work", chance=chance, contradicted=contradicted)


def with_identifier_hits(
    verdicts: pl.DataFrame, hits: pl.DataFrame, evidence: pl.DataFrame, catalogue: Catalogue
) -> pl.DataFrame:
    """`verdicts` has a line for each `row`, with its `iswc` and the verdict on its text."""
    compared = hits.join(evidence, on=["recording", "work"], how="left")
    hit_works = (
        compared.with_columns(
            work_id=catalogue.rows(compared["work"])["work_id"],
            by_all=pl.len().over("row", "work") == pl.col("kind").n_unique().over("row"),
        )
        .sort("chance", "work", descending=[True, False], nulls_last=True)
        .group_by("row")
        .agg(
            hit_works=pl.col("work").unique(maintain_order=True),
            hit_by_all=pl.col("work").filter("by_all"),
            ids=pl.col("work_id").unique(maintain_order=True).head(OFFERED).str.join(" and "),
            kinds=pl.col("kind").unique().sort().str.join(" and "),
            chance=pl.max("chance"),
            contradicted=pl.col("contradicted").any(),
        )
    )
    joined = verdicts.join(hit_works, on="row", how="inner")
    without_hits = _vetoed_by_other_iswc(verdicts.join(hit_works, on="row", how="anti"), catalogue)
    return pl.concat([without_hits, _judged(joined).select(verdicts.columns)])


def _judged(verdicts: pl.DataFrame) -> pl.DataFrame:
    works, hit_works = pl.col("works").fill_null([]), pl.col("hit_works")
    text_is_sure = (pl.col("probability") >= FLOOR) & pl.col("veto_reason").is_null()
    elsewhere = hit_works.list.set_difference(works).list.len() > 0
    # Among several such works the text may choose, if every identifier allows it; a medley may have them all.
    chosen = text_is_sure & ((works.list.set_difference("hit_by_all").list.len() == 0) | ~elsewhere)
    veto_reason = (
        pl.when(chosen)
        .then(None)
        .when(hit_works.list.len() > 1)
        .then(pl.lit("only one of them can be right, unless it is a medley"))
        .when(pl.col("contradicted"))
        .then(pl.lit("the title or the writers contradict it"))
        .when(text_is_sure)
        .then(pl.lit("the title and names point to another work"))
        .when(pl.col("is_medley"))
        .then(pl.col("veto_reason"))
    )
    compared = pl.col("chance").is_not_null()
    sureness = pl.when(compared).then(HIT_AND_TITLE).otherwise(HIT_ALONE)
    agreement = (
        pl.when(~compared)
        .then(pl.lit(", and there is no title to check it by"))
        .when(veto_reason.is_null())
        .then(pl.lit(", and the title agrees"))
        .otherwise(pl.lit(""))
    )
    return verdicts.with_columns(
        works=pl.when(chosen).then(works).otherwise(hit_works.list.head(1)),
        offered=pl.concat_list(pl.when(chosen).then(works).otherwise(hit_works), pl.col("offered").fill_null([]))
        .list.unique(maintain_order=True)
        .list.head(OFFERED),
        probability=pl.when(veto_reason.is_not_null())
        .then(pl.min_horizontal(0.5, pl.col("chance")))
        .when(chosen & (elsewhere | (works.list.len() > hit_works.list.len())))
        .then("probability")
        .otherwise(sureness),
        plausibility=1.0,
        veto_reason=veto_reason,
        method=pl.lit(BY_IDENTIFIER),
        reason=pl.format("the catalogue has this {} on {}{}", "kinds", "ids", agreement),
    )


def _vetoed_by_other_iswc(verdicts: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
    """The line's ISWC is on no work. If its best work has another, they may be two works, or one numbered twice."""
    suspects = verdicts.filter(
        iswcs(pl.col("iswc")).list.len() > 0, pl.col("works").list.len() == 1, pl.col("veto_reason").is_null()
    )
    numbered = catalogue.rows(suspects["works"].list.first()).select(iswcs(pl.col("iswc")).list.len() > 0).to_series()
    vetoed = suspects.filter(numbered).select("row", veto_reason=pl.lit("the line's ISWC is not the work's"))
    return verdicts.update(vetoed, on="row")
