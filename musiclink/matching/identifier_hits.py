"""A hit is a work that has a line's identifier. It is no proof: one that the text contradicts goes to review."""

import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.catalogue.index.identifiers import ISRC, ISWC, NO_CODES
from musiclink.core.frames import ROW, collected
from musiclink.core.identifiers import isrcs, iswcs
from musiclink.core.schemas import BY_IDENTIFIER, OFFERED
from musiclink.matching.candidates import credits_of
from musiclink.matching.decision import FLOOR
from musiclink.matching.memory import Memory
from musiclink.matching.reasons import LIKE_TITLES, writers_differ
from musiclink.matching.verdicts import probability
from musiclink.matching.vetoes import numbers_differ
from musiclink.normalize.phrases import phrase_table

# Set, not fitted: no labelled data with real identifiers was at hand.
HIT_ALONE, HIT_AND_TITLE = 0.995, 0.999
FILLER_TEXTS = 3
NO_HITS = pl.DataFrame(
    schema={"row": ROW, "recording": ROW, "code": pl.String, "work": ROW, "is_past": pl.Boolean, "kind": pl.String}
)
NO_EVIDENCE = pl.DataFrame(schema={"recording": ROW, "work": ROW, "chance": pl.Float64, "contradicted": pl.Boolean})


def identifier_hits(
    recordings: pl.DataFrame, catalogue: Catalogue, sender_ids: str | None, memory: Memory
) -> pl.DataFrame:
    """`row` of `recordings`, its `recording`, the `kind` of identifier, its `code`, and the `work` that it names.

    What a person said of an ISRC goes before the catalogue.
    """
    cells = {ISWC: ("iswc", iswcs), ISRC: ("isrc", isrcs)}
    if sender_ids:
        cells[sender_ids] = ("sender_work_id", lambda cell: pl.concat_list(cell.str.strip_chars()))
    hits = []
    for kind, (column, codes_in) in cells.items():
        codes = NO_HITS["row", "recording", "code"]
        if recordings[column].count():
            lists = recordings.lazy().select("row", "recording", code=codes_in(pl.col(column)))
            codes = collected(lists.explode("code").drop_nulls())
        known = catalogue.identified(kind, codes["code"])
        past = memory.linked_isrcs(codes["code"]) if kind == ISRC else NO_CODES
        if len(known) or len(past):
            known = known.join(past, on="code", how="anti").with_columns(is_past=False)
            known = pl.concat([known, past.with_columns(is_past=True)])
            label = kind if kind in (ISWC, ISRC) else "work number"
            hits.append(codes.join(known, on="code").with_columns(kind=pl.lit(label)))
    return pl.concat(hits).unique() if hits else NO_HITS


def hit_evidence(pairs: pl.DataFrame) -> pl.DataFrame:
    """For the judged pairs that an identifier names: their `chance` by the text, and whether it has `contradicted`."""
    if not pairs["identified"].any():
        return NO_EVIDENCE
    chance = probability(pl.col("log_odds"))
    titles_agree = (
        (pl.col("title_ratio") >= LIKE_TITLES)
        | (pl.col("contained_rarity") > 0)
        | (chance >= 0.5)
        | pl.col("title_was_linked_here")
    )
    contradicted = ~titles_agree | numbers_differ | writers_differ
    return pairs.filter("identified").select("recording", "work", chance=chance, contradicted=contradicted)


def with_identifier_hits(
    verdicts: pl.DataFrame, hits: pl.DataFrame, evidence: pl.DataFrame, catalogue: Catalogue
) -> pl.DataFrame:
    """`verdicts` has a line for each `row`, with its `iswc` and the verdict on its text."""
    if hits.is_empty():
        return _vetoed_by_other_iswc(verdicts, catalogue)
    compared = hits.join(evidence, on=["recording", "work"], how="left")
    texts_against, texts_for = (
        pl.col("recording").filter(side).n_unique().over("kind", "code", "work")
        for side in (pl.col("contradicted"), ~pl.col("contradicted"))
    )
    # A code that is put on all sorts of lines is a filler. One that is merely in doubt cannot carry a line that
    # has no title, unless its artist is on the work.
    in_doubt = (texts_against > 0) & ~pl.col("names_the_work")
    compared = compared.filter((texts_against < FILLER_TEXTS) | (texts_against <= texts_for))
    compared = _with_artists_checked(compared, verdicts, catalogue).with_columns(
        pl.col("contradicted").fill_null(in_doubt)
    )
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
            is_past=pl.col("is_past").all(),
            chance=pl.max("chance"),
            contradicted=pl.col("contradicted").any(),
        )
    )
    joined = verdicts.join(hit_works, on="row", how="inner")
    without_hits = _vetoed_by_other_iswc(verdicts.join(hit_works, on="row", how="anti"), catalogue)
    return pl.concat([without_hits, _judged(joined).select(verdicts.columns)])


def _with_artists_checked(hits: pl.DataFrame, verdicts: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
    """Adds `names_the_work`, which is true only of hits that have no title to be compared by."""
    bare = hits.filter(pl.col("chance").is_null()).select("row", "work").join(verdicts["row", "artist"], on="row")
    if bare.is_empty():
        return hits.with_columns(names_the_work=False)
    acts = phrase_table(catalogue.normalizer.acts(bare["artist"]))
    acts = bare[acts["row"]].with_columns(person=acts["key"])
    named = acts.join(credits_of(bare["work"].unique().to_numpy(), catalogue), on=["work", "person"])
    named = named.select("row", "work", names_the_work=True).unique()
    return hits.join(named, on=["row", "work"], how="left").with_columns(pl.col("names_the_work").fill_null(False))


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
        .when(pl.col("contradicted") & pl.col("chance").is_null())
        .then(pl.lit("other lines with it contradict it"))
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
        reason=pl.when("is_past")
        .then(pl.format("this ISRC was linked to {} before{}", "ids", agreement))
        .otherwise(pl.format("the catalogue has this {} on {}{}", "kinds", "ids", agreement)),
    )


def _vetoed_by_other_iswc(verdicts: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
    """The line's ISWC is on no work. If its best work has another, they may be two works, or one numbered twice."""
    if not verdicts["iswc"].count():
        return verdicts
    suspects = verdicts.filter(
        iswcs(pl.col("iswc")).list.len() > 0, pl.col("works").list.len() == 1, pl.col("veto_reason").is_null()
    )
    numbered = catalogue.rows(suspects["works"].list.first()).select(iswcs(pl.col("iswc")).list.len() > 0).to_series()
    vetoed = suspects.filter(numbered).select("row", veto_reason=pl.lit("the line's ISWC is not the work's"))
    return verdicts.update(vetoed, on="row")
