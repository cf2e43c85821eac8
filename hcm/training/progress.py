"""What one run of training remembers: a running average of the weights, and its best moment."""

import copy
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn


@dataclass
class Progress:
    """All fields are plain, so that `vars` of it can go into a checkpoint.

    The average has the calm of a low learning rate, without the extra steps. It is swapped into the
    network itself, not kept in a copy. So buffers, such as BatchNorm's, stay with their weights,
    and a recurrent layer's weights stay in the one block of memory that cuDNN wants.
    """

    average: list[torch.Tensor]
    steps: int = 0
    train_loss: float = 0.0  # nats, averaged as the weights are
    best_loss: float = math.inf  # on validation data
    best_step: int = 0
    best_weights: dict[str, Any] | None = None
    waited: int = 0  # validations since the last that renewed patience
    carried: Any = None  # the recurrent state, with `carry_state`

    @classmethod
    def of(cls, network: nn.Module) -> "Progress":
        return cls([weight.detach().clone() for weight in network.parameters()])

    @torch.no_grad()
    def update(self, network: nn.Module, loss: float, span: float) -> None:
        """Count a step, and average over about the last `span` of them."""
        self.steps += 1
        share = 1 / min(span, self.steps)
        self.train_loss += share * (loss - self.train_loss)
        for mean, weight in zip(self.average, network.parameters(), strict=True):
            mean.lerp_(weight, share)

    @torch.no_grad()
    def swap(self, network: nn.Module) -> None:
        """Exchange the network's weights and the average."""
        for mean, weight in zip(self.average, network.parameters(), strict=True):
            kept = weight.clone()
            weight.copy_(mean)
            mean.copy_(kept)

    @contextmanager
    def swapped(self, network: nn.Module) -> Iterator[None]:
        self.swap(network)
        try:
            yield
        finally:
            self.swap(network)

    def record(self, network: nn.Module, loss: float, least_gain: float) -> None:
        """Note a validation of the network's present weights."""
        self.waited = 0 if loss < self.best_loss - least_gain else self.waited + 1
        if loss < self.best_loss:
            self.best_loss, self.best_step = loss, self.steps
            self.best_weights = copy.deepcopy(network.state_dict())

    def finish(self, network: nn.Module) -> None:
        """Leave the network with the weights that validated best, or else with the average."""
        if self.best_weights is None:
            self.swap(network)
        else:
            network.load_state_dict(self.best_weights)
