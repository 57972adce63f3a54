import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from musiclink.matching.decision import FLOOR, STAKES, sure_enough

LINES = st.lists(
    st.tuples(st.sampled_from([0.1, 0.05, 0.02, 0.005, 0.0001]), st.integers(0, 2), st.sampled_from([0, 1, 1, 7, 900])),
    max_size=60,
)


def linked(lines, precision=0.99):
    """Each line is its doubt, its source and its stake."""
    table = pl.DataFrame(lines, {"doubt": pl.Float64, "source": int, "stake": int}, orient="row").with_row_index("row")
    return table.filter(
        pl.col("row").is_in(sure_enough(table["row", "doubt"], table[STAKES.names()].cast(STAKES), precision).implode())
    )


@given(LINES, st.sampled_from([0.9, 0.97, 0.99]))
def test_the_precision_holds_in_each_source_by_recordings_and_by_money(lines, precision):
    links = linked(lines, precision)
    for source in links.partition_by("source"):
        assert source["doubt"].mean() <= 1 - precision + 1e-9
        assert (source["doubt"] * source["stake"]).sum() <= (1 - precision + 1e-9) * source["stake"].sum()
    assert (links["doubt"] <= 1 - FLOOR + 1e-9).all()
    assert set(links["row"]) >= {row for row, (doubt, _, _) in enumerate(lines) if doubt <= 1 - precision}


@given(LINES, st.randoms())
def test_the_order_of_the_lines_changes_nothing(lines, rng):
    shuffled = rng.sample(lines, len(lines))
    assert sorted(linked(lines).drop("row").rows()) == sorted(linked(shuffled).drop("row").rows())


@pytest.mark.parametrize(("source", "stake", "is_linked"), [(0, 1, True), (0, 50, False), (1, 1, False)])
def test_easy_lines_buy_no_room_for_a_valuable_line_or_for_another_source(source, stake, is_linked):
    assert (1000 in linked([(0.0001, 0, 1)] * 1000 + [(0.08, source, stake)])["row"]) == is_linked
