"""A task: clean prompts, corrupted ones, and a metric of what the model says after them."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from hcm.core.errors import InputError, check_int
from hcm.interpret._hooks import Model, Subject, inspecting
from hcm.interpret._labelled import as_indices
from hcm.interpret._language_model import LanguageModel

# Takes a batch's logits, and the numbers of its prompts in the task. Returns a value for each.
Metric = Callable[[Tensor, np.ndarray], Tensor]
# One position for all prompts, or one for each. Negative ones count from a prompt's end.
Position = int | Sequence[int] | np.ndarray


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
        if isinstance(metric, _ByPrompt) and metric.count not in (None, len(self.clean)):
            raise InputError(f"the metric has {metric.count} answers for {len(self.clean)} prompts")
        self.metric, self.rows = metric, np.arange(len(self.clean))
        self.last = None if last is None else check_int("last", last, 1)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice) -> Self:
        """Some of the prompts. The metric still gets their numbers in the whole task."""
        part = copy.copy(self)
        part.clean, part.corrupted, part.rows = (
            each[rows] for each in (self.clean, self.corrupted, self.rows)
        )
        return part

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self)} pairs of prompts>"

    def halves(self) -> tuple[Self, Self]:
        """The prompts to choose or fit on, and those to score on."""
        if len(self) < 2:
            raise InputError("at least 2 prompts are needed, so that one can be held out")
        return self[: len(self) // 2], self[len(self) // 2 :]

    def highest_token(self) -> int:
        """The highest that the metric is known to ask for."""
        return self.metric.highest if isinstance(self.metric, _ByPrompt) else 0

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


class _ByPrompt(NamedTuple):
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
    targets = _tokens("targets", targets)

    def metric(logits: Tensor, rows: np.ndarray) -> Tensor:
        wanted = torch.as_tensor(targets[rows], device=logits.device)
        return logits.log_softmax(-1).gather(1, wanted[:, None])[:, 0]

    return _ByPrompt(metric, len(targets), int(targets.max()))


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
                signs[i, side[row % len(side)]] += sign
        return (logits.softmax(-1) * signs).sum(-1)

    highest = max(int(tokens.max()) for side in sides for tokens in side)
    return _ByPrompt(metric, max(counts, default=None), highest)


def _tokens(name: str, values: Any) -> np.ndarray:
    tokens = as_indices(name, values, (1,))
    if tokens.min() < 0:
        raise InputError(f"{name} must not be negative")
    return tokens


def _token_sets(name: str, values: Any) -> list[np.ndarray]:
    listed = isinstance(values, list | tuple | np.ndarray) and len(values) > 0
    return [_tokens(name, each) for each in (values if listed and np.ndim(values[0]) else [values])]


def as_prompts(name: str, prompts: Any) -> list[Any]:
    if not isinstance(prompts, list | tuple | np.ndarray | Tensor) or not len(prompts):
        raise InputError(f"{name} must be a list of prompts, each text or token indices")
    return [
        each if isinstance(each, str) else _tokens(f"a {name} prompt", each) for each in prompts
    ]


def encoded(model: Model, prompts: list[Any]) -> list[np.ndarray]:
    """The tokens of each prompt."""
    rows = []
    for prompt in prompts:
        if isinstance(prompt, str):
            if not isinstance(model, LanguageModel):
                raise InputError("text needs a tokenizer: pass a LanguageModel, or token indices")
            if not (prompt := model.encode(prompt)):
                raise InputError("a prompt is empty")
        rows.append(np.asarray(prompt, dtype=np.int64))
    return rows


class Batch(NamedTuple):
    """Prompts of one length, so that none is padded."""

    rows: np.ndarray
    clean: np.ndarray
    corrupted: np.ndarray

    def shared(self) -> np.ndarray:
        """For each pair, how many tokens its prompts begin with alike. The last never counts."""
        length = min(self.clean.shape[1], self.corrupted.shape[1]) - 1
        return (self.clean[:, :length] == self.corrupted[:, :length]).cumprod(1).sum(1)

    def counterparts(self, length: int, other_length: int) -> np.ndarray:
        """For each position of one side of the pairs, its position on the other side."""
        steps, shared = np.arange(length), self.shared()[:, None]
        return np.where(steps < shared, steps, np.maximum(steps + other_length - length, shared))

    def differing(self) -> np.ndarray:
        """Marks the clean tokens that the corruption replaces."""
        where = self.counterparts(self.clean.shape[1], self.corrupted.shape[1])
        return self.clean != np.take_along_axis(self.corrupted, where, axis=1)


def batches(subject: Subject, task: Task, most: int | None = None) -> list[Batch]:
    """The task in batches that fit the subject's memory, and have at `most` so many prompts."""
    clean, corrupted = (encoded(subject.model, side) for side in (task.clean, task.corrupted))
    by_length, found = defaultdict(list), []
    for row, pair in enumerate(zip(clean, corrupted, strict=True)):
        by_length[tuple(map(len, pair))].append(row)
    for lengths, rows in by_length.items():
        if min(lengths) < (task.last or 1):
            raise InputError(f"prompt {rows[0]} has fewer tokens than last={task.last}")
        size = min(subject.batch_size(max(lengths)), most or len(rows))
        for part in np.array_split(rows, -(-len(rows) // size)):
            found.append(Batch(part, *(np.stack([s[i] for i in part]) for s in (clean, corrupted))))
    return found


def need_contrast(parts: list[Batch]) -> list[np.ndarray]:
    """Each batch's marks of the tokens that the corruption replaces. There must be some."""
    marks = [batch.differing() for batch in parts]
    if not any(each.any() for each in marks):
        raise InputError(
            "this method needs corrupted prompts that replace some of the clean tokens"
        )
    return marks


def in_order(parts: list[Batch], values: Sequence[Tensor]) -> np.ndarray:
    """Join the batches' values in the order of the prompts."""
    order = np.argsort(np.concatenate([batch.rows for batch in parts]))
    return torch.cat(list(values)).detach().double().cpu().numpy()[order]


def steps_at(position: Position, task: Task, batch: Batch, length: int) -> np.ndarray:
    """The position in each prompt of the batch, counted from the start."""
    given = as_indices("position", position, (0, 1))
    if given.ndim and len(given) != len(task):
        raise InputError(f"there are {len(given)} positions for {len(task)} prompts")
    steps = np.broadcast_to(given, len(task))[batch.rows]
    if (outside := (steps < -length) | (steps >= length)).any():
        raise InputError(f"position {steps[outside][0]} is outside a prompt of {length} tokens")
    return steps % length


def half_positions(position: Position, task: Task) -> list[Position]:
    """The positions of each of the task's halves."""
    given = as_indices("position", position, (0, 1))
    if given.ndim and len(given) != len(task):
        raise InputError(f"there are {len(given)} positions for {len(task)} prompts")
    return list(np.split(np.broadcast_to(given, len(task)), [len(task) // 2]))


@contextmanager
def examining(model: Model, task: Task, highest: int = 0, length: int = 0) -> Iterator[Subject]:
    """`inspecting`, with a check that the model takes the task's prompts.

    A method that feeds it other inputs too gives their `highest` token and their `length`.
    """
    if not isinstance(task, Task):
        raise InputError(
            f"expected Pairs, as from minimal_pairs, or another Task, not {type(task).__name__}"
        )
    rows = encoded(model, [*task.clean, *task.corrupted])
    highest = max(highest, task.highest_token(), *(row.max() for row in rows))
    with inspecting(model, np.full((1, max(length, *map(len, rows))), highest)) as subject:
        yield subject


def unscored(prompts: Any) -> Task:
    """Prompts that are only read."""
    return Task(as_prompts("inputs", prompts), None, lambda logits, _: logits[:, 0])
