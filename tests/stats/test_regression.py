import numpy as np
import pytest
from scipy import stats

from hcm.stats.regression import bic_without_slope, mixed_slope


def balanced(subjects, spread, seed=0):
    """Every subject meets the same predictor, and has a slope of its own."""
    rng, who = np.random.default_rng(seed), np.repeat(range(subjects), 60)
    z = np.tile(stats.zscore(rng.normal(size=60)), subjects)
    y = rng.normal(0, 40, subjects)[who] + rng.normal(0, spread, subjects)[who] * z
    return y + rng.normal(0, 10, len(z)), np.column_stack([np.ones(len(z)), z]), who


@pytest.mark.parametrize("reml", [True, False])
@pytest.mark.parametrize("subjects", [3, 6])
def test_the_interval_is_the_exact_one_of_the_subjects_own_slopes(subjects, reml):
    y, fixed, who = balanced(subjects, 20)
    slopes = [np.polyfit(fixed[who == i, 1], y[who == i], 1)[0] for i in range(subjects)]
    low, high = stats.ttest_1samp(slopes, 0).confidence_interval()
    fit = mixed_slope(y, fixed, who, reml=reml)
    assert fit.beta == pytest.approx(np.mean(slopes))
    assert fit.beta_high - fit.beta_low == pytest.approx(high - low, rel=0.02)


def test_slopes_that_do_not_vary_still_get_an_interval_and_lose_to_no_slope():
    y, fixed, who = balanced(4, 0)
    fit = mixed_slope(y, fixed, who, reml=False)
    assert -5 < fit.beta_low < 0 < fit.beta_high < 5
    assert bic_without_slope(y, fixed, who) < fit.bic
