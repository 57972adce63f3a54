"""What runs a step over all its batches."""

from collections.abc import Callable, Sequence
from typing import Protocol

from musiclink.core.batch_store import Tables
from musiclink.core.compiled import in_parallel
from musiclink.linking.steps import Steps


class Engine(Protocol):
    def __call__(
        self,
        steps: Steps,
        step: str,
        batches: Sequence[int],
        load: Callable[[int], Tables],
        keep: Callable[[int, Tables], None],
    ) -> None:
        """Calls the method `step` on what `load` gives for each batch, and `keep` on each result, in any order."""


def on_threads(
    steps: Steps, step: str, batches: Sequence[int], load: Callable[[int], Tables], keep: Callable[[int, Tables], None]
) -> None:
    if batches:
        in_parallel(lambda at, _: keep(batches[at], getattr(steps, step)(load(batches[at]))), len(batches), 1)
