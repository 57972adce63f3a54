"""The queue as a sheet to fill in, and the works that a filled-in row names."""

from collections.abc import Mapping
from decimal import Decimal

import numpy as np
import polars as pl

from musiclink.core.errors import InputError
from musiclink.core.schemas import LIST_SEPARATOR, OFFERED, RECORDING_COLUMNS
from musiclink.review.questions import Questions, Selection
from musiclink.review.queue import work_ids
from musiclink.review.queue_state import QueueState

CANDIDATES = [f"candidate_{rank + 1}" for rank in range(OFFERED)]
_BY_NUMBER = {name.removeprefix("candidate_"): name for name in CANDIDATES}


def worksheet(state: QueueState, floor: Decimal, *, with_unmatched: bool) -> pl.DataFrame:
    """The open recordings in the page's order, so that those of one work stand together, with blank cells to fill."""
    questions = Questions(state, np.empty(0, np.uint32))
    views = questions.views("")
    wanted = views["review"] | (views["unmatched"] & with_unmatched)
    order = questions.listed(wanted, Selection(floor=floor))["items"].explode().drop_nulls()
    items = state.items[order].filter(pl.col("key").is_not_null())
    amounts = state.queue.amounts(items)
    money = [
        "; ".join(f"{amount.normalize():f} {code}".strip() for code, amount in amounts.get(item, []))
        for item in items["item"]
    ]
    return items.select(
        *(pl.lit(None, pl.String).alias(name) for name in ("candidate", "decision", "work_id", "note")),
        *RECORDING_COLUMNS[:-1],
        at_stake=pl.Series(money, dtype=pl.String),
        lines="lines",
        score="match_score",
        why="match_reason",
        **_candidates(items["match_candidates"].str.split(LIST_SEPARATOR), state),
        after_decision=state.last_number,
    )


def chosen_ids(cells: Mapping[str, str | None], place: str) -> list[str]:
    """By candidates' numbers in `candidate`, or by ids in `work_id`."""
    given = work_ids(cells["work_id"])
    # A data frame saves a column of numbers and blanks as 1.0.
    numbers = [number.removesuffix(".0") for number in work_ids(cells.get("candidate"))]
    offered = [cells.get(name) for name in CANDIDATES]
    if given and numbers:
        raise InputError(f"{place}it has both a candidate and a work_id. Empty one.")
    # Were a work to have the id 1, it would be paid for what was meant for the first candidate.
    if not cells.get("decision") and (doubtful := [one for one in given if one in _BY_NUMBER and one not in offered]):
        raise InputError(
            f"{place}a candidate's number goes under \"candidate\". If {doubtful[0]} is a work's id, write accept too."
        )
    if unknown := [number for number in numbers if not cells.get(_BY_NUMBER.get(number, ""))]:
        raise InputError(f'{place}it has no candidate "{unknown[0]}".')
    return given or [str(cells[_BY_NUMBER[number]]) for number in numbers]


def _candidates(offered: pl.Series, state: QueueState) -> dict[str, pl.Series]:
    rows = state.finder.rows_of(offered.explode().drop_nulls())
    works = state.finder.catalogue.rows(pl.Series(rows.values(), dtype=pl.UInt32)).select(
        "work_id", "performers", described=pl.concat_str("title", "writers", separator=" / ", ignore_nulls=True)
    )
    columns: dict[str, pl.Series] = {}
    for rank, name in enumerate(CANDIDATES):
        ids = offered.list.get(rank, null_on_oob=True).to_frame("work_id")
        found = ids.join(works, on="work_id", how="left", maintain_order="left")
        columns |= {name: found["work_id"], f"{name}_is": found["described"], f"{name}_performers": found["performers"]}
    return columns
