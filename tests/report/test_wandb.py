import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import wandb

from hcm.data.catalogue import ENTRIES
from hcm.report.run_views import HIDDEN, without_data
from hcm.report.wandb_run import WandbLogger
from hcm.results.runs import commit
from hcm.studies.dashboard import DEPTHS, workspace

WITHOUT_FIGURES = ("logger=wandb", "data=file", "data.path=a.txt", "model=ngram")


@pytest.fixture(autouse=True)
def no_account(monkeypatch, tmp_path):
    for name in ("WANDB_API_KEY", "WANDB_IDENTITY_TOKEN_FILE", "NETRC"):
        monkeypatch.delenv(name, raising=False)
    for name in ("WANDB_CACHE_DIR", "WANDB_DATA_DIR", "XDG_DATA_HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("WANDB_CONFIG_DIR", str(tmp_path))
    monkeypatch.setattr(wandb, "login", lambda **_: False)  # so that no test can go online
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_text("abcabd" * 9)
    wandb.teardown()
    yield
    wandb.teardown()  # it keeps its settings


def records(path):
    command = [sys.executable, "-m", "wandb", "leet", "inspect", "--json", path]
    shown = subprocess.run(command, capture_output=True, text=True, check=True)
    return [json.loads(line) for line in shown.stdout.splitlines()]


def offline_runs(folder):
    """The head and the logged points of each run, and its folder."""
    runs = []
    for path in folder.glob("wandb/offline-run-*/*.wandb"):
        run = records(path)
        head = next(each["run"] for each in run if "run" in each)
        runs.append((head, [r["history"]["item"] for r in run if "history" in r], path.parent))
    return {run[0]["display_name"]: run for run in runs}


def board(run, track):
    (path,) = run[2].glob(f"files/media/table/leaderboard/{track}_*.json")
    content = json.loads(path.read_text())
    return pd.DataFrame(content["data"], columns=content["columns"])


def check_panels(runs, *, of_the_suite):
    logged = {key.partition(".")[0] for run in runs.values() for point in run[1] for key in point}
    sections = workspace("lab", "chunks").sections
    panels = [p for s in sections if s.name.startswith("Suite") == of_the_suite for p in s.panels]
    assert panels
    for panel in panels:
        keys = [key for name in ("y", "metrics", "media_keys") for key in getattr(panel, name, [])]
        keys += [getattr(panel, name) for name in ("x", "table_name") if hasattr(panel, name)]
        assert keys and set(keys) <= logged
        for head, _, _ in runs.values():
            assert getattr(panel, "groupby", "model_name") in head["config"]["update"]


def test_offline_runs_hold_what_the_dashboard_shows(train, results, capsys):
    small = [f"data.depth={list(DEPTHS)}", "data.length=[100,300]", "data.graphs=1", "logger=wandb"]
    sweep = ["-m", "model=hcm,oracle", "track=frozen,adaptive", "study.kl_sample=50"]
    assert train(*sweep, "data.test_length=100", "logger.mode=online", *small) == 0
    assert capsys.readouterr().err.count("kept offline") == 1
    runs = offline_runs(results)
    assert runs.keys() == {"hcm", "oracle", "leaderboard"}
    assert len({head["run_group"] for head, _, _ in runs.values()}) == 1
    head, points, folder = runs["hcm"]
    assert (head["job_type"], head["project"]) == ("benchmark", "hcm-bench")
    assert head["config"]["update"]["model"]["empty"] == 0
    assert [point["length"] for point in points if "excess_bits" in point] == [100, 300]
    assert list(folder.glob("files/media/images/benchmark/hierarchy*.png"))
    for track in ("frozen", "adaptive"):
        ranked = board(runs["leaderboard"], track)
        assert ranked[["model", "rank"]].to_numpy().tolist() == [["oracle", 1], ["hcm", 2]]

    growth = ["study=chunk_growth", "study.lengths=[10,60]", "model=hcm_online"]
    assert train(*growth, *small) == 0
    check_panels(offline_runs(results), of_the_suite=False)
    assert not [path for path in Path("home").rglob("*") if path.is_file()]


@pytest.mark.slow
def test_offline_runs_hold_what_the_suites_panels_show(public_data, train, results):
    for entry in ENTRIES.values():
        if entry.in_suite:
            public_data(entry.name(next(iter(entry.sha256))))
    assert train("experiment=suite", "model=hcm", "study.symbols=400", "logger=wandb") == 0
    runs = offline_runs(results)
    curve = [point for point in runs["hcm"][1] if "suite/frozen/jigs/curve" in point]
    assert [point["length"] for point in curve] == [300, 400]
    check_panels(runs, of_the_suite=True)


def all_that_is_synced(folder):
    files = [path for run in folder.glob("wandb/offline-run-*") for path in run.rglob("*")]
    files += folder.glob("wandb/staging/**/*")
    return b" ".join(p.read_bytes() for p in files if p.is_file() and p.suffix != ".log")


def test_a_users_data_and_subjects_are_logged_only_when_asked(train, results):
    for bird in ("Tweety", "Zazu"):
        Path(f"{bird}.txt").write_text(
            "".join(f"trill {'whistle buzz ' * n}\n" for n in range(1, 9))
        )
    words = ["data=file", "logger=wandb", "study.resamples=0", "model=hcm"]
    assert train("-m", *words, "data.path=Tweety.txt,Zazu.txt", "data.empty=trill") == 0
    runs = offline_runs(results)
    assert runs.keys() == {"hcm data.path=#0", "hcm data.path=#1", "leaderboard"}
    assert any("bits" in point for point in runs["hcm data.path=#0"][1])
    assert board(runs["leaderboard"], "frozen").condition.tolist() == ["#1", "#2"]
    secrets = (b"Tweety", b"Zazu", b"trill", b"whistle")
    assert not [word for word in secrets if word in all_that_is_synced(results)]
    assert train(*words, "data.path=Zazu.txt", "logger.data=true") == 0
    assert all(word in all_that_is_synced(results) for word in secrets[1:])


def test_only_harmless_settings_are_shown():
    data = {"_target_": "a.B", "holdout": 0.2, "subject": 17, "where": {"length": 17}, "gap": None}
    model = {"units": 8, "empty": 3, "initial_chunks": [[1, 2]], "note": "of bird 17"}
    assert without_data({"data": data, "model": model, "bird": 17, "seed": 1}) == {
        "data": data | {"subject": HIDDEN, "where": HIDDEN},
        "model": {"units": 8} | dict.fromkeys(["empty", "initial_chunks", "note"], HIDDEN),
        "bird": HIDDEN,
        "seed": 1,
    }


def test_wandbs_own_variables_place_a_run(train, results, monkeypatch):
    for name, value in {"PROJECT": "mine", "RUN_GROUP": "monday", "DIR": "there"}.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    assert train(*WITHOUT_FIGURES) == 0
    ((head, _, _),) = offline_runs(Path("there")).values()
    assert (head["project"], head["run_group"]) == ("mine", "monday")
    assert not (results / "wandb").exists()


def test_disabled_means_that_nothing_is_logged(train, results, monkeypatch):
    assert train(*WITHOUT_FIGURES, "logger.mode=disabled") == 0
    wandb.teardown()
    monkeypatch.setenv("WANDB_MODE", "disabled")
    assert train("-m", *WITHOUT_FIGURES, "seed=0,1") == 0
    assert len(list(results.glob("cells/*"))) == 2 and not list(results.glob("wandb/*run-*"))


def test_losses_and_the_checkpoint_reach_a_run_named_by_the_sweep(train, results):
    small = ["data.length=300", "data.graphs=1", "data.test_length=50", "study.kl_sample=50"]
    logger = ["logger=wandb", "logger.checkpoint=true"]
    assert (
        train("-m", "model=rnn", "model.units=choice(4)", "model.max_steps=12", *logger, *small)
        == 0
    )
    (run,) = (records(path) for path in results.glob("wandb/offline-run-*/*.wandb"))
    head = next(each["run"] for each in run if "run" in each)
    assert head["display_name"] == "rnn model.units=4"
    assert head["config"]["update"]["commit"] == commit()
    points = [each["history"]["item"] for each in run if "history" in each]
    first = {key: min(i for i, p in enumerate(points) if key in p) for key in set().union(*points)}
    assert max(first["training/train_bits"], first["training/validation_bits"]) < first["bits"]
    assert any(each.get("artifact", {}).get("type") == "model" for each in run)


def test_the_mode_follows_wandbs_key_and_its_offline_command(monkeypatch, tmp_path):
    def modes():
        """By default, and with logger.mode=online. No run is opened."""
        return [WandbLogger(mode=asked).choose_mode() for asked in (None, "online")]

    monkeypatch.delenv("WANDB_MODE")
    (tmp_path / "settings").write_text("[default]\nmode = offline\n")  # as `wandb offline` does
    assert modes() == ["offline", "offline"]
    monkeypatch.setattr("hcm.report.wandb_run.has_key", lambda: True)
    assert modes() == ["offline", "online"]
    unset = SimpleNamespace(mode="online")
    monkeypatch.setattr("hcm.report.wandb_run._library_settings", lambda: unset)
    assert modes() == ["online", "online"]


def test_publishing_needs_an_account(evaluate, capsys):
    assert evaluate("dashboard=lab/chunks") == 1
    assert "wandb login" in capsys.readouterr().err
