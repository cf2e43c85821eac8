"""Which inputs mattered? Occlusion and integrated gradients, both by captum."""

import numpy as np
import torch
from torch import Tensor, nn

from hcm.core.errors import InputError, import_extra
from hcm.interpret._finding import Finding, generator
from hcm.interpret._hooks import Subject, inspecting
from hcm.interpret._labelled import Cases, Labelled, draw_cases, example

_REPLACEMENTS = 6  # of each occluded symbol
_PATH_STEPS = 16  # of the integral


def attribution(
    module: nn.Module,
    data: Labelled,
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
    """
    rng = generator(seed)
    cases = draw_cases(data, count, context, rng)
    with inspecting(module, example(data, context)) as subject:
        if layer is None:
            found = (name for name, m in module.named_modules() if isinstance(m, nn.Embedding))
            if (layer := next(found, None)) is None:
                raise InputError("the module has no nn.Embedding: name its first layer with layer=")
        gradient = _integrated_gradients(subject, cases, layer)
        stand_ins = rng.choice(data.symbols.ravel(), (_REPLACEMENTS, *cases.inputs.shape))
        occlusion = _occlusion(subject, cases, stand_ins)
    return {"occlusion": _share(occlusion, cases), "gradient": _share(gradient, cases)}


def _occlusion(subject: Subject, cases: Cases, stand_ins: np.ndarray) -> np.ndarray:
    method = import_extra("captum.attr", "interpret").FeatureAblation(
        lambda inputs: subject.log_probability(inputs.long(), cases.targets)
    )
    inputs = subject.tensor(cases.inputs).float()
    drops = [method.attribute(inputs, subject.tensor(each).float()) for each in stand_ins]
    return torch.stack(drops).mean(0).cpu().numpy()


def _integrated_gradients(subject: Subject, cases: Cases, layer: str) -> np.ndarray:
    def forward(vectors: Tensor, inputs: Tensor, targets: Tensor) -> Tensor:
        hook = subject.output_hook(layer, lambda output: vectors.to(output).reshape(output.shape))
        # The zero keeps the gradient defined for a layer that the logits do not depend on.
        return subject.log_probability(inputs, targets, {layer: hook}) + 0 * vectors.sum()

    vectors = subject.tensor(subject.read(layer, cases.inputs))
    credit = (
        import_extra("captum.attr", "interpret")
        .IntegratedGradients(forward)
        .attribute(
            vectors,
            vectors.mean((0, 1)).expand_as(vectors),
            additional_forward_args=(subject.tensor(cases.inputs), subject.tensor(cases.targets)),
            n_steps=_PATH_STEPS,
            internal_batch_size=len(vectors),
        )
    )
    return credit.sum(-1).cpu().numpy()


def _share(credit: np.ndarray, cases: Cases) -> Finding:
    size = np.abs(credit).astype(float) + 1e-12  # where nothing matters, all matter alike
    latest = (size / size.sum(1, keepdims=True))[:, ::-1].cumsum(1)
    controls = {
        "random positions": (cases.offsets + 1).mean() / credit.shape[1],
        "recent positions": latest.mean(0)[cases.offsets].mean(),
    }
    inside = latest[np.arange(len(latest)), cases.offsets]
    return Finding(inside.mean(), controls, {"credit": credit, **cases._asdict()})
