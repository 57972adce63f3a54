"""What runs a stage over all its batches."""

from collections.abc import Callable, Sequence
from typing import Protocol

from musiclink.core.batch_store import Tables
from musiclink.core.compiled import in_parallel
from musiclink.linking.stages import Stage, Tools

Load = Callable[[int], Tables]
Keep = Callable[[int, Tables], None]


class Engine(Protocol):
    def __call__(self, stage: Stage, tools: Tools, batches: Sequence[int], load: Load, keep: Keep) -> None:
        """Runs the stage on what `load` gives for each batch, and calls `keep` on each result, in any order."""


def run_stage(stage: Stage, tools: Tools, tables: Tables) -> Tables:
    return stage(tools, **tables)._asdict()


def on_threads(stage: Stage, tools: Tools, batches: Sequence[int], load: Load, keep: Keep) -> None:
    if batches:
        in_parallel(lambda at, _: keep(batches[at], run_stage(stage, tools, load(batches[at]))), len(batches), 1)
