"""A causal Transformer."""

import math

import torch
from torch import nn

from baselines.neural.network import LayeredNetwork
from hcm.core.errors import InputError
from hcm.training.recipe import with_options

HEADS = 6
Past = tuple[torch.Tensor, torch.Tensor]  # keys and values: (batch, head, time, width)


class Attention(nn.Module):
    """Attends to the last `span` steps, with a learned bias per head and distance.

    Distances rather than positions let it run on sequences of any length. Hooks find the attention
    pattern (batch, head, query, key) at `pattern`, and (batch, time, head, width) at `heads`.
    """

    def __init__(self, units: int, heads: int, span: int) -> None:
        super().__init__()
        self.project = nn.Linear(units, 3 * units)
        # Head h starts out looking h + 1 steps back, and the further the more vaguely.
        focus = torch.arange(1.0, heads + 1)[:, None]
        self.distance_bias = nn.Parameter(-(torch.arange(span) - focus).abs() * 8 / focus)
        self.pattern = nn.Softmax(dim=-1)
        self.heads = nn.Identity()
        self.merge = nn.Linear(units, units)

    def forward(self, hidden: torch.Tensor, past: Past | None) -> tuple[torch.Tensor, Past]:
        heads, span = self.distance_bias.shape
        query, key, value = (
            self.project(hidden).unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4)
        )
        if past is not None:
            key, value = torch.cat([past[0], key], dim=2), torch.cat([past[1], value], dim=2)
        steps = torch.arange(key.shape[2], device=hidden.device)
        distance = steps[-hidden.shape[1] :, None] - steps
        bias = self.distance_bias[:, distance.clamp(0, span - 1)]
        bias = bias.masked_fill((distance < 0) | (distance >= span), -math.inf)
        pattern = self.pattern(query / math.sqrt(query.shape[-1]) @ key.transpose(2, 3) + bias)
        mixed = self.heads((pattern @ value).transpose(1, 2))
        return self.merge(mixed.flatten(2)), (key[:, :, -span:], value[:, :, -span:])


class TransformerLayer(nn.Module):
    def __init__(self, units: int, heads: int, span: int, dropout: float) -> None:
        super().__init__()
        self.attention_norm, self.mlp_norm = nn.LayerNorm(units), nn.LayerNorm(units)
        self.attention = Attention(units, heads, span)
        self.mlp = nn.Sequential(
            nn.Linear(units, 2 * units), nn.GELU(), nn.Linear(2 * units, units)
        )
        self.dropout = nn.Dropout(dropout)

    def forward(self, hidden: torch.Tensor, past: Past | None) -> tuple[torch.Tensor, Past]:
        attended, past = self.attention(self.attention_norm(hidden), past)
        hidden = hidden + self.dropout(attended)
        return hidden + self.dropout(self.mlp(self.mlp_norm(hidden))), past


class TransformerModule(nn.Module):
    def __init__(
        self, symbols: int, units: int, layers: int, heads: int, span: int, dropout: float
    ) -> None:
        super().__init__()
        self.embedding = nn.Embedding(symbols + 1, units)  # row 0 is the start of a sequence
        self.layers = nn.ModuleList(
            TransformerLayer(units, heads, span, dropout) for _ in range(layers)
        )
        self.readout = nn.Sequential(nn.LayerNorm(units), nn.Linear(units, symbols))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.step(inputs)[0]

    def step(
        self, inputs: torch.Tensor, state: list[Past] | None = None
    ) -> tuple[torch.Tensor, list[Past]]:
        """The logits, and the keys and values that continue these sequences in the next call."""
        hidden, after = self.embedding(inputs + 1), []
        for i, layer in enumerate(self.layers):
            hidden, past = layer(hidden, state[i] if state else None)
            after.append(past)
        return self.readout(hidden), after


@with_options
class Transformer(LayeredNetwork):
    """Pre-norm blocks whose attention reaches back one training window."""

    layers: int = 2
    units: int = 48
    weight_decay: float = 1.0

    def _new_module(self, symbols: int) -> nn.Module:
        if self.units % HEADS:
            raise InputError(f"units must be a multiple of the {HEADS} heads, not {self.units}")
        return TransformerModule(symbols, self.units, self.layers, HEADS, self.window, self.dropout)
