"""Which parts of a layer cause it? Activation patching, and its estimate by gradients."""

import numpy as np

from hcm.core.errors import check_float, check_int
from hcm.interpret.engine.hooks import Model
from hcm.interpret.finding import Finding, correlations, generator
from hcm.interpret.methods.circuit import chooser_and_scorer, random_parts, recovered
from hcm.interpret.methods.patcher import Autoencoders, Patcher
from hcm.interpret.tasks.batches import Position
from hcm.interpret.tasks.task import Task, encoded, examining


def patching(
    module: Model, pairs: Task, *, layer: str, share: float = 0.2, seed: int | None = 0
) -> dict[str, Finding]:
    """How much of the gain from a clean prompt returns when `layer` gets its clean state back?

    `pairs` is any `Task`. A part is a unit, or a head if the layer's output is (batch, time, head,
    width). Measures:

    - `last step`: the whole layer at the last step, against the same at `other steps`. The details
      hold the effect at each of the `steps`, as far back as the shortest prompt goes.
    - `top parts`: at all steps, the `share` of parts with the largest `effects` on the first half
      of the pairs, against as many `random parts`.
    - `estimate`: Pearson's r between those effects and attribution patching's `estimates` from one
      gradient. The control correlates them with the `size of change` in each part instead.
    """
    rng, share = generator(seed), check_float("share", share, 0, 1, ends="(]")
    with examining(module, pairs) as hooked:
        choosing, scoring = chooser_and_scorer(hooked, pairs, [layer], restore=True)
        parts = np.arange(len(choosing.names))
        length = min(map(len, encoded(module, pairs.corrupted)))
        whole = scoring.mask(layer)
        steps = [recovered(scoring, whole, step) for step in range(-length, 0)]
        effects = np.array([recovered(choosing, parts == part) for part in parts])
        estimates = choosing.slopes(np.zeros(len(parts))) / (choosing.clean - choosing.corrupted)
        top = np.argsort(-effects)[: max(round(share * len(parts)), 1)]
        mask = np.isin(parts, top)
        together, at_random = recovered(scoring, mask), random_parts(scoring, mask, rng)
    predictors = np.stack([estimates, choosing.changes], axis=1)
    by_gradient, by_size = correlations(effects[:, None], predictors)[0]
    other_steps = {"other steps": float(np.mean(steps[:-1]))} if len(steps) > 1 else {}
    return {
        "last step": Finding(steps[-1], other_steps, {"steps": np.array(steps)}),
        "top parts": Finding(
            together, {"random parts": at_random}, {"parts": top, "effects": effects}
        ),
        "estimate": Finding(by_gradient, {"size of change": by_size}, {"estimates": estimates}),
    }


def attribution_patching(
    module: Model,
    task: Task,
    *,
    layers: str | list[str] | None = None,
    autoencoders: Autoencoders = None,
    steps: int = 0,
    position: Position | None = None,
    check: int = 16,
    seed: int | None = 0,
) -> dict[str, Finding]:
    """Estimate from gradients how the metric changes when each component is corrupted alone.

    The components are all heads and MLPs, the parts of `layers`, or the features of `autoencoders`.
    One gradient at the clean prompts serves for all, but misses effects where the metric is flat.
    With `steps`, it is integrated at so many points from the clean state to the corrupted one, a
    layer at a time.

    Measures `agreement`: Pearson's r between the estimates and exact patches of `check` components.
    Half of these have the largest estimates, and half are drawn from the others that change. The
    control correlates the sizes of the exact effects with the `size of change` in each component.
    The details hold all `estimates` by name, the largest first, and the `exact` effects.
    """
    rng, steps, check = generator(seed), check_int("steps", steps, 0), check_int("check", check, 3)
    with examining(module, task) as hooked:
        patcher = Patcher(hooked, task, layers, autoencoders=autoencoders)
        parts = np.arange(len(patcher.names))
        if steps:
            estimates = _integrated(patcher, steps, position)
        else:
            estimates = patcher.slopes(np.zeros(len(parts)), position)
        order = np.argsort(-np.abs(estimates), kind="stable")
        top, others = np.split(order, [check // 2])
        drawn = rng.permutation(others[patcher.changes[others] > 0])[: check - len(top)]
        checked = np.concatenate([top, drawn])
        exact = np.array([patcher.metric(parts == part, position) for part in checked])
    exact -= patcher.unpatched
    details = {
        "estimates": {patcher.names[part]: float(estimates[part]) for part in order},
        "exact": {patcher.names[part]: float(e) for part, e in zip(checked, exact, strict=True)},
    }
    by_gradient = correlations(exact[:, None], estimates[checked, None]).item()
    by_size = correlations(np.abs(exact)[:, None], patcher.changes[checked, None]).item()
    return {"agreement": Finding(by_gradient, {"size of change": by_size}, details)}


def _integrated(patcher: Patcher, steps: int, position: Position | None) -> np.ndarray:
    """By the midpoint rule. The estimates of a layer add up to the effect of patching it whole."""
    estimates = np.zeros(len(patcher.names))
    for layer in patcher.layers:
        mask = patcher.mask(layer)
        for share in (np.arange(steps) + 0.5) / steps:
            estimates += patcher.slopes(share * mask, position, layer) / steps
    return estimates
