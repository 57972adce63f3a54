"""The two stages of matching that need only one batch of recordings, and so can run anywhere.

Within a batch, `recording` counts from its first text.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from musiclink.catalogue import Catalogue
from musiclink.core.frames import NO_PAIRS, without_pairs
from musiclink.core.progress import Progress, silent
from musiclink.matching.candidates import CandidatePairs, blocked, compared, keys_of
from musiclink.matching.format_1_features import shares_title
from musiclink.matching.identifier_hits import hit_evidence
from musiclink.matching.matchers import Matcher
from musiclink.matching.merged import merged_pairs
from musiclink.matching.rarity import Rarity
from musiclink.matching.translations import with_translations
from musiclink.matching.verdicts import text_verdicts
from musiclink.normalize import Normalizer


@dataclass(frozen=True)
class Tools:
    """What the stages work with. A Spark executor opens its own."""

    catalogue: Catalogue
    normalizer: Normalizer
    rarity: Rarity
    matcher: Matcher | None = None  # without one, every candidate is kept and none can be judged
    keeps_pairs: bool = False
    progress: Progress = silent
    is_format_1: bool = False  # of the matcher's model


class Compared(NamedTuple):
    pairs: pl.DataFrame
    songs: pl.DataFrame
    acts: pl.DataFrame
    writers: pl.DataFrame


class Judged(NamedTuple):
    verdicts: pl.DataFrame
    hit_evidence: pl.DataFrame
    pairs: pl.DataFrame  # empty, unless the tools keep them


# Takes the tools, and a batch's tables by name.
Stage = Callable[..., Compared | Judged]


def compare(tools: Tools, *, texts: pl.DataFrame, identified: pl.DataFrame, merges: pl.DataFrame) -> Compared:
    cleaned = tools.normalizer.recordings(texts)
    candidates = blocked(cleaned, tools.catalogue, identified)
    pairs = merged_pairs(compared(candidates, cleaned, tools.catalogue, tools.rarity), merges)
    pairs = pairs.filter(shares_title) if tools.is_format_1 else pairs
    return Compared(tools.matcher.screen(pairs) if tools.matcher else pairs, *keys_of(cleaned, tools.rarity))


def judge(
    tools: Tools, *, texts: pl.DataFrame, pairs: pl.DataFrame, context: pl.DataFrame, rejected: pl.DataFrame
) -> Judged:
    assert tools.matcher
    candidates = CandidatePairs(texts, tools.catalogue, pairs)
    # Judged first, so that a candidate looks no surer for having lost a rival.
    pairs = tools.matcher.judge(candidates, context, tools.progress)
    pairs = without_pairs(pairs, rejected)
    verdicts = with_translations(text_verdicts(pairs, candidates), pairs, tools.catalogue)
    return Judged(verdicts, hit_evidence(pairs), pairs if tools.keeps_pairs else NO_PAIRS)
