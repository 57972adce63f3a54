"""A medley is matched part by part, and linked only if every part is."""

import polars as pl

from musiclink.core.frames import ROW, VERDICT, conformed
from musiclink.core.schemas import OFFERED, TEXT_COLUMNS
from musiclink.matching.decision import FLOOR
from musiclink.normalize import Normalizer
from musiclink.normalize.text import evaluated
from musiclink.normalize.titles import LONGEST_TITLE

NO_PARTS = pl.DataFrame(schema={"recording": ROW, "medley": ROW})


def with_parts(texts: pl.DataFrame, normalizer: Normalizer) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The texts, then each medley's parts as texts of their own; and which `recording` is part of which `medley`."""
    titles = normalizer.titles.medley_parts(normalizer.titles.fold(texts["title"]))
    # What was cut off a very long title is a part that nobody has read.
    cut_off = pl.col("title").str.len_chars() > LONGEST_TITLE
    if not titles.count() and not evaluated(texts["title"], cut_off).any():
        return texts, NO_PARTS
    titles_or_more = pl.when(cut_off).then(pl.concat_list(titles, pl.lit(""))).otherwise(titles)
    parts = (
        texts.with_row_index("medley")
        .with_columns(title=titles_or_more)
        .drop_nulls("title")
        .explode("title", empty_as_null=True)
    )
    return pl.concat([texts, parts.select(TEXT_COLUMNS)]), parts.select("medley").with_row_index(
        "recording", len(texts)
    )


def medley_verdicts(verdicts: pl.DataFrame, parts: pl.DataFrame) -> pl.DataFrame:
    """Folds the parts' verdicts into their medleys'."""
    whole = conformed(verdicts, VERDICT)
    if parts.is_empty():
        return whole
    parts = parts.join(
        verdicts.filter("is_one_work"), left_on="medley", right_on="recording", how="anti", maintain_order="left"
    )
    resolved = ((pl.col("probability") >= FLOOR) & pl.col("veto_reason").is_null()).fill_null(False)
    medleys = (
        parts.join(verdicts, on="recording", how="left", maintain_order="left")
        .sort("recording")
        .group_by(recording="medley")
        .agg(
            works=pl.col("work").drop_nulls().unique(maintain_order=True),
            offered=pl.col("work")
            .sort_by("probability", "work", descending=True)
            .drop_nulls()
            .unique(maintain_order=True)
            .head(OFFERED),
            probability=pl.col("probability").fill_null(0).product(),
            plausibility=pl.max("plausibility"),
            veto_reason=pl.when(~resolved.all() | (pl.len() < 2)).then(
                pl.lit("a medley is linked only when all its works are known")
            ),
            is_medley=True,
            method=pl.max("method"),
            reason=pl.format("the title lists {} part(s), of which {} matched a work", pl.len(), resolved.sum()),
        )
    )
    # Parts that find nothing leave the whole title's candidate, for a person to see.
    merged = medleys.join(whole, on="recording", how="left", suffix="_whole").select(
        pl.exclude("^.*_whole$", "offered", "plausibility"),
        offered=pl.concat_list("offered", pl.col("offered_whole").fill_null([]))
        .list.unique(maintain_order=True)
        .list.head(OFFERED),
        plausibility=pl.max_horizontal("plausibility", "plausibility_whole"),
    )
    return pl.concat([whole.join(merged, on="recording", how="anti"), merged.select(whole.columns)])
