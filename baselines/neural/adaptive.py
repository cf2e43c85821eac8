"""A network in the adaptive track: a cache of its hidden states, and gradient steps.

Five predictors are mixed: the fitted network, the three of `state_cache`, and a copy of the network
that takes a gradient step after each block of symbols (dynamic evaluation; Krause et al. 2018).
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from lightning_utilities import apply_to_collection
from torch import nn

from baselines.neural.state_cache import with_cache
from baselines.neural.tensors import evaluating, log_probabilities
from hcm.core.alphabet import END
from hcm.core.gate import Gate, Predictions
from hcm.core.locking import locked
from hcm.training.devices import repeatable

BLOCK = 32  # the symbols between two gradient steps
USUAL_SHARE = 0.3  # of the learning rate in training, for a step while reading
_SHARES = (0.1, USUAL_SHARE, 1.0)  # among which tuning chooses
_PULL = 0.002  # each step also goes this share of the way back to the fitted weights
_STATES_AT_ONCE = 256

# Where tuning starts. It was fitted for the GRU, on the training parts of the suite.
_NETWORK, _CACHE = [0.0] * 7, [-3.4, -0.5, -0.4, 0.2, -0.2, 1.4, 3.0]
USUAL_GATE = Gate(np.array([_NETWORK, _CACHE, _CACHE, _CACHE, _NETWORK]), 0.02)


class WithStates(nn.Module):
    """Gives the logits of `module`, and after them in the same axis its hidden state.

    That is the input of the last linear layer that has an output for each symbol. A module without
    such a layer has its logits in that place too.
    """

    def __init__(self, module: nn.Module, symbols: int) -> None:
        super().__init__()
        self.module, self._symbols = module, symbols

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self._call(lambda: (self.module(inputs), None))[0]

    def step(self, inputs: torch.Tensor, state: Any = None) -> tuple[torch.Tensor, Any]:
        return self._call(partial(self.module.step, inputs, state))  # type: ignore[arg-type,operator,misc]

    def _call(self, run: Any) -> tuple[torch.Tensor, Any]:
        read: list[torch.Tensor] = []
        hooks = [
            layer.register_forward_pre_hook(lambda _, inputs: read.extend(inputs))
            for layer in self.module.modules()
            if isinstance(layer, nn.Linear) and layer.out_features == self._symbols
        ]
        try:
            logits, state = run()
        finally:
            for hook in hooks:
                hook.remove()
        in_step = [hidden for hidden in read if hidden.shape[:-1] == logits.shape[:-1]]
        hidden = in_step[-1] if in_step else logits - logits.median(-1, keepdim=True).values
        return torch.cat([logits, hidden], dim=-1), state


class AdaptingNetwork:
    """Reads one sequence at a time, and is afterwards as it was before.

    Args:
        network: A copy for this reader alone. It has `step`, as a `Network`'s module has.
        with_states: The same network through `WithStates`.
        symbols: The size of its alphabet.
        learning_rate: The one that it was trained with.
        block: The symbols between two gradient steps.
    """

    def __init__(
        self, network: Any, with_states: Any, symbols: int, learning_rate: float, block: int
    ) -> None:
        self._network, self._with_states, self._symbols = network.eval(), with_states, symbols
        self._learning_rate, self._block = learning_rate, block
        self._weights = [weight for weight in network.parameters() if weight.requires_grad]
        self._fitted = [weight.detach().clone() for weight in self._weights]
        self._recurrent = [layer for layer in network.modules() if isinstance(layer, nn.RNNBase)]
        for layer in self._recurrent:
            layer.dropout = 0.0

    def tune(self, held_out: list[np.ndarray]) -> tuple[float, Gate]:
        """The share of the learning rate, and the gate, that predict these sequences best."""
        cached = [self._cached(codes) for codes in held_out]
        best: tuple[float, float, Gate] | None = None
        for share in _SHARES:
            each = list(map(partial(self._with_steps, share), held_out, cached))
            gate = USUAL_GATE.tuned(each)
            if best and gate.bits(each) >= best[0]:
                break
            best = gate.bits(each), share, gate
        assert best is not None
        return best[1:]

    def predictions(self, share: float, codes: np.ndarray) -> Predictions:
        return self._with_steps(share, codes, self._cached(codes))

    @locked
    def _cached(self, codes: np.ndarray) -> Predictions:
        bits, states = [], []
        for steps, rows, hidden in self._frozen(codes):
            bits.append(rows[np.arange(len(rows)), codes[steps]] / -np.log(2))
            states.append(hidden)

        def network_rows() -> np.ndarray:
            return np.exp(np.concatenate([rows for _, rows, _ in self._frozen(codes)]))

        return with_cache(codes, np.concatenate(bits), np.concatenate(states), network_rows)

    def _frozen(self, codes: np.ndarray) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """The log probabilities and hidden states of the fitted network, a stretch at a time."""
        with evaluating(self._network) as device:
            inputs, state = torch.from_numpy(np.append(END, codes[:-1])).to(device)[None], None
            for start in range(0, len(codes), _STATES_AT_ONCE):
                steps = slice(start, start + _STATES_AT_ONCE)
                both, state = self._with_states.step(inputs[:, steps], state)
                logits, hidden = both[0].float().cpu().tensor_split([self._symbols], dim=1)
                yield steps, log_probabilities(logits), hidden.numpy().copy()

    def _with_steps(self, share: float, codes: np.ndarray, cached: Predictions) -> Predictions:
        """Add the copy that takes gradient steps to the predictors."""
        chances = self._stepping(share, codes, None)
        cues = np.zeros_like(cached.cues[:, :1])
        cues[self._block :, 0, 0] = 1  # before its first step it is the fitted network

        def mix_rows(weights: np.ndarray) -> np.ndarray:
            rows = np.zeros((len(codes), self._symbols))
            self._stepping(share, codes, rows)
            return cached.mix_rows(weights[:, :-1]) + weights[:, -1:] * rows

        return Predictions(
            np.column_stack([cached.chances, chances]), np.hstack([cached.cues, cues]), mix_rows
        )

    @locked
    def _stepping(self, share: float, codes: np.ndarray, rows: np.ndarray | None) -> np.ndarray:
        """The probability of each symbol, from before the step that learns it. Fills `rows`."""
        chances, device = np.zeros(len(codes)), self._weights[0].device
        if len(codes) <= self._block:
            return chances
        rate, state = share * self._learning_rate, None
        # A large epsilon keeps the steps small for weights that the symbols hardly bear on.
        optimizer = torch.optim.Adam(self._weights, rate, (0.0, 0.99), eps=2e-3, fused=True)
        for layer in self._recurrent:  # cuDNN has no gradients in eval mode
            layer.train()
        try:
            with torch.inference_mode(False), torch.enable_grad(), repeatable(device):
                text = torch.from_numpy(np.append(END, codes)).to(device)
                for start in range(0, len(codes), self._block):
                    piece, stop = text[start : start + self._block + 1], start + self._block
                    logits, state = self._network.step(piece[None, :-1], state)
                    found = np.exp(log_probabilities(logits[0].detach()))
                    chances[start:stop] = found[np.arange(len(found)), codes[start:stop]]
                    if rows is not None:
                        rows[start:stop] = found
                    if stop < len(codes):
                        optimizer.zero_grad()
                        nn.functional.cross_entropy(logits[0], piece[1:]).backward()
                        optimizer.step()
                        self._go_back(_PULL)
                        state = apply_to_collection(state, torch.Tensor, torch.Tensor.detach)
        finally:
            self._go_back(1)
        return chances

    @torch.no_grad()
    def _go_back(self, share: float) -> None:
        """Move the weights this share of the way to the fitted ones."""
        for weight, fitted in zip(self._weights, self._fitted, strict=True):
            weight.copy_(fitted if share == 1 else weight.lerp(fitted, share))
