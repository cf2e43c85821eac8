"""A task: clean prompts, corrupted ones, and a metric of what the model says after them."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from torch import Tensor

from hcm.core.errors import InputError, check_int
from hcm.interpret.engine.hooks import HookedModel, Model, inspecting
from hcm.interpret.engine.language_model import LanguageModel
from hcm.interpret.tasks.metrics import Metric, TokenMetric, as_tokens


class Task:
    """What a model does after the `clean` prompts, and does less after the `corrupted` ones.

    A prompt is text, or a sequence of token indices. Prompts may differ in length. Where the two of
    a pair do, their shared beginning is aligned, and the rest from the end.

    Args:
        clean: The prompts.
        corrupted: One for each clean prompt. None will do for methods that patch nothing.
        metric: `metric(logits, rows)` returns a differentiable tensor with a value for each prompt
            of a batch. `logits` is (batch, vocabulary), after each prompt's last token, and `rows`
            holds the prompts' numbers in `clean`.
        last: If given, `logits` is (batch, last, vocabulary): those of the last so many tokens.
    """

    def __init__(
        self, clean: Any, corrupted: Any, metric: Metric, *, last: int | None = None
    ) -> None:
        self.clean = as_prompts("clean", clean)
        self.corrupted = self.clean if corrupted is None else as_prompts("corrupted", corrupted)
        if len(self.clean) != len(self.corrupted):
            raise InputError(
                f"there are {len(self.clean)} clean prompts, but {len(self.corrupted)} corrupted"
            )
        if not callable(metric):
            raise InputError(f"metric must be a function of (logits, rows), not {metric!r}")
        if isinstance(metric, TokenMetric) and metric.count not in (None, len(self.clean)):
            raise InputError(f"the metric has {metric.count} answers for {len(self.clean)} prompts")
        self.metric, self.rows = metric, np.arange(len(self.clean))
        self.last = None if last is None else check_int("last", last, 1)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice) -> Self:
        """Some of the prompts. The metric still gets their numbers in the whole task."""
        if not isinstance(rows, slice) or not self.clean[rows]:
            raise InputError(f"a task is cut by a slice that leaves some prompts, not by {rows!r}")
        part = copy.copy(self)
        part.clean, part.rows = self.clean[rows], self.rows[rows]
        part.corrupted = self.corrupted[rows] if self.is_paired else part.clean
        return part

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self)} pairs of prompts>"

    @property
    def is_paired(self) -> bool:
        """Whether corrupted prompts were given."""
        return self.corrupted is not self.clean

    def halves(self) -> tuple[Self, Self]:
        """The prompts to choose or fit on, and those to score on."""
        if len(self) < 2:
            raise InputError("at least 2 prompts are needed, so that one can be held out")
        return self[: len(self) // 2], self[len(self) // 2 :]

    def highest_token(self) -> int:
        """The highest that the metric is known to ask for."""
        return self.metric.highest if isinstance(self.metric, TokenMetric) else 0

    def score(self, logits: Tensor, rows: np.ndarray) -> Tensor:
        """The metric of these rows, from logits of shape (batch, last or 1, vocabulary)."""
        values = self.metric(logits if self.last else logits[:, -1], self.rows[rows])
        if not isinstance(values, Tensor) or values.shape != (len(rows),):
            found = tuple(values.shape) if isinstance(values, Tensor) else type(values).__name__
            raise InputError(
                f"the metric must return a tensor of shape ({len(rows)},), a value for each prompt "
                f"of the batch, not {found}"
            )
        if logits.requires_grad and not values.requires_grad:
            raise InputError("this method needs gradients, but the metric is not differentiable")
        if not values.isfinite().all():
            raise InputError("the metric is NaN or infinite for some prompts")
        return values


def as_prompts(name: str, prompts: Any) -> list[Any]:
    if not isinstance(prompts, list | tuple | np.ndarray | Tensor) or not len(prompts):
        raise InputError(f"{name} must be a list of prompts, each text or token indices")
    return [
        each if isinstance(each, str) else as_tokens(f"a {name} prompt", each) for each in prompts
    ]


def encoded(model: Model, prompts: list[Any]) -> list[np.ndarray]:
    """The tokens of each prompt."""
    rows = []
    for prompt in prompts:
        if isinstance(prompt, str):
            if not isinstance(model, LanguageModel):
                raise InputError("text needs a tokenizer: pass a LanguageModel, or token indices")
            if (prompt := model.encode(prompt)) == model.start:
                raise InputError("a prompt is empty")
        rows.append(np.asarray(prompt, dtype=np.int64))
    return rows


@contextmanager
def examining(model: Model, task: Task, highest: int = 0, length: int = 0) -> Iterator[HookedModel]:
    """`inspecting`, with a check that the model takes the task's prompts.

    A method that feeds it other inputs too gives their `highest` token and their `length`.
    """
    if not isinstance(task, Task):
        raise InputError(
            f"expected Pairs, as from minimal_pairs, or another Task, not {type(task).__name__}"
        )
    rows = encoded(model, [*task.clean, *task.corrupted])
    highest = max(highest, task.highest_token(), *(row.max() for row in rows))
    hardest = np.full((1, max(length, *map(len, rows))), highest)
    with inspecting(model, hardest, highest_target=task.highest_token()) as hooked:
        yield hooked


def unscored(prompts: Any) -> Task:
    """Prompts that are only read."""
    return Task(as_prompts("inputs", prompts), None, lambda logits, _: logits[:, 0])
