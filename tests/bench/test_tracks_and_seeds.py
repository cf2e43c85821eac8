"""The track and the seed are axes of a cell, and no fit is done twice for their sake."""

import sys
import types
from typing import ClassVar

import pandas as pd
import pytest

import baselines
from hcm.bench import Task
from hcm.data import Split
from hcm.report.blocks import Table
from hcm.report.groups import group, rows
from hcm.report.wording import plus_minus
from hcm.results.cell import Cell
from hcm.results.store import Store
from hcm.studies import sections

SMALL = ("data.length=200", "data.graphs=1", "data.test_length=200", "study.kl_sample=100")
SPLIT = Split(train=[list("abcabd" * 20)], test=[list("abdabd" * 9)])


class OneSplit:
    name, protocol, not_settings, tracks = "mine", 1, (), ("frozen", "adaptive")

    def __init__(self, **_):
        pass

    def tasks(self, job):
        def run(key):
            model, _ = job.fitted(SPLIT)
            return {"rows": [{"bits": job.held_out(model, SPLIT).bits}]}

        yield Task({}, run, seeded_data=False)


class Plain:
    """Notes each of its fits."""

    fits: ClassVar = []

    def fit(self, data, *, alphabet=None):
        self.fits.append(getattr(self, "seed", None))
        self.surprisal_of = baselines.NGram().fit(data, alphabet=alphabet).surprisal
        return self

    def surprisal(self, seq):
        return self.surprisal_of(seq)


class Seeded(Plain):
    def __init__(self, *, seed=None):
        self.seed = seed


@pytest.fixture
def run(train, monkeypatch):
    """Runs OneSplit on a class of this file, and returns the seeds of the fits that it took."""
    module = types.ModuleType("mine")
    vars(module).update(OneSplit=OneSplit, Plain=Plain, Seeded=Seeded)
    monkeypatch.setitem(sys.modules, "mine", module)

    def fits(model, *words):
        Plain.fits.clear()
        mine = ["data=none", "study._target_=mine.OneSplit", f"model._target_=mine.{model}"]
        assert train("-m", "model=oracle", *mine, *words) == 0
        return list(Plain.fits)

    return fits


def test_a_deterministic_model_is_fitted_once_for_all_tracks_and_seeds(run, results):
    assert len(run("Plain", "track=frozen,adaptive", "seed=1,2")) == 1
    assert run("Plain", "track=frozen,adaptive", "seed=0,1") == []
    (only,) = group(Store(results).contents().cells)
    table = rows(only.cells).pivot(index="seed", columns="track", values="bits")
    assert table.index.tolist() == [0, 1, 2] and table.nunique().tolist() == [1, 1]
    assert (table.adaptive < table.frozen).all()
    assert {bool(cell.adaptation) for cell in only.cells if cell.track == "adaptive"} == {True}


def test_a_random_model_is_fitted_once_for_each_seed_whatever_the_track(run):
    both = run("Seeded", "track=frozen,adaptive", "seed=0,1")
    assert len(set(both)) == len(both) == 2
    assert run("Seeded", "track=adaptive", "seed=0,1", "force=true") == both


def test_force_computes_a_commands_cells_again_and_once(run, results):
    assert len(run("Plain", "seed=0,1")) == 1
    assert len(run("Plain", "seed=0,1", "force=true")) == 1
    assert run("Plain", "seed=0,1") == []
    assert len(list(results.glob("cells/*.json"))) == 2


def test_no_table_ranks_across_tracks(run_experiment, results):
    report = run_experiment("-m", *SMALL, "model=ppm,oracle", "track=frozen,adaptive", "seed=0,1")
    table = pd.read_csv(report / "results.csv")
    assert "condition" not in table and set(table.variant) == {"ppm", "oracle"}
    bits = table.pivot(index=["model", "seed"], columns="track", values="bits")
    assert (bits.frozen == bits.adaptive).tolist() == [True, True, False, False]
    board = pd.read_csv(report / "leaderboard.csv")
    assert board.groupby("track").model.nunique().to_dict() == {"adaptive": 2, "frozen": 2}
    assert len(board) == 4


def test_an_option_that_a_track_sets_must_agree_with_it(train, results, capsys):
    assert train(*SMALL, "model=ppm", "model.memory=true") == 0
    assert train(*SMALL, "model=ppm", "track=adaptive") == 0
    assert [cell.track for cell in Store(results).contents().cells] == ["adaptive"]
    assert train(*SMALL, "model=ppm", "model.memory=true", "track=frozen") == 1
    assert "model.memory=True is not the frozen track" in capsys.readouterr().err


def test_a_section_that_shows_one_fit_pools_its_bits_and_then_shows_each_seed():
    def build(cells):
        (cell,) = cells
        yield Table("found", pd.DataFrame({"of": [cell.seed]}), csv="found.csv")

    common = {"study": "mine", "protocol": 1, "model": "m", "label": "m", "axes": {}, "inputs": {}}
    cells = [
        Cell(**common, track="frozen", settings={"seed": seed}, result={"rows": [{"bits": bits}]})
        for seed, bits in enumerate([1.0, 2.0, 3.0])
    ]
    blocks = sections._built(types.SimpleNamespace(build=build), cells)
    pooled, *found = (block for block in blocks if isinstance(block, Table))
    assert pooled.frame.to_numpy().tolist() == [["m", plus_minus([1, 2, 3]), 3, "frozen"]]
    assert [table.name for table in found] == ["found_seed0", "found_seed1", "found_seed2"]
    assert all(table.frame.of.equals(table.frame.seed) for table in found)
