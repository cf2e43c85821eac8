"""Which method of `hcm.interpret` looks at which layer, and which is repeated without training."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

from torch import nn

from hcm import interpret
from hcm.core.errors import InputError
from hcm.interpret import Finding, Labelled, Pairs

METHODS = (
    *("behaviour", "attribution", "influence", "probe", "lens", "attention", "patching"),
    *("circuit", "das", "sae", "state_chunks"),
)
# These are run again on the untrained network. The others have no meaning there.
WITH_UNTRAINED = ("behaviour", "probe", "lens", "attention", "das", "state_chunks")
# In the top layer these measure the network's own output.
OF_THE_OUTPUT = (("lens", "accuracy"), ("patching", "last step"))


class Analysis(NamedTuple):
    method: str
    layer: str  # empty for the whole network
    run: Callable[[nn.Module], dict[str, Finding]]
    measures: dict[str, str] | None = None  # those to keep, with their names in the table


@dataclass(frozen=True)
class Layers:
    """A network's stacked layers, and what lies inside those that are Transformer blocks."""

    stack: list[str]
    patterns: list[str]
    heads: list[str]
    units: list[str]

    @classmethod
    def of(cls, module: nn.Module, stack: list[str] | None) -> "Layers":
        names = [name for name, _ in module.named_modules() if name]
        stack = stack or [name for name in names if re.fullmatch(r"layers\.\d+", name)]
        if not stack or not set(stack) <= set(names):
            raise InputError(f"study.layers must list some of the layers {', '.join(names)}")

        def inside(part: str) -> list[str]:
            return [f"{layer}.{part}" for layer in stack if f"{layer}.{part}" in names]

        return cls(stack, inside("attention.pattern"), inside("attention.heads"), inside("mlp.1"))


def analyses(
    layers: Layers,
    data: Labelled,
    training: Callable[[], Labelled],
    *,
    readout: str | list[str],
    cases: int,
    das_steps: int,
    sae_steps: int,
    seed: int,
) -> Iterator[Analysis]:
    """Everything that the study measures. Nothing is computed until an analysis is run."""

    @cache
    def pairs(distant: bool) -> Pairs:
        return interpret.minimal_pairs(data, distant=distant, count=cases, seed=seed)

    def on_data(method: str, layer: str = "", **options: Any) -> Analysis:
        where = {"layers" if method == "das" else "layer": layer} if layer else {}
        run = partial(getattr(interpret, method), data=data, seed=seed, **where, **options)
        return Analysis(method, layer, run)

    def behaviour(distant: bool, module: nn.Module) -> dict[str, Finding]:
        return interpret.behaviour(module, pairs(distant))

    def influence(module: nn.Module) -> dict[str, Finding]:
        try:
            windows = training()
            return interpret.influence(module, data, training=windows, count=cases // 2, seed=seed)
        except InputError as error:  # too few windows need not stop the other methods
            raise interpret.TooFewCases(str(error)) from error

    def patching(layer: str, module: nn.Module) -> dict[str, Finding]:
        return interpret.patching(module, pairs(True), layer=layer, seed=seed)

    def circuit(module: nn.Module) -> dict[str, Finding]:
        parts = layers.heads or layers.stack
        return interpret.circuit(module, pairs(True), layers=parts, seed=seed)

    for name, distant in (("distant", True), ("adjacent", False)):
        yield Analysis("behaviour", "", partial(behaviour, distant), {"preference": name})
    yield on_data("attribution", count=cases // 2)
    yield Analysis("influence", "", influence)
    for layer in layers.stack:
        yield on_data("probe", layer)
        yield on_data("lens", layer, readout=readout)
        yield on_data("das", layer, count=cases, steps=das_steps)
        yield on_data("sae", layer, steps=sae_steps)
        yield on_data("state_chunks", layer)
    for layer in layers.patterns:
        yield on_data("attention", layer)
    # A Transformer's units are those of its perceptrons: its residual stream has no special axes.
    measures: dict[str, dict[str, str]] = {
        layer: {"last step": "last step"} for layer in layers.stack
    }
    for kind, found in (("units", layers.units or layers.stack), ("heads", layers.heads)):
        for layer in found:
            named = {"top parts": f"top {kind}", "estimate": f"estimate for {kind}"}
            measures[layer] = measures.get(layer, {}) | named
    for layer, kept in measures.items():
        yield Analysis("patching", layer, partial(patching, layer), kept)
    yield Analysis("circuit", "", circuit)
