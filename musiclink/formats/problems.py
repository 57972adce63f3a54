"""Says what a file holds and what is wrong with its data, line by line."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import polars as pl

from musiclink.core import identifiers
from musiclink.core.currencies import CODES
from musiclink.core.errors import InputError
from musiclink.core.resources import shipped_rules
from musiclink.core.schemas import LIST_SEPARATOR
from musiclink.formats import cwr
from musiclink.formats.amounts import amount_text
from musiclink.formats.catalogue import raw_catalogue_in, source_name
from musiclink.formats.columns import catalogue_candidates, find_parties, usage_candidates, vocabulary
from musiclink.formats.ddex import bwarm, dsr
from musiclink.formats.long_usage import LongLog
from musiclink.formats.options import DEFAULTS, ReadOptions
from musiclink.formats.shares import SHARE_TOLERANCE, typed_shares
from musiclink.formats.sources import File
from musiclink.formats.table import PLACE, Problem
from musiclink.formats.tables import Part, Source, load_table, parts_of
from musiclink.formats.works import RawCatalogue, conflicts

_PLACEHOLDER = f"(?i)^(?:{'|'.join(shipped_rules('values')['placeholders'])})$"


@dataclass
class Findings:
    format: str
    # "usage", "catalogue" or "shares".
    kind: str
    counts: dict[str, str]
    notes: list[str]
    # `file`, `line` and `problem`, in the file's order.
    problems: pl.DataFrame = field(default_factory=pl.DataFrame)
    # What would stop a run that needs these values.
    errors: list[str] = field(default_factory=list)

    def with_problems(self, found: list[pl.DataFrame]) -> Findings:
        """With those, and with the problems that the reader put among its notes."""
        noted = [(note.file, note.line, note.text) for note in self.notes if isinstance(note, Problem)]
        problems = pl.concat([pl.DataFrame(noted, found[0].schema, orient="row"), *found])
        problems = problems.unique(maintain_order=True).sort(PLACE, maintain_order=True)
        return replace(self, problems=problems, notes=[note for note in self.notes if not isinstance(note, Problem)])

    def attempt[T](self, read: Callable[[], T]) -> T | None:
        try:
            return read()
        except InputError as error:
            self.errors.append(str(error))
            return None


def check_file(
    source: Source,
    usage_options: ReadOptions = DEFAULTS,
    catalogue_options: ReadOptions = DEFAULTS,
    kind: str | None = None,
    is_territory: Callable[[str], object] = bool,
) -> Findings:
    """Reads a file as the `kind` given, or as what it looks like."""
    parts = parts_of(source)
    if kind is None:
        kind = _likely_kind(parts, usage_options, catalogue_options)
    if kind == "usage":
        return _check_usage(LongLog(parts, usage_options), is_territory)
    raw = raw_catalogue_in(source_name(source), parts, catalogue_options, needs_titles=kind == "catalogue")
    return _check_catalogue(raw, kind, catalogue_options, is_territory)


def _likely_kind(parts: list[Part], usage_options: ReadOptions, catalogue_options: ReadOptions) -> str:
    files = [part for part in parts if isinstance(part, File)]
    if bwarm.is_bwarm(files) or any(map(cwr.is_cwr, files)) or catalogue_options.columns:
        return "catalogue"
    if any(map(dsr.is_dsr, files)) or usage_options.columns:
        return "usage"
    options = catalogue_options if catalogue_options.encoding or catalogue_options.sheet else usage_options
    header = load_table(parts[0], vocabulary(options), options).rows.columns
    as_usage, as_catalogue = usage_candidates(header), catalogue_candidates(header)
    parties = find_parties(header)
    has_shares = any(party.has_share for party in parties)
    has_credits = any(party.kind == "party" and not party.could_be_anybody for party in parties)
    has_works = any(as_catalogue[name] for name in ("work_id", "other_ids", "alt_titles"))
    is_like_catalogue = has_works or has_shares or (has_credits and not as_usage["artist"] and not as_usage["date"])
    if as_usage["plays"] or as_usage["amount"] or not is_like_catalogue:
        return "usage"
    return "shares" if has_shares and not as_catalogue["title"] else "catalogue"


def _check_usage(whole: LongLog, is_territory: Callable[[str], object]) -> Findings:
    log = whole.collect()
    rows = log.fields.hstack(log.places)
    recordings = log.fields.select("title", "artist", "writers", "isrc", "iswc").n_unique() if rows.height else 0
    counts = {"usage lines": f"{rows.height:,}", "distinct recordings": f"{recordings:,}"}
    findings = Findings(", ".join(dict.fromkeys(report.format for report in whole.reports)), "usage", counts, log.notes)
    for read in (log.plays, log.dates, log.durations):
        findings.attempt(read)
    found = [*_identifier_problems(rows, "isrc"), *_placeholders(rows, "title", "artist", "writers")]
    found.append(_unknown(rows, "territory", is_territory))
    found.append(
        _where(
            rows,
            pl.all_horizontal(pl.col("title", "isrc", "iswc", "sender_work_id").is_null()),
            "has no title and no identifier",
        )
    )
    if any(report.mapping["amount"] for report in whole.reports):
        found.append(_where(rows, pl.col("amount").is_null(), "has no amount"))
        if (amounts := findings.attempt(log.amounts)) is not None:
            counts |= _totals("total", pl.DataFrame([amounts, log.currencies()]))
        found.append(_unknown(log.places.with_columns(log.currencies()), "currency", CODES.__contains__))
    if (is_revenue := log.is_revenue()).any() and (royalties := findings.attempt(log.royalties)) is not None:
        counts |= _totals("allocated", royalties.filter(is_revenue).drop_nulls("amount"))
    return findings.with_problems(found)


def _totals(what: str, money: pl.DataFrame) -> dict[str, str]:
    totals = money.group_by("currency").agg(pl.sum("amount")).sort("currency")
    names = (f"{what} in {currency or 'no stated currency'}" for currency in totals["currency"])
    return dict(zip(names, amount_text(totals["amount"]), strict=True))


def _check_catalogue(
    raw: RawCatalogue, kind: str, options: ReadOptions, is_territory: Callable[[str], object]
) -> Findings:
    entries = raw.entries
    counts = {"works": f"{entries['work_id'].n_unique():,}"}
    for name in ("iswc", "writers", "performers", "isrcs", "alt_titles") if kind == "catalogue" else ():
        counts[f"works with {name}"] = f"{entries.drop_nulls(name)['work_id'].n_unique():,}"
    for issuer, count in raw.other_ids.group_by("issuer").len().sort("issuer").rows():
        counts[f"work numbers of {issuer}"] = f"{count:,}"
    for (relation,), related in raw.related.sort("relation").group_by("relation", maintain_order=True):
        named = f"naming {related['title'].count():,} other works, {related['related_id'].count():,} of them here"
        counts[f"{relation}s"] = f"{related['work_id'].n_unique():,}, {named}"
    findings = Findings(raw.format, kind, counts, raw.notes)
    found = [
        *_identifier_problems(entries, "isrcs"),
        *_placeholders(entries, "title", "writers"),
        *_id_problems(raw),
    ]
    claims, notes = (findings.attempt(raw.claims) if raw.has_shares else None) or (None, [])
    findings.notes += notes
    if claims is not None and (shares := findings.attempt(lambda: typed_shares(claims, options))) is not None:
        counts["share rows"] = f"{shares.height:,}"
        found += [*_share_problems(shares), _unknown(shares, "territory", is_territory)]
    return findings.with_problems(found)


def _where(rows: pl.DataFrame, wrong: pl.Expr, problem: str, *cells: str | pl.Expr) -> pl.DataFrame:
    return (
        rows.filter(wrong)
        .with_columns(problem=pl.format(problem, *cells) if cells else pl.lit(problem))
        .select(*PLACE, "problem")
    )


def _unknown(rows: pl.DataFrame, name: str, is_known: Callable[[str], object]) -> pl.DataFrame:
    """The first row of each value."""
    firsts = rows.drop_nulls(name).unique(name, keep="first", maintain_order=True)
    is_unknown = pl.Series([not is_known(value) for value in firsts[name]], dtype=pl.Boolean)
    return _where(firsts, pl.lit(is_unknown), f'the {name} "{{}}" is not known', name)


def _values(rows: pl.DataFrame, name: str, separators: str = LIST_SEPARATOR) -> pl.DataFrame:
    values = rows.select(*PLACE, value=pl.col(name).str.extract_all(f"[^{separators}]+")).explode("value").drop_nulls()
    return values.with_columns(pl.col("value").str.strip_chars()).filter(pl.col("value") != "")


def _identifier_problems(rows: pl.DataFrame, isrc_column: str) -> Iterator[pl.DataFrame]:
    value = pl.col("value")
    for column, label, find in ((isrc_column, "ISRC", identifiers.isrcs), ("iswc", "ISWC", identifiers.iswcs)):
        bad = _values(rows, column, "|,;").filter(find(value).list.len() == 0)
        compact = value.str.to_uppercase().str.replace_all(r"[^A-Z0-9]", "")
        is_dummy = (
            compact.is_in(identifiers.DUMMY_ISWCS)
            | compact.str.contains("0{7}$|9{10}")
            | value.str.contains(_PLACEHOLDER)
        )
        is_whole_iswc = compact.str.contains("^T[0-9]{10}$") & (label == "ISWC")
        cause = (
            pl.when(is_dummy)
            .then(pl.lit("is a placeholder"))
            .when(is_whole_iswc)
            .then(pl.lit("has a wrong check digit"))
        )
        yield _where(bad, pl.lit(True), f'the {label} "{{}}" {{}}', value, cause.otherwise(pl.lit("is malformed")))


def _placeholders(rows: pl.DataFrame, *names: str) -> Iterator[pl.DataFrame]:
    for name in names:
        yield _where(
            _values(rows, name),
            pl.col("value").str.contains(_PLACEHOLDER),
            f'"{{}}" in {name} looks like a placeholder',
            "value",
        )


def _id_problems(raw: RawCatalogue) -> Iterator[pl.DataFrame]:
    entries, work_id = raw.entries, pl.col("work_id")
    yield _where(entries, work_id.str.contains(LIST_SEPARATOR, literal=True), 'the work id "{}" holds a "|"', work_id)
    yield _where(
        entries,
        work_id.str.contains(r"^[0-9][.,][0-9]+E\+[0-9]+$"),
        'a spreadsheet has rounded the work id "{}"',
        work_id,
    )
    repeated = entries.filter(work_id.is_duplicated())
    clashes = conflicts(repeated, "work_id")
    yield _where(
        clashes,
        pl.lit(True),
        'the work id "{}" is also on line {}, with another title and other writers',
        work_id,
        "first_line",
    )
    repeated = repeated.with_columns(
        first_line=pl.col("line").first().over("work_id"), first_title=pl.col("title").first().over("work_id")
    )
    # A work's further writers, recordings and shares repeat its id rightly.
    adds_nothing = ~pl.struct(pl.exclude(PLACE)).is_first_distinct() & (not raw.has_shares)
    suspect = adds_nothing | (pl.col("title") != pl.col("first_title"))
    yield _where(
        repeated.join(clashes, on=PLACE, how="anti", maintain_order="left"),
        suspect,
        'the work id "{}" is repeated from line {}',
        work_id,
        "first_line",
    )
    coded = (
        entries.with_columns(identifiers.iswc(pl.col("iswc"))).drop_nulls("iswc").filter(pl.col("iswc").is_duplicated())
    )
    coded = coded.with_columns(other=work_id.first().over("iswc"))
    yield _where(coded, work_id != pl.col("other"), 'the ISWC {} is also on the work "{}"', "iswc", "other")


def _share_problems(shares: pl.DataFrame) -> Iterator[pl.DataFrame]:
    ipi = pl.col("ipi")
    parties = shares.unique(["holder", "ipi"], keep="first", maintain_order=True)
    yield _where(
        parties, ipi.str.contains("[^0]") & identifiers.ipi(ipi).is_null(), 'the IPI number "{}" fails its check', ipi
    )
    terms = ("work_id", "basis", "right", "territory", "valid_from", "valid_to")
    totals = (
        shares.filter("included").group_by(terms, maintain_order=True).agg(pl.col(PLACE).first(), pl.col("share").sum())
    )
    totals = totals.with_columns(total=totals["share"].cast(pl.String).str.strip_chars_end("0").str.strip_suffix("."))
    share = pl.col("share")
    # A submitter states only what it collects itself, and a right that nobody owns adds up to nothing.
    is_short = (pl.col("basis") == "ownership") & (share > 0) & (share < 100 - SHARE_TOLERANCE)
    which = pl.concat_str(
        "right", "basis", pl.lit("shares"), "in " + pl.col("territory"), separator=" ", ignore_nulls=True
    )
    yield _where(
        totals, is_short | (share > 100 + SHARE_TOLERANCE), 'the {} of "{}" add up to {}%', which, "work_id", "total"
    )
