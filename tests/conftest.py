import gc
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

# No test reaches the network, and none competes for threads.
os.environ.update(WANDB_MODE="offline", WANDB_ERROR_REPORTING="false", OMP_NUM_THREADS="1")
os.environ.setdefault("HCM_DATA", "no such folder")  # while it is set, nothing is downloaded

settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=40, suppress_health_check=HealthCheck
)
settings.load_profile("quick")

ROOT = Path(__file__).parents[1]

# By default, a tenth of the time goes on searching the objects of torch and numba for cycles.
gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session")
def public_data():
    """public_data("brent/br-phono.txt") is that file under HCM_DATA, or skips the test."""

    def find(name):
        path = Path(os.environ.get("HCM_DATA", "")) / name
        if not (os.environ.get("HCM_DATA") and path.exists()):
            pytest.skip(f"needs {name} in the folder that HCM_DATA names")
        return path.resolve()

    return find


def _in_process(command, results, *overrides):
    from hcm import cli

    arguments = [f"hcm-{command}", *map(str, overrides), f"results='{results}'"]
    if command == "train":
        arguments.append("hydra/launcher=basic")
    with mock.patch.object(sys, "argv", arguments), pytest.raises(SystemExit) as stop:
        getattr(cli, command)()
    return stop.value.code


@pytest.fixture
def results(tmp_path):
    return tmp_path / "results"


@pytest.fixture
def train(results):
    """train("model=hcm", ...) runs the command in this process, and returns its exit status."""
    return lambda *overrides: _in_process("train", results, *overrides)


@pytest.fixture
def evaluate(results):
    return lambda *overrides: _in_process("evaluate", results, *overrides)


@pytest.fixture
def run_experiment(train, evaluate, results):
    """Train and report, expecting both to succeed. Returns the report's folder."""

    def run(*overrides):
        assert train(*overrides) == 0
        assert evaluate() == 0
        return results / "report"

    return run


@pytest.fixture(scope="session")
def python():
    """python("train.py", ...) runs a new interpreter in the repository's root."""

    def run(*arguments, cwd=ROOT, **options):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=cwd, capture_output=True, text=True, **options)

    return run
