"""A forward pass that is kept, so that running it again with changes repeats little of it."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hcm.core.errors import InputError
from hcm.interpret.engine.hooks import Change, HookedModel

_TOLERANCE = 0.05  # of the logits' standard deviation: room for half precision


class Replay:
    """One batch's pass, whose `layers` will be read or changed.

    A causal transformer needs no new work in the blocks below a change, nor at the positions before
    it. So if an adapter names all these layers, the first pass is cached and those parts are taken
    from it. Any other module is simply run again. `noise` is added to the embedding.
    """

    def __init__(
        self,
        hooked: HookedModel,
        tokens: np.ndarray,
        layers: Iterable[str],
        *,
        last: int | None = None,
        noise: Tensor | None = None,
    ) -> None:
        self._hooked, self.tokens, self._last = hooked, tokens, last or 1
        self._states: dict[str, Tensor] = {}
        self._outputs: dict[nn.Module, Tensor] = {}
        self._adapter = hooked.adapter if all(name in hooked.sites for name in layers) else None

        def keep_state(name: str, state: Tensor, _: slice) -> Tensor:
            if name == "embed" and noise is not None:
                state = state + noise[:, :, None].to(state)
            self._states[name] = state.clone()
            return state

        def keep_output(layer: nn.Module, _: Any, output: Tensor) -> None:
            self._outputs[layer] = output

        kept = hooked.sites if self._adapter else {}
        hooks = {name: hooked.state_hook(name, partial(keep_state, name)) for name in kept}
        with ExitStack() as stack:
            for layer in self._adapter.positionwise() if self._adapter else ():
                stack.enter_context(layer.register_forward_hook(keep_output))
            self.logits = hooked.logits(tokens, hooks, last=self._last)
        if self._adapter and not hooked.is_checked:
            self._check()
            hooked.is_checked = True

    def _check(self) -> None:
        """Refuse an adapter with which a change of nothing changes the logits."""
        entry = list(self._hooked.sites)[-4]  # the stream that enters the last block
        again = self.run({entry: lambda state, _: state}, self.tokens.shape[1] - self._last)
        if (again - self.logits).abs().max() > _TOLERANCE * self.logits.std():
            raise InputError(
                f"the adapter does not fit {type(self._hooked.module).__name__}: resuming from "
                "its last block gives other logits. Does anything change the stream outside the "
                "blocks?"
            )

    @property
    def nbytes(self) -> int:
        kept = [self.logits, *self._states.values(), *self._outputs.values()]
        return sum(tensor.nbytes for tensor in kept)

    def state(self, name: str) -> Tensor:
        """A layer's state in the first pass, as (batch, time, part, width)."""
        if name not in self._states:
            self._states[name] = self._hooked.state(name, self.tokens)
        return self._states[name]

    def run(self, changes: Mapping[str, Change], unchanged: int = 0) -> Tensor:
        """The last logits with these changes, which leave the first `unchanged` positions alone."""
        hooked = self._hooked
        if not changes:
            return self.logits
        hooks = {name: hooked.state_hook(name, change) for name, change in changes.items()}
        if self._adapter is None:
            return hooked.logits(self.tokens, hooks, last=self._last)
        start = min(hooked.sites[name].first_block for name in changes)
        entry = f"resid {start - 1}" if start else "embed"
        stream = self._states[entry]
        if hooks.pop(entry, None):
            stream = changes[entry](stream, slice(None))
        hooks["embed"] = lambda *_: stream.clone()

        def skip(_: nn.Module, given: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            return (given[0][:, unchanged:].contiguous(),)

        def fill(layer: nn.Module, _: Any, output: Tensor) -> Tensor:
            return torch.cat([self._outputs[layer][:, :unchanged], output], dim=1)

        with ExitStack() as stack:
            for layer in self._outputs if unchanged else ():
                stack.enter_context(layer.register_forward_pre_hook(skip))
                stack.enter_context(layer.register_forward_hook(fill))
            return hooked.logits(self.tokens, hooks, last=self._last, blocks=slice(start, None))
