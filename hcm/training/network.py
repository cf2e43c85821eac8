"""The one training loop of networks."""

import copy
import dataclasses
import math
from typing import Any, Protocol, runtime_checkable

import numpy as np
import torch
from torch import nn

from hcm.core.alphabet import END
from hcm.core.errors import InputError
from hcm.training.checkpoint import ModelModule
from hcm.training.data import SequenceDataModule
from hcm.training.recipe import Recipe, window_loss
from hcm.training.windows import Text

_LEAST_STEPS = 40
_SMALL_DATA = 3000  # steps: with more, the data take over the work of weight decay
_PROGRESS = 1e-3  # nats: a smaller gain in validation loss does not renew patience


@runtime_checkable
class Trainable(Protocol):
    """A model that `NetworkModule` can train. It also has a `module`, once it is prepared."""

    def _recipe(self) -> Recipe: ...

    def _prepare(self, data: Any, alphabet: Any) -> np.ndarray:
        """Build a fresh `module` for the data. Return its codes, with END after each sequence."""


class NetworkModule(ModelModule):
    """Trains a network by its recipe, and leaves it with the weights that validated best.

    What is validated is a running average of the weights over about half an epoch. It has the
    calm of a low learning rate, without the extra steps.

    With a `SequenceDataModule` the network is built anew for the data. Any other loader must yield
    (batch, time) tensors of indices into `model.alphabet`, for a model that already has a `module`.
    """

    def __init__(self, model: Any = None) -> None:
        super().__init__(model)
        self._best_loss, self._waited = math.inf, 0
        self._averaged: list[nn.Module] = []  # in a list, to keep it out of checkpoints
        self._best_weights: dict[str, torch.Tensor] | None = None
        self._validated = [0.0, 0.0]  # nats and targets

    def setup(self, stage: str) -> None:
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        self._recipe: Recipe = self.model._recipe()
        if stage == "fit" and isinstance(data, SequenceDataModule):
            codes = self.model._prepare(data.data, data.alphabet)
            data.serve_windows(Text.of(codes), self._recipe)
            decay = self._recipe.weight_decay * min(1, math.sqrt(_SMALL_DATA / len(codes)))
            self._recipe = dataclasses.replace(self._recipe, weight_decay=decay)
        try:
            self.network: nn.Module = self.model.module
        except InputError as error:
            raise InputError("with your own loader, call model.build(alphabet) first") from error

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if self.model is None:
            super().set_extra_state(checkpoint["state_dict"]["_extra_state"])
        self.network = self.model.module

    def set_extra_state(self, state: dict[str, Any] | None) -> None:
        """The weights arrive through `network`, and the rest in `on_load_checkpoint`."""

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.model.module(inputs)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self._recipe.optimizer(self.network)

    def on_train_start(self) -> None:
        self._best_loss, self._waited, self._best_weights = math.inf, 0, None
        if self._recipe.epochs is None:
            self._averaged = [copy.deepcopy(self.network).eval()]
        self.network.train()

    def training_step(self, batch: torch.Tensor, batch_index: int) -> torch.Tensor:
        if self._recipe.epochs is None and self.global_step + 1 >= self._recipe.max_steps:
            self.trainer.should_stop = True
        return window_loss(self.network, batch)

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        self._recipe.clip_gradients(self.network)

    @torch.no_grad()
    def on_train_batch_end(self, *_: Any) -> None:
        if not self._averaged:
            return
        share = 1 / min(max(self.trainer.num_training_batches / 2, 1), self.global_step or 1, 100)
        for mean, now in zip(
            self._averaged[0].parameters(), self.network.parameters(), strict=True
        ):
            mean.lerp_(now, share)

    def on_train_epoch_end(self) -> None:
        if self.current_epoch + 1 == self._recipe.epochs:
            self.trainer.should_stop = True

    def validation_step(self, batch: torch.Tensor, batch_index: int) -> None:
        network = self._averaged[0] if self._averaged else self.network
        self._validated[0] += float(window_loss(network, batch, "sum"))
        self._validated[1] += int((batch[:, 1:] != END).sum())

    def on_validation_epoch_end(self) -> None:
        loss, self._validated = self._validated[0] / self._validated[1], [0.0, 0.0]
        self.log("validation_bits", loss / math.log(2))
        if not self._averaged:  # a sanity check, `Trainer.validate`, or a set number of epochs
            return
        self._waited = 0 if loss < self._best_loss - _PROGRESS else self._waited + 1
        if loss < self._best_loss:
            self._best_loss, self._best_weights = (
                loss,
                copy.deepcopy(self._averaged[0].state_dict()),
            )
        # At first a deep network can idle at the unigram's loss, so it gets time to leave that.
        if self._waited >= self._recipe.patience and self.global_step >= _LEAST_STEPS:
            self.trainer.should_stop = True

    def on_train_end(self) -> None:
        self._averaged = []
        if self._best_weights is not None:
            self.network.load_state_dict(self._best_weights)

    def on_fit_end(self) -> None:
        self.network.to(self.trainer.strategy.root_device).eval()  # Lightning moved it to the CPU
