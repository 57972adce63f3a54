import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from musiclink.matching.similarity import letter_ratio


def longest_common_subsequence(a, b):
    row = [0] * (len(b) + 1)
    for letter in a:
        above = row.copy()
        for at, other in enumerate(b):
            row[at + 1] = above[at] + 1 if letter == other else max(row[at], above[at + 1])
    return row[-1]


@given(*[st.text("abc", min_size=1, max_size=64)] * 2)
def test_the_letter_ratio_is_that_of_the_textbook_method(a, b):
    masks = np.zeros(256, np.uint64)
    ratio = letter_ratio(np.frombuffer(a.encode(), np.uint8), np.frombuffer(b.encode(), np.uint8), masks)
    assert ratio == pytest.approx(2 * longest_common_subsequence(a, b) / (len(a) + len(b)))
    assert not masks.any()
