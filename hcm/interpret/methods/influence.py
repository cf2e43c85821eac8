"""Which training data mattered? Influence functions."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial, reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hcm.core.errors import InputError, check_int
from hcm.interpret.engine.hooks import HookedModel, Model, layer_list
from hcm.interpret.finding import Finding, generator, need_cases
from hcm.interpret.tasks.batches import batches, need_contrast
from hcm.interpret.tasks.labelled import Labelled, check_labelled, draw_cases, windows
from hcm.interpret.tasks.metrics import log_probability
from hcm.interpret.tasks.task import Task, as_prompts, encoded, examining

MAX_GRADIENTS = 500_000_000  # numbers held at once: 2 GB
_DAMPING = 0.1  # in units of the Fisher matrix's mean diagonal


def influence(
    module: Model,
    data: Labelled | Task,
    *,
    training: Any,
    layers: str | list[str] | None = None,
    window: int = 8,
    top: int = 5,
    count: int = 64,
    context: int = 12,
    seed: int | None = 0,
) -> dict[str, Finding]:
    """Do the training windows that most help to continue a chunk hold that chunk?

    `training` is cut into windows of `window` predictions. A window's influence on a case is the
    product of their loss gradients, through the inverse of the empirical Fisher matrix's diagonal.
    It is divided by the root of the window's influence on itself, or else the same few surprising
    windows would top every list.

    Measures `top windows`: the share of the `top` that hold the chunk. The controls are `random
    windows`, and `pair counts`: those where the case's last input most often precedes its target.

    Only the weights of `layers` count, if they are named. For a `Task`, the cases are its first
    `count` prompts with their metric, and `training` is a list of prompts, each a window. A window
    counts if it holds all the tokens that the case's corruption replaces.
    """
    rng = generator(seed)
    if isinstance(data, Task):
        task = data[: check_int("count", count, 1)]
        return _of_task(module, task, training, layers, top, rng)
    cases = draw_cases(data, count, context, rng)
    check_labelled(training)
    window = check_int("window", window, 2, training.symbols.shape[1] - 1)
    symbols, chunks, offsets = (
        windows(array, window, 1, stride=window)
        for array in (training.symbols, training.chunks, training.offsets)
    )
    need_cases(len(symbols), "training windows")
    top = check_int("top", top, 1, len(symbols))
    highest = max(data.symbols.max(), training.symbols.max())
    task = Task(cases.inputs, None, log_probability(cases.targets))
    with examining(module, task, highest, window) as hooked:
        effect = _influences(hooked, list(symbols), task, layers)

    holds = ((chunks[:, 1:] == cases.chunks[:, None, None]) & (offsets[:, 1:] > 0)).any(-1)
    pairs = (
        (symbols[:, :-1] == cases.inputs[:, -1, None, None])
        & (symbols[:, 1:] == cases.targets[:, None, None])
    ).sum(-1)
    score = _share_of_top(effect, holds, top, rng)
    controls = {
        "random windows": holds.mean(),
        "pair counts": _share_of_top(pairs, holds, top, rng),
    }
    details = {"influence": effect, "windows": symbols, **cases._asdict()}
    return {"top windows": Finding(score, controls, details)}


def _of_task(
    module: Model,
    task: Task,
    training: Any,
    layers: str | list[str] | None,
    top: int,
    rng: np.random.Generator,
) -> dict[str, Finding]:
    rows = encoded(module, as_prompts("training", training))
    if min(map(len, rows)) < 2:
        raise InputError("each training prompt needs two or more tokens")
    top, holds = check_int("top", top, 1, len(rows)), np.zeros((len(task), len(rows)), dtype=bool)
    with examining(module, task, max(map(max, rows)), max(map(len, rows)) - 1) as hooked:
        parts = batches(hooked, task)
        for batch, marks in zip(parts, need_contrast(parts), strict=True):
            for case, tokens, marked in zip(batch.rows, batch.clean, marks, strict=True):
                holds[case] = [np.isin(tokens[marked], row).all() for row in rows]
        effect = _influences(hooked, rows, task, layers)
    score, controls = _share_of_top(effect, holds, top, rng), {"random windows": holds.mean()}
    return {"top windows": Finding(score, controls, {"influence": effect})}


def _share_of_top(
    merit: np.ndarray, holds: np.ndarray, top: int, rng: np.random.Generator
) -> float:
    order = np.lexsort((rng.random(merit.shape), -merit))  # ties fall at random
    return np.take_along_axis(holds, order[:, :top], axis=1).mean()


def _influences(
    hooked: HookedModel, training: list[np.ndarray], task: Task, layers: str | list[str] | None
) -> np.ndarray:
    """An entry for each case and training window."""
    hooked.check_target(max(row[1:].max() for row in training))
    owners = [hooked.module] if layers is None else map(hooked.layer, layer_list(layers))
    weights = [w for w in nn.ModuleList(owners).parameters() if w.is_floating_point()]
    inputs = encoded(hooked.model, task.clean)
    size = sum(weight.numel() for weight in weights)
    if not size:
        raise InputError("influence needs weights, but these layers have none")

    def window_loss(i: int) -> Tensor:
        row = hooked.tensor(training[i])
        return nn.functional.cross_entropy(hooked.logits(row[None, :-1])[0], row[1:])

    def case_loss(i: int) -> Tensor:
        return -task.score(hooked.logits(inputs[i][None], last=task.last or 1), np.array([i]))[0]

    def gradients(loss: Callable[[int], Tensor], rows: range) -> Tensor:
        found = torch.empty(len(rows), size, device=hooked.device)
        with _differentiable(weights):
            for at, i in enumerate(rows):
                parts = torch.autograd.grad(loss(i), weights, materialize_grads=True)
                found[at] = torch.cat([part.to_dense().flatten() for part in parts])
        return found

    # Gradients that do not fit the memory together are taken in groups, and made again as needed.
    count = len(training) + len(inputs)
    room = count if count * size <= MAX_GRADIENTS else max(MAX_GRADIENTS // (3 * size), 1)
    window_groups, case_groups = (
        [range(at, min(at + room, len(rows))) for at in range(0, len(rows), room)]
        for rows in (training, inputs)
    )
    of_windows = lru_cache(maxsize=1)(partial(gradients, window_loss))
    squares = (of_windows(rows).norm(dim=0).square() for rows in window_groups)
    fisher = reduce(torch.add, squares) / len(training)
    scale = (fisher + _DAMPING * fisher.mean()).clamp(min=1e-30).rsqrt()
    columns = []
    for rows in window_groups:
        scaled = of_windows(rows).mul_(scale)
        products = [gradients(case_loss, cases).mul_(scale) @ scaled.T for cases in case_groups]
        columns.append(torch.cat(products) / scaled.norm(dim=1).clamp(min=1e-12))
    return torch.cat(columns, dim=1).cpu().numpy()


@contextmanager
def _differentiable(weights: list[nn.Parameter]) -> Iterator[None]:
    frozen = [weight for weight in weights if not weight.requires_grad]
    try:
        for weight in frozen:
            weight.requires_grad_(True)
        with torch.enable_grad():
            yield
    finally:
        for weight in frozen:
            weight.requires_grad_(False)
