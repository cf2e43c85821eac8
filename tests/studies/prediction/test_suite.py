from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hcm.data.catalogue import ENTRIES, load
from hcm.results.store import Store

TWO = ("experiment=suite", "study.datasets=[jigs,progc]", "study.symbols=800")


@pytest.fixture
def two(public_data):
    public_data("nottingham/jigs.abc")
    public_data("calgary/progc")


def test_the_experiment_scores_ranks_and_draws(two, run_experiment):
    from baselines import NGram

    report = run_experiment(*TWO, "model=ngram,hcm")
    both = pd.read_csv(report / "suite.csv").set_index(["track", "model", "dataset"]).sort_index()
    table = both.loc["frozen"]
    assert not both.reference.any()  # ours have other caps
    assert table.index.is_unique and len(table) == 4
    assert ((table.bits_low < table.bits) & (table.bits < table.bits_high)).all()
    split = load("progc", symbols=800)
    bits = NGram().fit(split.train, alphabet=split.alphabet).surprisal(split.test[0]).mean()
    assert table.bits["ngram", "progc"] == pytest.approx(bits)

    ranking = pd.read_csv(report / "suite_ranking.csv").set_index(["track", "variant"])["mean"]
    for track, model in ranking.index:
        ratio = np.prod(both.bits[track, model] / table.bits["ngram"]) ** 0.5
        assert ranking[track, model] == pytest.approx(ratio)
    assert len(ranking) == 4
    assert "\\toprule" in (report / "suite_ranking_adaptive.tex").read_text("utf-8")
    curves = pd.read_csv(report / "suite_curves.csv").query("model == 'ngram'")
    curves = curves[curves.track == "frozen"]
    assert curves[["dataset", "train_symbols", "test_symbols"]].to_numpy().tolist() == [
        ["jigs", 300, 400],
        ["jigs", 800, 400],
    ]
    for name in ("heat_map", "cost", "bits", "curves"):
        assert (report / f"suite_{name}_frozen.svg").exists()


def test_one_option_lifts_the_caps_and_a_new_version_is_computed_alone(
    two, train, results, monkeypatch
):
    whole = (*TWO[:2], "study.symbols=null", "study.curves=null", "model=hcm", "track=frozen")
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
    assert train("experiment=suite", "model=hcm", "track=frozen", *data) == 0
    (only,) = Store(results).contents().cells
    assert only.result["overlap"] == {"copied": 0.9, "repeated": 0, "unseen": 1 / 60}


def test_real_is_a_preset_that_says_what_chunks_add(run_experiment, tmp_path):
    (tmp_path / "song.txt").write_text("abcabdxabcxxabd" * 20)
    data = ("data=file", f"data.path='{tmp_path / 'song.txt'}'", "track=frozen")
    report = run_experiment("experiment=real", "model=hcm_compressive,hcm_no_chunks", *data)
    bits = pd.read_csv(report / "suite.csv").set_index("model")["bits"]
    saving = 1 - bits["hcm_compressive"] / bits["hcm_no_chunks"]
    assert f"chunks save {saving:+.1%}" in (report / "index.html").read_text("utf-8")
    assert "ab" in pd.read_csv(report / "suite_chunks.csv")["chunks"][0]
