"""Networks: scoring many sequences in one call against a loop, and what a refit gains.

Name parts to run only those: python benchmarks/networks.py scoring refit
"""

import sys
import time
from collections.abc import Callable

import numpy as np
import torch

import baselines
import hcm


def cpu_seconds(work: Callable[[], object]) -> float:
    """The best of two tries."""
    times = []
    for _ in range(2):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def speed_up(model: baselines.LSTM, sequences: list[list[int]]) -> float:
    loop = cpu_seconds(lambda: [model.surprisal(seq) for seq in sequences])
    return loop / cpu_seconds(lambda: model.surprisal(sequences))


def scoring() -> None:
    print("One call of surprisal on 1,000 sequences of 20 symbols, against a loop:")
    sequences = np.random.default_rng(0).integers(5, size=(1000, 20)).tolist()
    for name in ("LSTM", "GRU", "ElmanRNN", "Transformer", "StateSpace"):
        model = getattr(baselines, name)(device="cpu").build(range(5))
        print(f"  {name}: {speed_up(model, sequences):.1f} times as fast", flush=True)


def excess_bits(length: int, graph: int, *, refit: bool) -> float:
    truth = hcm.Hierarchy.random(3 + graph % 6, seed=900 + graph)
    train, test = truth.sample(length, seed=graph), truth.sample(3000, seed=99 + graph)
    model = baselines.LSTM(refit=refit, seed=graph).fit(train, alphabet=truth.alphabet)
    return truth.score(test) - model.score(test)


def refit() -> None:
    print("The LSTM's excess bits on generated hierarchies, without and with a refit:")
    for length, graphs in ((50, 10), (100, 10), (500, 10), (3000, 6)):
        without, with_refit = (
            np.mean([excess_bits(length, graph, refit=flag) for graph in range(graphs)])
            for flag in (False, True)
        )
        print(f"  {length:,} symbols, {graphs} graphs: {without:.4f}, {with_refit:.4f}", flush=True)


if __name__ == "__main__":
    torch.set_num_threads(1)
    parts = {"scoring": scoring, "refit": refit}
    for part in sys.argv[1:] or parts:
        parts[part]()
