"""Makes a catalogue of the works that CWR files register, as their latest revisions have them."""

import polars as pl

from musiclink.core import identifiers
from musiclink.core.errors import InputError
from musiclink.core.schemas import WORK_COLUMNS
from musiclink.formats.cwr.records import (
    PUBLISHERS,
    TRANSACTION_TYPES,
    WRITERS,
    field,
    of_type,
    person,
    read_records,
    without_faulty,
)
from musiclink.formats.cwr.shares import read_claims
from musiclink.formats.options import ReadOptions
from musiclink.formats.sources import File
from musiclink.formats.table import PLACE, Problem, joined, line_list, refuse_any
from musiclink.formats.works import (
    OTHER_ID_SCHEMA,
    RELATED_SCHEMA,
    RawCatalogue,
    as_list_value,
    with_lists,
    with_work_ids,
)

# The statuses with which a society says that it has registered a work.
_ACCEPTED = ("RA", "AS", "AC", "SR", "CR")
_FAULTS = {
    "is not a CWR record (the line above may have been broken in two)": pl.col("is_broken"),
    "the fields after the title are out of place (the file's encoding may have been changed)": pl.col("is_shifted"),
    "the work has no title": pl.col("is_untitled"),
}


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
    # A faulty revision takes its work with it: the shares that it replaces are out of date.
    untitled = details["transaction"].is_in(works.filter(pl.col("title").is_null())["transaction"].implode())
    works, faults = without_faulty(works, details.with_columns(is_untitled=untitled), _FAULTS, "the work is left out")
    if faults:
        details = details.join(works, on="transaction", how="semi", maintain_order="left")
    # Most lines are about territories, which only the shares need.
    credits = details.filter(~pl.col("type").is_in(["SPT", "OPT", "SWT", "OWT", "PWR", *PUBLISHERS, "NWR", "REV"]))
    references = _references(credits)
    entries = _with_details(_with_notified_iswcs(works, headers, references), credits, references)
    if entries["work_id"].has_nulls():
        entries = with_work_ids(entries.with_columns(unit="transaction"))
    ids = entries.select("transaction", "work_id")
    related, miscounts = _related_works(entries, credits)
    return RawCatalogue(
        name,
        "CWR",
        entries.select(*WORK_COLUMNS, *PLACE),
        lambda: read_claims(details, ids),
        notes + faults + miscounts,
        _other_ids(headers, references, ids),
        related,
    )


def _transaction_headers(records: pl.DataFrame) -> pl.DataFrame:
    """A society's ACK repeats the work that it answers, even a rejected one. Such an echo registers nothing."""
    headers = of_type(records, *TRANSACTION_TYPES)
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
    earlier = {f"earlier_{name}": pl.col(name).shift().over("work_id") for name in ("sender", "title", "file")}
    refuse_any(
        registered.filter(pl.col("work_id").is_not_null(), pl.col("work_id").is_duplicated()).with_columns(**earlier),
        (pl.col("sender") != pl.col("earlier_sender")) & (pl.col("title") != pl.col("earlier_title")),
        '{sender} numbers "{title}" {work_id}, but in {earlier_file} {earlier_sender} gives that number to'
        ' "{earlier_title}". Keep each submitter\'s files in a folder of their own.',
    )
    return registered.filter(pl.col("work_id").is_null() | pl.col("work_id").is_last_distinct())


def _references(details: pl.DataFrame) -> pl.DataFrame:
    """The XRF records that hold. N marks an invalid identifier, and U an invalid link to this work (5.32)."""
    valid = of_type(details, "XRF").filter(~field(38, 1).fill_null("").is_in(["N", "U"]))
    return valid.select("transaction", issuer=field(20, 3), other_id=field(23, 14), names=field(37, 1))


def _with_notified_iswcs(works: pl.DataFrame, headers: pl.DataFrame, references: pl.DataFrame) -> pl.DataFrame:
    """A work is usually registered without an ISWC, and gets it in the society's reply."""
    is_notice = (pl.col("type") == "ISW") | (
        pl.col("is_echo") & (pl.col("type") != "EXC") & pl.col("status").is_in(_ACCEPTED)
    )
    notices = headers.filter(is_notice).select("work_id", notified=identifiers.iswc(pl.col("iswc"))).drop_nulls()
    works = works.join(notices.unique("work_id", keep="last"), on="work_id", how="left", maintain_order="left")
    referred = references.filter(issuer="ISW").select("transaction", referred=identifiers.iswc(pl.col("other_id")))
    works = works.join(
        referred.drop_nulls().unique("transaction", keep="first"), on="transaction", how="left", maintain_order="left"
    )
    return works.with_columns(iswc=pl.coalesce("iswc", "notified", "referred"))


def _with_details(works: pl.DataFrame, details: pl.DataFrame, references: pl.DataFrame) -> pl.DataFrame:
    def values(*sources: tuple[tuple[str, ...], pl.Expr]) -> pl.DataFrame:
        return pl.concat(of_type(details, *types).select("transaction", value=value) for types, value in sources)

    is_valid = ~field(507, 20).fill_null("").is_in(["N", "U"])
    return with_lists(
        works,
        "transaction",
        alt_titles=values((("ALT",), field(20, 60)), (("NAT",), field(20, 640)), (("REC",), field(267, 60))),
        writers=values(
            (WRITERS, person(field(29, 45), field(74, 30))), (("NWN",), person(field(29, 160), field(189, 160)))
        ),
        performers=values(
            (("PER",), person(field(20, 45), field(65, 30))),
            (("NPR",), person(field(20, 160), field(180, 160))),
            (("REC",), field(387, 60)),
        ),
        isrcs=pl.concat(
            [
                values((("REC",), pl.when(is_valid).then(field(250, 12)))),
                references.filter(issuer="ISR").select("transaction", value="other_id"),
            ]
        ),
    )


def _other_ids(headers: pl.DataFrame, references: pl.DataFrame, ids: pl.DataFrame) -> pl.DataFrame:
    accepted = of_type(headers, "ACK").filter(pl.col("status").is_in(_ACCEPTED))
    acknowledged = accepted.join(ids, on="work_id", how="semi", maintain_order="left").with_columns(
        issuer="sender", other_id=field(130, 20)
    )
    references = references.filter(~pl.col("issuer").is_in(["ISW", "ISR"]), names="W")
    referred = references.join(ids, on="transaction", maintain_order="left")
    both = pl.concat(frame.select(*OTHER_ID_SCHEMA) for frame in (acknowledged, referred))
    return both.drop_nulls("other_id").unique(maintain_order=True)


def _related_works(works: pl.DataFrame, details: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """What a composite is made of (COM), and what a version (VER) or an excerpt (EWT) is taken from."""
    is_part, kind, composite = pl.col("type") == "COM", pl.col("type"), pl.col("composite")
    records = of_type(details, "COM", "VER", "EWT")
    works = works.with_columns(composite=field(140, 3), version=field(143, 3))
    is_composite, is_version = composite.is_in(["MED", "POT", "COS", "UCO"]), pl.col("version") == "MOD"
    if records.is_empty() and works.filter(is_composite | is_version).is_empty():
        return pl.DataFrame(schema=RELATED_SCHEMA), []

    def either(of_part: pl.Expr, of_original: pl.Expr) -> pl.Expr:
        return pl.when(is_part).then(of_part).otherwise(of_original)

    writers = (
        either(person(field(111, 45), field(156, 30)), person(field(93, 45), field(138, 30))),
        either(person(field(197, 45), field(242, 30)), person(field(252, 45), field(297, 30))),
    )
    hours, minutes, seconds = (field(start, 2).cast(pl.Int32, strict=False) for start in (105, 107, 109))
    listed = records.select(
        "transaction",
        "type",
        title=field(20, 60),
        writers=joined(list(map(as_list_value, writers))),
        iswc=identifiers.iswc(field(80, 11)),
        number=either(field(91, 14), field(351, 14)),
        seconds=pl.when(is_part).then((hours * 3600 + minutes * 60 + seconds).replace(0, None)),
    )
    # The work's own record says what it is, even where no record says of what.
    flags = works.select(*PLACE, "transaction", "work_id", "composite", "version", stated=field(198, 3))
    bare = pl.concat(
        flags.filter(is_so).select("transaction", type=pl.lit(type))
        for type, is_so in (("COM", is_composite), ("VER", is_version))
    )
    related = pl.concat([listed, bare.join(listed, on=["transaction", "type"], how="anti")], how="diagonal")
    by_iswc = works.select(iswc=identifiers.iswc(pl.col("iswc")), by_iswc="work_id").unique("iswc", keep="none")
    related = (
        related.join(flags, on="transaction")
        .join(by_iswc, on="iswc", how="left")
        .sort("transaction", maintain_order=True)
    )
    of_parts = pl.when(composite.is_in(["MED", "POT"])).then(pl.lit("medley")).otherwise(pl.lit("composite"))
    found = pl.coalesce(pl.when(pl.col("number").is_in(works["work_id"].implode())).then("number"), "by_iswc")
    related = related.with_columns(
        relation=kind.replace_strict({"VER": "version", "EWT": "excerpt"}, default=of_parts),
        related_id=pl.when(found != pl.col("work_id")).then(found),
    )
    counts = (
        related.filter(is_part)
        .group_by(*PLACE, maintain_order=True)
        .agg(pl.first("stated").cast(pl.Int32, strict=False), pl.count("title"))
    )
    notes: list[str] = [
        Problem.at(file, line, f"the work counts {stated} components, but lists {count}")
        for file, line, stated, count in counts.rows()
        if stated and count and stated != count
    ]
    return related.select(*RELATED_SCHEMA), notes
