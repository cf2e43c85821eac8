"""A source from outside this package: one class and one YAML file."""

import sys
import types
from pathlib import Path

import pandas as pd
import pytest

import hcm
from hcm.data import Source, Split

EXAMPLES = Path(__file__).parents[3] / "examples"


def test_the_example(train, evaluate, results, monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)
    assert (
        train("-m", "model=hcm,oracle", "data=phrases", f"hydra.searchpath=[{EXAMPLES}/conf]") == 0
    )
    assert evaluate() == 0
    table = pd.read_csv(results / "report/results.csv")
    excess = table.groupby(["model", "length"]).excess_bits.mean()
    assert excess["hcm", 100] > excess["hcm", 1000] > excess["oracle", 1000] == 0
    assert (results / "report/bits_curves.png").exists()


class Plain(Source):
    def split(self, axes, seed):
        return Split(train=[list("abcabd" * 30)], test=[list("abcabd")])


class WithoutTruth(Plain):
    def replicates(self):
        return [{"depth": 1, "length": length, "graph": 0} for length in (100, 300)]


class Ducks:
    """Follows the interface without the base class."""

    def replicates(self):
        return [{"bird": name} for name in ("<b>", "red")]

    def inputs(self):
        return {}

    split = Plain.split


@pytest.mark.parametrize("source", [Plain, WithoutTruth, Ducks])
def test_the_report_leaves_out_what_a_source_lacks(source, run_experiment, evaluate, monkeypatch):
    monkeypatch.setitem(sys.modules, "lab", types.SimpleNamespace(Mine=source))
    data = ("data=none", "+data._target_=lab.Mine")
    report = run_experiment(*data)
    board, page = (
        pd.read_csv(report / "leaderboard.csv"),
        (report / "index.html").read_text("utf-8"),
    )
    assert len(board) == len(source().replicates()) and board["held-out bits"].max() < 1
    assert "xcess" not in page and "symbols to" not in page and "<b>" not in page
    checkpoint = next(report.parent.glob("checkpoints/*"))
    assert evaluate(f"checkpoint='{checkpoint}'", *data) == 0


@pytest.mark.parametrize("train", ["abc", ["a", "b"], [1, 2], ["abc", "abd"]])
def test_a_split_wants_lists_of_symbols(train):
    with pytest.raises(hcm.InputError, match="list of lists"):
        Split(train=train, test=[])
