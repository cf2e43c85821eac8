import json

import pytest

from hcm.studies.dashboard import DEPTHS, workspace


@pytest.fixture(autouse=True)
def no_account(monkeypatch, tmp_path):
    for name in ("WANDB_API_KEY", "WANDB_IDENTITY_TOKEN_FILE", "NETRC"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "WANDB_CACHE_DIR", "WANDB_DATA_DIR", "WANDB_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("WANDB_BASE_URL", "http://127.0.0.1:9")  # in case the fallback breaks


def records(python, path):
    shown = python("-m", "wandb", "leet", "inspect", "--json", path)
    assert shown.returncode == 0, shown.stderr
    return [json.loads(line) for line in shown.stdout.splitlines()]


def test_offline_runs_hold_what_the_dashboard_shows(train, results, python, monkeypatch, capsys):
    monkeypatch.delenv("WANDB_MODE")
    small = [f"data.depth={list(DEPTHS)}", "data.length=[100,300]", "data.graphs=1"]
    assert train("-m", "study=benchmark,chunk_growth", "logger=wandb", *small) == 0
    assert capsys.readouterr().err.count("kept offline") == 1
    runs = [records(python, path) for path in sorted(results.glob("wandb/offline-run-*/*.wandb"))]
    heads = [next(each["run"] for each in run if "run" in each) for run in runs]
    assert [head["job_type"] for head in heads] == ["benchmark", "chunk_growth"]
    assert len({head["run_group"] for head in heads}) == 1
    config = heads[0]["config"]["update"]
    assert config["model"]["empty"] == 0

    points = [each["history"]["item"] for run in runs for each in run if "history" in each]
    assert [point["length"] for point in points if "excess_bits" in point] == [100, 300]
    assert list(results.glob("wandb/*/files/media/images/benchmark/hierarchy*.png"))
    logged = {key.partition(".")[0] for point in points for key in point}
    panels = [panel for section in workspace("lab", "chunks").sections for panel in section.panels]
    for panel in panels:
        keys = [key for name in ("y", "metrics", "media_keys") for key in getattr(panel, name, [])]
        keys += [getattr(panel, name) for name in ("x", "table_name") if hasattr(panel, name)]
        assert keys and set(keys) <= logged
        assert getattr(panel, "groupby", "seed") in config


def test_publishing_needs_an_account(evaluate, capsys):
    assert evaluate("dashboard=lab/chunks") == 1
    assert "wandb login" in capsys.readouterr().err
