"""Takes a run's texts through the steps of matching. What the whole run teaches is worked out once, between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import polars as pl

from musiclink.core.batch_store import BatchStore, Tables, fingerprint
from musiclink.core.progress import Progress
from musiclink.linking.engines import Engine
from musiclink.linking.steps import Steps
from musiclink.matching import candidates as survey
from musiclink.matching.candidates import NO_PAIRS, PAIR, CandidatePairs, batch_of, joined, numbered_from
from musiclink.matching.context import outline, run_context
from musiclink.matching.matchers import is_alive


@dataclass(frozen=True)
class BatchPipeline:
    steps: Steps
    engine: Engine
    batch_store: BatchStore
    progress: Progress

    def judge(
        self, texts: pl.DataFrame, identified: pl.DataFrame, confirmed: pl.DataFrame, ruled_out: pl.DataFrame
    ) -> dict[str, pl.DataFrame]:
        """`verdicts`, `claims` and `songs`. The three tables of pairs are those of `survey` and of `Steps.judge`."""
        size = survey.RECORDINGS_PER_BATCH
        starts = range(0, max(len(texts), 1), size)
        identified, confirmed, ruled_out = (
            pairs[PAIR].unique().sort(PAIR) for pairs in (identified, confirmed, ruled_out)
        )
        # Named by what they were made from, so that a run on other input finds nothing to resume from.
        compared = f"compared-{size}-{fingerprint(texts, identified)}"
        judged = f"judged-{size}-{fingerprint(texts, identified, confirmed, ruled_out)}"

        def to_compare(start: int) -> Tables:
            return {"texts": texts.slice(start, size), "identified": batch_of(identified, start, size)}

        self._run("compare", "Comparing candidates", compared, starts, to_compare)

        self.progress("Learning from the whole log", 0, None)
        found = CandidatePairs(texts, self.steps.catalogue, confirmed, **self._joined(compared, starts, _outlined))
        context = run_context(found.pairs, found) if "sure" in found.pairs else None
        self.progress("Learning from the whole log", 1, 1)

        def to_judge(start: int) -> Tables:
            batch = {"texts": texts.slice(start, size), "ruled_out": batch_of(ruled_out, start, size)}
            if context is not None:
                batch["context"] = batch_of(context, start, size)
            return batch | {"pairs": self.batch_store[f"{compared}-{start}"]["pairs"]}

        self._run("judge", "Weighing the evidence", judged, starts, to_judge)
        return self._joined(judged, starts, dict) | {"songs": found.songs}

    def _run(self, step: str, label: str, name: str, starts: Sequence[int], load: Callable[[int], Tables]) -> None:
        waiting = [start for start in starts if f"{name}-{start}" not in self.batch_store]
        done: list[int] = []

        def keep(start: int, tables: Tables) -> None:
            self.batch_store[f"{name}-{start}"] = tables
            done.append(start)
            self.progress(label, len(starts) - len(waiting) + len(done), len(starts))

        self.progress(label, len(starts) - len(waiting), len(starts))
        # A lone batch can show how far it has got itself.
        steps = replace(self.steps, progress=self.progress) if len(starts) == 1 else self.steps
        self.engine(steps, step, waiting, load, keep)

    def _joined(self, name: str, starts: Sequence[int], part: Callable[[Tables], Tables]) -> dict[str, pl.DataFrame]:
        return joined([numbered_from(start, part(self.batch_store[f"{name}-{start}"])) for start in starts])


def _outlined(batch: Tables) -> Tables:
    """Only pairs that trees have screened get a context."""
    pairs = batch["pairs"]
    return {**batch, "pairs": outline(pairs.filter(is_alive)) if "screen" in pairs else NO_PAIRS}
