"""Sets works beside a recording: which to show, the evidence for each, and the words in which they differ."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import polars as pl

from musiclink.catalogue.index.identifiers import ISRC, ISWC
from musiclink.core.identifiers import isrcs, iswcs
from musiclink.core.schemas import TEXT_COLUMNS
from musiclink.linking.pipeline import Linker
from musiclink.matching.medleys import with_parts
from musiclink.matching.reasons import LIKE_TITLES, evidence_in_words
from musiclink.normalize.text import fold
from musiclink.store.works import WorkFinder

SHOWN_CANDIDATES, SHOWN_RESULTS = 6, 20
_WORD = re.compile(r"([^\W_]+(?:['’][^\W_]+)*)")
_CODE = re.compile(r"([^\W_][\w.-]*)")
# The recording's cells and the work's that are compared with each other, and what they are compared by.
_COMPARED = (
    (("title",), ("title", "alt_titles"), _WORD),
    (("artist", "writers"), ("writers", "performers"), _WORD),
    (("isrc",), ("isrcs",), _CODE),
    (("iswc",), ("iswc",), _CODE),
)
Cells = Mapping[str, Any]


class Comparer:
    def __init__(self, linker: Linker, finder: WorkFinder) -> None:
        self.linker, self.finder = linker, finder
        # The page asks for the next recording ahead of time, and for the same one again after a rejection.
        self._recent = lru_cache(32)(self._compare)

    def candidates(
        self, recording: Cells, offered: Sequence[int], hidden: Sequence[int | None]
    ) -> list[dict[str, Any]]:
        """The `offered` rows of the catalogue, then others with a like title. None of the `hidden`."""
        pairs = self.pairs(recording, offered)
        alike = pairs.filter((pl.col("title_ratio") >= LIKE_TITLES) | (pl.col("contained_rarity") > 0))
        rows = [row for row in dict.fromkeys([*offered, *alike["work"]]) if row not in hidden]
        evidence = dict(pairs.select("work", evidence_in_words()).iter_rows())
        return self._beside(recording, rows[: max(SHOWN_CANDIDATES, len(offered))], evidence)

    def search(self, recording: Cells, title: str, name: str) -> list[dict[str, Any]]:
        """`title` may also be a work id, an ISWC or an ISRC."""
        query = _texts(title, name, name)
        rows = [*self.finder.rows_of([title]).values()]
        for kind, codes in ((ISWC, iswcs), (ISRC, isrcs)) if any(map(str.isdigit, title)) else ():
            numbered = self.linker.catalogue.identified(kind, query.select(codes(pl.col("title"))).item())
            rows += numbered["work"].sort().head(SHOWN_RESULTS).to_list()
        blocker, cleaned = self.linker.catalogue.blocker, self.linker.normalizer.recordings(query)
        if title:
            rows += blocker.candidates(cleaned, SHOWN_RESULTS)["work"].to_list()
        else:
            rows += blocker.works_naming(cleaned.names.keys, SHOWN_RESULTS).tolist()
        return self._beside(recording, list(dict.fromkeys(rows))[:SHOWN_RESULTS], {})

    def pairs(self, recording: Cells, offered: Sequence[int]) -> pl.DataFrame:
        """For each candidate `work`, its comparison with the whole title or a medley's part, whichever is closest."""
        return self._recent(*(recording[name] for name in TEXT_COLUMNS), offered=tuple(offered))

    def _compare(self, *text: str | None, offered: Sequence[int]) -> pl.DataFrame:
        linker = self.linker
        texts, _ = with_parts(_texts(*text), linker.normalizer)
        known = pl.DataFrame({"recording": [0] * len(offered), "work": offered}).cast(pl.UInt32)
        pairs = linker.candidates(texts, known).pairs
        ranked = pairs.sort("title_ratio", "name_evidence", "work", descending=[True, True, False])
        return ranked.unique("work", keep="first", maintain_order=True)

    def _beside(self, recording: Cells, rows: Sequence[int], evidence: Mapping[int, str]) -> list[dict[str, Any]]:
        works = self.linker.catalogue.rows(pl.Series(rows, dtype=pl.UInt32)).to_dicts()
        return [
            {"work": work, "evidence": evidence.get(row), "marked": marked}
            for row, work, marked in zip(rows, works, differences(recording, works), strict=True)
        ]


def differences(recording: Cells, works: Sequence[Cells]) -> list[dict[str, Any]]:
    """For each work, the cells of both sides as runs of [text, whether the other side lacks it].

    Nothing is marked against a side that is blank: it does not disagree.
    """
    cells = [text for side in (recording, *works) for text in side.values() if isinstance(text, str)]
    words = list({word for text in cells for pattern in (_WORD, _CODE) for word in pattern.findall(text)})
    plain = dict(zip(words, fold(pl.Series(words, dtype=pl.String)).str.replace_all("[^a-z0-9]", ""), strict=True))

    def marked(side: Cells, names: Sequence[str], other: Cells, others: Sequence[str], by: re.Pattern) -> Cells:
        theirs = {plain[word] for name in others for word in by.findall(other[name] or "")}

        def differs(word: str) -> bool:
            return bool(theirs) and word not in theirs and not any(_is_initial(word, their) for their in theirs)

        return {
            name: [
                [run, at % 2 == 1 and differs(plain[run])] for at, run in enumerate(by.split(side[name] or "")) if run
            ]
            for name in names
        }

    compared = []
    for work in works:
        sides: dict[str, Any] = {"recording": {}, "work": {}}
        for ours, theirs, by in _COMPARED:
            sides["recording"] |= marked(recording, ours, work, theirs, by)
            sides["work"] |= marked(work, theirs, recording, ours, by)
        compared.append(sides)
    return compared


def _is_initial(word: str, other: str) -> bool:
    """Whether the word is the other's initial. "I" and "V" are numbers too, and a number must be seen to differ."""
    return len(word) == 1 and word not in "ivx0123456789" and other.startswith(word)


def _texts(*text: str | None) -> pl.DataFrame:
    return pl.DataFrame([text], dict.fromkeys(TEXT_COLUMNS, pl.String), orient="row")
