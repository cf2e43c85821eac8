"""Every conclusion that a section draws can come out each way, on made-up cells."""

from itertools import islice, product

import pandas as pd
import pytest
from studies.made_up import ABOVE, BELOW, MIXED, cell, said, table

from hcm.studies import sections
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
    assert answer in said("benchmark", cells, "after 9 training symbols")
    assert list(table("benchmark", cells, "leaderboard")["graphs"]) == [6, 6]


def test_a_benchmark_opens_with_each_tracks_leader_and_the_users_place():
    cells = runs("gru", 1 + 0 * ABOVE) + runs("mine", 1 + ABOVE)
    cells += runs("gru", 1 + 0 * ABOVE, "adaptive") + runs("mine", 1 + MIXED, "adaptive")
    frozen, adaptive = (block.text for block in islice(sections.blocks_of("benchmark", cells), 2))
    assert frozen.startswith("In the frozen track, after 9 training symbols, GRU leads. ")
    assert frozen.endswith("Your mine is number 2 of 2, significantly behind the leader.")
    assert adaptive.startswith("In the adaptive track") and "but not significantly" in adaptive


@pytest.mark.parametrize(
    ("levels", "answer"),
    [(2, "with noise 1, PPM leads. The leader needs 1.0000"), (4, "is GRU in 2 and PPM in 2.")],
)
def test_a_benchmark_with_conditions_names_the_leader_of_each(levels, answer):
    cells = []
    for model, noise, graph in product(("gru", "ppm"), range(levels), range(3)):
        bits = 1 + ((model == "ppm") != noise % 2)
        row = {"bits": bits, "excess_bits": None, "parameters": 1, "fit_cpu_seconds": 1}
        cells.append(cell(model, {"rows": [row]}, noise=noise, graph=graph))
    assert answer in said("benchmark", cells, "In the")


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
