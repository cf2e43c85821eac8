"""A cell follows the user's own code and data, so that no edit leaves a stale number."""

import importlib
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hcm.results.code import Code
from hcm.results.store import Store

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = ("data.length=100", "data.graphs=1", "data.test_length=100", "study.kl_sample=100")
BIGRAM = ("--config-dir=conf", "model=my_bigram", *SMALL)
SOURCE = """
from hcm.data import Source, Split

class Lines(Source):
    def split(self, axes, seed):
        train, test = open("lines.txt").read().split()
        return Split(train=[list(train)], test=[list(test)])
"""


@pytest.fixture(autouse=True)
def write(tmp_path, monkeypatch):
    """Works in a copy of examples/. `write` saves a file, as between two commands."""
    shutil.copytree(EXAMPLES, tmp_path / "lab", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.chdir(tmp_path / "lab")
    monkeypatch.syspath_prepend(tmp_path / "lab")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in [name for name in sys.modules if name.startswith("my_")]:
            del sys.modules[name]
        importlib.invalidate_caches()

    def save(name, text):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
        forget()

    forget()
    yield save
    forget()


def bits(results):
    return {cell.model: cell.result["rows"][0]["bits"] for cell in Store(results).contents().cells}


def test_editing_a_model_makes_its_cells_stale(train, evaluate, results, write, capsys):
    source = Path("my_model.py").read_text()
    assert train(*BIGRAM) == 0
    before = bits(results)
    write("my_model.py", source.replace("self.prior = prior", "self.prior = prior * 1000"))
    assert evaluate() == 0
    assert "my_model.py has changed since my_bigram ran" in capsys.readouterr().err
    assert pd.read_csv(results / "report/results.csv").variant.tolist() == ["my_bigram (stale)"]
    assert train(*BIGRAM) == 0
    assert bits(results)["my_bigram"] > before["my_bigram"] + 0.2
    write("my_model.py", source)
    assert bits(results) == before


def test_a_moved_folder_of_code_keeps_its_cells(train, results, write, tmp_path, capsys):
    assert train(*BIGRAM) == 0
    shutil.copytree(".", tmp_path / "moved")
    write("my_model.py", "")
    sys.path[0] = str(tmp_path / "moved")
    assert train(*BIGRAM) == 0
    assert "0 cells computed" in capsys.readouterr().err
    assert not Store(results).contents().cells[0].stale


@pytest.mark.parametrize(
    "line",
    [
        "import my_package.deep",
        "from my_package import deep",
        "from my_package.first import X",
        "def later():\n    from my_package.deep import X",
        "import importlib\ndef later():\n    importlib.import_module('my_package.deep')",
        "deep = __import__('my_package.' + 'deep', fromlist='X')",
    ],
)
def test_all_that_a_module_imports_counts(write, line):
    write("my_package/__init__.py", "")
    write("my_package/first.py", "from .deep import X")
    write("my_package/unused.py", "")
    write("my_package/deep.py", "import json, numpy\nfrom hcm import CompressiveHCM\nX = 1")
    write("my_net.py", f"{line}\nclass Net: pass")
    code = Code.of(["my_net.Net"])
    names = {Path(path).name for path in code.files}
    assert names - {"first.py"} == {"my_net.py", "__init__.py", "deep.py"}
    assert code.uses.keys() == {"numpy", "CompressiveHCM"} and code.uses["numpy"] == np.__version__


def test_a_library_counts_by_its_version(train, results, monkeypatch, capsys):
    assert train(*BIGRAM) == 0
    real = importlib.metadata.version
    monkeypatch.setattr("importlib.metadata.version", lambda n: "99" if n == "numpy" else real(n))
    assert "numpy has another version" in Store(results).contents().notes[0]
    capsys.readouterr()
    assert train(*BIGRAM) == 0
    assert "1 cell computed" in capsys.readouterr().err


def test_a_file_that_a_model_names_counts(train, results, write):
    source = Path("my_model.py").read_text()
    source = source.replace("prior: float = 0.5", "prior, file").replace(
        "= prior\n", "= float(open(file).read())\n"
    )
    write("my_model.py", source.replace("class Bigram:", "class Bigram:\n    paths = ('file',)"))
    found = []
    for prior in ("0.5", "500"):
        write("prior.txt", prior)
        assert train(*BIGRAM, "model.file=prior.txt") == 0
        found += bits(results).values()
    assert len(found) == 2 and found[1] > found[0] + 0.2


def test_an_architecture_and_a_callback_count(train, results, write):
    write("my_calls.py", "import lightning\nclass MyMonitor(lightning.Callback): pass")
    words = ["model=my_network", "model.max_steps=2", "+callbacks.a._target_=my_calls.MyMonitor"]
    assert train("--config-dir=conf", *words, *SMALL) == 0
    (cell,) = Store(results).contents().cells
    assert {Path(path).name for path in cell.code} == {"my_network.py", "my_calls.py"}
    assert {"torch", "lightning"} <= cell.uses.keys()


def test_a_source_without_inputs_is_known_by_its_data(train, results, write):
    write("my_lines.py", SOURCE)
    words = ("data=none", "+data._target_=my_lines.Lines")
    write("lines.txt", f"{'abcd' * 50} {'abcd' * 20}")
    assert train("-m", *words, "model=ngram,hcm") == 0
    assert max(bits(results).values()) < 0.2
    write("lines.txt", f"{'abcd' * 50} {'dcba' * 20}")
    assert train(*words, "model=ngram") == 0
    assert bits(results).keys() == {"ngram"} and bits(results)["ngram"] > 2


def test_a_model_that_cheats_gets_the_cause_and_no_rank(train, evaluate, results, write):
    source = Path("my_model.py").read_text()
    write("my_model.py", source.replace("self.table[codes[:-1], codes[1:]]", "codes[1:] * 0 + 0.9"))
    assert train(*BIGRAM) == 1
    assert (train(*SMALL), evaluate()) == (0, 0)
    assert pd.read_csv(results / "report/leaderboard.csv").model.tolist() == ["hcm"]
    assert "not -log2 of" in pd.read_csv(results / "report/missing.csv").error.item()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("model/ngram", "model=ngram"),
        ("data/generator", ""),
        ("trainer/auto", ""),
        ("experiment/noise", "experiment=noise model=hcm"),
        ("model/hcm_compressive", "model=hcm_no_chunks"),  # which builds on it
    ],
)
def test_a_config_with_the_name_of_ours_is_refused(train, write, name, words, capsys):
    write(f"conf/{name}.yaml", "mine: 1")
    assert train("--config-dir=conf", *words.split()) == 1
    assert f"{Path(name)}.yaml has the name of one of our configs" in capsys.readouterr().err


def test_hydras_own_search_path_is_checked_too(train, write, capsys):
    path = f"hydra.searchpath=[{Path('conf').resolve()}]"
    assert train("-m", path, "model=my_bigram", *SMALL) == 0
    write("conf/model/ngram.yaml", "mine: 1")
    assert train(path, "model=ngram") == 1
    assert "has the name of one of our configs" in capsys.readouterr().err


def test_such_a_config_is_no_mistake_while_it_is_not_used(train, write):
    write("conf/model/ngram.yaml", "mine: 1")
    write("conf/train.yaml", "of: another program")
    assert train(*BIGRAM) == 0
