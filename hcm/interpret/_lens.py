"""Where is the answer formed? The logit lens, and attention."""

from typing import Any

import numpy as np
from torch import Tensor, nn

from hcm.core.errors import InputError
from hcm.interpret._finding import Finding, generator
from hcm.interpret._hooks import Subject, inspecting, layer_list, main_tensor
from hcm.interpret._labelled import Labelled, draw_cases, example, halves


def lens(
    module: nn.Module,
    data: Labelled,
    *,
    layer: str,
    readout: str | list[str] = "readout",
    count: int = 512,
    context: int = 12,
    seed: int | None = 0,
) -> dict[str, Finding]:
    """Does `layer` already name a chunk's next symbol, if it is fed straight to `readout`?

    `readout` names the layer, or the layers in order, from the last state to the logits. Measures
    `accuracy`. The control scores the same answers against `shuffled targets`.
    """
    cases = draw_cases(data, count, context, generator(seed))
    with inspecting(module, example(data, context)) as subject:
        logits = subject.tensor(subject.read(layer, cases.inputs))
        width = logits.shape[-1]
        for head in [subject.layer(name) for name in layer_list(readout)]:
            try:
                logits = main_tensor(head(logits.to(next(head.parameters(), logits))))
            except (RuntimeError, TypeError) as error:
                raise InputError(
                    f"{readout!r} cannot read the {width} units of layer {layer!r}"
                ) from error
        if logits.shape[-1] != subject.symbols:
            raise InputError(f"{readout!r} does not end in the {subject.symbols} logits")
    answers = logits[:, -1].argmax(-1).cpu().numpy()
    controls = {"shuffled targets": np.mean(answers[:, None] == cases.targets)}
    details = {"answers": answers, **cases._asdict()}
    return {"accuracy": Finding(np.mean(answers == cases.targets), controls, details)}


def attention(
    module: nn.Module,
    data: Labelled,
    *,
    layer: str,
    count: int = 512,
    context: int = 12,
    seed: int | None = 0,
) -> dict[str, Finding]:
    """Does a head look back at the first symbol of the current chunk?

    `layer` is an nn.MultiheadAttention, or gives weights as (batch, head, query, key). Measures
    `start`: the weight on that symbol, for the head with the most on the first half of the data.
    The control `same distances` is that head's weight as far back as another case's chunk began,
    which is as high for a head that only prefers a distance.
    """
    rng, measured = generator(seed), []
    drawn = [draw_cases(half, count, context, rng, least_offset=1) for half in halves(data)]
    with inspecting(module, example(data, context)) as subject:
        for cases in drawn:
            back = _last_query(subject, layer, cases.inputs)[..., ::-1]
            on_start = back[np.arange(len(back)), :, cases.offsets].mean(0)
            measured.append((on_start, back.mean(0)[:, cases.offsets].mean(1)))
    head, (on_start, by_distance) = int(measured[0][0].argmax()), measured[1]
    details = {"head": head, "heads": on_start}
    return {"start": Finding(on_start[head], {"same distances": by_distance[head]}, details)}


def _last_query(subject: Subject, name: str, inputs: np.ndarray) -> np.ndarray:
    """The weights (batch, head, key) of the last step."""
    seen = []

    def keep(layer: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any], output: Any) -> None:
        if isinstance(layer, nn.MultiheadAttention):
            names = ("query", "key", "value", "key_padding_mask", "need_weights", "attn_mask")
            given = dict(zip(names, args, strict=False)) | kwargs
            given |= {"need_weights": True, "average_attn_weights": False}
            output = layer.forward(**given)[1]
        seen.append(main_tensor(output))

    subject.only_output(name)
    subject.logits(inputs, {name: keep})
    (batch, time), weights = inputs.shape, seen[0]
    if not isinstance(weights, Tensor) or (len(weights), *weights.shape[2:]) != (batch, time, time):
        raise InputError(
            f"layer {name!r} is no nn.MultiheadAttention, and does not give attention weights "
            "of shape (batch, head, query, key)"
        )
    return weights[:, :, -1].float().cpu().numpy()
