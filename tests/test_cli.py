import errno
import json
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hydra.core.config_store import ConfigStore
from hydra.core.plugins import Plugins

from hcm import cli
from hcm.results.runs import missing
from hcm.results.store import Store

SMALL = ("data.length=200", "data.graphs=2", "data.test_length=300", "study.kl_sample=300")
QUICK_FILE = ("data=file", "model=hcm", "study.resamples=0")
COLUMNS = "model depth length graph kl_paper kl bits excess_bits recall precision exact chunks"


def table(results, name="results.csv", **options):
    return pd.read_csv(results / "report" / name, **options)


@pytest.fixture
def songs(tmp_path):
    path = tmp_path / "my songs.txt"
    path.write_text("abcdab\ndabcabc\nabcddabc\n" * 12)
    return path


@pytest.mark.parametrize("name", ["quick", "convergence", "figure2", "leaderboard", "chunk_growth"])
def test_experiments_run(name, run_experiment, results):
    tiny = ["data.graphs=1", "data.depth=3", "data.length=[30,60]", "data.test_length=100"]
    if name == "chunk_growth":
        tiny += ["study.lengths=[10,60]", "model=rnn,hcm_online,oracle"]
    else:
        tiny += ["model=hcm,oracle"] if name in ("quick", "convergence") else []
        tiny += ["study.kl_sample=50"] if name != "quick" else []
    report = run_experiment(f"experiment={name}", *tiny, "trainer.max_steps=3")
    assert not (report / "missing.csv").exists()
    if name != "chunk_growth":
        assert " ".join(table(results).columns).startswith(f"{COLUMNS} fit_seconds")
        assert np.isfinite(table(results)[["kl_paper", "kl", "excess_bits"]]).all(axis=None)
        assert (report / "kl_paper_curves.pdf").exists()
    if name in ("quick", "chunk_growth"):
        growth = table(results, "chunk_growth.csv")
        assert growth[growth.model == "oracle"]["size"].mean() == pytest.approx(2, abs=0.1)
        assert (report / "chunk_growth.png").exists()


def test_a_rerun_computes_only_what_is_new_or_damaged(train, results, capsys):
    assert train(*SMALL) == 0
    first, second = (Store(results).path(c.key) for c in Store(results).contents().cells)
    kept, lost = first.read_bytes(), json.loads(second.read_text())["result"]["rows"][0]["kl"]
    second.write_text(second.read_text()[:100])
    capsys.readouterr()
    assert train(*SMALL, "data.graphs=3") == 0
    assert "2 cells computed, 1 already stored" in capsys.readouterr().err
    assert first.read_bytes() == kept
    assert json.loads(second.read_text())["result"]["rows"][0]["kl"] == lost


def test_shards_share_the_cells_of_a_job(train, results, capsys):
    for shard, said in [("1/2", "2 cells computed, 0"), ("2/2", "1 cell"), ("1/1", "3 already")]:
        assert train(*SMALL, "data.graphs=3", f"shard={shard}") == 0
        assert said in capsys.readouterr().err
    assert train(*SMALL, "shard=3/2") == 1
    assert "shard must be" in capsys.readouterr().err


def test_other_settings_are_kept_apart(run_experiment, results):
    run_experiment("-m", *SMALL, "data.atoms=5,6", "model.alpha=0.05,0.5")
    board = table(results, "leaderboard.csv")
    assert set(board.condition) == {"data.atoms=5", "data.atoms=6"}
    assert set(board.model) == {"hcm (alpha=0.05)", "hcm (alpha=0.5)"}
    assert board.graphs.tolist() == [2] * 4


def test_a_sweep_over_models_takes_their_options(train, results):
    assert train("model=gru,elman", "-m", "model.max_steps=2", *SMALL) == 0
    assert {cell.settings["model.max_steps"] for cell in Store(results).contents().cells} == {2}


def test_a_diverging_job_fails_alone(train, evaluate, results, capsys):
    assert (
        train("-m", *SMALL, "model=rnn", "model.max_steps=9", "model.learning_rate=1e30,0.01") == 1
    )
    assert capsys.readouterr().err.count("diverged") == 1
    assert "Traceback" in next(results.glob("runs/*/0/job.log")).read_text()
    assert evaluate() == 0
    assert len(table(results)) == 2
    assert table(results, "missing.csv").state.tolist() == ["failed"] * 2
    assert "diverged" in (results / "report/index.html").read_text()


def test_a_full_disk_loses_nothing(train, evaluate, results, monkeypatch, capsys):
    def full(path, *_, **__):
        if path.parent.name == "cells" and list(path.parent.glob("*.json")):
            path.write_bytes(b'{"half')
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, *_, **__)

    write = Path.write_text
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_text", full)
        assert train(*SMALL) == 1
    assert "No space left" in capsys.readouterr().err
    assert (train(*SMALL), evaluate()) == (0, 0)
    assert len(table(results)) == len(list((results / "cells").iterdir())) == 2
    assert not (results / "report/missing.csv").exists()


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("data=file", "data.path="),
        ("data=file data.path=nope.txt", "nope.txt does not exist"),
        ("data.depth=-1", "data.depth"),
        ("data.length=many", "data.length"),
        ("data.lenght=5", "did you mean data.length?"),
        ("-m data.lenght=5,6", "did you mean data.length?"),
        ("+data.lenght=5", "did you mean length?"),
        ("expriment=quick", "did you mean experiment?"),
        ("+sed=1", "did you mean seed?"),
        ("+logger.project=mine", "nothing reads logger.project"),
        ("model.alpah=0.1", "did you mean alpha?"),
        ("+trainer.precision=banana", "banana"),
        ("trainer.max_step=5", "max_steps"),
        ("+callbacks.mine=1", "_target_"),
        ("model=torch", "add model.architecture="),
        ("~model._target_", "names no class"),
        ("model=nope", "hcm_online"),
        ("model.alpha=2", "alpha"),
        ("+model.beta=2", "beta"),
        ("model._target_=nowhere.Model", "nowhere"),
        ("model=hcm,rnn", "--multirun"),
        ("model=hcm_grid", "hcm_grid"),
        ("data.path=a(1", "quote"),
        ("seed=-1", "seed"),
        ("track=cold", "'frozen', 'adaptive'"),
        ("study=chunk_growth track=adaptive", "has no adaptive track"),
        ("+short_term_memory=false", "use track=frozen"),
        ("force=please", "force"),
    ],
)
def test_a_mistake_gives_one_line_and_leaves_no_trace(train, results, capsys, overrides, cause):
    assert train(*overrides.split()) == 1
    said = capsys.readouterr().err.splitlines()
    (line,) = [each for each in said if "Compiling" not in each]
    assert line.startswith("error: ") and cause in line
    assert missing(results, set()) == []


def test_a_search_without_optuna_says_what_to_install(train, capsys, monkeypatch):
    Plugins.instance()  # which registers the sweepers that are installed
    sweepers = ConfigStore.instance().repo["hydra"]["sweeper"]
    monkeypatch.delitem(sweepers, "optuna.yaml", raising=False)
    assert train("-m", "hydra/sweeper=optuna", "model.alpha=interval(0.01,0.1)") == 1
    assert "needs pip install '.[optuna]'" in capsys.readouterr().err


@pytest.mark.parametrize("command", [cli.train, cli.evaluate])
def test_the_quick_help_is_hydras_own(command, capsys, monkeypatch):
    shown = []
    for words in (["--help"], ["seed=0", "--help"]):
        monkeypatch.setattr(sys, "argv", ["hcm", *words])
        with pytest.raises(SystemExit, match="0"):
            command()
        shown.append(capsys.readouterr().out)
    assert shown[0] == shown[1] and "results: results" in shown[0]


def test_a_refused_part_of_a_sweep_is_listed_until_the_next_command(train, results):
    assert train("-m", *SMALL, "model.alpha=0.05,2") == 1
    stored = Store(results).contents().keys
    assert [row["state"] for row in missing(results, stored)] == ["failed"] * 2
    assert train(*SMALL) == 0
    assert missing(results, stored) == []


@pytest.mark.parametrize("name", ["2024_01", "1.10", "1e3", "007", "true"])
def test_a_name_that_looks_like_a_number_is_kept(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("2024_02").write_text("abcabd" * 9)
    words = ["hcm-train", f"results={name}", *QUICK_FILE, "data.path=2024_02"]
    monkeypatch.setattr(sys, "argv", words)
    with pytest.raises(SystemExit, match="0"):
        cli.train()
    assert list(tmp_path.glob(f"{name}/cells/*.json"))


def test_no_results_no_report(evaluate, capsys):
    assert evaluate() == 1
    assert "holds no results" in capsys.readouterr().err


def test_a_users_file(run_experiment, evaluate, results, songs, capsys):
    data = ("data=file", f"data.path={songs}")
    run_experiment("-m", *data, "model=hcm,ngram", "study.resamples=0", "data.keep_copies=true")
    assert "36 sequences, 252 symbols (characters), alphabet of 4" in capsys.readouterr().err
    chunks, parse = table(results, "chunks.csv"), table(results, "parse.csv")
    assert list(chunks.columns[:5]) == ["chunk", "length", "count", "probability", "parts"]
    assert "abc" in set(chunks.chunk)
    for _, own in parse.groupby("model"):
        assert own.groupby("sequence").chunk.sum().tolist() == songs.read_text().split()
    checkpoint = results / table(results).checkpoint[0]
    assert evaluate(f"checkpoint={checkpoint}", *data) == 0
    assert "252" in capsys.readouterr().out


def test_the_default_model_and_study_follow_the_data(python, songs, results):
    report = "import sys, atexit; atexit.register(lambda: print(*sys.modules)); import hcm.cli"
    words = ("data=file", f"data.path='{songs}'", "study.resamples=0", f"results='{results}'")
    loaded = python("-c", f"{report}; hcm.cli.train()", *words).stdout.split()
    assert "numba" in loaded and not {"torch", "lightning", "matplotlib", "wandb"} & set(loaded)
    (cell,) = Store(results).contents().cells
    assert (cell.study, cell.model, cell.track) == ("own_file", "hcm_flexible", "frozen")


def test_a_copied_config_of_a_file_gets_the_same_study(train, results, songs):
    data = ("data=none", "+data._target_=hcm.data.files.source.FileData", f"+data.path='{songs}'")
    assert train(*data, "study.markov_order=2", "study.resamples=0") == 0
    (cell,) = Store(results).contents().cells
    assert (cell.study, cell.settings["study.markov_order"]) == ("own_file", 2)


def test_editing_a_file_makes_its_cells_stale(run_experiment, evaluate, results, songs, capsys):
    run_experiment(*QUICK_FILE, f"data.path={songs}")
    songs.write_text("xyzxyzxyz\nzxyxy\n" * 20)
    assert evaluate() == 0
    assert "Stale" in capsys.readouterr().err
    run_experiment(*QUICK_FILE, f"data.path={songs}")
    assert len(table(results)) == 1
    assert set(table(results, "chunks.csv").chunk.sum()) == set("xyz")


def test_users_text_stays_text(run_experiment, results, tmp_path, capsys):
    symbols = ["<script>alert(1)</script>", "=1+1", r"$\frac$", '"it\'s"', "漢字", "&amp;"]
    (tmp_path / "<b>.txt").write_text((" ".join(symbols) + "\n") * 30, encoding="utf-8")
    # Without the format, the reader asks whether the semicolon parts symbols.
    report = run_experiment(*QUICK_FILE, f"data.path='{tmp_path}/<b>.txt'", "data.format=text")
    page = (report / "index.html").read_text(encoding="utf-8")
    assert "<script" not in page and "<b>" not in page
    assert "&lt;script&gt;" in page and "漢字" in page and "&amp;amp;" in page
    assert "'=1+1" in set(table(results, "chunks.csv").chunk)
    graph = nx.read_graphml(report / "hierarchy_hcm.graphml")
    assert set(symbols) <= set(nx.get_node_attributes(graph, "label").values())
    assert "warning" not in capsys.readouterr().err


def test_published_curves_are_drawn_beside_ours(train, evaluate, results, public_data):
    assert train(*SMALL) == 0
    assert evaluate(f"published={public_data('published/kl_curves.csv')}") == 0
    assert "Rational HCM (published)" in (results / "report/index.html").read_text()


@pytest.mark.gpu
def test_both_kinds_of_model_run_on_the_gpu(run_experiment, results):
    run_experiment("-m", *SMALL, "model=hcm,rnn", "trainer=gpu")
    devices = {c.model: c.settings["trainer.device"] for c in Store(results).contents().cells}
    assert devices == {"hcm": "cpu", "rnn": "cuda"}
