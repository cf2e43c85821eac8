import numpy as np
import pytest

from hcm.stats.copies import originals


def lines(count, length, symbols, seed=0):
    return np.random.default_rng(seed).integers(symbols, size=(count, length)).tolist()


@pytest.mark.parametrize(
    ("count", "length", "symbols", "times"),
    [(40, 25, 8, 3), (100, 12, 4, 2), (10, 40, 100, 3), (1, 300, 5, 2), (30, 20, 26, 10)],
)
def test_random_lines_that_come_again_are_copies(count, length, symbols, times):
    assert originals(lines(count, length, symbols) * times).tolist() == [*range(count)] * times


def test_one_line_that_was_pasted_many_times_is_one():
    distinct = lines(100, 40, 8)
    assert originals(distinct + [distinct[7]] * 50).tolist() == [*range(100), *[7] * 50]


@pytest.mark.parametrize(
    "sequences",
    [
        lines(500, 4, 4),
        lines(2000, 8, 4),
        [list("iabacadaeaf") + tail for tail in lines(300, 3, 3)],
        lines(3, 8, 8) * 70,
        [[], [1], []],
    ],
    ids=["short", "a few collide", "a stereotyped song", "three kinds of trial", "empty"],
)
def test_sequences_that_are_equal_by_chance_are_no_copies(sequences):
    assert len(set(map(tuple, sequences))) < len(sequences)
    assert originals(sequences).tolist() == list(range(len(sequences)))
