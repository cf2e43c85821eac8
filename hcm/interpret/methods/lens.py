"""Where is the answer formed? The logit lens."""

import numpy as np
from torch import Tensor

from hcm.core.errors import InputError
from hcm.interpret.engine.hooks import HookedModel, Model, inspecting, layer_list, main_tensor
from hcm.interpret.engine.replay import same_logits
from hcm.interpret.finding import Finding, generator
from hcm.interpret.tasks.batches import batches
from hcm.interpret.tasks.labelled import Labelled, draw_cases, example
from hcm.interpret.tasks.reading import layers_of_kind
from hcm.interpret.tasks.task import Task, examining


def lens(
    module: Model,
    data: Labelled | Task,
    *,
    layer: str | None = None,
    readout: str | list[str] = "readout",
    count: int = 512,
    context: int = 12,
    seed: int | None = 0,
) -> dict[str, Finding]:
    """Does `layer` already name a chunk's next symbol, if it is fed straight to `readout`?

    `readout` names the layer, or the layers in order, from the last state to the logits; an adapter
    knows its own. Measures `accuracy`. The control scores the same answers against `shuffled
    targets`.

    For a `Task`, it measures the metric of those logits under the layer's name, against that of the
    `corrupted` prompts. Without `layer`, it does so after every block.
    """
    if isinstance(data, Task):
        return _of_task(module, data, layer, readout)
    cases = draw_cases(data, count, context, generator(seed))
    with inspecting(module, example(data, context)) as hooked:
        layer = layer or layers_of_kind(hooked, "resid")[-1]
        _check_readout(hooked, cases.inputs[:1], readout)
        logits = _read_out(hooked, hooked.read(layer, cases.inputs)[:, -1:], layer, readout)
    answers = logits[:, -1].argmax(-1).cpu().numpy()
    controls = {"shuffled targets": np.mean(answers[:, None] == cases.targets)}
    details = {"answers": answers, **cases._asdict()}
    return {"accuracy": Finding(np.mean(answers == cases.targets), controls, details)}


def _of_task(
    module: Model, task: Task, layer: str | None, readout: str | list[str]
) -> dict[str, Finding]:
    with examining(module, task) as hooked:
        names = layers_of_kind(hooked, "resid") if layer is None else [layer]
        sums = {name: np.zeros(2) for name in names}
        parts = batches(hooked, task)
        _check_readout(hooked, parts[0].clean[:1], readout)
        for batch in parts:
            for side, tokens in enumerate((batch.clean, batch.corrupted)):
                for name, states in hooked.read_several(names, tokens).items():
                    logits = _read_out(hooked, states[:, -(task.last or 1) :], name, readout)
                    sums[name][side] += float(task.score(logits, batch.rows).sum())
    means = {name: total / len(task) for name, total in sums.items()}
    return {name: Finding(clean, {"corrupted": other}) for name, (clean, other) in means.items()}


def _check_readout(hooked: HookedModel, tokens: np.ndarray, readout: str | list[str]) -> None:
    """Refuse an adapter whose readout leaves something out, such as a scale on the logits."""
    if hooked.adapter and readout == "readout":
        top, logits = list(hooked.sites)[-1], hooked.logits(tokens, last=1)
        if not same_logits(
            _read_out(hooked, hooked.read(top, tokens)[:, -1:], top, readout), logits
        ):
            raise InputError(
                f"the adapter does not fit {type(hooked.module).__name__}: its readout does not "
                f"turn {top} into the model's logits"
            )


def _read_out(
    hooked: HookedModel, states: np.ndarray, layer: str, readout: str | list[str]
) -> Tensor:
    if hooked.adapter and readout == "readout":
        heads = hooked.adapter.readout
    else:
        heads = [hooked.layer(name) for name in layer_list(readout)]
    logits = hooked.tensor(states).contiguous()
    for head in heads:
        try:
            logits = main_tensor(head(logits.to(next(head.parameters(), logits))))
        except (RuntimeError, TypeError) as error:
            raise InputError(
                f"{readout!r} cannot read the {states.shape[-1]} units of layer {layer!r}"
            ) from error
    if logits.shape[-1] != hooked.symbols:
        raise InputError(f"{readout!r} does not end in the {hooked.symbols} logits")
    return logits
