"""A user's module behind the interface of our own, and the checks that it is a fair predictor."""

import inspect
from typing import Any, NamedTuple

import torch
from torch import nn

from baselines.neural.tensors import evaluating
from hcm.core.alphabet import END
from hcm.core.errors import InputError, describe

_CHECKED_STEPS = 24
_ROUNDING = 1e-4  # between calls of one shape
_OTHER_KERNEL = 1e-2  # calls of different shapes may run different kernels, as coarse as TF32


class _Window(NamedTuple):
    inputs: torch.Tensor  # (batch, time), since the window began
    stepped: int  # how many of them `state` has taken in
    state: Any  # of the user's `step`


class Adapter(nn.Module):
    """Gives `module` the index n for END, and never more than `context` steps at once.

    A module with learned positions knows none beyond its training windows. So when a window is
    full, the next begins with its second half. The module's own `step` makes single steps quicker,
    and gives the same numbers.
    """

    def __init__(self, module: nn.Module, symbols: int, context: int) -> None:
        super().__init__()
        self.module, self.symbols, self.context = module, symbols, context
        self.can_step = inspect.isfunction(inspect.getattr_static(module, "step", None))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self._advance(inputs, None, quick=False)[0]

    def step(
        self, inputs: torch.Tensor, state: _Window | None = None
    ) -> tuple[torch.Tensor, _Window]:
        """The logits, and the window that continues these sequences in the next call."""
        return self._advance(inputs, state, quick=self.can_step and inputs.shape[1] == 1)

    def _advance(
        self, inputs: torch.Tensor, window: _Window | None, *, quick: bool
    ) -> tuple[torch.Tensor, _Window]:
        inputs = inputs.masked_fill(inputs == END, self.symbols)
        seen, stepped, state = window or _Window(inputs[:, :0], 0, None)
        pieces = []
        while inputs.shape[1]:
            if seen.shape[1] == self.context:
                seen, stepped, state = seen[:, self.context - self.context // 2 :], 0, None
            before, room = seen.shape[1], self.context - seen.shape[1]
            seen, inputs = torch.cat([seen, inputs[:, :room]], dim=1), inputs[:, room:]
            if quick:
                for column in seen[:, stepped:].split(1, dim=1):
                    logits, state = self.module.step(column, state)  # type: ignore[operator]
                stepped = seen.shape[1]
            else:
                logits = self.module(seen)[:, before:]
            pieces.append(logits)
        return torch.cat(pieces, dim=1), _Window(seen, stepped, state)


def check_module(adapter: Adapter) -> None:
    """Refuse a module whose scores would not be those of a predictor of the next symbol."""
    module, indices = adapter.module, adapter.symbols + 1
    name = type(module).__name__
    if not any(weight.requires_grad for weight in module.parameters()):
        raise InputError(f"{name} has no weights to train")
    draw = torch.Generator().manual_seed(0)
    with evaluating(module) as device:
        inputs = torch.randint(adapter.symbols, (3, adapter.context), generator=draw).to(device)
        inputs[:, 0] = adapter.symbols
        _logits(adapter, inputs[:1])  # it must take a whole context, and a batch of one
        inputs = inputs[:, :_CHECKED_STEPS].contiguous()
        logits, others = _logits(adapter, inputs), (inputs + 1) % indices

        def require(found: torch.Tensor, expected: torch.Tensor, slack: float, fault: str) -> None:
            if not _agree(found, expected, slack):
                raise InputError(f"{name} {fault}")

        if (logits >= 0).all() and (logits.sum(-1) - 1).abs().max() < _ROUNDING:
            raise InputError(f"{name} returns probabilities, not logits: leave out its softmax")
        again = _logits(adapter, inputs)
        require(again, logits, _ROUNDING, "gives different logits for the same inputs in eval mode")
        mixed = _logits(adapter, torch.cat([others[:1], inputs[1:2], others[2:]]))
        fault = "mixes the sequences of a batch: does a layer lack batch_first=True?"
        require(mixed[1], logits[1], _ROUNDING, fault)
        for t in range(1, inputs.shape[1]):
            changed = _logits(adapter, torch.cat([inputs[:, :t], others[:, t:]], dim=1))
            fault = (
                f"looks ahead: its logits up to step {t - 1} depend on the inputs after that step, "
                "which are the symbols that it must predict. Use a causal mask, pad convolutions "
                "on the left only, and neither run backwards nor pool over time"
            )
            require(changed[:, :t], logits[:, :t], _ROUNDING, fault)
        for t in (1, -(-inputs.shape[1] // 2)):
            fault = "looks ahead: its logits depend on how many steps follow"
            require(_logits(adapter, inputs[:, :t]), logits[:, :t], _OTHER_KERNEL, fault)
        if adapter.can_step:
            fault = "gives other logits by step than by forward"
            require(_stepped(adapter, inputs), logits, _OTHER_KERNEL, fault)
        with torch.enable_grad():
            if not (torch.is_inference_mode_enabled() or _logits(adapter, inputs).requires_grad):
                raise InputError(f"{name} gives logits without gradients: does it detach them?")


def _agree(found: torch.Tensor, expected: torch.Tensor, slack: float) -> bool:
    """Whether two sets of logits give the same distributions, but for rounding.

    Each logit is judged by its own distance from the largest in its row, so that a mask of -1e9 or
    a constant added to all of them widens no other's tolerance.
    """
    one, other = (each - each.amax(-1, keepdim=True) for each in (found, expected))
    size = torch.maximum(one, other).abs()
    return bool(((one - other).abs() <= slack * (size + size.max().clamp(max=1))).all())


def _logits(adapter: Adapter, inputs: torch.Tensor) -> torch.Tensor:
    name, wanted = type(adapter.module).__name__, (*inputs.shape, adapter.symbols)
    try:
        logits = adapter.module(inputs.contiguous())
    except Exception as error:  # the user's code may raise anything
        raise InputError(
            f"{name} fails on {inputs.shape[1]} steps of indices from 0 to {adapter.symbols} (the "
            f"last stands before a sequence; window and context set the steps): {describe(error)}"
        ) from error
    if not isinstance(logits, torch.Tensor) or logits.shape != wanted:
        raise InputError(
            f"{name} must return logits (batch, time, symbols): {wanted}, not {_shape(logits)}"
        )
    if not logits.isfinite().all():
        raise InputError(f"{name} gives logits that are not finite")
    return logits.float()


def _stepped(adapter: Adapter, inputs: torch.Tensor) -> torch.Tensor:
    """The logits from the module's own `step`, called for one column after another."""
    rule = (
        f"{type(adapter.module).__name__}.step(inputs, state) must take (batch, 1) indices and "
        "None or its last state, and return (batch, 1, symbols) logits and a state"
    )
    pieces, window, wanted = [], None, (len(inputs), 1, adapter.symbols)
    for column in inputs.split(1, dim=1):
        try:
            logits, window = adapter.step(column, window)
        except Exception as error:  # the user's code may raise anything
            raise InputError(f"{rule}: {describe(error)}") from error
        if logits.shape != wanted:
            raise InputError(f"{rule}: {wanted}, not {_shape(logits)}")
        pieces.append(logits)
    return torch.cat(pieces, dim=1)


def _shape(output: Any) -> tuple[int, ...] | str:
    return tuple(output.shape) if isinstance(output, torch.Tensor) else type(output).__name__
