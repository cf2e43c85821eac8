"""How much data the analyses need: `python benchmarks/power.py [RUNS]`.

Simulated animals follow a Markov chain over ten symbols, and show a motif of five symbols once in
50 steps. One in ten of the motif's symbols is replaced at random. Each entry is the number of runs
in which the effect was found, with the default learner.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hcm import analysis
from hcm.analysis.repertoire import learner_of

SYMBOLS, MOTIF, RATE, NOISE = 10, [3, 7, 1, 8, 5], 0.02, 0.1
CHAIN = np.random.default_rng(0).dirichlet(np.ones(SYMBOLS), SYMBOLS)


def recording(length: int, rng: np.random.Generator, rate: float = RATE) -> list[int]:
    """Of an animal whose transitions are its own version of the chain's."""
    steps = np.array([rng.dirichlet(60 * row + 0.01) for row in CHAIN]).cumsum(axis=1)
    symbols = [0]
    while len(symbols) < length:
        if rng.random() < rate:
            symbols += [int(rng.integers(SYMBOLS)) if rng.random() < NOISE else s for s in MOTIF]
        else:
            symbols.append(int(np.searchsorted(steps[symbols[-1]], rng.random())))
    return symbols[:length]


def motif_passes(length: int, rng: np.random.Generator) -> bool:
    tested = analysis.beyond_markov([recording(length, rng)])
    return any(len(set(chunk) & set(MOTIF)) >= 3 for chunk in tested.chunk[tested.q < 0.05])


def groups_differ(
    model: Any, gain: float, length: int, size: int, rng: np.random.Generator
) -> bool:
    """Animals' rates of the motif also vary by a quarter within a group."""
    factors = np.repeat([1, gain], size)
    rates = RATE * factors * rng.lognormal(0, 0.25, 2 * size)
    data = [recording(length, rng, rate) for rate in rates]
    return analysis.compare_groups(data, factors, model=model).p < 0.05


def animal_changed(model: Any, songs: int, rng: np.random.Generator) -> bool:
    factors = np.repeat([1, 2], songs)
    data = [recording(50, rng, RATE * factor) for factor in factors]
    found = analysis.own_change(data, factors, model=lambda *_: model)
    return bool((found.changes.q < 0.05).any())


def report(title: str, finds: Callable[..., bool], sizes: list[int], runs: int) -> None:
    found = [sum(finds(n, np.random.default_rng([n, run])) for run in range(runs)) for n in sizes]
    print(f"{title}, of {runs}:", ", ".join(map("{:,}: {}".format, sizes, found)), flush=True)


def main(runs: int = 20) -> None:
    report("The motif passes, by symbols", motif_passes, [500, 1000, 2000, 4000], runs)
    # To save time, the comparisons share one lexicon, which is learned from other animals.
    rng = np.random.default_rng(1)
    model = learner_of(None)([recording(1000, rng) for _ in range(8)], range(SYMBOLS))
    for gain, length in [(2, 250), (2, 1000), (1.5, 1000), (1.5, 4000)]:
        title = f"{gain} times as many motifs in {length:,} symbols, by animals a group"
        report(title, partial(groups_differ, model, gain, length), [4, 6, 10, 16, 25], runs)
    title = "Twice as many motifs in one animal, by songs a side"
    report(title, partial(animal_changed, model), [20, 50, 100], runs)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
