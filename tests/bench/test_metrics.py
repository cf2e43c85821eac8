import numpy as np
import pandas as pd
import pytest

import hcm
from hcm.bench.metrics import divergence, kl_scores, measure, recovery
from hcm.data.generators.source import GeneratorData
from hcm.stats.intervals import interval
from hcm.stats.mixture import inside_chunk
from hcm.studies.paper.chunk_growth import mean_size
from hcm.studies.prediction.benchmark.convergence import paired_differences
from hcm.studies.prediction.benchmark.leaderboard import symbols_needed


def split(length=1000, graph=0, seed=0):
    return GeneratorData().split({"depth": 5, "length": length, "graph": graph}, seed)


def test_divergence_of_a_worked_example():
    assert divergence(np.array([2, 2, 0]), np.array([0.25, 0.5, 0.25])) == pytest.approx(0.5)


def test_the_oracle_is_at_every_floor():
    data = split()
    scores = measure(data.truth, data, seed=0)
    assert (scores["excess_bits"], scores["recall"], scores["exact"]) == (0, 1, 1)
    assert scores["kl"] < 0.001 < scores["kl_paper"] == scores["oracle_kl_paper"]


def test_symbols_that_the_truth_cannot_parse_cost():
    truth = hcm.Hierarchy.from_chunks({"ABC": 1, "D": 1})
    sloppy = hcm.Hierarchy.from_chunks({"ABC": 1, "D": 1, "B": 0.2})
    assert 1 < kl_scores(sloppy, truth, 1000, seed=0)["kl"] < np.inf


def test_recovery_compares_longer_chunks_by_content():
    learned, true = (
        [hcm.Chunk(tuple(s)) for s in each.split()] for each in ("a ab bc cd", "b ab ba")
    )
    assert recovery(learned, true) == {"recall": 1 / 2, "precision": 1 / 3, "exact": 0}


def test_a_graph_is_the_same_at_every_length():
    short, long = split(100), split(1000)
    assert (short.train[0], short.test) == (long.train[0][:100], long.test)
    assert long.test[0][:100] != short.train[0]
    assert short.test not in (split(graph=1).test, split(seed=1).test)


def test_the_rule_reads_the_true_chunks_off_noisy_surprisal():
    rng = np.random.default_rng(0)
    inside = rng.random(2000) < 0.5
    surprisal = np.where(inside, rng.exponential(0.02, 2000), rng.normal(1.5, 0.3, 2000))
    assert np.array_equal(inside_chunk(surprisal), inside)
    assert mean_size(np.array([1, 1, 1, 0], dtype=bool)) == 2


def test_outliers_do_not_make_the_rule_join_everything():
    rng = np.random.default_rng(0)
    centres = rng.choice([0, 1, 3, 12], size=4000, p=[0.4, 0.4, 0.13, 0.07])
    surprisal = np.abs(rng.normal(centres, 0.03 + 0.15 * centres))
    assert np.mean(inside_chunk(surprisal) == (centres == 0)) > 0.99


def test_the_rule_finds_no_chunks_in_flat_surprisal():
    assert not inside_chunk(np.random.default_rng(0).normal(2, 0.01, 500)).any()


def test_interval_of_a_worked_example():
    assert interval([1, 2, 3, np.nan]) == pytest.approx((2, -0.4841, 4.4841), abs=1e-4)


def test_differences_are_paired_by_graph():
    values = {"a": [1.0, 5.0, 9.0, 99.0], "b": [1.1, 5.1, 9.1]}
    frame = pd.DataFrame(
        {
            "variant": name,
            "length": 9,
            "depth": 3,
            "graph": g,
            "seed": 0,
            "excess_bits": v,
            "kl_paper": v,
        }
        for name, each in values.items()
        for g, v in enumerate(each)
    )
    first = paired_differences(frame).iloc[0]
    assert (first.graphs, first.difference, first.better) == (3, pytest.approx(-0.1), "a")


@pytest.mark.parametrize(
    ("curve", "needed"),
    [([0.5, 0.005], "1,000"), ([0.01, 0.01], "≤ 100"), ([0.01, 0.06], "> 10,000")],
)
def test_data_efficiency(curve, needed):
    assert symbols_needed(pd.Series(curve, index=[100, 10_000])) == needed
