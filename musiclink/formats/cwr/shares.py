"""The shares of CWR works: ownership from the party records, and collection from the territory records under each."""

import polars as pl

from musiclink.formats.columns import RIGHTS
from musiclink.formats.cwr.records import PUBLISHERS, WRITERS, field, of_type, person, without_faulty
from musiclink.formats.table import PLACE

# Where each kind of record starts its performing share, and how far on the next right's is.
_SHARE_POSITIONS = {WRITERS: (130, 8), PUBLISHERS: (116, 8), ("SWT", "OWT"): (29, 5), ("SPT", "OPT"): (35, 5)}


def read_claims(details: pl.DataFrame, ids: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """A row for each record and right. A work with a faulty record has none, so that its money is held."""
    kind = pl.col("type")
    is_writer, is_party = kind.str.slice(1, 1) == "W", kind.is_in([*WRITERS, *PUBLISHERS])

    def of_party(writer: pl.Expr, publisher: pl.Expr) -> pl.Expr:
        return pl.when(is_writer).then(writer).otherwise(publisher)

    lines = of_type(details, *(kind for kinds in _SHARE_POSITIONS for kind in kinds)).with_row_index("order")
    number = pl.when(kind.is_in(PUBLISHERS)).then(field(22, 9)).otherwise(field(20, 9))
    lines = lines.with_columns(*map(_share, RIGHTS), number=number, is_writer=is_writer).with_columns(
        holder=pl.when(is_party).then("order").forward_fill().over("transaction", "is_writer", "number"),
        basis=pl.when(is_party).then(pl.lit("ownership")).otherwise(pl.lit("collection")),
        territory=pl.when(~is_party).then(of_party(field(45, 4), field(51, 4)).str.strip_chars_start("0")),
        included=is_party | of_party(field(44, 1), field(50, 1)).ne_missing("E"),
        # An OPT under an SPU is a territory where the submitter does not collect (5.8).
        controlled=kind.str.starts_with("S").cast(pl.String),
    )
    faults = {
        'this {type} record is for the party "{number}", which the work does not list above it': pl.col(
            "holder"
        ).is_null(),
        "this {type} record names no territory": ~is_party & pl.col("territory").is_null(),
        **{
            f'the {right} share "{{{right}}}" is not five digits': ~pl.col(right).str.contains("^[0-9]{5}$")
            for right in RIGHTS
        },
    }
    lines, notes = without_faulty(lines, lines, faults, "the work's shares are left out")
    parties = lines.filter(is_party).select(
        "holder",
        party=of_party(person(field(29, 45), field(74, 30)), field(31, 45)),
        ipi=of_party(field(116, 11), field(88, 11)).replace("00000000000", None),
        role=of_party(field(105, 2), field(77, 2)),
    )
    lines = lines.select(*PLACE, "transaction", "holder", "basis", "territory", "included", "controlled", *RIGHTS)
    # A territory is unique for each right (5.7), so a record that collects some rights says nothing of the others.
    collects = (pl.col("basis") == "collection") & pl.col("included") & (pl.max_horizontal(RIGHTS) != "00000")
    is_silent = collects & ~pl.when(collects).then("holder").is_first_distinct()
    percentages = [
        pl.when(~is_silent | (pl.col(right) != "00000")).then(
            pl.col(right).str.head(3) + "." + pl.col(right).str.tail(2) + "%"
        )
        for right in RIGHTS
    ]
    claims = (
        lines.with_columns(share=pl.concat_list(percentages), right=pl.lit(list(RIGHTS)))
        .drop(RIGHTS)
        .join(parties, on="holder", maintain_order="left")
        .join(ids, on="transaction", maintain_order="left")
    )
    return claims.explode("share", "right").drop_nulls("share"), notes


def _share(right: str) -> pl.Expr:
    starts = {
        kind: start + step * RIGHTS.index(right) for kinds, (start, step) in _SHARE_POSITIONS.items() for kind in kinds
    }
    return field(pl.col("type").replace_strict(starts), 5).fill_null("00000").alias(right)
