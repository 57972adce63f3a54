"""Makes a catalogue of the works that CWR files register, as their latest revisions have them."""

import polars as pl

from musiclink.core import identifiers
from musiclink.core.errors import InputError
from musiclink.core.schemas import WORK_COLUMNS
from musiclink.formats.cwr import TRANSACTION_TYPES, field, read_records
from musiclink.formats.options import ReadOptions
from musiclink.formats.sources import File
from musiclink.formats.table import PLACE, joined, line_list, refuse_any
from musiclink.formats.works import OTHER_ID_SCHEMA, RawCatalogue, with_lists, with_work_ids

_WRITERS, _PUBLISHERS = ("SWR", "OWR"), ("SPU", "OPU")
_ACCEPTED = ("RA", "AS", "AC")
_RIGHTS = ("performing", "mechanical", "sync")
# Where each kind of record starts its performing share, and how far on the next right's is.
_SHARE_POSITIONS = {_WRITERS: (130, 8), _PUBLISHERS: (116, 8), ("SWT", "OWT"): (29, 5), ("SPT", "OPT"): (35, 5)}


def read_raw_catalogue(name: str, files: list[File], options: ReadOptions) -> RawCatalogue:
    records, notes = read_records(files, options.encoding)
    headers = _transaction_headers(records)
    registered = headers.filter(pl.col("type").is_in(["NWR", "REV"]), ~pl.col("is_echo"))
    if registered.is_empty():
        counts = ", ".join(
            f"{count} {kind}"
            for kind, count in headers.filter(~pl.col("is_echo"))["type"].value_counts().sort("type").rows()
        )
        raise InputError(
            f"{name}: registers no works (its transactions: {counts or 'none'}). A society's acknowledgements only"
            " answer registrations: put them in one folder with the NWR and REV files that were sent."
        )
    works = _latest(registered)
    if replaced := registered.height - works.height:
        notes.append(f"{name}: {replaced:,} registration(s) were replaced by later ones with the same work number.")
    if (others := headers.filter(pl.col("type").is_in(["EXC", "AGR"]))).height:
        notes.append(f"{name}: left out other people's works (EXC) and agreements (AGR) ({line_list(others['line'])}).")
    details = records.join(works, on="transaction", how="semi", maintain_order="left")
    entries = _with_details(_with_notified_iswcs(works, headers), details)
    if entries["work_id"].has_nulls():
        entries = with_work_ids(entries.with_columns(unit="transaction"))
    ids = entries.select("transaction", "work_id")
    return RawCatalogue(
        name,
        "CWR",
        entries.select(*WORK_COLUMNS, *PLACE),
        lambda: _claims(details, ids),
        notes,
        _other_ids(headers, details, ids),
    )


def _of(records: pl.DataFrame, *types: str) -> pl.DataFrame:
    return records.filter(pl.col("type").is_in(types))


def _transaction_headers(records: pl.DataFrame) -> pl.DataFrame:
    """A society's ACK repeats the work that it answers, even a rejected one. Such an echo registers nothing."""
    headers = _of(records, *TRANSACTION_TYPES)
    is_answer = pl.col("type") == "ACK"
    continues_answer = (
        is_answer.shift(fill_value=False) & (field(4, 8) == field(4, 8).shift()) & (field(12, 8) != "00000000")
    )
    return headers.with_columns(
        is_echo=~is_answer & ((pl.col("group") == "ACK") | continues_answer).fill_null(False),
        status=pl.when(is_answer).then(field(158, 2).fill_null("")).forward_fill(),
        work_id=pl.when(is_answer).then(field(110, 20)).otherwise(field(82, 14)),
        sender=pl.col("sender").str.strip_chars(),
        title=field(20, 60),
        iswc=field(96, 11),
    )


def _latest(registered: pl.DataFrame) -> pl.DataFrame:
    refuse_any(registered, pl.col("title").is_null(), "the work has no title.")
    earlier = {f"earlier_{name}": pl.col(name).shift().over("work_id") for name in ("sender", "title", "file")}
    refuse_any(
        registered.filter(pl.col("work_id").is_not_null()).with_columns(**earlier),
        (pl.col("sender") != pl.col("earlier_sender")) & (pl.col("title") != pl.col("earlier_title")),
        '{sender} numbers "{title}" {work_id}, but in {earlier_file} {earlier_sender} gives that number to'
        ' "{earlier_title}". Keep each submitter\'s files in a folder of their own.',
    )
    return registered.filter(pl.col("work_id").is_null() | pl.col("work_id").is_last_distinct())


def _with_notified_iswcs(works: pl.DataFrame, headers: pl.DataFrame) -> pl.DataFrame:
    """A work is usually registered without an ISWC, and gets it in the society's reply."""
    is_notice = (pl.col("type") == "ISW") | (
        pl.col("is_echo") & (pl.col("type") != "EXC") & pl.col("status").is_in(_ACCEPTED)
    )
    notices = headers.filter(is_notice).select("work_id", notified=identifiers.iswc(pl.col("iswc"))).drop_nulls()
    works = works.join(notices.unique("work_id", keep="last"), on="work_id", how="left", maintain_order="left")
    return works.with_columns(iswc=pl.coalesce("iswc", "notified"))


def _person(last: pl.Expr, first: pl.Expr) -> pl.Expr:
    return joined([first, last], " ")


def _with_details(works: pl.DataFrame, details: pl.DataFrame) -> pl.DataFrame:
    def values(*sources: tuple[tuple[str, ...], pl.Expr]) -> pl.DataFrame:
        return pl.concat(_of(details, *types).select("transaction", value=value) for types, value in sources)

    return with_lists(
        works,
        "transaction",
        alt_titles=values((("ALT",), field(20, 60)), (("NAT",), field(20, 640)), (("REC",), field(267, 60))),
        writers=values(
            (_WRITERS, _person(field(29, 45), field(74, 30))), (("NWN",), _person(field(29, 160), field(189, 160)))
        ),
        performers=values((("PER",), _person(field(20, 45), field(65, 30))), (("REC",), field(387, 60))),
        isrcs=values((("REC",), pl.when(field(507, 20).ne_missing("N")).then(field(250, 12)))),
    )


def _other_ids(headers: pl.DataFrame, details: pl.DataFrame, ids: pl.DataFrame) -> pl.DataFrame:
    accepted = _of(headers, "ACK").filter(pl.col("status").is_in(_ACCEPTED))
    acknowledged = accepted.join(ids, on="work_id", how="semi", maintain_order="left").with_columns(
        issuer="sender", other_id=field(130, 20)
    )
    references = _of(details, "XRF").filter(field(37, 1) == "W", field(38, 1).ne_missing("N"))
    referred = references.join(ids, on="transaction", maintain_order="left").with_columns(
        issuer=field(20, 3), other_id=field(23, 14)
    )
    both = pl.concat(frame.select(*OTHER_ID_SCHEMA) for frame in (acknowledged, referred))
    return both.drop_nulls("other_id").unique(maintain_order=True)


def _claims(details: pl.DataFrame, ids: pl.DataFrame) -> pl.DataFrame:
    """Ownership from the party records, and collection from the territory records under each, a row for each right."""
    kind = pl.col("type")
    is_writer, is_party = kind.str.slice(1, 1) == "W", kind.is_in([*_WRITERS, *_PUBLISHERS])

    def of_party(writer: pl.Expr, publisher: pl.Expr) -> pl.Expr:
        return pl.when(is_writer).then(writer).otherwise(publisher)

    lines = _of(details, *(kind for kinds in _SHARE_POSITIONS for kind in kinds)).with_row_index("order")
    number = pl.when(kind.is_in(_PUBLISHERS)).then(field(22, 9)).otherwise(field(20, 9))
    lines = lines.with_columns(number=number, is_writer=is_writer).with_columns(
        holder=pl.when(is_party).then("order").forward_fill().over("transaction", "is_writer", "number"),
        basis=pl.when(is_party).then(pl.lit("ownership")).otherwise(pl.lit("collection")),
        territory=pl.when(~is_party).then(of_party(field(45, 4), field(51, 4)).str.strip_chars_start("0")),
        included=is_party | of_party(field(44, 1), field(50, 1)).ne_missing("E"),
    )
    refuse_any(
        lines,
        pl.col("holder").is_null(),
        'this {type} record is for the party "{number}", which the work does not list above it.',
    )
    refuse_any(lines, ~is_party & pl.col("territory").is_null(), "this {type} record names no territory.")
    parties = lines.filter(is_party).select(
        "holder",
        party=of_party(_person(field(29, 45), field(74, 30)), field(31, 45)),
        ipi=of_party(field(116, 11), field(88, 11)).replace("00000000000", None),
        role=of_party(field(105, 2), field(77, 2)),
        controlled=kind.str.starts_with("S").cast(pl.String),
    )
    lines = lines.select(*PLACE, "transaction", "holder", "basis", "territory", "included", *map(_share, _RIGHTS))
    for right in _RIGHTS:
        refuse_any(
            lines, ~pl.col(right).str.contains("^[0-9]{5}$"), f'the {right} share "{{{right}}}" is not five digits.'
        )
    percentages = [pl.col(right).str.head(3) + "." + pl.col(right).str.tail(2) + "%" for right in _RIGHTS]
    return (
        lines.join(parties, on="holder", maintain_order="left")
        .join(ids, on="transaction", maintain_order="left")
        .with_columns(share=pl.concat_list(percentages), right=pl.lit(list(_RIGHTS)))
        .drop(_RIGHTS)
        .explode("share", "right")
    )


def _share(right: str) -> pl.Expr:
    starts = {
        kind: start + step * _RIGHTS.index(right) for kinds, (start, step) in _SHARE_POSITIONS.items() for kind in kinds
    }
    return field(pl.col("type").replace_strict(starts), 5).fill_null("00000").alias(right)
