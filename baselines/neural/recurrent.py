"""Recurrent networks."""

from typing import Any

import torch
from torch import nn

from baselines.neural.network import LayeredNetwork
from hcm.training.recipe import with_options


class RecurrentModule(nn.Module):
    """Embedding, recurrent layers, readout. Each layer is a module, so that hooks reach it."""

    def __init__(self, kind: Any, symbols: int, units: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.embedding = nn.Embedding(symbols + 1, units)  # row 0 is the start of a sequence
        self.layers = nn.ModuleList(kind(units, units, batch_first=True) for _ in range(layers))
        self.dropout = nn.Dropout(dropout)
        self.readout = nn.Linear(units, symbols)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy's weights lie scattered, and cuDNN wants them in one block."""
        super().__setstate__(state)
        for layer in self.layers:
            layer.flatten_parameters()  # type: ignore[operator]

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.step(inputs)[0]

    def step(
        self, inputs: torch.Tensor, state: list[Any] | None = None
    ) -> tuple[torch.Tensor, list[Any]]:
        """The logits, and the state that continues these sequences in the next call."""
        hidden, after = self.embedding(inputs + 1), []
        single = len(self.layers) == 1  # dropout comes between layers, or round a single one
        for i, layer in enumerate(self.layers):
            if i > 0 or single:
                hidden = self.dropout(hidden)
            hidden, last = layer(hidden, state[i] if state else None)
            after.append(last)
        return self.readout(self.dropout(hidden) if single else hidden), after


class LSTM(LayeredNetwork):
    """The paper's "RNN": by default 3 layers of 40 units, trained well."""

    def _new_module(self, symbols: int) -> nn.Module:
        return RecurrentModule(nn.LSTM, symbols, self.units, self.layers, self.dropout)


@with_options
class GRU(LayeredNetwork):
    """Gated recurrent units, as many weights as `LSTM`."""

    layers: int = 1
    units: int = 80
    weight_decay: float = 1.0

    def _new_module(self, symbols: int) -> nn.Module:
        return RecurrentModule(nn.GRU, symbols, self.units, self.layers, self.dropout)


@with_options
class ElmanRNN(LayeredNetwork):
    """Plain recurrence with tanh, as many weights as `LSTM`."""

    layers: int = 1
    units: int = 138
    learning_rate: float = 0.003

    def _new_module(self, symbols: int) -> nn.Module:
        return RecurrentModule(nn.RNN, symbols, self.units, self.layers, self.dropout)
