"""The results that come with the package are today's, and are used only where they compare."""

import json
import runpy
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from hcm.bench.runner import Runner
from hcm.data.catalogue import ENTRIES
from hcm.results.store import Store
from hcm.studies.prediction.suite import reference
from hcm.studies.prediction.suite.run import Suite

ROOT = Path(__file__).parents[3]
ABOUT, ROWS = reference.read()
AGAIN = "run make reference"
JIGS = ("experiment=suite", "study.datasets=jigs", "study.curves=null")


def test_no_model_has_moved_past_them(train, monkeypatch):
    wanted = {}
    monkeypatch.setattr(Runner, "_compute", lambda _, w: wanted.setdefault(w.cell.model, w.cell))
    train(*JIGS, "track=frozen")
    assert reference.UNRANKED not in wanted
    train(*JIGS, "track=frozen", f"model={reference.UNRANKED}")
    now = {name: reference.identity(cell) for name, cell in wanted.items()}
    then = {
        name: {key: value for key, value in known.items() if key != "adaptation"}
        for name, known in ABOUT["models"].items()
    }
    assert now == then, AGAIN


def test_neither_the_protocol_nor_a_data_set_has_moved_past_them():
    assert ABOUT["protocol"] == Suite.protocol, AGAIN
    now = {(name, entry.version) for name, entry in ENTRIES.items() if entry.in_suite}
    assert {(each["dataset"], each["version"]) for each in ABOUT["data"]} == now, AGAIN


def test_each_seed_of_each_model_has_every_data_set_in_both_tracks():
    for symbols, tier in ROWS.groupby("symbols"):
        counts = tier.groupby(["model", "seed"]).size()
        assert set(counts) == {2 * {20_000: 12, 200_000: 3}[symbols]}


def test_the_docs_tables_are_written_from_them():
    for page, text in runpy.run_path(ROOT / "benchmarks/reference.py")["pages"]():
        assert "<!-- end -->" in text
        assert page.read_text(encoding="utf-8") == text, "run benchmarks/reference.py"


def test_a_users_model_is_ranked_among_them(public_data, run_experiment):
    public_data("nottingham/jigs.abc")
    report = run_experiment(*JIGS, "model=hcm", "model.max_length=3", "track=frozen")
    table = pd.read_csv(report / "suite.csv")
    assert list(table[~table.reference].variant) == ["hcm (your settings)"]
    assert set(table[table.reference].model) == set(ABOUT["models"]) - {"pretrained"}
    assert set(table.track) == {"frozen"} and set(table.dataset) == {"jigs"}
    assert list(table.fit_cpu_seconds.notna()) == list(~table.reference)
    page = (report / "index.html").read_text(encoding="utf-8")
    assert "Your Rational HCM (your settings) is number " in page


def test_they_are_reproduced_and_join_only_the_same_data_caps_and_protocol(
    public_data, train, results
):
    public_data("nottingham/jigs.abc")
    assert train(*JIGS, "model=ngram") == 0
    cells = [replace(cell, label="ngram") for cell in Store(results).contents().cells]
    ours = ROWS.query("model == 'ngram' and dataset == 'jigs' and seed == 0")
    joined = reference.with_reference(cells)
    mine = joined[joined.model == "ngram"]
    assert not mine.reference.any()  # the user's own run takes the place of ours
    assert dict(mine[["track", "bits"]].values) == pytest.approx(
        dict(ours[["track", "bits"]].values), abs=1e-4
    )
    assert joined.reference.any()
    for change in (
        {"protocol": Suite.protocol + 1},
        {"axes": {"dataset": "jigs", "version": 99}},
        {"axes": {"dataset": "file", "version": 1}},
        {"settings": cells[0].settings | {"study.symbols": 20_001}},
    ):
        assert not reference.with_reference([replace(cells[0], **change)]).reference.any(), change


def test_renewing_a_model_drops_only_its_outdated_rows(public_data, train, results):
    public_data("nottingham/jigs.abc")
    assert train(*JIGS, "model=hcm") == 0
    cells = Store(results).contents().cells
    assert len(json.loads(reference.updated(cells, {}))["rows"]) == len(ROWS)
    for cell in cells:
        cell.parts["model"].version += 1
    kept = json.loads(reference.updated(cells, {}))["rows"]
    assert len(kept) == (ROWS.model != "hcm").sum() + len(cells)
