"""Any `nn.Module` as a model."""

import json
from collections.abc import Callable, Mapping
from dataclasses import field
from typing import Any, Self

from torch import nn

from baselines.neural.adaptive import BLOCK, AdaptingNetwork, WithStates
from baselines.neural.network import Network
from baselines.neural.user_module import Adapter, check_module
from hcm.core.errors import InputError, check_int, describe
from hcm.core.persistence import NeedsCodeError
from hcm.core.storage import plain
from hcm.training.checkpoint import find_architecture
from hcm.training.recipe import with_options

# The architectures that the user has named in this process. A file can pick among these alone.
_NAMED: dict[str, Callable[..., Any]] = {}


@with_options
class TorchModel(Network):
    """Your module, trained, scored, sampled and stored as our networks are.

    Args:
        architecture: A class or a function, or its dotted name. `architecture(n, **options)` gives
            a module from (batch, time) indices to (batch, time, n) logits of the next symbol.
            Indices run from 0 to n, where n stands before a sequence. If the module has
            `step(inputs, state) -> (logits, state)` for (batch, 1) inputs, sampling uses it.
        options: Keyword arguments for `architecture`.
        context: The most steps that the module sees at once when it scores and samples. The
            default is `window`, which suits learned positions. A recurrent module can take more.

    The other options are those of `Network`. A `budget` tunes the rate and the weight decay.
    """

    architecture: Callable[..., nn.Module] | str
    options: Mapping[str, Any] | None = None
    context: int | None = None
    learning_rate: float = 0.003
    patience: int = 5
    carry_state: bool = field(default=False, init=False)
    _module: Adapter = field(init=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.options, Mapping | None):
            raise InputError(
                f"options must map the architecture's arguments to values: {self.options!r}"
            )
        if self.context is not None:
            self.context = check_int("context", self.context, self.window)
        self._builder = find_architecture(self.architecture)
        if (name := _name(self._builder)) is not None:
            _NAMED[name] = self._builder

    @property
    def module(self) -> nn.Module:
        """Your module. Its indices are into `alphabet`, and one more stands before a sequence."""
        self._fitted()
        return self._module.module

    def _new_module(self, symbols: int) -> nn.Module:
        try:
            module = self._builder(symbols, **(self.options or {}))
        except Exception as error:  # the user's code may raise anything
            raise InputError(
                f"cannot call architecture(n, **options): {describe(error)}"
            ) from error
        if not isinstance(module, nn.Module):
            raise InputError(f"architecture must give an nn.Module, not {type(module).__name__}")
        adapter = Adapter(module, symbols, self.context or self.window)
        check_module(adapter)
        return adapter

    def _verify(self) -> None:
        """A path that looks ahead may have started with weights of zero."""
        check_module(self._module)

    def _adapting(self) -> AdaptingNetwork:
        """Each block runs its whole context again, so a long context gets long blocks."""
        adapter, rate = self._module, self._recipe().learning_rate
        symbols, context = adapter.symbols, adapter.context
        with_states = Adapter(WithStates(adapter.module, symbols), symbols, context)
        with_states.can_step = False
        return AdaptingNetwork(adapter, with_states, symbols, rate, max(BLOCK, context // 8))

    def _settings(self) -> dict[str, Any]:
        """The architecture's name is stored to be shown, and is never imported."""
        options = None if self.options is None else dict(self.options)
        return super()._settings() | {"architecture": _name(self._builder), "options": options}

    def _content(self) -> dict[str, Any]:
        try:
            json.dumps(plain(self._settings()["options"]))
        except TypeError as error:
            raise InputError(
                "options can be saved only if they are numbers, strings, lists and dicts: "
                "put the others into the architecture, with functools.partial"
            ) from error
        return super()._content()

    @classmethod
    def _from_body(cls, body: dict[str, Any]) -> Self:
        stored = body["settings"]["architecture"]  # a callable can only have come from the user
        architecture = stored if callable(stored) else _NAMED.get(stored)
        if architecture is None:
            raise NeedsCodeError(
                f"the file holds a TorchModel of the architecture {stored or '(unnamed)'}, and a "
                "file never chooses what is imported: name it with architecture="
            )
        model = cls(**body["settings"] | {"architecture": architecture})
        try:
            model._take_content(body)
        except ValueError as error:
            raise NeedsCodeError(f"is this the file's architecture? {error}") from error
        return model


def _name(builder: Callable[..., Any]) -> str | None:
    """None for a lambda or a partial, whose name would not say what it builds."""
    name = getattr(builder, "__qualname__", "<lambda>")
    return None if name.endswith("<lambda>") else f"{builder.__module__}.{name}"
