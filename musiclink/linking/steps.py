"""The two steps of matching that need only one batch of recordings, and so can run anywhere.

Within a batch, `recording` counts from its first text.
"""

from dataclasses import dataclass

from musiclink.catalogue import Catalogue
from musiclink.core.batch_store import Tables
from musiclink.core.progress import Progress, silent
from musiclink.matching.candidates import NO_PAIRS, PAIR, CandidatePairs, survey_batch
from musiclink.matching.identifier_hits import claim_evidence
from musiclink.matching.matchers import Matcher
from musiclink.matching.rarity import Rarity
from musiclink.matching.translations import with_translations
from musiclink.matching.verdicts import text_verdicts
from musiclink.normalize import Normalizer


@dataclass(frozen=True)
class Steps:
    catalogue: Catalogue
    normalizer: Normalizer
    rarity: Rarity
    matcher: Matcher
    keeps_pairs: bool = False
    progress: Progress = silent

    def compare(self, batch: Tables) -> Tables:
        """From `texts` and the `identified` pairs to the tables of a Survey."""
        return survey_batch(
            batch["texts"], self.catalogue, self.normalizer, self.rarity, self.matcher.screen, batch["identified"]
        )

    def judge(self, batch: Tables) -> Tables:
        """From `texts`, `pairs`, their `context` and those `ruled_out` to `verdicts` and the evidence on `claims`."""
        found = CandidatePairs(batch["texts"], self.catalogue, NO_PAIRS, batch["pairs"], context=batch.get("context"))
        # Judged first, so that a candidate looks no surer for having lost a rival.
        pairs = self.matcher.judge(found, self.progress)
        pairs = pairs.join(batch["ruled_out"], on=PAIR, how="anti", maintain_order="left")
        verdicts = with_translations(text_verdicts(pairs, found), pairs, self.catalogue)
        judged = {"verdicts": verdicts, "claims": claim_evidence(pairs)}
        return judged | {"pairs": pairs} if self.keeps_pairs else judged
