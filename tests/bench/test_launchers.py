"""The commands as users run them, in processes of their own."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import joblib
import psutil
import pytest

from hcm.bench.workers import isolated_workers, visible_gpus
from hcm.results.runs import missing
from hcm.results.store import Store

TRAIN = Path(__file__).parents[2] / "train.py"
SWEEP = ["-m", "model=hcm,hcm_online", "data.length=300", "data.graphs=12", "study.kl_sample=300"]
pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs process groups")


def numbers(results):
    return {
        cell.key: {k: v for k, v in cell.result["rows"][0].items() if not k.endswith("seconds")}
        for cell in Store(results).contents().cells
    }


def start(results, *overrides):
    command = [sys.executable, TRAIN, *SWEEP, f"results={results}", *overrides]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)


def test_a_killed_sweep_ends_with_the_same_numbers(train, results, tmp_path):
    assert train(*SWEEP) == 0
    shared = tmp_path / "shared"
    with start(shared, "hydra.launcher.n_jobs=1") as sweep:
        while not list(shared.glob("cells/*.json")) and sweep.poll() is None:
            time.sleep(0.02)
        os.killpg(sweep.pid, signal.SIGKILL)
    states = {row["state"] for row in missing(shared, Store(shared).contents().keys)}
    assert states == {"missing", "not started"}

    # Two sweeps finish it at once: one through joblib's workers, and one through Submitit.
    with start(shared) as local, start(shared, "hydra/launcher=submitit_local") as cluster:
        for sweep in (local, cluster):
            lines = sweep.communicate()[1].splitlines()
            said = [line for line in lines if "%|" not in line and "Compiling" not in line]
            assert sweep.returncode == 0
            assert [line.split()[1:3] for line in said if line] == [["cells", "computed,"]]
    assert numbers(shared) == numbers(results)
    assert missing(shared, Store(shared).contents().keys) == []


FATAL = """
import os, signal, time
from pathlib import Path
from hcm.data import Source, Split, fingerprints

class Fatal(Source):
    def replicates(self):
        return [{"graph": graph} for graph in range(3)]

    def inputs(self):
        return fingerprints([Path(__file__)])

    def split(self, axes, seed):
        if (seed, axes["graph"]) == (0, 1):
            os.kill(os.getpid(), signal.SIGKILL)
        if seed > 1:
            open(f"{os.getpid()}.pid", "w").close()
            time.sleep(100)
        return Split(train=[list("abab")], test=[list("ab")])

class Study:
    name, protocol, not_settings = "mine", 1, ()

    def __init__(self, **_):
        pass

    def tasks(self, job):
        from hcm.bench import Task

        for axes in job.data.replicates():
            yield Task(axes, lambda _, a=axes: {"test": job.data.split(a, job.seed).test})
"""


def fatal_sweep(folder, seeds):
    (folder / "fatal.py").write_text(FATAL)
    mine = ["data=none", "+data._target_=fatal.Fatal", "study._target_=fatal.Study"]
    command = [sys.executable, TRAIN, "-m", f"seed={seeds}", *mine, "hydra.launcher.n_jobs=2"]
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True)


def test_a_killed_worker_fails_only_its_cell(tmp_path, results):
    with fatal_sweep(tmp_path, "0,1") as sweep:
        said = sweep.communicate()[1]
    assert sweep.returncode == 1 and "Traceback" not in said
    stored = Store(results).contents().keys
    (lost,) = missing(results, stored)
    assert len(stored) == 5 and lost["cell"].endswith("graph=1") and "killed" in lost["error"]


def test_workers_end_with_their_parent(tmp_path):
    with fatal_sweep(tmp_path, "2,3") as sweep:
        while len(marks := list(tmp_path.glob("*.pid"))) < 2 and sweep.poll() is None:
            time.sleep(0.05)
        workers = [psutil.Process(int(mark.stem)) for mark in marks]
        sweep.kill()
        sweep.communicate(timeout=60)  # which ends when no worker holds the pipe any more
    assert len(workers) == 2


def test_workers_are_dealt_to_the_visible_gpus(monkeypatch, tmp_path):
    def seen():
        (tmp_path / str(os.getpid())).touch()
        while len(list(tmp_path.iterdir())) < 3:  # so that no worker takes two jobs
            time.sleep(0.02)
        return os.environ["CUDA_VISIBLE_DEVICES"]

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2, 5,-1,7")
    with isolated_workers(lambda _: False, visible_gpus()):
        parallel = joblib.Parallel(n_jobs=3, backend="loky")
        assert sorted(parallel(joblib.delayed(seen)() for _ in range(3))) == ["2", "2", "5"]


def test_without_a_choice_the_driver_names_the_gpus(monkeypatch, tmp_path):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert visible_gpus() == []
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho GPU-a; echo GPU-b")
    (tmp_path / "nvidia-smi").chmod(0o755)
    assert visible_gpus() == ["GPU-a", "GPU-b"]


def test_sigterm_during_training_ends_the_process(python):
    code = (
        "import signal, baselines, hcm.training as t\n"
        "t.NetworkModule.on_train_batch_end = lambda *_: signal.raise_signal(signal.SIGTERM)\n"
        "baselines.LSTM().fit('abc' * 50)"
    )
    assert python("-c", code).returncode == -signal.SIGTERM


@pytest.mark.parametrize(("preset", "gpus"), [("slurm_cpu", "null"), ("slurm_gpu", "1")])
def test_slurm_presets(python, preset, gpus):
    shown = python(TRAIN, f"launcher={preset}", "--cfg", "hydra").stdout
    assert "SlurmLauncher" in shown and f"gpus_per_node: {gpus}" in shown


def test_help_loads_nothing_heavy(python):
    done = python("-X", "importtime", TRAIN, "--help")
    for file in TRAIN.parent.glob("conf/experiment/*.yaml"):
        assert re.search(rf"(?m)^  {file.stem} +\S.{{10,85}}$", done.stdout), file.stem
    assert not {"torch", "numba", "pandas"} & set(done.stderr.split())
