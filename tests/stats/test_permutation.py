import numpy as np
import pytest
from scipy import stats

from hcm.stats.contrasts import compare_ratios
from hcm.stats.permutation import (
    Term,
    false_discovery_rates,
    holm,
    permutation_tests,
    smallest_p,
)

VALUES = np.random.default_rng(0).normal(size=(12, 1)) + np.arange(12)[:, None] % 2


def two_groups(later, *shape):
    return Term(np.array(later, dtype=float)[:, None], np.ones((len(later), 1)), *shape)


@pytest.mark.parametrize("paired", [False, True])
def test_one_measure_agrees_with_scipy(paired):
    exact = stats.permutation_test(
        (VALUES[1::2, 0], VALUES[::2, 0]),
        lambda a, b: abs(a.mean() - b.mean()),
        permutation_type="samples" if paired else "independent",
        alternative="greater",
    )
    term = two_groups(np.arange(12) % 2, *((2, "within") if paired else ()))
    overall, (tests,) = permutation_tests([VALUES], term, seed=0)
    found = [overall, tests.family, tests.p[0], tests.q[0]]
    assert found == pytest.approx([exact.pvalue] * 4, abs=0.012)
    assert smallest_p([6, 6], within=paired) == pytest.approx(2 / len(exact.null_distribution))


def test_the_false_discovery_rate_holds_beside_true_effects():
    rng, term = np.random.default_rng(0), two_groups(np.arange(16) >= 6)
    shares, power = [], []
    for seed in range(20):
        values = rng.normal(size=(16, 60))
        values[6:, :10] += 2.5
        found = permutation_tests([values], term, seed)[1][0].q < 0.05
        shares.append(found[10:].sum() / max(found.sum(), 1))
        power.append(found[:10].mean())
    assert np.mean(shares) < 0.07 and np.mean(power) > 0.8


def test_one_clear_family_suffices_in_the_smallest_design():
    rng, later = np.random.default_rng(0), np.arange(8) >= 4
    families = [rng.normal(size=(8, size)) for size in (30, 8, 40, 8)]
    families[3][later, :2] += 20
    assert permutation_tests(families, two_groups(later), seed=0)[0] < 0.05


def test_a_measure_that_never_varies_is_no_finding():
    overall, (tests,) = permutation_tests([np.full((8, 2), 0.1)], two_groups(np.arange(8) % 2), 0)
    assert overall == 1 and (tests.q == 1).all()


@pytest.mark.parametrize("size", [0, 1, 50])
def test_false_discovery_rates_are_scipys(size):
    p = np.random.default_rng(size).choice([0, 0.001, 0.02, 0.3, 0.31, 1], size)
    assert false_discovery_rates(p).tolist() == stats.false_discovery_control(p).tolist()


def test_holm_steps_down():
    assert holm(np.array([0.04, 0.01, 0.03])) == pytest.approx([0.06, 0.03, 0.06])


def test_ratios_hold_their_level_where_the_smaller_side_has_longer_rows():
    rng, later = np.random.default_rng(0), np.arange(75) >= 60
    sizes = np.repeat(np.where(later, 200.0, 20.0)[:, None], 400, axis=1)
    counts = rng.poisson(sizes * rng.gamma(4, 0.05, sizes.shape)).astype(float)
    found = compare_ratios(counts, sizes, later, seed=0)
    assert found["before"] == pytest.approx(counts[:60].sum(axis=0) / 1200)
    assert 0.02 < np.mean(found["p"] < 0.05) < 0.085
    assert 0.02 < np.mean((found["low"] > 0) | (found["high"] < 0)) < 0.085
