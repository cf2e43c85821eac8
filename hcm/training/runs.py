"""The runs that make up a network's fit: one, or the trials of tuning, and then a refit."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from lightning.pytorch.callbacks import EarlyStopping
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from hcm.core.errors import InputError
from hcm.core.storage import StrPath, digest
from hcm.training.data import SequenceDataModule, held_out, loaders
from hcm.training.devices import seed_torch
from hcm.training.network import NetworkModule
from hcm.training.recipe import Recipe
from hcm.training.resume import Record, ResumeFile
from hcm.training.trainer import Stopwatch, TrainerSetup, is_at_limit, without_monitors
from hcm.training.tuning import Outcome, Search, Settings
from hcm.training.windows import Text

LEAST_HELD = 0.03  # a smaller share of the data is not worth a refit
_LEAST_STEPS = 40  # at first a deep network can idle at the unigram's loss, so it gets this long


class Finished(NamedTuple):
    chosen: Settings
    recipe: Recipe
    outcome: Outcome


class Runs:
    """Fits a network from scratch.

    The search depends on nothing but its trials' outcomes. So a fit that resumes starts it again,
    and is handed the saved outcomes until it comes to the run that was interrupted.
    """

    def __init__(
        self, model: Any, data: SequenceDataModule, setup: TrainerSetup, resume: StrPath | None
    ) -> None:
        self._model, self._data, self._setup = model, data, setup
        self._text = Text.of(model._prepare(data.data, data.alphabet, {}))
        self._finished: list[Finished] = []
        stoppers = [each for each in setup.callbacks if isinstance(each, EarlyStopping)]
        self._stoppers = [(each, each.state_dict()) for each in stoppers]
        self.file = None if resume is None else ResumeFile(resume)
        identity = self._identity() if self.file else ""
        saved = self.file.read(identity) if self.file else None
        self.record = saved or Record(identity)
        self._interrupted = self.file.path if self.file and saved else None
        self.watch = Stopwatch(self.record.seconds)

    def fit(self) -> float | None:
        """Returns the best validation bits. `trainer` is then the last run's, and has the model."""
        recipe = self._model._recipe()
        if self._setup.options.get("max_steps", -1) > 0:
            recipe = replace(recipe, max_steps=self._setup.options["max_steps"])
        if recipe.budget is None:
            self._run({}, recipe, from_best=False)
        else:
            Search(recipe, self._text, self._run).tune(self._model._tunable())
        chosen, recipe, outcome = self._best()
        size = self._text.size
        is_worth_it = held_out(size, recipe) >= LEAST_HELD * size and outcome.best_step
        if recipe.refit and is_worth_it and not outcome.cut_short:
            self._run(chosen, self._refit(recipe, outcome), from_best=True)
            self._model._before_refit = self.record.best_weights
        elif len(self._finished) > 1:  # the model holds the last trial, which need not be the best
            self._start(chosen, from_best=True)
            self.trainer.lightning_module.network = self._model._network()
        return outcome.bits

    def _refit(self, recipe: Recipe, best: Outcome) -> Recipe:
        """A short, gentle run on all the data, from the best weights.

        Starting afresh for as many passes took twice as long and was no better, since nothing then
        tells when a deep network has left its first plateau.
        """
        one_pass = self._text.size / (recipe.batch_size * self._text.mean_window(recipe.window))
        steps = min(max(best.best_step / 4, 2 * one_pass), recipe.max_steps / 4)
        return replace(
            recipe,
            validation=0,
            budget=None,
            anneal=True,
            max_steps=math.ceil(steps),
            learning_rate=recipe.learning_rate / (4 if recipe.anneal else 2),
        )

    def _start(self, chosen: Settings, *, from_best: bool) -> None:
        self._model._prepare(self._data.data, self._data.alphabet, chosen)
        if from_best:
            self._model._network().load_state_dict(self.record.best_weights)

    def _best(self) -> Finished:
        return min(self._finished, key=lambda run: run.outcome.loss)

    def _run(self, chosen: Settings, recipe: Recipe, from_best: bool) -> Outcome:
        saved, number = self.record.outcomes, len(self._finished)
        if number < len(saved):
            outcome = Outcome(**saved[number])
        else:
            if number or chosen:  # or else the network that was first prepared is still fresh
                self._start(chosen, from_best=from_best)
            outcome = self._train(recipe)
            saved.append(asdict(outcome))
            if not number or outcome.loss < self._best().outcome.loss:
                self.record.best_weights = self._model._network().state_dict()
        self._finished.append(Finished(chosen, recipe, outcome))
        return outcome

    def _train(self, recipe: Recipe) -> Outcome:
        steps_before = sum(run.outcome.steps for run in self._finished)
        module = _Run(self._model, recipe.for_size(self._text.size), steps_before, self)
        training, validation = loaders(self._text, recipe)
        self.trainer = trainer = self._setup.new([self.watch, *self._callbacks(bool(validation))])
        interrupted, self._interrupted = self._interrupted, None
        try:
            trainer.fit(module, training, validation, ckpt_path=interrupted, weights_only=True)
        except (MisconfigurationException, ValueError) as error:
            if module.started or isinstance(error, InputError):
                raise
            raise self._setup.refusal(error) from error
        progress = module.progress
        return Outcome(
            bits=progress.best_loss / math.log(2) if progress.best_step else None,
            train_bits=progress.train_loss / math.log(2),
            best_step=progress.best_step,
            steps=progress.steps,
            cut_short=is_at_limit(trainer),
        )

    def _callbacks(self, validates: bool) -> Sequence[Any]:
        """The user's. Those that stop a run early forget the runs before it."""
        for stopper, fresh in self._stoppers:
            stopper.load_state_dict(fresh)
        return self._setup.callbacks if validates else without_monitors(self._setup.callbacks)

    def _identity(self) -> str:
        data = hashlib.sha256(self._text.codes.tobytes()).hexdigest()
        return digest(
            [repr(self._model), repr(self._setup.options), repr(self._model.alphabet), data]
        )


class _Run(NetworkModule):
    """One run, whose recipe and loaders are given. The recipe also says when it stops."""

    def __init__(self, model: Any, recipe: Recipe, steps_before: int, runs: Runs) -> None:
        super().__init__(model)
        self.recipe, self.network, self.started = recipe, model._network(), False
        self._offset, self._runs = steps_before, runs
        self._seed = int(np.random.default_rng(recipe.seed).integers(2**62))

    def setup(self, stage: str) -> None:
        """Nothing is left to set up."""

    def on_train_batch_start(self, batch: torch.Tensor, batch_index: int) -> None:
        """Dropout is seeded by the step, so that a resumed run draws the same."""
        self.started = True
        seed_torch(self._seed + self.current_epoch * 2**32 + batch_index, self.device)

    def _planned_steps(self) -> float:
        return min(super()._planned_steps(), self.recipe.max_steps)

    def _is_last_step(self) -> bool:
        is_done = self.recipe.epochs is None and self.global_step >= self.recipe.max_steps
        return is_done or super()._is_last_step()

    def on_train_epoch_end(self) -> None:
        if self.current_epoch + 1 == self.recipe.epochs:
            self.trainer.should_stop = True

    def on_validation_epoch_end(self) -> None:
        super().on_validation_epoch_end()
        if self.progress.waited >= self.recipe.patience and self.global_step >= _LEAST_STEPS:
            self.trainer.should_stop = True

    def _after_step(self) -> None:
        super()._after_step()
        file, trainer = self._runs.file, self.trainer
        # Saved inside an epoch, no validation or decision to stop is pending.
        if file and file.is_due() and not (trainer.is_last_batch or trainer.should_stop):
            file.save(trainer)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        if self._fitting:
            checkpoint["record"] = vars(self._runs.record) | {"seconds": self._runs.watch.lap()}

    def log(self, name: str, value: Any, *args: Any, **options: Any) -> None:
        """Count steps on from the earlier runs, so that a logger's curves do not fold back."""
        super().log(name, value, *args, **options)
        if self._offset and self.trainer.loggers:
            super().log("step", float(self._offset + self.global_step))
