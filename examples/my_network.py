"""A plain PyTorch module for `baselines.TorchModel`: causal convolutions with BatchNorm."""

import torch
from torch import nn


class Convolutions(nn.Module):
    """From (batch, time) indices to (batch, time, symbols) logits of the next symbol."""

    def __init__(self, symbols: int, units: int = 32) -> None:
        super().__init__()
        self.embedding = nn.Embedding(symbols + 1, units)  # the last row starts a sequence
        self.layers = nn.ModuleList(Layer(units, dilation) for dilation in (1, 2, 4))
        self.readout = nn.Linear(units, symbols)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        hidden = self.embedding(inputs)
        for layer in self.layers:
            hidden = layer(hidden)
        return self.readout(hidden)


class Layer(nn.Module):
    def __init__(self, units: int, dilation: int) -> None:
        super().__init__()
        self.mix = nn.Sequential(
            nn.ConstantPad1d((2 * dilation, 0), 0.0),  # on the left only, so as not to look ahead
            nn.Conv1d(units, units, 3, dilation=dilation),
            nn.BatchNorm1d(units),
            nn.ReLU(),
        )

    def forward(self, hidden: torch.Tensor) -> torch.Tensor:
        return hidden + self.mix(hidden.transpose(1, 2)).transpose(1, 2)
