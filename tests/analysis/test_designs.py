"""The tests and effects of any measures, against the textbook's."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols

from hcm.analysis.designs import compare_measures

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "subject": np.arange(26) // 2,
        "kind": np.repeat(["wt", "ko"], [12, 14]),
        "time": ["pre", "post"] * 13,
        "age": RNG.normal(size=26),
        "y": RNG.normal(size=26) + np.arange(26) / 20 + np.arange(26) % 2 / 2,
    }
)
PRE, POST, WILD = TABLE.y[::2].to_numpy(), TABLE.y[1::2].to_numpy(), np.arange(13) < 6


def agrees(row, test):
    low, high = test.confidence_interval()
    assert (row.low, row.high) == pytest.approx((low, high))
    assert row.p == pytest.approx(test.pvalue, abs=0.04)


def welch(values):
    return stats.ttest_ind(values[~WILD], values[WILD], equal_var=False)


def test_one_factor_gives_welchs_or_the_paired_interval():
    apart = compare_measures(TABLE[["y"]], TABLE.time).table.iloc[0]
    agrees(apart, stats.ttest_ind(POST, PRE, equal_var=False))
    paired = compare_measures(TABLE[["y"]], TABLE.time, subjects=TABLE.subject, paired=True)
    agrees(paired.table.iloc[0], stats.ttest_rel(POST, PRE))


@pytest.mark.parametrize("factors", [["kind", "time"], ["time", "kind"]])
def test_a_mixed_design_compares_subjects_means_and_their_changes(factors):
    found = compare_measures(TABLE[["y"]], TABLE[factors], subjects=TABLE.subject, paired=True)
    rows, change = found.table.set_index("term"), POST - PRE
    agrees(rows.loc["kind"], welch((PRE + POST) / 2))
    agrees(rows.loc[" × ".join(factors)], welch(change))
    assert rows.effect["time"] == pytest.approx((change[WILD].mean() + change[~WILD].mean()) / 2)


def test_crossed_factors_and_a_covariate_agree_with_least_squares():
    coded = TABLE.assign(a=(TABLE.kind == "ko") - 0.5, b=(TABLE.time == "post") - 0.5)
    fit, names = ols("y ~ a * b + age", coded).fit(), ["a", "b", "a:b"]
    found = compare_measures(TABLE[["y"]], TABLE[["kind", "time"]], covariates=TABLE[["age"]])
    rows = found.table.set_index("term").loc[["kind", "time", "kind × time"]]
    squares = fit.tvalues[names] ** 2
    assert rows.effect.tolist() == pytest.approx(fit.params[names].tolist())
    assert rows.explained.tolist() == pytest.approx((squares / (squares + fit.df_resid)).tolist())
    assert rows.p.tolist() == pytest.approx(fit.pvalues[names].tolist(), abs=0.03)


def test_a_covariate_that_varies_within_subjects_adjusts_their_change():
    changes = pd.DataFrame({"y": POST - PRE, "age": np.diff(TABLE.age)[::2]})
    fit = ols("y ~ age", changes).fit()
    design = {"subjects": TABLE.subject, "paired": True, "covariates": TABLE[["age", "kind"]]}
    row = compare_measures(TABLE[["y"]], TABLE.time, **design).table.iloc[0]
    assert row.effect == pytest.approx(fit.params["Intercept"])
    assert row.p == pytest.approx(fit.pvalues["Intercept"], abs=0.04)


@pytest.mark.parametrize("paired", [False, True])
def test_a_trend_is_the_slope_over_the_ranks(paired):
    rank, y = np.arange(24) % 3, TABLE.y[:24]
    design = {"subjects": np.arange(24) // 3, "paired": True} if paired else {}
    labels = np.array(["none", "low", "high"])[rank]
    found = compare_measures(y.to_frame(), labels, trend=["none", "low", "high"], **design)
    assert found.table.effect[0] == pytest.approx(stats.linregress(rank, y).slope)
