"""`trainer`, `callbacks` and `logger` reach Lightning, and a job gives a sweeper its score."""

import time
from functools import partial

import numba
import pandas as pd
import pytest
import torch
import yaml

import hcm
from hcm.bench import Job
from hcm.bench.logbook import open_logbook
from hcm.results.runs import About
from hcm.results.store import Store
from hcm.training import LearnerModule

SMALL = ("data.length=300", "data.graphs=1", "data.test_length=100", "study.kl_sample=100")
TINY = (*SMALL, "model=rnn", "model.units=4", "model.layers=1", "model.max_steps=30")


def rows(results):
    return {cell.key: cell.result["rows"][0] for cell in Store(results).contents().cells}


def test_what_changes_numbers_makes_another_cell(train, results):
    assert train(*TINY) == 0
    assert train(*TINY, "trainer.log_every_n_steps=1", "callbacks=learning_rate") == 0
    assert len(rows(results)) == 1
    assert train(*TINY, "trainer.max_steps=2") == 0
    assert train(*TINY, "+trainer.precision=bf16-mixed") == 0
    assert train(*TINY, "callbacks=early_stopping", "callbacks.early_stopping.min_delta=9") == 0
    assert len({row["bits"] for row in rows(results).values()}) == 4


def test_losses_are_logged_to_files(train, results):
    assert train(*TINY, "logger=csv", "callbacks=learning_rate") == 0
    (path,) = results.glob("logs/rnn/*/metrics.csv")
    losses, (row,) = pd.read_csv(path), rows(results).values()
    assert losses.train_bits.count() > 1 and any(name.startswith("lr-") for name in losses)
    assert losses.validation_bits.min() == pytest.approx(row["validation_bits"], abs=1e-4)
    assert train(*TINY, "logger=tensorboard", "seed=1") == 0
    assert any(b"validation_bits" in p.read_bytes() for p in results.glob("logs/rnn/*/events.*"))


def test_a_log_folder_has_a_name_that_windows_allows(tmp_path):
    config, swept = {"model_name": "rnn"}, ["data.path=a/*.txt", 'x=<"b|c?\\:>.']
    about = About(differences=swept, sweep="", number=0, config=config, has_own_data=True)
    with open_logbook(partial(lambda name: name), about) as logbook:
        assert logbook.for_fit("cell") == "rnn data.path=a__.txt x=__b_c_____"


def test_the_checkpoint_of_a_learner_is_lightnings(train, results):
    assert train(*SMALL) == 0
    (path,) = results.glob("checkpoints/*.ckpt")
    assert torch.load(path, weights_only=True)["global_step"] == 1
    chunks = LearnerModule.load_from_checkpoint(path).model.chunks
    (row,) = rows(results).values()
    assert sum(len(chunk.symbols) > 1 for chunk in chunks) == row["chunks"] > 0


def test_validation_bits_do_not_depend_on_the_test_data(train, results):
    assert train("-m", *SMALL, "data.test_length=50,100") == 0
    one, other = rows(results).values()
    assert one["validation_bits"] == other["validation_bits"] > 0 and one["bits"] != other["bits"]


def test_optuna_searches_by_validation_bits(train, results, capsys):
    search = ["hydra/sweeper=optuna", "hydra.sweeper.n_trials=4", "hydra.sweeper.sampler.seed=0"]
    assert train("-m", *SMALL, *search, "model.alpha=tag(log,interval(1e-30,0.5))") == 0
    (path,) = results.glob("runs/*/optimization_results.yaml")
    found = [row["validation_bits"] for row in rows(results).values()]
    assert len(found) == 4 and yaml.safe_load(path.read_text())["best_value"] == min(found)
    assert "came with model.alpha=" in capsys.readouterr().err


def test_compiling_is_not_fitting(tmp_path):
    def compile_something():
        began = time.process_time()
        numba.njit(lambda n: abs(n))(3)
        return time.process_time() - began

    class Compiles(hcm.SequenceModel):
        _predict_proba = _restore = None

        def _fit(self, corpus):
            self.seconds = compile_something()

        def _state(self):
            return {"seconds": compile_something()}

    model = Compiles()
    job = Job(model_name="m", model_factory=partial(Compiles), data=None, seed=0, results=tmp_path)
    fitted = job.fit(model, "abab", checkpoint="key")
    assert 0 < fitted["fit_cpu_seconds"] < model.seconds
