"""Can the output be driven? Steering by features, and grafting whole states."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hcm.core.errors import InputError, check_int
from hcm.interpret.engine.hooks import HookedModel, Model
from hcm.interpret.engine.replay import Replay
from hcm.interpret.finding import Finding, generator
from hcm.interpret.methods.autoencoder import Autoencoder, by_layer
from hcm.interpret.methods.patcher import Autoencoders
from hcm.interpret.tasks.batches import batches, in_order
from hcm.interpret.tasks.task import Task, examining

# By layer and prompt, vectors (steps, units) for the prompt's last steps.
Vectors = Mapping[str, Sequence[Tensor]]


def steer(
    module: Model,
    task: Task,
    amounts: Mapping[str, Any],
    *,
    autoencoders: Autoencoders,
    draws: int = 10,
    seed: int | None = 0,
) -> dict[str, Finding]:
    """What is the metric on the clean prompts when features are added to the states?

    `amounts` maps features, named like "resid 3/17", to how much is added at the last token. A list
    gives the amounts for the last few tokens, and a negative amount takes away. Measures the mean
    `metric`, against `no steering` and against `draws` of the same amounts of `random features` of
    the same layers. The details hold each prompt's value `before` and `after`, and the `draws`.
    """
    rng, draws = generator(seed), check_int("draws", draws, 1)
    with examining(module, task) as hooked:
        coders = by_layer(autoencoders, hooked.device)
        wanted = _by_layer_and_feature(amounts, coders)
        directions = {layer: coders[layer].directions() for layer in wanted}

        def vectors(is_random: bool) -> Vectors:
            found = {}
            for layer, (features, table) in wanted.items():
                if is_random:
                    features = rng.choice(len(directions[layer]), len(features), replace=False)
                found[layer] = [hooked.tensor(table).T @ directions[layer][features]] * len(task)
            return found

        trials = [{}, vectors(False), *(vectors(True) for _ in range(draws))]
        before, after, *at_random = _metrics(hooked, task, trials, replace=False)
    controls = {"no steering": before.mean(), "random features": np.mean(at_random)}
    details = {"before": before, "after": after, "draws": np.mean(at_random, axis=1)}
    return {"metric": Finding(after.mean(), controls, details)}


def graft(
    module: Model, task: Task, states: Sequence[Any], *, layer: str, seed: int | None = 0
) -> dict[str, Finding]:
    """What is the metric on the clean prompts when their last states in `layer` are replaced?

    `states` has an array (steps, units) for each prompt. Measures the mean `metric`, against `no
    graft`, against `shuffled grafts`, and against grafting the `last state alone`. The details hold
    each prompt's values, under `graft` and under these names.
    """
    rng = generator(seed)
    with examining(module, task) as hooked:
        given = [hooked.tensor(_numbers("a graft", each, 2)) for each in states]
        if len(given) != len(task):
            raise InputError(f"there are {len(given)} grafts for {len(task)} prompts")
        trials: dict[str, Vectors] = {
            "graft": {layer: given},
            "no graft": {},
            "shuffled grafts": {layer: [given[i] for i in rng.permutation(len(given))]},
            "last state alone": {layer: [each[-1:] for each in given]},
        }
        values = _metrics(hooked, task, list(trials.values()), replace=True)
    details = dict(zip(trials, values, strict=True))
    means = {name: each.mean() for name, each in details.items()}
    return {"metric": Finding(means.pop("graft"), means, details)}


def _numbers(name: str, values: Any, dimensions: int) -> np.ndarray:
    try:
        array = torch.as_tensor(values).detach().float().cpu().numpy()
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name} must be numbers, not {values!r}") from error
    if array.ndim > dimensions or not array.size or not np.isfinite(array).all():
        raise InputError(f"{name} must be finite numbers in {dimensions} or fewer dimensions")
    return np.array(array, ndmin=dimensions)


def _by_layer_and_feature(
    amounts: Mapping[str, Any], coders: dict[str, Autoencoder]
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each layer, its features and their amounts as (features, steps)."""
    if not isinstance(amounts, Mapping) or not amounts:
        raise InputError('amounts must name features, as in {"resid 3/17": 2.0}')
    given = {name: _numbers(f"the amount of {name}", value, 1) for name, value in amounts.items()}
    steps = max(map(len, given.values()))
    found: dict[str, dict[int, np.ndarray]] = {}
    for name, values in given.items():
        layer, _, feature = str(name).rpartition("/")
        if (
            layer not in coders
            or not feature.isdecimal()
            or int(feature) >= len(coders[layer].bias)
        ):
            raise InputError(f"{name!r} is no LAYER/NUMBER of a feature of {list(coders.values())}")
        found.setdefault(layer, {})[int(feature)] = np.pad(values, (steps - len(values), 0))
    return {k: (np.array(list(own)), np.stack(list(own.values()))) for k, own in found.items()}


def _metrics(
    hooked: HookedModel, task: Task, trials: list[Vectors], *, replace: bool
) -> list[np.ndarray]:
    """Each prompt's metric in each trial, whose vectors `replace` the states or are added."""

    def change(new: Tensor, where: Tensor, own: Tensor, steps: slice) -> Tensor:
        if new.shape[-1] != own[0, 0].numel():
            raise InputError(f"the layer has {own[0, 0].numel()} units, not {new.shape[-1]}")
        new = new[:, steps].reshape(own.shape).to(own)
        return torch.where(where[:, steps, None, None], new if replace else own + new, own)

    parts, layers = batches(hooked, task), {name for trial in trials for name in trial}
    values: list[list[Tensor]] = [[] for _ in trials]
    for batch in parts:
        replay, length = Replay(hooked, batch.clean, layers, last=task.last), batch.clean.shape[1]
        for trial, found in zip(trials, values, strict=True):
            changes, unchanged = {}, length
            for name, vectors in trial.items():
                new, starts = _at_the_end([vectors[row] for row in batch.rows], length)
                where = hooked.tensor(np.arange(length) >= starts[:, None])
                changes[name] = partial(change, new, where)
                unchanged = min(unchanged, int(starts.min()))
            found.append(task.score(replay.run(changes, unchanged), batch.rows))
    return [in_order(parts, found) for found in values]


def _at_the_end(vectors: list[Tensor], length: int) -> tuple[Tensor, np.ndarray]:
    """As (batch, length, units), and where each row's vectors start."""
    starts = length - np.array([len(each) for each in vectors])
    if starts.min() < 0:
        raise InputError(f"{length - starts.min()} states do not fit a prompt of {length} tokens")
    if len({each.shape[1] for each in vectors}) > 1:
        raise InputError("the grafts differ in their number of units")
    padded = [torch.nn.functional.pad(each, (0, 0, length - len(each), 0)) for each in vectors]
    return torch.stack(padded), starts
