"""Where do the heads look?"""

from functools import partial
from typing import Any

import numpy as np
from torch import Tensor, nn

from hcm.core.errors import InputError
from hcm.interpret.engine.hooks import HookedModel, Model, inspecting
from hcm.interpret.finding import Finding, generator
from hcm.interpret.tasks.batches import batches, need_contrast
from hcm.interpret.tasks.labelled import Labelled, draw_cases, example, halves
from hcm.interpret.tasks.reading import layers_of_kind
from hcm.interpret.tasks.task import Task, examining


def attention(
    module: Model,
    data: Labelled | Task,
    *,
    layer: str | None = None,
    count: int = 512,
    context: int = 12,
    seed: int | None = 0,
) -> dict[str, Finding]:
    """Does a head look back at the first symbol of the current chunk?

    `layer` is an nn.MultiheadAttention, or gives weights as (batch, head, query, key). Without it,
    the heads of all blocks are taken in turn. Measures `start`: the weight on that symbol, for the
    head with the most on the first half of the data. The control `same distances` is that head's
    weight as far back as another case's chunk began, which is as high for a head that only prefers
    a distance.

    For a `Task`, it measures under each head's name the last token's weight on the tokens that the
    corruption replaces, against `even attention`. The details hold the mean `pattern` over the last
    tokens, as many as the shortest prompt has.
    """
    if isinstance(data, Task):
        return _of_task(module, data, layer)
    rng, measured = generator(seed), []
    drawn = [draw_cases(half, count, context, rng, least_offset=1) for half in halves(data)]
    with inspecting(module, example(data, context)) as hooked:
        names = _layers(hooked, layer)
        for cases in drawn:
            back = np.concatenate(_last_query(hooked, names, cases.inputs), axis=1)[..., ::-1]
            on_start = back[np.arange(len(back)), :, cases.offsets].mean(0)
            measured.append((on_start, back.mean(0)[:, cases.offsets].mean(1)))
    head, (on_start, by_distance) = int(measured[0][0].argmax()), measured[1]
    details = {"head": head, "heads": on_start}
    return {"start": Finding(on_start[head], {"same distances": by_distance[head]}, details)}


def _of_task(module: Model, task: Task, layer: str | None) -> dict[str, Finding]:
    with examining(module, task) as hooked:
        names, parts = _layers(hooked, layer), batches(hooked, task)
        marks, shortest = need_contrast(parts), min(batch.clean.shape[1] for batch in parts)
        by_layer = zip(*(_last_query(hooked, names, batch.clean) for batch in parts), strict=True)
    even, found = np.concatenate([marked.mean(1) for marked in marks]).mean(), {}
    for name, weights in zip(names, by_layer, strict=True):
        pairs = zip(weights, marks, strict=True)
        on_marked = np.concatenate([(each * marked[:, None]).sum(-1) for each, marked in pairs])
        patterns = np.concatenate([each[..., -shortest:] for each in weights]).mean(0)
        prefix = f"head {name.split()[1]}." if name.startswith("attention ") else f"{name}/"
        for head, (score, pattern) in enumerate(zip(on_marked.mean(0), patterns, strict=True)):
            found[f"{prefix}{head}"] = Finding(
                score, {"even attention": even}, {"pattern": pattern}
            )
    return found


def _layers(hooked: HookedModel, layer: str | None) -> list[str]:
    if layer is None:
        return layers_of_kind(hooked, "attention")
    hooked.only_output(layer)
    return [layer]


def _last_query(hooked: HookedModel, names: list[str], inputs: np.ndarray) -> list[np.ndarray]:
    """Each layer's weights (batch, head, key) of the last step."""
    seen, (batch, time) = {}, inputs.shape

    def keep(name: str, layer: nn.Module, args: Any, kwargs: dict[str, Any], output: Any) -> None:
        if isinstance(layer, nn.MultiheadAttention):
            options = ("query", "key", "value", "key_padding_mask", "need_weights", "attn_mask")
            given = dict(zip(options, args, strict=False)) | kwargs
            given |= {"need_weights": True, "average_attn_weights": False}
            output = layer.forward(**given)
        for each in output if isinstance(output, tuple | list) else [output]:
            if isinstance(each, Tensor) and (len(each), *each.shape[2:]) == (batch, time, time):
                seen[name] = each[:, :, -1].float().cpu().numpy()

    hooked.logits(inputs, {name: partial(keep, name) for name in names}, last=1)
    if silent := [name for name in names if name not in seen]:
        raise InputError(
            f"layer {silent[0]!r} is no nn.MultiheadAttention, and does not give attention weights "
            "of shape (batch, head, query, key); those of transformers do so only if they are "
            'loaded with attn_implementation="eager", as LanguageModel does'
        )
    return [seen[name] for name in names]
