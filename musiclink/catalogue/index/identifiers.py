"""Which works have which identifiers."""

import threading
from collections.abc import Callable, Sequence

import polars as pl

from musiclink.core.identifiers import isrcs, iswcs

ISWC, ISRC, OWN_IDS = "ISWC", "ISRC", "catalogue"
NO_CODES = pl.DataFrame(schema={"code": pl.String, "work": pl.UInt32})


class IdentifierTables:
    """Each kind's table is made when it is first asked for, as few logs ask for all."""

    def __init__(self, kinds: Sequence[str], make: Callable[[str], pl.DataFrame]) -> None:
        self.kinds, self._make = kinds, make
        self._made: dict[str, pl.DataFrame] = {}
        self._lock = threading.Lock()

    @classmethod
    def of(cls, works: pl.DataFrame, other_ids: pl.DataFrame | None) -> IdentifierTables:
        numbered = works.lazy().with_row_index("work")
        tables = {
            kind: numbered.drop_nulls(column).select(code=codes(pl.col(column)), work="work").explode("code")
            for kind, column, codes in ((ISWC, "iswc", iswcs), (ISRC, "isrcs", isrcs))
        }
        tables[OWN_IDS] = numbered.select(code="work_id", work="work")
        for (issuer,), ids in () if other_ids is None else other_ids.group_by("issuer", maintain_order=True):
            tables.setdefault(str(issuer), ids.lazy().join(numbered, on="work_id").select(code="other_id", work="work"))
        return cls(list(tables), lambda kind: tables[kind].drop_nulls().collect().sort("work"))

    def table(self, kind: str) -> pl.DataFrame:
        """In order of `work`."""
        with self._lock:
            if kind not in self._made:
                self._made[kind] = (self._make(kind) if kind in self.kinds else NO_CODES).rechunk()
            return self._made[kind]

    def find(self, kind: str, codes: pl.Series) -> pl.DataFrame:
        table = self.table(kind)
        if kind == OWN_IDS and len(table):
            table = table[table["code"].search_sorted(codes.drop_nulls()).clip(0, len(table) - 1).unique().sort()]
        return table.filter(pl.col("code").is_in(codes.implode()))
