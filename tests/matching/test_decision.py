import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from musiclink.matching.decision import FLOOR, lowest_linked


@given(
    st.lists(st.sampled_from([0.2, 0.89, 0.9, 0.95, 0.98, 0.995, 1.0]), max_size=30), st.sampled_from([0.5, 0.97, 0.99])
)
def test_the_cut_links_as_many_as_the_precision_and_the_floor_allow(probabilities, precision):
    def holds(cut):
        linked = [probability for probability in probabilities if probability >= cut]
        return cut >= FLOOR and sum(linked) / len(linked) >= precision - 1e-12

    expected = min(filter(holds, probabilities), default=float("inf"))
    assert lowest_linked(pl.Series(probabilities, dtype=pl.Float64), precision) == expected
