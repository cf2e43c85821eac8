"""Which few parts do the work? Circuits, found by pruning and judged both ways."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from hcm.core.errors import check_float, check_int
from hcm.interpret.engine.hooks import HookedModel, Model
from hcm.interpret.finding import Finding, TooFewCases, generator, need_cases
from hcm.interpret.methods.patcher import Autoencoders, Patcher
from hcm.interpret.tasks.batches import Position
from hcm.interpret.tasks.pairs import Pairs
from hcm.interpret.tasks.task import Task, examining

_LEAST_BITS = 0.05  # gained from an intact chunk: a share of less would be noise
_LEAST_GAIN = 1e-6  # of any other metric, whose scale is unknown
_DRAWS = 10  # of random parts
_RANKINGS = 60  # about the most times that a circuit's parts are ranked anew


def need_gain(patcher: Patcher) -> Patcher:
    """Refuse to measure shares of a behaviour that is absent."""
    gain = patcher.clean - patcher.corrupted
    if isinstance(patcher.task, Pairs) and (bits := gain / math.log(2)) < _LEAST_BITS:
        raise TooFewCases(
            f"the module gains {bits:.2f} bits from an intact chunk, less than {_LEAST_BITS}: "
            "there is no behaviour to explain"
        )
    if abs(gain) < _LEAST_GAIN:
        raise TooFewCases(
            f"the metric is {patcher.clean:.4g} on clean and on corrupted prompts alike: "
            "there is no behaviour to explain"
        )
    return patcher


def chooser_and_scorer(
    hooked: HookedModel, task: Task, layers: str | list[str] | None, **options: Any
) -> list[Patcher]:
    """One patcher to choose parts with, and one to score them with."""
    if isinstance(task, Pairs):
        need_cases(len(task) // 2, "minimal pairs in one of their halves")
    return [need_gain(Patcher(hooked, half, layers, **options)) for half in task.halves()]


def recovered(patcher: Patcher, clean: np.ndarray, position: Position | None = None) -> float:
    """The share of the gain when the parts marked `clean` are restored, or are alone spared."""
    return patcher.share_of_gain(patcher.metric(clean if patcher.restore else ~clean, position))


def random_parts(
    patcher: Patcher, clean: np.ndarray, rng: np.random.Generator, draws: int = _DRAWS
) -> float:
    """`recovered` for as many random parts in each layer."""
    return float(np.mean([recovered(patcher, patcher.shuffled(clean, rng)) for _ in range(draws)]))


def circuit(
    module: Model,
    pairs: Task,
    *,
    layers: str | list[str] | None = None,
    autoencoders: Autoencoders = None,
    keep: float = 0.8,
    draws: int = _DRAWS,
    seed: int | None = 0,
) -> dict[str, Finding]:
    """The fewest parts that `keep` that share of the gain from a clean prompt.

    `pairs` is any `Task`. The parts are all heads and MLPs, those of `layers`, or the features of
    `autoencoders`. Every part outside the circuit takes its state from the corrupted prompt. Parts
    are dropped greedily, on the first half of the pairs, until no single one can go.

    The measures are those of `faithfulness`, on the second half; for `Pairs`, `kept` alone. Its
    details hold the `parts` of each layer, their names as `components`, their number as `size`, and
    the `total` that there were.
    """
    rng, keep = generator(seed), check_float("keep", keep, 0, 1, ends="()")
    draws = check_int("draws", draws, 1)
    with examining(module, pairs) as hooked:
        choosing, scoring = chooser_and_scorer(hooked, pairs, layers, autoencoders=autoencoders)
        mask = _prune(choosing, keep)
        if isinstance(pairs, Pairs):
            return {"kept": _kept(scoring, mask, rng, draws)}
        return _both_ways(scoring, mask, rng, draws)


def faithfulness(
    module: Model,
    task: Task,
    components: str | Iterable[str],
    *,
    layers: str | list[str] | None = None,
    autoencoders: Autoencoders = None,
    draws: int = _DRAWS,
    seed: int | None = 0,
) -> dict[str, Finding]:
    """Judge a circuit both ways, by shares of the gain from a clean prompt.

    Measures `kept`: what is left when all other parts are corrupted, and `lost`: what goes when the
    circuit alone is. The parts are those that `circuit` would search. The controls are `draws` of
    as many `random parts` in each layer, and for `kept` also `no parts`. The details hold the
    `metric` itself, and its values on the `clean` and the `corrupted` prompts.
    """
    rng, draws = generator(seed), check_int("draws", draws, 1)
    with examining(module, task) as hooked:
        patcher = need_gain(Patcher(hooked, task, layers, autoencoders=autoencoders))
        return _both_ways(patcher, patcher.mask(components), rng, draws)


def _kept(patcher: Patcher, mask: np.ndarray, rng: np.random.Generator, draws: int) -> Finding:
    metric = patcher.metric(~mask)
    by_layer = zip(patcher.layers, patcher.split(mask), strict=True)
    details = {
        "parts": {name: np.flatnonzero(each).tolist() for name, each in by_layer},
        "components": [patcher.names[part] for part in np.flatnonzero(mask)],
        "size": int(mask.sum()),
        "total": len(mask),
        "metric": metric,
        "clean": patcher.clean,
        "corrupted": patcher.corrupted,
    }
    controls = {"random parts": random_parts(patcher, mask, rng, draws)}
    return Finding(patcher.share_of_gain(metric), controls, details)


def _both_ways(
    patcher: Patcher, mask: np.ndarray, rng: np.random.Generator, draws: int
) -> dict[str, Finding]:
    kept, without = _kept(patcher, mask, rng, draws), patcher.metric(mask)
    kept.controls["no parts"] = recovered(patcher, np.zeros_like(mask))
    at_random = [recovered(patcher, ~patcher.shuffled(mask, rng)) for _ in range(draws)]
    lost = Finding(
        1 - patcher.share_of_gain(without),
        {"random parts": 1 - float(np.mean(at_random))},
        kept.details | {"metric": without},
    )
    return {"kept": kept, "lost": lost}


def _prune(patcher: Patcher, keep: float) -> np.ndarray:
    """Gradients say which parts to try first, and a real run decides."""
    mask = np.ones(len(patcher.names), dtype=bool)
    group = math.ceil(len(mask) / _RANKINGS)

    def drop(parts: list[int]) -> bool:
        """Take these parts out, unless the circuit needs them. Returns whether they went."""
        mask[parts] = False
        if recovered(patcher, mask) < keep:
            mask[parts] = True
            return False
        return True

    while mask.any():
        # With nothing corrupted the answer is often saturated, and every slope is near 0.
        worth = patcher.slopes(1 - 0.9 * mask) / (patcher.corrupted - patcher.clean)
        order = [part for part in np.argsort(worth).tolist() if mask[part]]
        if not drop(order[:group]):
            dropped = [part for part in order if drop([part])]
            if not dropped:
                break
    return mask
