"""The one training loop of networks."""

import copy
import math
import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any, Protocol, runtime_checkable

import numpy as np
import torch
from lightning.fabric.utilities import move_data_to_device
from torch import nn
from torch.optim.lr_scheduler import LambdaLR

from hcm.core.alphabet import END
from hcm.core.errors import InputError
from hcm.training.checkpoint import ModelModule
from hcm.training.data import SequenceDataModule, WholeData
from hcm.training.progress import Progress
from hcm.training.recipe import (
    Recipe,
    annealed,
    count_targets,
    summed_nats,
    window_loss,
    window_nats,
)
from hcm.training.windows import RandomWindows, Text, Windows

_LEAST_GAIN = 1e-3  # nats: a smaller gain in validation loss does not renew patience
_OVERFITTED = 5e-3  # nats: annealing gains late, so only a rise of this much uses up its patience
_LONGEST_AVERAGE = 100  # steps


@runtime_checkable
class Trainable(Protocol):
    """A model that `NetworkModule` can train. Its codes have END after each sequence.

    The methods are hooks, as `SequenceModel._fit` is: a network fills them in, and this package
    calls them. Their underscore keeps them out of the network's public names.
    """

    chosen: dict[str, Any]  # by tuning
    _before_refit: dict[str, Any] | None  # the weights that have not seen the validation data

    def _recipe(self) -> Recipe:
        """Its settings for training, with those that tuning chose."""

    def _tunable(self) -> dict[str, Any]:
        """The settings that tuning may change, as the user gave them."""

    def _prepare(self, data: Any, alphabet: Any, chosen: Mapping[str, Any]) -> np.ndarray:
        """Build a fresh network for the data, with `chosen` settings. Return the data's codes."""

    def _codes(self, data: Any, alphabet: Any) -> np.ndarray:
        """The codes of more data for the network that it has."""

    def _network(self) -> nn.Module | None:
        """From codes to logits. None until the model is fitted or built."""

    def _verify(self) -> None:
        """Raise an InputError if the trained network must not be used."""


class NetworkModule(ModelModule):
    """Trains a network until the Trainer stops, and leaves it with the weights that validated best.

    What is validated, and what a checkpoint's model has, is a running average of the weights over
    about half an epoch. `train_bits`, `validation_bits` and `test_bits` are logged.

    A model that is fitted or built is trained further. Any other is first built for the data of a
    `SequenceDataModule`. Other loaders yield (batch, time) indices into `model.alphabet`.
    """

    def __init__(self, model: Any = None) -> None:
        super().__init__(model)
        self.progress = Progress([])  # of the latest fit
        self._fitting = False  # unlike the Trainer's flag, false while lr_find takes its steps
        self._resumed: dict[str, Any] | None = None  # a checkpoint's progress
        self._place: dict[str, int] | None = None  # and where its loader was
        self._nats, self._targets = 0.0, 0

    @property
    def learning_rate(self) -> float:
        """The model's. Lightning's `lr_find` sets it."""
        return self.model._recipe().learning_rate

    @learning_rate.setter
    def learning_rate(self, rate: float) -> None:
        self.model.learning_rate = rate
        self.model.chosen.pop("learning_rate", None)

    def setup(self, stage: str) -> None:
        data, model = self.trainer.datamodule, self.model  # type: ignore[attr-defined]
        ours, fresh = isinstance(data, SequenceDataModule), model._network() is None
        if fresh and stage != "fit":
            raise InputError(f"this {type(model).__name__} is not fitted: call fit first")
        if fresh and not ours:
            raise InputError("with your own loader, call model.build(alphabet) first")
        self.recipe: Recipe = model._recipe()
        if fresh and self.recipe.budget is not None:
            warnings.warn("your Trainer makes one run: only fit spends the budget", stacklevel=2)
        if ours and stage != "test":
            read = partial(model._prepare, chosen={}) if fresh else model._codes
            text = Text.of(read(data.data, data.alphabet))
            self.recipe = self.recipe.for_size(text.size)
            data.serve_windows(text, self.recipe)
        self.network: nn.Module = model._network().train(stage == "fit")
        self._resumed, self._place, self._fitting = None, None, False

    def teardown(self, stage: str) -> None:
        """Undo what Lightning did to the network: it moved it to the CPU, and may have cast it."""
        dtype = torch.float32 if self.trainer.precision != "32-true" else None
        self.network.to(self.trainer.strategy.root_device, dtype).eval()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if self._fitting:
            with self.progress.swapped(self.network):
                checkpoint["state_dict"] = copy.deepcopy(self.state_dict())
                checkpoint["progress"] = copy.deepcopy(vars(self.progress))
            if isinstance(loader := self.trainer.train_dataloader, Windows):
                checkpoint["windows"] = loader.place()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if self.model is None:
            super().set_extra_state(checkpoint["state_dict"]["_extra_state"])
        self.network, self._resumed = self.model._network(), checkpoint.get("progress")
        self._place = checkpoint.get("windows")

    def set_extra_state(self, state: dict[str, Any] | None) -> None:
        """The weights arrive through `network`, and the rest in `on_load_checkpoint`."""

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.model._network()(inputs)

    def configure_optimizers(self) -> Any:
        # A fused optimiser unscales mixed precision's gradients only after they were clipped.
        optimizer = self.recipe.optimizer(self.network, fused=self.trainer.precision == "32-true")
        if not self.recipe.anneal:
            return optimizer
        schedule = LambdaLR(optimizer, lambda step: annealed(step, self._planned_steps()))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def _planned_steps(self) -> float:
        """Lightning's own estimate would start the loader before a resumed fit has restored it."""
        trainer = self.trainer
        per_epoch = trainer.num_training_batches / trainer.accumulate_grad_batches
        limits = [trainer.max_steps, (trainer.max_epochs or -1) * per_epoch]
        return min((limit for limit in limits if limit > 0), default=self.recipe.max_steps)

    def on_fit_start(self) -> None:
        self._fitting = True
        if self._resumed is None:
            self.progress = Progress.of(self.network)
        else:
            self.progress = Progress(**move_data_to_device(self._resumed, self.device))
            self.progress.swap(self.network)
        self._last_seen = self.global_step

    def on_train_start(self) -> None:
        self.network.train()
        if self._place and isinstance(loader := self.trainer.train_dataloader, Windows):
            loader.seek(self._place)
        if not self._fitting:  # lr_find would run out of our short epochs
            self._max_epochs, self.trainer.fit_loop.max_epochs = self.trainer.max_epochs, -1

    def training_step(self, batch: torch.Tensor, batch_index: int) -> torch.Tensor:
        if self.recipe.carry_state and self._fitting:
            nats = loss = self._carried_nats(batch)
        else:
            nats, loss = window_loss(self.network, batch)
        targets = max(count_targets(batch), 1)
        self._loss = nats.item() / targets
        # Dividing by this batch's own count would favour the symbols of short windows.
        loader = self.trainer.train_dataloader
        if isinstance(loader, RandomWindows):
            return loss / (loader.mean_targets * batch[0, 0].numel())
        return loss / targets

    def _carried_nats(self, batch: torch.Tensor) -> torch.Tensor:
        """Recur down the columns of a batch, and on into the next, as without `batch_first`."""
        missing = self.recipe.window + 1 - batch.shape[1]
        columns = nn.functional.pad(batch, (0, missing), value=END).T
        logits, state = self.network.step(columns[:-1], self.progress.carried)  # type: ignore[operator]
        self.progress.carried = _detached(state)
        return summed_nats(logits, columns[1:])

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        if self.trainer.gradient_clip_val is None:
            self.recipe.clip_gradients(self.network)

    def on_train_batch_end(self, *_: Any) -> None:
        if self._fitting and self.global_step > self._last_seen:  # not while gradients accumulate
            self._last_seen = self.global_step
            self._after_step()

    def _after_step(self) -> None:
        span = min(max(self.trainer.num_training_batches / 2, 1), _LONGEST_AVERAGE)
        self.progress.update(self.network, self._loss, span if self.recipe.epochs is None else 1)
        if self._is_last_step():
            self.trainer.should_stop = True  # unlike the Trainer's own limit, this validates again
        # Logging takes a tenth of a small network's step, so it is done only when someone may look.
        every = self.trainer.log_every_n_steps  # type: ignore[attr-defined]
        is_written = every and self.global_step % every == 0 and self.trainer.loggers
        if is_written or self.trainer.is_last_batch or self.trainer.should_stop:
            self.log("train_bits", self._loss / math.log(2), prog_bar=True, batch_size=1)

    def _is_last_step(self) -> bool:
        return self.global_step == self.trainer.max_steps

    def on_validation_epoch_start(self) -> None:
        if self._fitting:
            self.progress.swap(self.network)

    def validation_step(self, batch: torch.Tensor | WholeData, batch_index: int) -> None:
        self._score(batch)

    def on_validation_epoch_end(self) -> None:
        loss = self._log_bits("validation_bits")
        if not self._fitting:
            return
        if self.recipe.epochs is None and not self.trainer.sanity_checking:
            gain = -_OVERFITTED if self.recipe.anneal else _LEAST_GAIN
            self.progress.record(self.network, loss, gain)
        self.progress.swap(self.network)

    def test_step(self, batch: torch.Tensor | WholeData, batch_index: int) -> None:
        self._score(batch)

    def on_test_epoch_end(self) -> None:
        self._log_bits("test_bits")

    def on_train_end(self) -> None:
        if self._fitting:
            self.progress.finish(self.network)
        else:
            self.trainer.fit_loop.max_epochs = self._max_epochs
        self._fitting = False

    def on_fit_end(self) -> None:
        if self._fitting:  # Lightning skips that hook if no step was left to take
            self.on_train_end()
        self.model._verify()

    def _score(self, batch: torch.Tensor | WholeData) -> None:
        if isinstance(batch, WholeData):
            self._nats, self._targets = -self.model.score(batch.data) * math.log(2), 1
        else:
            self._nats += float(window_nats(self.network, batch))
            self._targets += count_targets(batch)

    def _log_bits(self, name: str) -> float:
        """Log the mean loss of the batches scored since the last call, and return it in nats."""
        loss, self._nats, self._targets = self._nats / self._targets, 0.0, 0
        self.log(name, loss / math.log(2), prog_bar=True, batch_size=1)
        return loss


def _detached(state: Any) -> Any:
    return state.detach() if isinstance(state, torch.Tensor) else type(state)(map(_detached, state))
