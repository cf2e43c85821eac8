"""Do the features of a sparse autoencoder match chunks?"""

from collections.abc import Callable
from statistics import fmean

import numpy as np
import torch
from torch import Tensor

from hcm.core.errors import check_int
from hcm.interpret.engine.hooks import HookedModel, Model, inspecting
from hcm.interpret.finding import FEWEST_CASES, Finding, TooFewCases, correlations, generator
from hcm.interpret.methods.autoencoder import Autoencoder
from hcm.interpret.tasks.labelled import Labelled, halves
from hcm.interpret.tasks.reading import logits_with

Removal = Callable[[Tensor], Tensor]

_LEARNING_RATE = 0.01


class _RawUnits:
    """Each unit is two features, one of each sign. Taking one out sets the unit to its mean."""

    def __init__(self, states: Tensor) -> None:
        self._mean = states.mean(0)

    def encode(self, states: Tensor) -> Tensor:
        return torch.cat([states, -states], dim=-1)

    def without(self, features: np.ndarray) -> Removal:
        chosen = torch.zeros_like(self._mean, dtype=torch.bool)
        chosen[features % len(chosen)] = True
        return lambda states: torch.where(chosen, self._mean, states)


def sae(
    module: Model,
    data: Labelled,
    *,
    layer: str,
    features: int = 64,
    active: int = 3,
    steps: int = 400,
    seed: int | None = 0,
) -> dict[str, Finding]:
    """Does a sparse dictionary of `layer` have features for each chunk, and are they used?

    On the first half of the data, `features` are trained, `active` at a time. For each of its
    offsets, a chunk of two or more symbols picks the feature that correlates best with that place.
    On the second half, `match` is the correlation of their weighted sum with being inside the
    chunk, and `ablation` is the bits that each of the chunk's later symbols loses when they are
    taken out of what the layer passes on. Both are means over chunks.

    The controls pick in the same way among `raw units` and `random features`. `ablation` is also
    set against its cost at the `other steps`. The details hold the `features` of each chunk, the
    share of the held-out variance that is `explained`, and the `autoencoder`.
    """
    rng, features = generator(seed), check_int("features", features, 1, 100_000)
    active, steps = check_int("active", active, 1, features), check_int("steps", steps, 1)
    parts = halves(data)
    chunks = _frequent_chunks(*parts)
    with inspecting(module, data.symbols) as hooked:
        states = [hooked.tensor(hooked.read(layer, p.symbols)).flatten(0, 1) for p in parts]
        trained, random = (
            Autoencoder.untrained(layer, states[0], features, active, rng) for _ in range(2)
        )
        trained.descend(states[0], steps, _LEARNING_RATE, rng)
        kinds: dict[str, Autoencoder | _RawUnits] = {
            "trained": trained,
            "raw units": _RawUnits(states[0]),
            "random features": random,
        }
        picks, match, cost = {}, {}, {}
        for kind, dictionary in kinds.items():
            values = [dictionary.encode(each).cpu().numpy() for each in states]
            picks[kind] = {chunk: _pick(values[0], parts[0], chunk) for chunk in chunks}
            match[kind] = fmean(_match(values, parts, *pick) for pick in picks[kind].items())
            removals = {chunk: _without(dictionary, found) for chunk, found in picks[kind].items()}
            cost[kind] = _ablation_cost(hooked, layer, parts[1], removals)
        explained = 1 - float(trained.unexplained(states[1]))
    details = {"features": picks["trained"], "explained": explained, "autoencoder": trained}
    within, elsewhere = cost.pop("trained")
    controls = {kind: bits[0] for kind, bits in cost.items()} | {"other steps": elsewhere}
    return {
        "match": Finding(match.pop("trained"), match, details),
        "ablation": Finding(within, controls, details),
    }


def _without(dictionary: Autoencoder | _RawUnits, features: np.ndarray) -> Removal:
    if isinstance(dictionary, _RawUnits):
        return dictionary.without(features)
    return lambda s: s - dictionary.encode(s)[..., features] @ dictionary.directions()[features]


def _frequent_chunks(*parts: Labelled) -> list[int]:
    counted = (np.unique(p.chunks[:, 1:][p.offsets[:, 1:] == 1], return_counts=True) for p in parts)
    first, second = (found[counts >= FEWEST_CASES] for found, counts in counted)
    chunks = np.intersect1d(first, second)
    if not len(chunks):
        raise TooFewCases(
            f"no chunk of two or more symbols occurs {FEWEST_CASES} times in each half of the data"
        )
    return chunks.tolist()


def _pick(values: np.ndarray, data: Labelled, chunk: int) -> np.ndarray:
    offsets = np.where(data.chunks == chunk, data.offsets, -1).reshape(-1, 1)
    return np.unique(correlations(values, offsets == np.unique(offsets[offsets >= 0])).argmax(0))


def _match(
    values: list[np.ndarray], parts: tuple[Labelled, Labelled], chunk: int, features: np.ndarray
) -> float:
    fitting, scoring = (each[:, features] - each[:, features].mean(0) for each in values)
    inside = [part.chunks.reshape(-1, 1) == chunk for part in parts]
    weights = np.linalg.lstsq(fitting, inside[0].astype(fitting.dtype), rcond=1e-5)[0]
    return correlations(scoring @ weights, inside[1]).item()


def _ablation_cost(
    hooked: HookedModel, layer: str, data: Labelled, removals: dict[int, Removal]
) -> np.ndarray:
    """The mean bits that each chunk's removal costs within that chunk, and at the other steps."""
    targets = hooked.tensor(data.symbols[:, 1:, None])

    def bits(removal: Removal) -> np.ndarray:
        logits = logits_with(hooked, data.symbols, layer, removal)
        nats = -logits[:, :-1].log_softmax(-1).gather(-1, targets)[..., 0]
        return nats.cpu().double().numpy() / np.log(2)

    whole, costs = bits(lambda states: states), []
    for chunk, removal in removals.items():
        within = (data.chunks[:, 1:] == chunk) & (data.offsets[:, 1:] > 0)
        lost = bits(removal) - whole
        costs.append((lost[within].mean(), lost[~within].mean()))
    return np.mean(costs, axis=0)
