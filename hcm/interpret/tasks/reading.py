"""The states that a model has on prompts."""

from collections.abc import Callable
from typing import Any

import numpy as np
from torch import Tensor

from hcm.interpret.engine.hooks import HookedModel, Model, inspecting
from hcm.interpret.tasks.batches import Position, batches, steps_at
from hcm.interpret.tasks.labelled import as_indices
from hcm.interpret.tasks.task import Task, examining, unscored


def activations(module: Model, inputs: Any, *, layer: str) -> Any:
    """The output of `layer` for (batch, time) `inputs`, as (batch, time, units).

    They may hold any index that the module takes, such as the one that stands before a sequence.
    A list of texts gives a list with an array (time, units) for each.
    """
    if isinstance(inputs, list | tuple) and inputs and isinstance(inputs[0], str):
        with examining(module, task := unscored(inputs)) as hooked:
            return states_of(hooked, task, [layer])[layer]
    inputs = as_indices("inputs", inputs, (2,))
    with inspecting(module, inputs, highest_target=0) as hooked:
        return hooked.read(layer, inputs)


def states_of(
    hooked: HookedModel, task: Task, layers: list[str], position: Position | None = None
) -> dict[str, list[np.ndarray]]:
    """Each layer's output on each clean prompt: (time, units), or (units,) at a position."""
    found: dict[str, dict[int, np.ndarray]] = {name: {} for name in layers}
    for batch in batches(hooked, task):
        for name, states in hooked.read_several(layers, batch.clean).items():
            if position is not None:
                steps = steps_at(position, task, batch, states.shape[1])
                states = states[np.arange(len(steps)), steps]
            found[name].update(zip(batch.rows.tolist(), states, strict=True))
    return {name: [by_row[row] for row in range(len(task))] for name, by_row in found.items()}


def token_states(hooked: HookedModel, task: Task, layer: str) -> Tensor:
    """The layer's output at every token of the clean prompts, as (tokens, units)."""
    return hooked.tensor(np.concatenate(states_of(hooked, task, [layer])[layer]))


def logits_with(
    hooked: HookedModel, tokens: np.ndarray, layer: str, stand_in: Callable[[Tensor], Tensor]
) -> Tensor:
    """The logits when the layer passes on `stand_in` of its output (batch, time, units)."""

    def change(output: Tensor) -> Tensor:
        return stand_in(output.flatten(2).float()).to(output).reshape(output.shape)

    return hooked.logits(tokens, {layer: hooked.output_hook(layer, change)})


def layers_of_kind(hooked: HookedModel, kind: str) -> list[str]:
    """`resid 0`, `resid 1` and so on: what a method looks at unless a layer is named."""
    return [f"{kind} {i}" for i in range(len(hooked.adapted("a call without layer=").blocks))]
