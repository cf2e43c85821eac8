"""The usual metrics of a task, which are of the next token."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hcm.core.errors import InputError
from hcm.interpret.tasks.labelled import as_indices

# Takes a batch's logits, and the numbers of its prompts in the task. Returns a value for each.
Metric = Callable[[Tensor, np.ndarray], Tensor]


@dataclass(frozen=True)
class TokenMetric:
    """A metric that says how many prompts it has answers for, and which tokens it needs."""

    function: Metric
    count: int | None
    highest: int

    def __call__(self, logits: Tensor, rows: np.ndarray) -> Tensor:
        if logits.ndim != 2:
            raise InputError("this metric is of the next token alone: leave out the task's last=")
        return self.function(logits, rows)


def log_probability(targets: Any) -> Metric:
    """The metric log p(target) in nats, with a target token for each prompt."""
    targets = as_tokens("targets", targets)

    def metric(logits: Tensor, rows: np.ndarray) -> Tensor:
        wanted = torch.as_tensor(targets[rows], device=logits.device)
        return logits.log_softmax(-1).gather(1, wanted[:, None])[:, 0]

    return TokenMetric(metric, len(targets), int(targets.max()))


def probability_difference(good: Any, bad: Any) -> Metric:
    """The metric p(good) − p(bad). Each is a list of tokens, or such a list for each prompt."""
    sides = [_token_sets("good", good), _token_sets("bad", bad)]
    counts = {len(side) for side in sides if len(side) > 1}
    if len(counts) > 1:
        raise InputError(
            f"good has tokens for {len(sides[0])} prompts, but bad for {len(sides[1])}"
        )

    def metric(logits: Tensor, rows: np.ndarray) -> Tensor:
        signs = torch.zeros_like(logits)
        for sign, side in zip((1, -1), sides, strict=True):
            for i, row in enumerate(rows):
                tokens = side[row] if len(side) > 1 else side[0]
                signs[i, tokens] += sign
        return (logits.softmax(-1) * signs).sum(-1)

    highest = max(int(tokens.max()) for side in sides for tokens in side)
    return TokenMetric(metric, max(counts, default=None), highest)


def as_tokens(name: str, values: Any) -> np.ndarray:
    tokens = as_indices(name, values, (1,))
    if tokens.min() < 0:
        raise InputError(f"{name} must not be negative")
    return tokens


def _token_sets(name: str, values: Any) -> list[np.ndarray]:
    listed = isinstance(values, list | tuple | np.ndarray) and len(values) > 0
    return [
        as_tokens(name, each) for each in (values if listed and np.ndim(values[0]) else [values])
    ]
