"""The commands as users run them, in processes of their own."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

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
            said = [line for line in sweep.communicate()[1].splitlines() if "%|" not in line]
            assert sweep.returncode == 0
            assert [line.split()[1:3] for line in said if line] == [["cells", "computed,"]]
    assert numbers(shared) == numbers(results)
    assert missing(shared, Store(shared).contents().keys) == []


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
    assert "experiment=quick" in done.stdout
    assert not {"torch", "numba", "pandas"} & set(done.stderr.split())
