"""How a network is trained."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar, dataclass_transform

import torch
from torch import nn

from hcm.core.alphabet import END
from hcm.core.errors import InputError, check_flag, check_float, check_int, check_seed

_SMALL_DATA = 3000  # symbols: with more, the data take over the work of weight decay
_WARM_UP = 0.02  # the share of an annealed run in which the rate rises
_MANY_ROWS = 48  # fewer windows are quickest as one batch, however much of it is padding


Options = TypeVar("Options", bound=type)


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
def with_options(cls: Options) -> Options:
    """Make a class's annotated attributes, and those of its bases, its constructor's options."""
    return dataclass(kw_only=True, eq=False, repr=False)(cls)  # type: ignore[return-value]


@with_options
class TrainingOptions:
    """The options that every network has. A network's class restates those whose default differs.

    Args:
        learning_rate: AdamW's.
        weight_decay: AdamW's. Beyond 3,000 training symbols it falls with their square root.
        clip: The largest norm of the gradient, or None.
        window: The length of the training windows.
        batch_size: Windows per step.
        validation: The share of the training data that decides when to stop.
            It is widened to 60 symbols or twice the share, and narrowed to 10,000 symbols.
        patience: Stop after this many validations without progress.
        max_steps: A run stops here at the latest.
        refit: Then go on from the best weights for a short while, on all the data.
        anneal: Lower the learning rate in a straight line, to reach 0 at `max_steps`.
        budget: If given, try other sizes, rates, regularisation and windows on validation data,
            for this many passes over the data in all. `chosen` then has the best.
        epochs: If given, train on every window in order this many times, without validation.
        carry_state: With `epochs`, recur across a batch's windows and on into the next batch.
        seed: For the weights, the batches and dropout.
    """

    learning_rate: float = 0.01
    weight_decay: float = 0.5
    clip: float | None = 1.0
    window: int = 32
    batch_size: int = 16
    validation: float = 0.15
    patience: int = 3
    max_steps: int = 10_000
    refit: bool = True
    anneal: bool = False
    budget: float | None = None
    epochs: int | None = None
    carry_state: bool = False
    seed: int | None = 0

    def __post_init__(self) -> None:
        check_float("learning_rate", self.learning_rate, 0, ends="()")
        check_float("weight_decay", self.weight_decay, 0)
        check_float("validation", self.validation, 0, 1, ends="[)")
        for name in ("clip", "budget"):
            if getattr(self, name) is not None:
                check_float(name, getattr(self, name), 0, ends="()")
        for name in ("window", "batch_size", "patience", "max_steps"):
            setattr(self, name, check_int(name, getattr(self, name), 1))
        if self.epochs is not None:
            self.epochs = check_int("epochs", self.epochs, 1)
        for name in ("carry_state", "anneal", "refit"):
            check_flag(name, getattr(self, name))
        self.seed = check_seed(self.seed)
        if self.carry_state and self.epochs is None:
            raise InputError("carry_state needs windows in order: set epochs too")
        if self.epochs is not None and (self.anneal or self.budget is not None):
            raise InputError("epochs is a fixed recipe: it goes with neither anneal nor budget")
        if self.budget is not None and not self.validation:
            raise InputError("a budget for tuning needs validation above 0")


@with_options
class Recipe(TrainingOptions):
    """The options of one run of training."""

    validation_window: int | None = None  # trials with different windows share one for validation

    @classmethod
    def of(cls, settings: dict[str, Any]) -> "Recipe":
        """From those of a model's settings that concern training."""
        return cls(**{f.name: settings[f.name] for f in fields(cls) if f.name in settings})

    def for_size(self, symbols: int) -> "Recipe":
        """With the weight decay that suits this much data."""
        share = min(1, math.sqrt(_SMALL_DATA / symbols))
        return replace(self, weight_decay=self.weight_decay * share)

    def optimizer(self, network: nn.Module, *, fused: bool = True) -> torch.optim.Optimizer:
        return torch.optim.AdamW(
            network.parameters(), self.learning_rate, weight_decay=self.weight_decay, fused=fused
        )

    def clip_gradients(self, network: nn.Module) -> None:
        if self.clip is not None:
            nn.utils.clip_grad_norm_(network.parameters(), self.clip)


def annealed(step: int, steps: float) -> float:
    """The share of the learning rate at a step: a short rise, then a straight line down to 0."""
    return min((step + 1) / (_WARM_UP * steps), max(1 - step / steps, 0))


def count_targets(windows: torch.Tensor) -> int:
    return int((windows[:, 1:] != END).sum())


def summed_nats(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    nats = nn.functional.cross_entropy(
        logits.flatten(0, -2), targets.flatten(), ignore_index=END, reduction="sum"
    )
    if not torch.isfinite(nats):
        raise FloatingPointError("training diverged: the loss is not finite; lower learning_rate")
    return nats


def window_nats(network: nn.Module, windows: torch.Tensor) -> torch.Tensor:
    """The cross-entropy of the windows' targets, each given the steps before it, summed."""
    parts = [summed_nats(network(rows[:, :-1]), rows[:, 1:]) for rows in _by_length(windows)]
    return torch.stack(parts).sum()


def window_loss(network: nn.Module, windows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """`window_nats`, and the loss to train on.

    A network with a loss of its own has `with_penalty(inputs)`, which gives the logits and that.
    """
    if (with_penalty := getattr(network, "with_penalty", None)) is None:
        nats = window_nats(network, windows)
        return nats, nats
    logits, penalty = with_penalty(windows[:, :-1])
    nats = summed_nats(logits, windows[:, 1:])
    return nats, nats + penalty


def _by_length(windows: torch.Tensor) -> Iterator[torch.Tensor]:
    """Part a large batch that is mostly padding into long and short rows, which is less work."""
    if windows.ndim == 2 and len(windows) >= _MANY_ROWS:
        lengths = ((windows != END) * torch.arange(windows.shape[1], device=windows.device)).amax(1)
        half = windows.shape[1] // 2
        short = lengths <= half
        if half > 4 and 0.5 < short.float().mean() < 1:
            yield windows[~short]
            yield from _by_length(windows[short, : int(lengths[short].max()) + 1])
            return
    yield windows
