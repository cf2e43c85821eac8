"""A network that learns where to cut, after H-Net (Hwang, Wang and Gu 2025).

An encoder reads the symbols. A router marks those that begin a unit. An inner network takes a step
at those alone, and so runs over units. A decoder predicts from its output and the encoder's.

It is H-Net with one stage, and with small recurrent layers where that has Mamba and Transformer
layers. Our addition is that the router is also taught to cut before surprising symbols, much as
Nawrot et al. (2023) teach theirs with spikes of entropy.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from baselines.neural.network import LayeredNetwork
from baselines.neural.state_space import StateSpaceLayer, linear_scan
from baselines.neural.tensors import evaluating
from hcm.core.alphabet import END, Symbol, as_symbol
from hcm.core.errors import InputError, check_float
from hcm.core.sequences import Symbols
from hcm.training.recipe import with_options

_RATIO_WEIGHT = 0.03  # H-Net's, of the loss that keeps units near their mean length
_BLOCK = 4096  # the symbols that are cut in one call


class Routing(NamedTuple):
    """What the encoder and the router carry from one call to the next."""

    encoder: Any
    key: torch.Tensor  # of the last symbol


class ChunkingModule(nn.Module):
    def __init__(
        self, symbols: int, units: int, layers: int, dropout: float, length: float, surprise: float
    ) -> None:
        super().__init__()
        self.embedding = nn.Embedding(symbols + 1, units)  # row 0 is the start of a sequence
        self.encoder = nn.LSTM(units, units, batch_first=True)
        self.query, self.key = (nn.Linear(units, units, bias=False) for _ in range(2))
        nn.init.eye_(self.query.weight)
        nn.init.eye_(self.key.weight)
        self.layers = nn.ModuleList(StateSpaceLayer(units, dropout) for _ in range(layers))
        self.skip = nn.Linear(units, units)
        self.decoder = nn.LSTM(units, units, batch_first=True)
        self.readout = nn.Linear(units, symbols)
        self.dropout = nn.Dropout(dropout)
        self._length, self._surprise = length, surprise

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.step(inputs)[0]

    def route(
        self, inputs: torch.Tensor, state: Routing | None
    ) -> tuple[torch.Tensor, torch.Tensor, Routing]:
        """The encoder's output, and the probability that each input begins a unit.

        That is high where the encoder's state points away from the one before.
        """
        embedded = self.dropout(self.embedding(inputs + 1))
        encoded, encoder = self.encoder(embedded, state.encoder if state else None)
        queries, keys = self.query(encoded), self.key(encoded)
        before = torch.cat([state.key if state else -queries[:, :1], keys[:, :-1]], dim=1)
        begins = (1 - nn.functional.cosine_similarity(queries, before, dim=-1)) / 2
        return encoded, begins.clamp(1e-4, 1 - 1e-4), Routing(encoder, keys[:, -1:])

    def step(
        self, inputs: torch.Tensor, state: list[Any] | None = None
    ) -> tuple[torch.Tensor, list[Any]]:
        """The logits, and the state that continues these sequences in the next call."""
        logits, _, state = self._run(inputs, state)
        return logits, state

    def with_penalty(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The logits, and the router's loss summed over the symbols."""
        logits, begins, _ = self._run(inputs, None)
        return logits, self._router_loss(inputs[:, 1:], begins[:, 1:], logits[:, :-1])

    def _run(
        self, inputs: torch.Tensor, state: list[Any] | None
    ) -> tuple[torch.Tensor, torch.Tensor, list[Any]]:
        routing, smoothed, decoder, *inner = state or [None] * (3 + len(self.layers))
        encoded, begins, routing = self.route(inputs, routing)
        cut, hidden = (begins >= 0.5).to(begins.dtype)[..., None], encoded
        for i, layer in enumerate(self.layers):
            hidden, inner[i] = layer(hidden, inner[i], cut)
        # A doubtful cut replaces only part of the last unit's output. This and the confidence,
        # whose value is 1, are how the gradient reaches the router.
        share = cut * begins[..., None]
        smoothed = linear_scan(1 - share, share * hidden, smoothed)
        confidence = torch.maximum(begins, 1 - begins)[..., None]
        joined = smoothed * (1 + confidence - confidence.detach()) + self.skip(encoded)
        decoded, decoder = self.decoder(self.dropout(joined), decoder)
        logits = self.readout(self.dropout(decoded + encoded))
        return logits, begins, [routing, smoothed[:, -1], decoder, *inner]

    def _router_loss(
        self, symbols: torch.Tensor, begins: torch.Tensor, logits: torch.Tensor
    ) -> torch.Tensor:
        """`logits` predicted `symbols`. END among those is padding."""
        real = symbols != END
        begins, count, length = begins[real].float(), int(real.sum()), self._length
        if not count:
            return begins.sum()
        made, meant = (begins >= 0.5).float().mean(), begins.mean()
        ratio = length * made * meant + length / (length - 1) * (1 - made) * (1 - meant) - 1
        nats = nn.functional.cross_entropy(logits[real].detach(), symbols[real], reduction="none")
        missed = -torch.where(nats > nats.mean(), begins, 1 - begins).log().mean()
        return count * (_RATIO_WEIGHT * ratio + self._surprise * missed)


@with_options
class ChunkingNetwork(LayeredNetwork):
    """Learns to cut a sequence into units, and predicts through them. `layers` run over units.

    Args:
        unit_length: The mean length of a unit that H-Net's weak ratio loss aims at.
        surprise: The weight of the loss that asks for a cut before each symbol that was more
            surprising than the mean. With 0, only prediction teaches the router, as in H-Net.
    """

    layers: int = 1
    weight_decay: float = 2.5
    unit_length: float = 3.0
    surprise: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        self.unit_length = check_float("unit_length", self.unit_length, 1, ends="()")
        self.surprise = check_float("surprise", self.surprise, 0)
        if self.carry_state:
            raise InputError("a ChunkingNetwork starts each window afresh: leave carry_state off")

    def segment(self, seq: Any) -> Any:
        """Cut `seq` into the network's units, as tuples. Several sequences give a list of lists.

        A cut depends on the symbol after it and on those before. A symbol outside the alphabet
        stands alone.
        """
        return self._for_each(seq, self._segment)

    def _new_module(self, symbols: int) -> nn.Module:
        sizes = symbols, self.units, self.layers
        return ChunkingModule(*sizes, self.dropout, self.unit_length, self.surprise)

    def _segment(self, seq: Symbols) -> list[tuple[Symbol, ...]]:
        codes, module, state, pieces = self._fitted().lookup(seq), self._module, None, []
        with evaluating(module) as device:
            for inputs in torch.from_numpy(np.append(END, codes)).to(device).split(_BLOCK):
                _, begins, state = module.route(inputs[None], state)  # type: ignore[operator]
                pieces.append(begins[0].cpu().numpy() >= 0.5)
        unknown = np.append(END, codes) == END
        starts = np.flatnonzero(np.concatenate(pieces)[1:] | unknown[1:] | unknown[:-1])
        symbols = list(map(as_symbol, seq))
        return [tuple(symbols[a:b]) for a, b in pairwise([*starts.tolist(), len(symbols)])]
