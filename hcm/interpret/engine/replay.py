"""A forward pass that is kept, so that running it again with changes repeats little of it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hcm.core.errors import InputError
from hcm.interpret.engine.hooks import Change, HookedModel

_TOLERANCE, _HALF_TOLERANCE = 0.01, 0.1  # of the logits' standard deviation, by their precision


def same_logits(found: Tensor, expected: Tensor) -> bool:
    """Up to the rounding of sums that are taken in another order."""
    tolerance = _TOLERANCE if expected.element_size() > 2 else _HALF_TOLERANCE
    return bool((found - expected).abs().max() <= tolerance * expected.std())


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
        self._extras: dict[nn.Module, Any] = {}  # what a block returns after the stream, or None
        self._adapter = hooked.adapter if all(name in hooked.sites for name in layers) else None

        def keep_state(name: str, state: Tensor, _: slice) -> Tensor:
            if name == "embed" and noise is not None:
                state = state + noise[:, :, None].to(state)
            self._states[name] = state.clone()
            return state

        def keep_output(layer: nn.Module, _: Any, output: Tensor) -> None:
            self._outputs[layer] = output

        def keep_extras(block: nn.Module, _: Any, output: Any) -> None:
            self._extras[block] = output[1:] if isinstance(output, tuple | list) else None

        kept = hooked.sites if self._adapter else {}
        hooks = {name: hooked.state_hook(name, partial(keep_state, name)) for name in kept}
        with ExitStack() as stack:
            for layer in self._adapter.positionwise() if self._adapter else ():
                stack.enter_context(layer.register_forward_hook(keep_output))
            for block in self._adapter.blocks if self._adapter else ():
                stack.enter_context(block.register_forward_hook(keep_extras))
            self.logits = hooked.logits(tokens, hooks, last=self._last)
        if self._adapter and not hooked.is_checked:
            hooked.is_checked = True
            Replay(hooked, tokens[:1], [], last=last)._check()

    def _check(self) -> None:
        """Refuse an adapter whose shortcuts give other logits than a whole pass with the change."""
        hooked, unchanged = self._hooked, self.tokens.shape[1] - self._last

        def halve(state: Tensor, _: slice) -> Tensor:
            return torch.cat([state[:, :unchanged], state[:, unchanged:] / 2], dim=1)

        for name in ("embed", list(hooked.sites)[-2]):  # to rerun every block, and the last alone
            hooks = {name: hooked.state_hook(name, halve)}
            whole = hooked.logits(self.tokens, hooks, last=self._last)
            if not same_logits(self.run({name: halve}, unchanged), whole):
                raise InputError(
                    f"the adapter does not fit {type(hooked.module).__name__}: a change of {name} "
                    "gives other logits when the work before it is reused. Is the model causal, "
                    "and are its blocks run once each, in order?"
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
        embedded = self._states["embed"]  # with any noise
        if "embed" in changes:
            embedded = changes["embed"](embedded, slice(None))
        hooks["embed"] = lambda *_: embedded.clone()

        def as_before(number: int, block: nn.Module, *_: Any, **__: Any) -> Any:
            stream, extras = self._states[f"resid {number}"].flatten(2), self._extras[block]
            stream = stream.clone() if number == start - 1 else stream  # a block may write into it
            return stream if extras is None else (stream, *extras)

        def skip(_: nn.Module, given: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            return (given[0][:, unchanged:].contiguous(),)

        def fill(layer: nn.Module, _: Any, output: Tensor) -> Tensor:
            return torch.cat([self._outputs[layer][:, :unchanged], output], dim=1)

        with ExitStack() as stack:
            for number, block in enumerate(self._adapter.blocks[:start]):
                stack.enter_context(_running(block, partial(as_before, number, block)))
            for layer in self._outputs if unchanged else ():
                stack.enter_context(layer.register_forward_pre_hook(skip))
                stack.enter_context(layer.register_forward_hook(fill))
            return hooked.logits(self.tokens, hooks, last=self._last)


@contextmanager
def _running(layer: nn.Module, forward: Callable[..., Any]) -> Iterator[None]:
    """Let a layer keep its place in the model, but run `forward` for a while."""
    own = vars(layer).get("forward")
    vars(layer)["forward"] = forward
    try:
        yield
    finally:
        del vars(layer)["forward"]
        if own is not None:
            vars(layer)["forward"] = own
