"""Cells of all studies, as release 0.1 stored them, render and are not computed again."""

import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from hcm.bench.runner import Runner
from hcm.results.identity import CommonTerms
from hcm.results.store import Store

FIXTURE = Path(__file__).parent / "fixtures/studies/v1"
COMMANDS = (FIXTURE / "commands.txt").read_text().splitlines()
# These options have come since, and ask for further cells.
AS_THEN = {"experiment=transfer": ["study.authors=false"]}


@pytest.fixture(autouse=True)
def lab(tmp_path, monkeypatch):
    shutil.copytree(FIXTURE, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_they_render(evaluate, results):
    assert evaluate() == 0
    studies = {cell.study for cell in Store(results).contents().cells}
    assert len(studies) == 13
    for study in studies - {"benchmark", "own_file"}:
        assert len(pd.read_csv(results / f"report/{study}.csv")) > 0
    variants = set(pd.read_csv(results / "report/results.csv").variant)
    assert variants == {"hcm", "hcm_compressive (older version 1)", "rnn (older version 1)"}
    assert "older version of LSTM" in (results / "report/index.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[:32])
def test_a_rerun_computes_only_what_has_a_new_version(command, train, results, monkeypatch):
    before, wanted = Store(results).contents().cells, []
    monkeypatch.setattr(Runner, "_compute", lambda _, each: wanted.append(each.cell) or each.cell)
    monkeypatch.setattr("hcm.report.groups.summary", lambda _: "")
    words = command.split()
    assert train(*words, *AS_THEN.get(words[0], [])) == 0
    for cell in wanted:
        if cell.track == "adaptive" or words[0] == "experiment=real":  # which now runs the suite
            continue
        versions = cell.protocol, cell.version("model"), cell.version("data")
        assert max(versions) > 1, cell
        terms = CommonTerms([*before, cell])
        if cell.protocol == 1 and not cell.inputs:  # it will take the old cell's place
            assert terms.slot(cell) in (terms.slot(replace(c, track=cell.track)) for c in before)


def test_new_cells_have_the_numbers_of_the_old(train, results):
    def numbers():
        cells = [c for c in Store(results).contents().cells if c.study == "benchmark"]
        rows = [c.result["rows"][0] for c in cells if c.model == "hcm" and c.axes]
        return sorted([row[k] for k in ("length", "kl_paper", "kl", "bits")] for row in rows)

    old = numbers()
    shutil.rmtree(results)
    assert train(*COMMANDS[0].split()) == 0
    assert sum(numbers(), []) == pytest.approx(sum(old, []), rel=1e-9)  # noqa: RUF017
