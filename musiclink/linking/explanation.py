"""Everything that a run makes of one recording."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from musiclink.core.schemas import RECORDING_COLUMNS
from musiclink.linking.pipeline import Linker
from musiclink.matching.reasons import evidence_in_words
from musiclink.matching.verdicts import probability
from musiclink.normalize import Normalizer
from musiclink.normalize.names import ALIAS, NAMED_IN_TITLE, UNSPLIT
from musiclink.normalize.phrases import phrase_texts
from musiclink.normalize.titles import FORM_NAMES

NAME_SOURCES = {UNSPLIT: ", unsplit", NAMED_IN_TITLE: ", from the title", ALIAS: ", alias"}


@dataclass(frozen=True)
class Explanation:
    readings: list[tuple[str, str]]  # what each cleaned form or name is, and its text
    candidates: pl.DataFrame  # the work's columns, `probability`, `bm25` and `evidence`; best first
    verdict: dict[str, Any]  # MATCH_COLUMNS


def explain(recording: Mapping[str, str | None], linker: Linker) -> Explanation:
    fields = pl.DataFrame(
        [[recording.get(name)] for name in RECORDING_COLUMNS], dict.fromkeys(RECORDING_COLUMNS, pl.String), orient="col"
    )
    matches = linker.match(fields)
    pairs = matches.pairs.sort("log_odds", "work", descending=[True, False]).unique(
        "work", keep="first", maintain_order=True
    )
    scores = pairs.select("bm25", probability=probability(pl.col("log_odds")), evidence=evidence_in_words())
    candidates = linker.catalogue.rows(pairs["work"]).hstack(scores)
    return Explanation(_readings(fields, linker.normalizer), candidates, matches.for_lines(fields).row(0, named=True))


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
