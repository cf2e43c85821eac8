import numpy as np
import pandas as pd
import pytest

from hcm import InputError
from hcm.data.catalogue import pautomac
from hcm.studies.prediction.automata import Automata, best_possible, perplexity


def needs(public_data, number):
    for suffix in (".train", ".test", "_solution.txt"):
        public_data(f"pautomac/{number}.pautomac{suffix}")


def test_the_score_is_the_competitions_formula():
    p, q = np.array([0.5, 0.25, 0.25]), np.array([0.25, 0.5, 0.25])
    assert perplexity(p, -np.log2(q)) == pytest.approx(2**1.75)
    assert best_possible(p) == pytest.approx(2**1.5)


def test_both_sides_are_normalised_even_where_probabilities_underflow():
    p, bits = np.array([0.5, 0.25, 0.25]), np.array([2.0, 1.0, 2.0])
    assert perplexity(p / 7, bits + 5000) == pytest.approx(2**1.75)


@pytest.mark.parametrize("number, best", [(7, 51.224), (26, 80.743)])
def test_the_truth_gets_the_best_possible_score_and_nothing_beats_it(number, best, public_data):
    needs(public_data, number)
    problem = pautomac.problem(number)
    assert best_possible(problem.solution) == pytest.approx(best, abs=5e-4)
    noise = np.random.default_rng(0).normal(0, 0.1, len(problem.split.test))
    assert perplexity(problem.solution, noise - np.log2(problem.solution)) > best + 0.01
    assert perplexity(problem.solution, 0 * noise) == pytest.approx(1000)


def test_strings_lose_their_length_and_gain_an_end(tmp_path):
    (tmp_path / "strings").write_bytes(b"3 4\r\n2 3 0\r\n0\r\n1 1\r\n")
    assert pautomac.read_strings(tmp_path / "strings") == ([[3, 0, 4], [4], [1, 4]], 4)


def test_any_pinned_problem_can_be_chosen():
    assert len(Automata().problems) == 8
    assert Automata(problems="all").problems == [n for n in range(1, 49) if n != 22]
    with pytest.raises(InputError, match="22 has no pinned copy"):
        Automata(problems=[7, 22])


def test_the_experiment_reports_gaps(public_data, run_experiment):
    needs(public_data, 7)
    report = run_experiment("experiment=automata", "model=ngram,hcm", "study.problems=7")
    table = pd.read_csv(report / "automata.csv").set_index("model")
    assert list(table["problem"]) == [7, 7]
    assert table.loc["ngram", "gap"] == pytest.approx(0.367, abs=0.001)  # as measured apart
    assert (report / "automata.png").exists()
