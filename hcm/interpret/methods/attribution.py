"""Which inputs mattered? Occlusion and integrated gradients, both by captum."""

import numpy as np
import torch
from torch import Tensor, nn

from hcm.core.errors import InputError, check_int, import_extra
from hcm.interpret.engine.hooks import HookedModel, Model
from hcm.interpret.engine.language_model import LanguageModel
from hcm.interpret.finding import Finding, generator
from hcm.interpret.tasks.batches import Batch, batches, need_contrast
from hcm.interpret.tasks.labelled import Cases, Labelled, draw_cases
from hcm.interpret.tasks.metrics import log_probability
from hcm.interpret.tasks.reading import token_states
from hcm.interpret.tasks.task import Task, encoded, examining

_REPLACEMENTS = 6  # of each occluded symbol
_PATH_STEPS = 16  # of the integral


def attribution(
    module: Model,
    data: Labelled | Task,
    *,
    layer: str | None = None,
    count: int = 128,
    context: int = 12,
    seed: int | None = 0,
) -> dict[str, Finding]:
    """What share of the credit for continuing a chunk goes to the inputs inside that chunk?

    Measures `occlusion`, which replaces each input by symbols drawn from the data, and `gradient`,
    which integrates gradients from the mean output of `layer`: by default the first nn.Embedding.
    The current chunk is always the latest input, so beside as many `random positions` there is the
    harder control `recent positions`: the latest inputs, as many as another case's chunk has.

    For a `Task`, it is the share of the credit for the metric that goes to the tokens which the
    corruption replaces, in the first `count` prompts. The details hold each token's `credit`. A
    start token gets none, as it is never replaced.
    """
    rng = generator(seed)
    if isinstance(data, Task):
        task = data[: check_int("count", count, 1)]
        rows = encoded(module, data.clean)
        start = module.start if isinstance(module, LanguageModel) else []
        fixed = len(start) if all(row[: len(start)].tolist() == start for row in rows) else 0
        pool = np.concatenate([row[fixed:] for row in rows])
    else:
        cases, pool, fixed = draw_cases(data, count, context, rng), data.symbols.ravel(), 0
        task = Task(cases.inputs, None, log_probability(cases.targets))
    with examining(module, task, int(pool.max())) as hooked:
        if layer is None:
            layers = hooked.module.named_modules()
            found = (name for name, each in layers if isinstance(each, nn.Embedding))
            if (layer := next(found, None)) is None:
                raise InputError("the module has no nn.Embedding: name its first layer with layer=")
        parts = batches(hooked, task)
        marks = need_contrast(parts) if isinstance(data, Task) else []
        mean = token_states(hooked, task, layer).mean(0)
        credit: dict[str, list[np.ndarray]] = {"occlusion": [], "gradient": []}
        for batch in parts:
            gradients = _integrated_gradients(hooked, task, batch, layer, mean, fixed)
            credit["gradient"].append(gradients)
            stand_ins = rng.choice(pool, (_REPLACEMENTS, *batch.clean.shape))
            stand_ins[..., :fixed] = batch.clean[:, :fixed]
            credit["occlusion"].append(_occlusion(hooked, task, batch, stand_ins))
    if isinstance(data, Task):
        return {name: _on_marked(each, marks, parts, fixed) for name, each in credit.items()}
    return {name: _in_chunk(np.concatenate(each), cases) for name, each in credit.items()}


def _occlusion(hooked: HookedModel, task: Task, batch: Batch, stand_ins: np.ndarray) -> np.ndarray:
    method = import_extra("captum.attr", "interpret").FeatureAblation(
        lambda inputs: task.score(hooked.logits(inputs.long(), last=task.last or 1), batch.rows)
    )
    inputs = hooked.tensor(batch.clean).float()
    drops = [method.attribute(inputs, hooked.tensor(each).float()) for each in stand_ins]
    return torch.stack(drops).mean(0).cpu().numpy()


def _integrated_gradients(
    hooked: HookedModel, task: Task, batch: Batch, layer: str, mean: Tensor, fixed: int
) -> np.ndarray:
    def forward(vectors: Tensor) -> Tensor:
        hook = hooked.output_hook(layer, lambda output: vectors.to(output).reshape(output.shape))
        logits = hooked.logits(batch.clean, {layer: hook}, last=task.last or 1)
        # The zero keeps the gradient defined for a layer that the logits do not depend on.
        return task.score(logits, batch.rows) + 0 * vectors.sum()

    vectors = hooked.tensor(hooked.read(layer, batch.clean))
    method = import_extra("captum.attr", "interpret").IntegratedGradients(forward)
    origin = torch.cat([vectors[:, :fixed], mean.expand_as(vectors)[:, fixed:]], dim=1)
    credit = method.attribute(
        vectors, origin, n_steps=_PATH_STEPS, internal_batch_size=len(vectors)
    )
    return credit.sum(-1).cpu().numpy()


def _shares(credit: np.ndarray) -> np.ndarray:
    size = np.abs(credit).astype(float) + 1e-12  # where nothing matters, all matter alike
    return size / size.sum(1, keepdims=True)


def _in_chunk(credit: np.ndarray, cases: Cases) -> Finding:
    latest = _shares(credit)[:, ::-1].cumsum(1)
    controls = {
        "random positions": (cases.offsets + 1).mean() / credit.shape[1],
        "recent positions": latest.mean(0)[cases.offsets].mean(),
    }
    inside = latest[np.arange(len(latest)), cases.offsets]
    return Finding(inside.mean(), controls, {"credit": credit, **cases._asdict()})


def _on_marked(
    credit: list[np.ndarray], marks: list[np.ndarray], parts: list[Batch], fixed: int
) -> Finding:
    pairs = zip(credit, marks, strict=True)
    inside = np.concatenate([(_shares(each) * marked).sum(1) for each, marked in pairs])
    chance = np.concatenate([marked[:, fixed:].mean(1) for marked in marks])
    rows = [row for each in credit for row in each]
    order = np.argsort(np.concatenate([batch.rows for batch in parts]))
    details = {"credit": [rows[i] for i in order]}
    return Finding(inside.mean(), {"random positions": chance.mean()}, details)
