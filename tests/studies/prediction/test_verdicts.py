"""Every conclusion that a section draws can come out each way, on made-up cells."""

from itertools import product

import pandas as pd
import pytest
from studies.made_up import ABOVE, BELOW, MIXED, cell, said, table

from hcm.studies.prediction.benchmark.leaderboard import paired_differences


@pytest.mark.parametrize(("lead", "better"), [(ABOVE, "a"), (BELOW, "b"), (MIXED, "tie")])
def test_the_better_of_two_models(lead, better):
    frame = pd.DataFrame(
        {"variant": name, "length": 9, "depth": 3, "graph": g, "excess_bits": v, "kl_paper": v}
        for name, values in {"a": 0 * lead, "b": lead}.items()
        for g, v in enumerate(values)
    )
    assert set(paired_differences(frame.assign(seed=0)).better) == {better}


def runs(model, values, track="frozen"):
    """One graph for each of six seeds."""
    cells = []
    for seed, bits in enumerate(values):
        row = {"excess_bits": bits, "parameters": 1, "fit_cpu_seconds": 1}
        row |= dict.fromkeys(["kl", "kl_paper", "exact"])
        cells.append(cell(model, {"rows": [row]}, {"seed": seed}, depth=3, length=9, graph=0))
        cells[-1].track = track
    return cells


@pytest.mark.parametrize(
    ("lead", "answer"),
    [(ABOVE, "a leads. "), (BELOW, "b leads. "), (MIXED, "a leads, in a tie with b. ")],
)
def test_seeds_pool_into_one_leaderboard(lead, answer):
    cells = runs("a", 1 + 0 * lead) + runs("b", 1 + lead)
    assert answer in said("benchmark", cells, "After 9 symbols")
    assert list(table("benchmark", cells, "leaderboard")["graphs"]) == [6, 6]


def test_no_leaderboard_ranks_across_tracks():
    cells = runs("a", ABOVE) + runs("b", ABOVE / 2, "adaptive")
    assert list(table("benchmark", cells, "leaderboard")["model"]) == ["a"]
    assert list(table("benchmark", cells, "leaderboard_adaptive")["model"]) == ["b"]


@pytest.mark.parametrize(("gap", "ratio"), [(0.1, "is 0.50"), (0.3, "is 1.50")])
def test_what_chunks_add_on_automata(gap, ratio):
    gaps = {"hcm_compressive": gap, "hcm_no_chunks": 0.2}
    cells = [
        cell(model, {"rows": [{"gap": gaps[model], "fit_cpu_seconds": 1}]}, problem=problem)
        for model, problem in product(gaps, (1, 7))
    ]
    assert ratio in said("automata", cells, "What chunks add")
