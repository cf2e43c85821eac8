import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hcm.data.catalogue import ENTRIES, load
from hcm.results.cell import Cell
from hcm.results.store import Store
from hcm.studies.dashboard import workspace
from hcm.studies.prediction.suite.control import what_chunks_add
from hcm.studies.prediction.suite.ranking import rank
from hcm.studies.prediction.suite.scoring import block_bits

TWO = ("experiment=suite", "study.datasets=[jigs,progc]", "study.symbols=800")


@pytest.fixture
def two(public_data):
    public_data("nottingham/jigs.abc")
    public_data("calgary/progc")


class Position:
    """Its surprisal is the position in the sequence."""

    def surprisal(self, seq):
        return np.arange(len(seq))


def test_the_bootstrap_draws_sequences_or_else_blocks_of_whole_readings():
    many = block_bits(Position(), [list("abc")] * 8)
    assert many == {"kind": "sequences", "symbols": [3] * 8, "bits": [3] * 8}
    one = block_bits(Position(), [list("ab" * 20)])
    assert (one["kind"], one["bits"]) == ("blocks", list(range(1, 80, 4)))


def test_models_are_ranked_by_ratios_and_only_on_the_same_data():
    losses = pd.DataFrame(
        {"easy": [0.2, 0.1, 0.2, 0.01], "hard": [4, 4.5, 3, np.nan]},
        index=["ngram", "best_ratio", "best_sum", "unfinished"],
    )
    ranking = rank(losses, "ngram")
    assert list(ranking.index) == ["best_ratio", "best_sum", "ngram", "unfinished"]
    assert list(ranking["mean"]) == pytest.approx([0.75, 0.75**0.5, 1, 0.05])
    assert list(ranking["rank"].fillna(0)) == [1, 2, 3, 0]


def cell(model, dataset, bits):
    result = {"blocks": {"kind": "blocks", "symbols": [10] * len(bits), "bits": bits}}
    fixed = {"study": "suite", "protocol": 1, "settings": {}, "inputs": {}}
    return Cell(model=model, label=model, axes={"dataset": dataset}, result=result, **fixed)


def test_what_chunks_add_is_a_paired_saving():
    cells = [
        cell("hcm_compressive", "helps", [8, 19, 36]),
        cell("hcm_no_chunks", "helps", [10, 20, 40]),
        cell("hcm_compressive", "unsure", [9, 21, 40]),
        cell("hcm_no_chunks", "unsure", [10, 20, 40]),
    ]
    _, text, table = what_chunks_add(cells)
    assert "save bits on 1 of 2 data sets, and cost bits on 0" in text.text
    *numbers, saving = table.frame.iloc[0]
    assert numbers == ["helps", 2.1, 7 / 3]
    assert saving == "+10.0% (+5.0% to +20.0%)"  # with three parts, from the least to the most
    costly = [cell("hcm_compressive", "helps", [11, 22, 44]), cells[1]]
    assert "on 0 of 1 data sets, and cost bits on 1" in list(what_chunks_add(costly))[1].text
    assert "model=hcm_no_chunks" in list(what_chunks_add(cells[:1]))[-1].text


def test_the_experiment_scores_ranks_and_draws(two, run_experiment):
    from baselines import NGram

    report = run_experiment(*TWO, "model=ngram,hcm")
    table = pd.read_csv(report / "suite.csv").set_index(["model", "dataset"]).sort_index()
    assert table.index.is_unique and len(table) == 4
    assert ((table.bits_low < table.bits) & (table.bits < table.bits_high)).all()
    split = load("progc", symbols=800)
    bits = NGram().fit(split.train, alphabet=split.alphabet).surprisal(split.test[0]).mean()
    assert table.bits["ngram", "progc"] == pytest.approx(bits)

    ratio = np.prod(table.bits["hcm"] / table.bits["ngram"]) ** 0.5
    ranking = pd.read_csv(report / "suite_ranking.csv").set_index("variant")
    assert ranking["mean"].to_dict() == pytest.approx({"ngram": 1, "hcm": ratio})
    curves = pd.read_csv(report / "suite_curves.csv").query("model == 'ngram'")
    assert curves[["dataset", "train_symbols", "test_symbols"]].to_numpy().tolist() == [
        ["jigs", 300, 400],
        ["jigs", 800, 400],
    ]
    for name in ("heat_map", "cost", "bits", "curves"):
        assert (report / f"suite_{name}.png").exists()


def test_one_option_lifts_the_caps_and_a_new_version_is_computed_alone(
    two, train, results, monkeypatch
):
    whole = (*TWO[:2], "study.symbols=null", "study.curves=null", "model=hcm")
    assert train(*whole) == 0
    monkeypatch.setitem(ENTRIES, "progc", replace(ENTRIES["progc"], version=2))
    assert train(*whole) == 0
    found = [
        (*cell.axes.values(), cell.result["rows"][0]["train_symbols"])
        for cell in Store(results).contents().cells
    ]
    assert sorted(found) == [("jigs", 1, 77_392), ("progc", 1, 31_689), ("progc", 2, 31_689)]


def test_the_small_suite_runs_without_any_data(train, results, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HCM_DATA", str(tmp_path))
    small = ("data.length=200", "data.test_length=100", "study.lengths=null")
    assert train("-m", "study=suite_small", "model=hcm,oracle", *small) == 0
    assert capsys.readouterr().err.count("The suite leaves out") == 3
    assert [cell.axes["dataset"] for cell in Store(results).contents().cells] == ["generated"] * 2
    assert train(*TWO, "model=hcm") == 1
    assert "jigs.abc as" in capsys.readouterr().err


def test_a_users_file_takes_the_place_of_the_catalogue(train, results, tmp_path):
    (tmp_path / "songs.txt").write_text("abcabd\n" * 49 + "abcabz\n")
    data = ("data=file", f"data.path='{tmp_path / 'songs.txt'}'", "study.lengths=null")
    assert train("experiment=suite", "model=hcm", *data) == 0
    (only,) = Store(results).contents().cells
    assert only.result["overlap"] == {"copied": 0.9, "repeated": 0, "unseen": 1 / 60}


@pytest.mark.slow
def test_wandb_gets_what_the_suites_panels_show(
    public_data, train, results, python, monkeypatch, tmp_path
):
    for entry in ENTRIES.values():
        public_data(entry.name(next(iter(entry.sha256))))
    for name in ("HOME", "WANDB_CACHE_DIR", "WANDB_DATA_DIR", "WANDB_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    offline = ("logger=wandb", "logger.mode=offline")
    assert train("experiment=suite", "model=hcm", "study.symbols=400", *offline) == 0
    (path,) = results.glob("wandb/offline-run-*/*.wandb")
    lines = python("-m", "wandb", "leet", "inspect", "--json", path).stdout.splitlines()
    points = [each["history"]["item"] for each in map(json.loads, lines) if "history" in each]
    assert [point["length"] for point in points if "suite/jigs/curve" in point] == [300, 400]
    logged = {key.partition(".")[0] for point in points for key in point}
    sections = [each for each in workspace("lab", "x").sections if each.name.startswith("Suite")]
    assert sections
    for panel in (panel for section in sections for panel in section.panels):
        keys = [key for name in ("y", "metrics") for key in getattr(panel, name, [])]
        assert set(keys or [panel.table_name]) <= logged
