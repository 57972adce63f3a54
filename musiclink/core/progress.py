"""How a long job tells its caller where it is. Stages never print."""

from collections.abc import Callable

# Called with a step's name, how much of it is done, and its total (None where that is unknown).
Progress = Callable[[str, int, int | None], None]


def silent(step: str, done: int, total: int | None) -> None:
    pass
