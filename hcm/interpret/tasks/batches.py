"""A task in batches that need no padding, and positions in them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hcm.core.errors import InputError
from hcm.interpret.engine.hooks import HookedModel
from hcm.interpret.tasks.labelled import as_indices
from hcm.interpret.tasks.task import Task, encoded

# One position for all prompts, or one for each. Negative ones count from a prompt's end.
Position = int | Sequence[int] | np.ndarray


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


def batches(hooked: HookedModel, task: Task, most: int | None = None) -> list[Batch]:
    """The task in batches that fit the model's memory, and have at `most` so many prompts."""
    clean, corrupted = (encoded(hooked.model, side) for side in (task.clean, task.corrupted))
    by_length, found = defaultdict(list), []
    for row, pair in enumerate(zip(clean, corrupted, strict=True)):
        by_length[tuple(map(len, pair))].append(row)
    for lengths, rows in by_length.items():
        if min(lengths) < (task.last or 1):
            raise InputError(f"prompt {rows[0]} has fewer tokens than last={task.last}")
        size = min(hooked.batch_size(max(lengths)), most or len(rows))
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
    return torch.cat(list(values)).detach().cpu().double().numpy()[order]


def steps_at(position: Position, task: Task, batch: Batch, length: int) -> np.ndarray:
    """The position in each prompt of the batch, counted from the start."""
    steps = _for_each_prompt(position, task)[batch.rows]
    if (outside := (steps < -length) | (steps >= length)).any():
        raise InputError(f"position {steps[outside][0]} is outside a prompt of {length} tokens")
    return steps % length


def half_positions(position: Position, task: Task) -> list[Position]:
    """The positions of each of the task's halves."""
    return list(np.split(_for_each_prompt(position, task), [len(task) // 2]))


def _for_each_prompt(position: Position, task: Task) -> np.ndarray:
    given = as_indices("position", position, (0, 1))
    if given.ndim and len(given) != len(task):
        raise InputError(f"there are {len(given)} positions for {len(task)} prompts")
    return np.broadcast_to(given, len(task))
