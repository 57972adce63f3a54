"""Progress bars and tables on the terminal."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Table

from musiclink.core.progress import Progress


def console(*, stderr: bool = False) -> Console:
    """Titles are full of brackets and colons, which must not be read as styles or emoji."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def printable(text: object) -> str:
    """Without the control characters by which a cell could steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", "" if text is None else str(text))


@contextmanager
def progress_bars(quiet: bool = False) -> Iterator[Progress]:
    screen = console(stderr=True)
    columns = (
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
    )
    with bars.Progress(*columns, console=screen, transient=True, disable=quiet or not screen.is_terminal) as shown:
        tasks: dict[str, bars.TaskID] = {}

        def report(step: str, done: int, total: int | None) -> None:
            if step not in tasks:
                tasks[step] = shown.add_task(step, total=total)
            shown.update(tasks[step], completed=done, total=total)

        yield report


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], figures: Sequence[str] = ()) -> Table:
    drawn = Table(box=box.SIMPLE_HEAD)
    for heading in headings:
        drawn.add_column(heading, justify="right" if heading in figures else "left", overflow="fold")
    for row in rows:
        drawn.add_row(*map(printable, row))
    return drawn
