"""Everything that a run makes of a recording: how it is read, and how each candidate fares."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from musiclink.catalogue.index.identifiers import OWN_IDS
from musiclink.core.errors import InputError
from musiclink.core.frames import RECORDING
from musiclink.core.schemas import LIST_SEPARATOR, WORK_COLUMNS
from musiclink.linking.matches import Matches
from musiclink.linking.pipeline import Linker
from musiclink.matching.reasons import LIKE_TITLES, evidence_in_words
from musiclink.matching.verdicts import probability
from musiclink.normalize import Normalizer
from musiclink.normalize.names import ALIAS, NAMED_IN_TITLE, UNSPLIT
from musiclink.normalize.phrases import phrase_texts
from musiclink.normalize.titles import FORM_NAMES

NAME_SOURCES = {UNSPLIT: ", unsplit", NAMED_IN_TITLE: ", from the title", ALIAS: ", alias"}
_UNSCORED = {"score": None, "evidence": None}
_DESCRIBED = (*WORK_COLUMNS, *_UNSCORED)


@dataclass(frozen=True)
class Explanation:
    readings: list[tuple[str, str]]  # what each cleaned form or name is, and its text
    candidates: pl.DataFrame  # the work's columns, `score`, `bm25`, `evidence` and `is_alike`; best first
    line: dict[str, Any]  # the recording's cells and MATCH_COLUMNS

    def as_json(self) -> dict[str, Any]:
        readings = [{"as": kind, "text": text} for kind, text in self.readings]
        return self.line | {"candidates": self.candidates.select(_DESCRIBED).to_dicts(), "readings": readings}


def explain(recording: Mapping[str, str | None], linker: Linker) -> Explanation:
    if unknown := recording.keys() - set(RECORDING):
        raise InputError(f'A recording has no "{min(unknown)}". It has: {", ".join(RECORDING)}.')
    fields = pl.DataFrame({name: [recording.get(name)] for name in RECORDING}, RECORDING)
    matches = linker.match(fields)
    candidates = _scored(matches, linker).unique("work_id", keep="first", maintain_order=True)
    line = dict(recording) | matches.for_lines(fields).row(0, named=True)
    return Explanation(_readings(fields, linker.normalizer), candidates, line)


def candidates_by_line(
    fields: pl.DataFrame, line_matches: pl.DataFrame, matches: Matches, linker: Linker
) -> list[list[dict[str, Any]]]:
    """For each line, its linked and offered works and then the others that were compared with it, best first.

    A work that came by another way than comparing, such as a medley's part, has no `score` and no `evidence`.
    """
    compared = _scored(matches, linker).select("recording", *_DESCRIBED).rows_by_key("recording", named=True)
    texts = fields.join(matches.recordings, on=RECORDING.names(), how="left", nulls_equal=True, maintain_order="left")
    cells = pl.concat_str("match_work_id", "match_candidates", separator=LIST_SEPARATOR, ignore_nulls=True)
    offered = line_matches.select(cells.str.split(LIST_SEPARATOR)).to_series()
    rows = linker.catalogue.identified(OWN_IDS, offered.explode().drop_nulls().unique())["work"]
    unscored = {work["work_id"]: work | _UNSCORED for work in linker.catalogue.rows(rows).to_dicts()}
    return [
        list(
            (
                {work_id: unscored[work_id] for work_id in work_ids if work_id in unscored}
                | {work["work_id"]: work for work in compared.get(text, ())}
            ).values()
        )
        for text, work_ids in zip(texts["recording"], offered.to_list(), strict=True)
    ]


def _scored(matches: Matches, linker: Linker) -> pl.DataFrame:
    pairs = matches.pairs.sort("log_odds", "work", descending=[True, False])
    scores = pairs.select(
        "recording",
        "bm25",
        score=probability(pl.col("log_odds")).round(4),
        evidence=evidence_in_words(),
        is_alike=(pl.col("title_ratio") >= LIKE_TITLES) | (pl.col("contained_rarity") > 0),
    )
    return linker.catalogue.rows(pairs["work"]).hstack(scores)


def _readings(fields: pl.DataFrame, normalizer: Normalizer) -> list[tuple[str, str]]:
    cleaned = normalizer.recordings(fields)
    forms = zip(cleaned.titles.kinds, phrase_texts(cleaned.titles), strict=True)
    readings = [(f"title, {FORM_NAMES[kind]}", text) for kind, text in forms]
    for marks in normalizer.titles.mark_values(normalizer.titles.fold(fields["title"])).drop("row").to_dicts():
        readings += [(name.replace("_", " "), value) for name, value in marks.items() if value]
    for role, names in (("act", cleaned.acts), ("writer", cleaned.writers)):
        readings += [
            (role + NAME_SOURCES.get(kind, ""), text)
            for kind, text in zip(names.kinds, phrase_texts(names), strict=True)
        ]
    return readings
