"""A state-space model: a gated linear recurrence."""

import torch
from torch import nn

from baselines.neural.network import LayeredNetwork
from hcm.training.recipe import with_options


def linear_scan(
    keep: torch.Tensor, added: torch.Tensor, start: torch.Tensor | None
) -> torch.Tensor:
    """Every h[t] = keep[t] h[t-1] + added[t], for (batch, time, units), in log(time) rounds.

    Two steps (k, a) and then (k', a') act as the one step (k' k, k' a + a'). Each round joins every
    stretch with the one before it, and so doubles its length.
    """
    if start is not None:
        added = torch.cat([added[:, :1] + keep[:, :1] * start[:, None], added[:, 1:]], dim=1)
    span = 1
    while span < keep.shape[1]:
        delayed = (0, 0, span, -span)  # zeros come in at the start of the time axis
        added = torch.addcmul(added, keep, nn.functional.pad(added, delayed))
        keep = keep * nn.functional.pad(keep, delayed)
        span *= 2
    return added


class GatedRecurrence(nn.Module):
    """Each unit keeps a share of its state, and takes the rest from its input.

    The share depends on the input alone, as in minGRU (Feng et al. 2024), so the state is linear in
    its past. Hooks find the states (batch, time, units) at `states`.
    """

    def __init__(self, units: int) -> None:
        super().__init__()
        self.project = nn.Linear(units, 3 * units)
        # The units start out with memories of about 1 to 20 steps.
        self.keep_bias = nn.Parameter(torch.linspace(-2, 3, units))
        self.states = nn.Identity()
        self.merge = nn.Linear(units, units)

    def forward(
        self, hidden: torch.Tensor, start: torch.Tensor | None, moves: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Where `moves` (batch, time, 1) is 0, the state stays as if that step were left out."""
        keep, value, gate = self.project(hidden).chunk(3, dim=-1)
        keep = (keep + self.keep_bias).sigmoid()
        if moves is not None:
            keep = 1 - moves * (1 - keep)
        states = self.states(linear_scan(keep, (1 - keep) * value, start))
        return self.merge(states * nn.functional.silu(gate)), states[:, -1]


class StateSpaceLayer(nn.Module):
    def __init__(self, units: int, dropout: float) -> None:
        super().__init__()
        self.recurrence_norm, self.mlp_norm = nn.LayerNorm(units), nn.LayerNorm(units)
        self.recurrence = GatedRecurrence(units)
        self.mlp = nn.Sequential(
            nn.Linear(units, 2 * units), nn.GELU(), nn.Linear(2 * units, units)
        )
        self.dropout = nn.Dropout(dropout)

    def forward(
        self, hidden: torch.Tensor, start: torch.Tensor | None, moves: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        recalled, last = self.recurrence(self.recurrence_norm(hidden), start, moves)
        hidden = hidden + self.dropout(recalled)
        return hidden + self.dropout(self.mlp(self.mlp_norm(hidden))), last


class StateSpaceModule(nn.Module):
    def __init__(self, symbols: int, units: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.embedding = nn.Embedding(symbols + 1, units)  # row 0 is the start of a sequence
        self.layers = nn.ModuleList(StateSpaceLayer(units, dropout) for _ in range(layers))
        self.readout = nn.Sequential(nn.LayerNorm(units), nn.Linear(units, symbols))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.step(inputs)[0]

    def step(
        self, inputs: torch.Tensor, state: list[torch.Tensor] | None = None
    ) -> tuple[torch.Tensor, list[torch.Tensor]]:
        """The logits, and the state that continues these sequences in the next call."""
        hidden, after = self.embedding(inputs + 1), []
        for i, layer in enumerate(self.layers):
            hidden, last = layer(hidden, state[i] if state else None)
            after.append(last)
        return self.readout(hidden), after


@with_options
class StateSpace(LayeredNetwork):
    """Pre-norm blocks round a gated linear recurrence, as many weights as `LSTM`."""

    layers: int = 2
    units: int = 49
    weight_decay: float = 1.0

    def _new_module(self, symbols: int) -> nn.Module:
        return StateSpaceModule(symbols, self.units, self.layers, self.dropout)
