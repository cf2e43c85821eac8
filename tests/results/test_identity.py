"""What makes a new cell, and what does not."""

import inspect
import sys
import types
from pathlib import Path

import pandas as pd
import pytest
import yaml
from hydra.utils import get_object

import hcm
from hcm.results import versions
from hcm.results.parts import options_of
from hcm.results.store import Store

ROOT = Path(__file__).parents[2]
SMALL = ("data.length=100", "data.graphs=1", "data.test_length=100", "study.kl_sample=100")


def count(results):
    return len(list(results.glob("cells/*.json")))


@pytest.fixture
def define(monkeypatch):
    """Puts a user's model into a module, and returns the override that names it."""

    def put(module, init=None, **attributes):
        own = {"__module__": module, **attributes} | ({"__init__": init} if init else {})
        monkeypatch.setitem(sys.modules, module, types.ModuleType(module))
        sys.modules[module].Mine = type("Mine", (hcm.RationalHCM,), own)
        return "model=oracle", f"model._target_={module}.Mine"

    return put


def with_level(default):
    def init(self, *, level=default):
        hcm.RationalHCM.__init__(self, alpha=level)
        self.level = level

    return init


def test_another_spelling_is_the_same_cell(train, results):
    assert train(*SMALL) == 0
    for same in (
        "model._target_=hcm.chunking.rational.model.RationalHCM",
        "~model.min_count",
        "model.min_count=5.0",
        "trainer.max_steps=3",  # which only a network reads
    ):
        assert train(*SMALL, same) == 0
        assert count(results) == 1, same
    assert train(*SMALL, "model.min_count=6") == 0
    assert count(results) == 2


def test_a_users_class_may_move_and_gain_options(train, results, define):
    assert train(*SMALL, *define("old", lambda self: hcm.RationalHCM.__init__(self))) == 0
    moved = define("new", with_level(0.05), stable_name="old.Mine")
    assert train(*SMALL, *moved, "model.level=0.05") == 0
    assert count(results) == 1
    assert train(*SMALL, *define("other", with_level(0.05))) == 0
    assert count(results) == 2


def test_a_changed_default_is_another_cell_and_the_old_one_stays(train, results, define):
    for level in (0.05, 0.5, 0.05, 0.5):
        assert train(*SMALL, *define("mine", with_level(level))) == 0
    assert count(results) == len(Store(results).contents().cells) == 2


def test_a_new_version_recomputes_its_own_cells_alone(train, run_experiment, results, monkeypatch):
    assert train("-m", *SMALL, "data.graphs=2", "model=hcm,hcm_online") == 0
    monkeypatch.setitem(versions.MODELS, "RationalHCM", 2)
    report = run_experiment("-m", *SMALL, "model=hcm,hcm_online")
    assert count(results) == 5
    board = pd.read_csv(report / "leaderboard.csv").set_index("model").graphs
    assert board.to_dict() == {"hcm": 1, "hcm (older version 1)": 1, "hcm_online": 2}


def test_a_users_version_counts_too(train, results, define):
    for version in (1, 2, 2):
        assert train(*SMALL, *define("mine", version=version)) == 0
    (cell,) = Store(results).contents().cells
    assert (count(results), cell.version("model")) == (2, 2)


def test_options_since_the_release_default_to_their_yaml():
    """Or else adding them has changed the identity of stored cells."""
    released = yaml.safe_load((ROOT / "tests/fixtures/documented_names.json").read_text())[
        "configs"
    ]
    for name, keys in released.items():
        if not (ROOT / f"conf/{name}.yaml").exists():  # as the public data sets, which have none
            continue
        config = yaml.safe_load((ROOT / f"conf/{name}.yaml").read_text()) or {}
        config = config["data"] if name == "data/grid" else config
        if name.startswith(("model/", "data/", "study/")) and "_target_" in config:
            options = options_of(get_object(config["_target_"]))
            for key in config.keys() - keys.split() - {"defaults"}:
                default = options[key].default
                assert default is not inspect.Parameter.empty, (name, key)
                if "${" not in str(config[key]):
                    assert yaml.safe_load(yaml.safe_dump(default)) == config[key], (name, key)
