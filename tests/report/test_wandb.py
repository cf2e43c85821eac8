import json
import os

import pytest
import wandb
from wandb.sdk.lib.wbauth import write_netrc_auth

from hcm.results.runs import commit
from hcm.studies.dashboard import DEPTHS, workspace


@pytest.fixture(autouse=True)
def no_account(monkeypatch, tmp_path):
    for name in ("WANDB_API_KEY", "WANDB_IDENTITY_TOKEN_FILE", "NETRC"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "WANDB_CACHE_DIR", "WANDB_DATA_DIR", "WANDB_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("WANDB_BASE_URL", "http://127.0.0.1:9")  # in case the fallback breaks
    monkeypatch.chdir(tmp_path)
    wandb.teardown()
    yield
    wandb.teardown()  # it keeps its settings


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


# In a process of its own, since wandb's service, once it has a key, may wait long for its server.
MODES = """
import os, psutil
from hcm.report.wandb_run import WandbLogger
from hcm.results.runs import About

for asked in (None, "online"):
    logger = WandbLogger(project="p", entity=None, group=None, mode=asked)
    print(logger.choose_mode(About(name="", sweep="", number=1, config={})), flush=True)
for service in psutil.Process().children(recursive=True):
    service.kill()
os._exit(0)
"""


def test_the_mode_follows_wandbs_key_and_its_offline_command(python, monkeypatch, tmp_path):
    def modes():
        """By default, and with logger.mode=online. No run is opened."""
        return python("-c", MODES, cwd=tmp_path, timeout=120).stdout.split()

    monkeypatch.delenv("WANDB_MODE")
    assert modes() == ["offline", "offline"]
    write_netrc_auth(host=os.environ["WANDB_BASE_URL"], api_key="k" * 40)  # as `wandb login` does
    assert modes() == ["online", "online"]
    (tmp_path / "settings").write_text("[default]\nmode = offline\n")  # as `wandb offline` does
    assert modes() == ["offline", "online"]


def test_publishing_needs_an_account(evaluate, capsys):
    assert evaluate("dashboard=lab/chunks") == 1
    assert "wandb login" in capsys.readouterr().err
