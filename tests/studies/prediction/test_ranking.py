import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hcm.studies.prediction.ranking import by_model, leader, pairs, rank, ratio
from hcm.studies.prediction.suite.control import what_chunks_add


def models(**losses):
    """Each model's losses: a list for each data set, with one for each seed."""
    rows = [
        {"variant": name, "dataset": dataset, "bits": bits}
        for name, datasets in losses.items()
        for dataset, seeds in enumerate(datasets)
        for bits in np.atleast_1d(seeds)
    ]
    return by_model(pd.DataFrame(rows), "bits")


def test_models_are_ranked_by_ratios_and_only_on_the_same_data():
    found = models(ngram=[0.2, 4], best_ratio=[0.1, 4.5], best_sum=[0.2, 3], unfinished=[0.01])
    ranking = rank(found, found["ngram"])
    assert list(ranking.index) == ["best_ratio", "best_sum", "ngram", "unfinished"]
    assert list(ranking["mean"]) == pytest.approx([0.75, 0.75**0.5, 1, 0.05])
    assert list(ranking["rank"].fillna(0)) == [1, 2, 3, 0]


def test_with_one_seed_the_interval_is_a_paired_t_interval():
    a, b = [1, 2.2, 2.7, 4.4], [1.1, 2, 3, 5]
    expected = stats.ttest_rel(np.log(a), np.log(b)).confidence_interval()
    assert ratio(*models(a=a, b=b).values())[1:] == pytest.approx(np.exp(expected))


@pytest.mark.parametrize("datasets", [[1], [1, 2, 3]])
def test_the_spread_between_seeds_turns_a_lead_into_a_tie(datasets):
    def verdicts(spread):
        seeds = 1.02 * np.exp([-spread, 0, spread])
        found = models(a=datasets, b=[bits * seeds for bits in datasets])
        assert ratio(found["b"], found["a"])[0] == pytest.approx(1.02)
        return leader(rank(found, None)["verdict"]), list(pairs(found)["tie"])

    assert verdicts(0.001) == ("a leads", [False, False])
    assert verdicts(0.1) == ("a leads, in a tie with b", [True, True])


def test_what_chunks_add_is_a_paired_saving():
    parts = {
        ("hcm_compressive", "helps"): [8, 19, 36],
        ("hcm_no_chunks", "helps"): [10, 20, 40],
        ("hcm_compressive", "unsure"): [9, 21, 40],
        ("hcm_no_chunks", "unsure"): [10, 20, 40],
    }
    rows = pd.DataFrame(
        {"variant": name, "dataset": dataset, "bits": sum(bits) / 30, "parts": bits}
        for (name, dataset), bits in parts.items()
    )
    text, table = what_chunks_add("frozen", by_model(rows, "bits"))
    assert "save bits on 1, and cost bits on 0" in text.text
    name, *bits, saving = table.frame.iloc[0]
    assert (name, bits) == ("helps", pytest.approx([2.1, 7 / 3]))
    assert saving.startswith("+10.0% (+1.9%")  # the parts' ratios run from 0.80 to 0.95
    swapped = rows.assign(variant=list(rows["variant"])[::-1])
    text, _ = what_chunks_add("frozen", by_model(swapped, "bits"))
    assert "save bits on 0, and cost bits on 1" in text.text
