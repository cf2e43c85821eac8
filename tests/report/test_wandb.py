import json

import pytest
import wandb

from hcm.report.wandb_run import WandbLogger
from hcm.results.runs import About, commit
from hcm.studies.dashboard import DEPTHS, workspace


@pytest.fixture(autouse=True)
def no_account(monkeypatch, tmp_path):
    for name in ("WANDB_API_KEY", "WANDB_IDENTITY_TOKEN_FILE", "NETRC"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "WANDB_CACHE_DIR", "WANDB_DATA_DIR", "WANDB_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("WANDB_BASE_URL", "http://127.0.0.1:9")  # in case the fallback breaks
    monkeypatch.chdir(tmp_path)
    yield
    wandb.teardown()  # it keeps its settings and its key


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
    sections = [s for s in workspace("lab", "chunks").sections if not s.name.startswith("Suite")]
    panels = [panel for section in sections for panel in section.panels]
    for panel in panels:
        keys = [key for name in ("y", "metrics", "media_keys") for key in getattr(panel, name, [])]
        keys += [getattr(panel, name) for name in ("x", "table_name") if hasattr(panel, name)]
        assert keys and set(keys) <= logged
        assert getattr(panel, "groupby", "seed") in config


def test_losses_and_the_checkpoint_reach_a_run_named_by_the_sweep(train, results, python):
    small = ["data.length=300", "data.graphs=1", "data.test_length=50", "study.kl_sample=50"]
    logger = ["logger=wandb", "logger.checkpoint=true"]
    assert (
        train("-m", "model=rnn", "model.units=choice(4)", "model.max_steps=12", *logger, *small)
        == 0
    )
    (run,) = (records(python, path) for path in results.glob("wandb/offline-run-*/*.wandb"))
    head = next(each["run"] for each in run if "run" in each)
    assert head["display_name"] == "rnn model.units=4"
    assert head["config"]["update"]["commit"] == commit()
    points = [each["history"]["item"] for each in run if "history" in each]
    first = {key: min(i for i, p in enumerate(points) if key in p) for key in set().union(*points)}
    assert max(first["training/train_bits"], first["training/validation_bits"]) < first["bits"]
    assert any(each.get("artifact", {}).get("type") == "model" for each in run)


@pytest.mark.parametrize(
    ("commands", "asked", "mode"),
    [
        ([], "online", "offline"),
        (["login"], None, "online"),
        (["login", "offline"], None, "offline"),
        (["login", "offline"], "online", "online"),
    ],
)
def test_the_mode_follows_wandbs_own_commands(commands, asked, mode, python, monkeypatch, tmp_path):
    """No run is opened, so nothing is sent."""
    monkeypatch.delenv("WANDB_MODE")
    if "login" in commands:
        wandb.login(key="k" * 40, verify=False)
        wandb.teardown()
    if "offline" in commands:
        assert python("-m", "wandb", "offline", cwd=tmp_path).returncode == 0
    logger = WandbLogger(project="p", entity=None, group=None, mode=asked)
    assert logger.choose_mode(About(name="", sweep="", number=1, config={})) == mode


def test_publishing_needs_an_account(evaluate, capsys):
    assert evaluate("dashboard=lab/chunks") == 1
    assert "wandb login" in capsys.readouterr().err
