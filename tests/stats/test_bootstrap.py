import numpy as np
import pytest
from scipy import stats

from hcm.stats.bootstrap import geometric_mean, ratio_of_sums


def test_long_parts_weigh_more():
    assert ratio_of_sums([1, 9], [1, 3])[0] == 2.5


@pytest.mark.parametrize("parts", [8, 20])
def test_the_interval_covers_the_truth_95_times_in_100(parts):
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        symbols = rng.integers(50, 150, parts)
        _, low, high = ratio_of_sums(symbols * rng.normal(2, 0.3, parts), symbols)
        covered.append(low < 2 < high)
    assert 0.92 < np.mean(covered) < 0.98


def test_pairing_cancels_what_both_sides_share():
    shared = np.random.default_rng(0).uniform(1, 100, 20)
    assert ratio_of_sums(0.9 * shared, shared) == pytest.approx((0.9, 0.9, 0.9))


def test_one_part_has_no_interval():
    assert np.isnan(ratio_of_sums([3], [2])[1:]).all()


def test_the_geometric_mean_agrees_with_a_paired_t_test():
    ours, theirs = np.array([1.0, 2.5, 0.3, 4.0]), np.array([1.2, 2.4, 0.5, 4.1])
    expected = np.exp(stats.ttest_rel(np.log(ours), np.log(theirs)).confidence_interval())
    assert geometric_mean(ours / theirs) == pytest.approx((stats.gmean(ours / theirs), *expected))
