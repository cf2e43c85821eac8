"""`train`: the Trainer's arguments, callbacks, logs, refit, tuning and resuming."""

import signal

import lightning
import numpy as np
import pandas as pd
import pytest
import torch
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger

import baselines
import hcm
from hcm.training import SequenceDataModule, load_checkpoint, resume
from hcm.training.recipe import Recipe
from hcm.training.run import check_trainer, train
from hcm.training.tuning import Outcome, Search
from hcm.training.windows import Text

DATA = hcm.Hierarchy.random(3, seed=0).sample(700, seed=0)


def small(**options):
    tiny = {"layers": 1, "units": 12, "window": 8, "batch_size": 4, "max_steps": 12}
    return baselines.LSTM(**tiny | options)


def fitted(model=None, **arguments):
    model = small() if model is None else model
    train(model, SequenceDataModule(DATA), **arguments)
    return model


def bits(model):
    return model.surprisal(DATA[:60]).tolist()


class Watcher(lightning.Callback):
    """Notes each batch's run, targets and rate. After `last` batches it calls `then`."""

    def __init__(self, last=None, then=None):
        self.last, self.then, self.runs, self.batches = last, then, 0, []

    def on_train_start(self, *_):
        self.runs += 1

    def on_train_batch_start(self, trainer, module, batch, index):
        if len(self.batches) == self.last:
            self.then()
        rate = trainer.optimizers[0].param_groups[0]["lr"]
        self.batches.append((self.runs, set(batch[:, 1:].flatten().tolist()), rate))


def interrupt():
    raise KeyboardInterrupt


def test_train_gives_what_fit_gives():
    assert bits(fitted()) == bits(small().fit(DATA))


def test_max_steps_of_the_trainer_wins_either_way():
    for steps in (3, 17):
        fitted(trainer={"max_steps": steps}, callbacks=[watcher := Watcher()])
        assert len(watcher.batches) == steps


@pytest.mark.parametrize(
    "options",
    [
        *({"precision": p} for p in ("64-true", "bf16-mixed", "bf16-true", "16-mixed")),
        {"gradient_clip_val": 1e-7},
        {"accumulate_grad_batches": 2},
        {"max_epochs": 1},
        {"limit_train_batches": 2, "min_steps": 14},
    ],
    ids=str,
)
def test_an_argument_of_the_trainer_has_an_effect(options, tmp_path):
    model = fitted(trainer=options, checkpoint=tmp_path / "model.ckpt")
    assert bits(model) != bits(fitted())
    assert bits(model) == bits(load_checkpoint(tmp_path / "model.ckpt"))
    assert torch.backends.mkldnn.enabled


def test_determinism_is_asked_for_only_during_the_fit():
    seen = []
    watcher = Watcher(0, lambda: seen.append(torch.are_deterministic_algorithms_enabled()))
    fitted(trainer={"deterministic": True}, callbacks=[watcher])
    assert (seen, torch.are_deterministic_algorithms_enabled()) == ([True], False)


@pytest.mark.parametrize(
    "options",
    [
        {"precision": "banana"},
        {"precision": "16-true"},
        {"max_step": 3},
        {"max_steps": "many"},
        {"accumulate_grad_batches": 0},
        {"deterministic": "banana"},
        {"max_time": "soon"},
        {"devices": 2},
        {"overfit_batches": 1},
    ],
    ids=str,
)
def test_a_bad_argument_is_refused_by_name_for_any_model(options):
    for call in (
        lambda: check_trainer(options),
        lambda: fitted(trainer=options),
        lambda: fitted(hcm.RationalHCM(), trainer=options),
    ):
        with pytest.raises(hcm.InputError, match=f"trainer.{next(iter(options))}"):
            call()


def test_an_argument_that_the_data_rule_out_is_refused():
    with pytest.raises(hcm.InputError, match="val_check_interval"):
        fitted(trainer={"val_check_interval": 1000})


def test_losses_are_logged_as_they_happen_through_all_runs(tmp_path):
    logger = CSVLogger(tmp_path)
    fit = train(small(max_steps=30), SequenceDataModule(DATA), logger=logger)
    log = pd.read_csv(f"{logger.log_dir}/metrics.csv")
    assert log.step.is_monotonic_increasing and log.step.max() > 30
    assert log.train_bits.count() >= 4 and log.validation_bits.count() > 4
    assert fit.validation_bits == pytest.approx(log.validation_bits.min())


def test_callbacks_that_monitor_work_beside_a_refit(tmp_path):
    best = ModelCheckpoint(tmp_path, monitor="validation_bits")
    impatient = EarlyStopping("validation_bits", min_delta=9, patience=1)
    fitted(small(max_steps=99), callbacks=[best, impatient, watcher := Watcher()])
    assert watcher.runs == 2 and sum(run == 1 for run, _, _ in watcher.batches) == 8
    unrefitted = fitted(small(max_steps=8, refit=False))
    assert bits(load_checkpoint(best.best_model_path)) == bits(unrefitted)


def test_only_a_refit_learns_from_the_validation_data():
    model, watcher = small(max_steps=60, batch_size=16), Watcher()
    train(model, SequenceDataModule("ab" * 100 + "ac" * 8), callbacks=[watcher])
    assert {run for run, targets, _ in watcher.batches if 2 in targets} == {2}


def test_annealing_lowers_the_rate_to_zero():
    fitted(small(anneal=True, refit=False, max_steps=10), callbacks=[watcher := Watcher()])
    assert [rate for _, _, rate in watcher.batches] == pytest.approx(np.arange(10, 0, -1) / 1000)


def test_tuning_keeps_to_its_budget_and_stores_its_choice(tmp_path):
    model, watcher = small(budget=0.5, anneal=True, refit=False, max_steps=99), Watcher()
    before = model.get_params()
    fit = train(model, SequenceDataModule(DATA), callbacks=[watcher], checkpoint=tmp_path / "c")
    assert watcher.runs >= 6 and len(watcher.batches) <= 0.5 * (700 * 40_000) ** 0.5 / 32
    assert model.get_params() == before
    assert model.module.embedding.embedding_dim == model.chosen["units"]
    assert model.surprisal(DATA)[-105:].mean() == pytest.approx(fit.validation_bits, abs=0.05)
    stored = load_checkpoint(tmp_path / "c")
    assert (stored.chosen, bits(stored)) == (model.chosen, bits(model))


def test_the_search_finds_a_planted_best_in_either_direction():
    wanted = {"units": 48, "learning_rate": 0.04, "window": 16, "weight_decay": 1.5}
    start, trials = baselines.LSTM(units=72)._tunable(), []

    def run(settings, recipe, from_best):
        loss = sum(abs(np.log(settings[name] / value)) for name, value in wanted.items())
        trials.append((loss, settings))
        return Outcome(loss, train_bits=0, best_step=10, steps=20, cut_short=False)

    text = Text.of(np.append(np.zeros(40_000, int), -1))
    Search(Recipe.of(vars(baselines.LSTM(budget=30))), text, run).tune(start)
    best = min(trials, key=lambda trial: trial[0])[1]
    assert {name: best[name] for name in wanted} == wanted


@pytest.mark.parametrize(("symbols", "grows"), [(30_000, True), (90_000, False)])
def test_on_large_data_a_slight_gain_does_not_pay_for_a_larger_network(symbols, grows):
    trials = []

    def run(settings, recipe, from_best):
        trials.append(settings["units"])
        return Outcome(2 - settings["units"] / 1e5, 2, recipe.max_steps, recipe.max_steps, False)

    model, text = baselines.LSTM(budget=24), Text.of(np.append(np.zeros(symbols, int), -1))
    Search(model._recipe(), text, run).tune(model._tunable())
    assert (trials[-1] > model.units) == grows


@pytest.mark.parametrize(
    ("options", "stops"),
    [
        ({"dropout": 0.3, "max_steps": 24}, [6, 9, 12]),
        ({"budget": 0.3, "anneal": True, "max_steps": 99}, [20, 25]),
        ({"epochs": 2, "batch_size": 99, "carry_state": True}, [3, 7]),
    ],
    ids=["refit", "tuned", "epochs"],
)
def test_an_interrupted_fit_resumes_to_the_same_numbers(options, stops, tmp_path, monkeypatch):
    handler = signal.getsignal(signal.SIGINT)
    expected = fitted(small(**options), callbacks=[whole := Watcher()])
    monkeypatch.setattr(resume, "SAVE_SECONDS", 0)
    path = tmp_path / "resume.ckpt"
    for stop in stops:
        with pytest.raises(KeyboardInterrupt):
            fitted(small(**options), resume=path, callbacks=[Watcher(stop, interrupt)])
    model = fitted(small(**options), resume=path, callbacks=[rest := Watcher()])
    assert bits(model) == bits(expected)
    assert len(rest.batches) <= len(whole.batches) - sum(stops) + 2 * len(stops)
    assert not path.exists()
    assert signal.getsignal(signal.SIGINT) is handler


def test_the_file_of_another_fit_is_not_resumed(tmp_path, monkeypatch):
    monkeypatch.setattr(resume, "SAVE_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        fitted(small(seed=1), resume=tmp_path / "file", callbacks=[Watcher(6, interrupt)])
    assert bits(fitted(resume=tmp_path / "file")) == bits(fitted())


@pytest.mark.parametrize("handler", [signal.SIG_IGN, lambda *_: None], ids=["ignored", "submitit"])
def test_a_fit_goes_on_where_sigterm_is_ignored(handler):
    before = signal.signal(signal.SIGTERM, handler)
    try:
        model = fitted(callbacks=[Watcher(2, lambda: signal.raise_signal(signal.SIGTERM))])
    finally:
        signal.signal(signal.SIGTERM, before)
    assert bits(model) == bits(fitted())


def test_a_learner_stays_on_the_cpu_beside_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    fit = train(model := hcm.RationalHCM(), SequenceDataModule(DATA), device="gpu")
    assert model.chunks and fit.validation_bits is None
