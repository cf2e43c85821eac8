"""A kernel must do exactly what numba's own compiler makes of the same function."""

from typing import NamedTuple

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

from hcm.core.jit import inline_kernel, kernel, lean_kernel, record, source_of, uniform


class Arrays(NamedTuple):
    row: np.ndarray
    cube: np.ndarray
    strided: np.ndarray
    packed: np.ndarray
    flags: np.ndarray


class Pair(NamedTuple):
    first: np.ndarray
    second: np.ndarray


def arrays():
    packed = np.zeros(3, dtype=[("small", "u1"), ("large", "f8")])
    cube, strided = np.arange(24, dtype=np.float32).reshape(2, 3, 4), np.arange(20.0)[::3]
    return Arrays(np.arange(300, dtype=np.uint16), cube, strided, packed, np.zeros(4, dtype=bool))


def reach(a, i):
    a.row[-1], a.row[np.uint8(200)], a.row[np.int8(-2)] = -1, 2.9, a.row[i]
    a.cube[-1, np.uint32(1), i] = a.cube[0, -3, 2] / 3 + a.cube[1][2, i]
    a.strided[i] = a.strided[1] + len(a.strided) + 10 * len(a.cube) + 100 * len(a.cube[0])
    a.packed[1].large, a.packed[i].small = 0.5, 258
    a.packed[0] = a.packed[1]
    a.flags[i] = 2
    return max(a.cube[1, 1, i], a.row[i], 0.25) + a.flags[-1]


@pytest.mark.parametrize("decorator", [lean_kernel, kernel])
def test_items_are_read_and_written_as_numba_does(decorator):
    ours, theirs = arrays(), arrays()
    assert decorator(reach)(ours, -1) == twin(theirs, -1)
    assert [array.tolist() for array in ours] == [array.tolist() for array in theirs]
    assert ours.row[[200, -2, -1]].tolist() == [2, 299, 65535]


twin = numba.njit(reach)


@inline_kernel
def _swapped(pair):
    return Pair(pair.second, pair.first)


@lean_kernel
def _copy_first(nested):
    nested[0].first[0] = _swapped(nested[0]).first[-1] + nested[1]


def test_tuples_of_arrays_pass_between_kernels():
    pair = Pair(np.zeros(1), np.arange(3.0))
    _copy_first((pair, 5))
    assert pair.first[0] == 7


def test_bounds_are_checked_on_request(monkeypatch):
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", True)
    with pytest.raises(IndexError):
        lean_kernel(lambda rows: rows[0].count + rows[2].count)(np.zeros(2, record("count")))


def test_a_wrong_type_is_refused_each_time():
    for _ in range(2):
        with pytest.raises(TypingError, match="getitem"):
            lean_kernel(lambda array: array[0.5])(np.zeros(2))


@pytest.mark.parametrize("bits", [np.random.PCG64, np.random.MT19937])
def test_uniform_draws_from_the_generator_itself(bits):
    draw, rng = lean_kernel(lambda source: uniform(source)), np.random.Generator(bits(3))
    drawn = [draw(source_of(rng)), rng.random(), draw(source_of(rng))]
    assert drawn == np.random.Generator(bits(3)).random(3).tolist()
