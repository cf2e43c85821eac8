import numpy as np
import pytest
from scipy import stats

from hcm.stats.permutation import Design, permutation_tests, widest_contrasts

VALUES = np.random.default_rng(0).normal(size=(12, 1)) + np.arange(12)[:, None] % 2


@pytest.mark.parametrize("paired", [False, True])
def test_one_measure_agrees_with_scipy(paired):
    design = Design(np.arange(12) % 2, paired)
    earlier, later = VALUES[::2, 0], VALUES[1::2, 0]
    exact = stats.permutation_test(
        (later, earlier),
        lambda a, b: abs(a.mean() - b.mean()),
        permutation_type="samples" if paired else "independent",
        alternative="greater",
    )
    tests = permutation_tests(VALUES, design, seed=0)
    assert [tests.overall, tests.p[0], tests.q[0]] == pytest.approx([exact.pvalue] * 3, abs=0.012)
    assert design.smallest_p() == pytest.approx(2 / len(exact.null_distribution))
    t = (
        stats.ttest_rel(later, earlier)
        if paired
        else stats.ttest_ind(later, earlier, equal_var=False)
    )
    contrasts = widest_contrasts(VALUES, design)
    assert (contrasts.low[0], contrasts.high[0]) == pytest.approx(t.confidence_interval())


def test_the_false_discovery_rate_holds_beside_true_effects():
    rng, design = np.random.default_rng(0), Design(np.repeat([0, 1], [6, 10]))
    shares, power = [], []
    for seed in range(20):
        values = rng.normal(size=(16, 60))
        values[6:, :10] += 2.5
        found = permutation_tests(values, design, seed).q < 0.05
        shares.append(found[10:].sum() / max(found.sum(), 1))
        power.append(found[:10].mean())
    assert np.mean(shares) < 0.07 and np.mean(power) > 0.8


def test_a_measure_that_never_varies_is_no_finding():
    tests = permutation_tests(np.full((8, 2), 0.1), Design(np.arange(8) % 2), seed=0)
    assert tests.overall == 1 and (tests.q == 1).all()
