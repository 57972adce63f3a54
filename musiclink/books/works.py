"""The catalogue as reconciling needs it, and the pairs of recording and work that go out to others."""

import re
from dataclasses import dataclass
from typing import Any

import polars as pl

from musiclink.books.terms import Rules
from musiclink.catalogue import Catalogue, is_indexed
from musiclink.catalogue.index.identifiers import ISRC, ISWC, OWN_IDS
from musiclink.core import identifiers
from musiclink.core.errors import InputError
from musiclink.core.schemas import LIST_SEPARATOR
from musiclink.formats import read_catalogue
from musiclink.store.works import are_other_works

_THE_MLC = re.compile(r"\bMLC\b|Mechanical Licensing Collective", re.IGNORECASE)


@dataclass(frozen=True)
class Works:
    rows: pl.DataFrame  # work_id, iswc, title, writers
    song_codes: pl.DataFrame  # work_id, and The MLC's `other_id` for it
    notes: list[str]

    @classmethod
    def read(cls, source: Any, rules: Rules) -> Works:
        if is_indexed(source):
            catalogue = Catalogue.open(source)
            rows, notes = catalogue.rows(), list(catalogue.notes)
            numbers = {
                issuer: catalogue.identifiers.table(issuer).select(
                    work_id=pl.lit(rows["work_id"]).gather("work"), other_id="code"
                )
                for issuer in catalogue.identifiers.kinds
                if issuer not in (ISRC, ISWC, OWN_IDS)
            }
        else:
            table = read_catalogue(source, rules.catalogue_options)
            rows, notes = table.works, table.notes
            numbers = {str(issuer): ids.drop("issuer") for (issuer,), ids in table.other_ids.group_by("issuer")}
        numbers[OWN_IDS] = rows.select("work_id", other_id="work_id")
        if rules.mlc_ids and rules.mlc_ids not in numbers:
            issuers = ", ".join(sorted(numbers))
            raise InputError(f'The catalogue has no work numbers of "{rules.mlc_ids}". It has those of: {issuers}.')
        chosen = [rules.mlc_ids] if rules.mlc_ids else filter(_THE_MLC.search, numbers)
        codes = pl.concat([numbers[OWN_IDS].clear(), *(numbers[issuer] for issuer in chosen)])
        return cls(rows.select("work_id", "iswc", "title", "writers"), codes, notes)

    def are_gone(self, linked: pl.DataFrame) -> pl.Series:
        """Whether each `work_id` has left the catalogue, or no longer names the `work_title` and `work_writers`."""
        columns = ["work_id", "work_title", "work_writers"]
        works = linked.select(columns).unique().join(self.rows.with_columns(is_there=True), on="work_id", how="left")
        is_other = are_other_works(works.select(columns[1:]), works.select("title", "writers"))
        works = works.with_columns(
            is_gone=pl.col("is_there").is_null() | (is_other & pl.col("work_title").is_not_null())
        )
        return linked.join(works, on=columns, how="left", nulls_equal=True, maintain_order="left")["is_gone"]

    def pairs(self, linked: pl.DataFrame) -> pl.DataFrame:
        """`isrc`, `iswc`, `work_id` and `title`, from the linked lines' `isrc` and `work_id` cells."""
        return (
            linked.select(identifiers.isrcs(pl.col("isrc")), pl.col("work_id").str.split(LIST_SEPARATOR))
            .explode("isrc")
            .explode("work_id")
            .drop_nulls()
            .unique()
            .join(self.rows, on="work_id")
            .select("isrc", identifiers.iswc(pl.col("iswc")), "work_id", "title")
            .sort("isrc", "work_id")
        )

    def mlc_matches(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """By pages.themlc.com/bulk-match-submission-process: no ISRC twice, and no blank code, which retracts."""
        once = pl.col("isrc").is_unique()
        coded = pairs.filter(once).join(self.song_codes.unique(), on="work_id").filter(once).sort("isrc")
        coded = coded.filter(pl.col("other_id").str.contains("^[A-Za-z0-9]+$"))
        return coded.select(pl.col("isrc").alias("ISRC"), pl.col("other_id").alias("MLC Song Code"))
