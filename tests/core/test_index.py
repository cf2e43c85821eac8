import numpy as np
import pytest

from hcm.core.index import ABSENT, copy_index, find, find_or_put, new_index


@pytest.mark.parametrize("seed", range(3))
def test_an_index_and_its_larger_copy_equal_a_dict(seed):
    pairs = np.random.default_rng(seed).integers(-1, 12, size=(120, 2)).tolist()
    index, naive, larger = new_index(60), {}, new_index(500)
    for value, (first, second) in enumerate(pairs[:60]):
        assert find_or_put(index, first, second, value) == naive.setdefault((first, second), value)
    copy_index(index, larger)
    for pair in pairs:
        assert find(index, *pair) == find(larger, *pair) == naive.get(tuple(pair), ABSENT)
