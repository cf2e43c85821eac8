"""Can HCM read the network? Chunk learning on discretised hidden states."""

import copy
import warnings
from collections import Counter
from itertools import pairwise

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from hcm.chunking.chunk_model import ChunkModel
from hcm.chunking.compressive.model import CompressiveHCM
from hcm.core.alphabet import Symbol
from hcm.core.errors import InputError, check_int
from hcm.interpret.engine.hooks import Model, inspecting
from hcm.interpret.finding import Finding, generator, need_cases
from hcm.interpret.tasks.labelled import Labelled, halves

Span = tuple[int, int, int]  # sequence, start, stop


def state_chunks(
    module: Model,
    data: Labelled,
    *,
    layer: str,
    clusters: int = 16,
    restarts: int = 3,
    learner: ChunkModel | None = None,
    seed: int | None = 0,
) -> dict[str, Finding]:
    """Does a chunk learner that sees only the states of `layer` find the true chunks?

    k-means, the best of `restarts`, turns the states into symbols, and a copy of `learner` (by
    default `CompressiveHCM`) learns chunks of those, both on the first half of the data.

    Measures `spans`: the F-score of its parse of the second half, where a chunk of two or more
    steps counts if it begins and ends with a true one. The controls give the learner `shuffled
    states`, and the `input symbols` themselves. The details count the `chunks` that it parsed, by
    the input symbols under them. They also hold the `states`, and for these and each control the
    `parses`: of each sequence, the list of its chunks, each a tuple of the learner's symbols.
    """
    rng, (first, second) = generator(seed), halves(data)
    clusters = check_int("clusters", clusters, 2, first.symbols.size)
    restarts = check_int("restarts", restarts, 1)
    learner = CompressiveHCM() if learner is None else learner
    if not isinstance(learner, ChunkModel):
        raise InputError(
            f"learner must be a chunk model such as hcm.RationalHCM(), not {learner!r}"
        )
    true = _spans([np.flatnonzero(row[1:] == 0) + 1 for row in second.offsets])
    need_cases(len(true), "chunks of two or more symbols in their second half")
    with inspecting(module, data.symbols) as hooked:
        states = hooked.read(layer, data.symbols).reshape(data.symbols.size, -1)
    # It warns if the layer has fewer distinct states than there are clusters, which does no harm.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        means = KMeans(clusters, n_init=restarts, random_state=int(rng.integers(2**31)))
        codes = means.fit(states[: first.symbols.size]).predict(states)

    streams = {"states": codes, "shuffled states": rng.permutation(codes)}
    parses = {
        name: _parses(learner, stream.reshape(data.symbols.shape), len(first.symbols))
        for name, stream in (streams | {"input symbols": data.symbols}).items()
    }
    found = {
        name: _spans([np.cumsum(list(map(len, row)))[:-1] for row in rows[len(first.symbols) :]])
        for name, rows in parses.items()
    }
    scores = {
        name: 2 * len(spans & true) / (len(spans) + len(true)) for name, spans in found.items()
    }
    chunks = Counter(tuple(second.symbols[row, a:b].tolist()) for row, a, b in found["states"])
    details = {
        "chunks": dict(chunks.most_common()),
        "states": states.reshape(*data.symbols.shape, -1),
        "parses": parses,
    }
    return {"spans": Finding(scores.pop("states"), scores, details)}


def _parses(learner: ChunkModel, codes: np.ndarray, cut: int) -> list[list[tuple[Symbol, ...]]]:
    fitted = copy.deepcopy(learner).fit(list(codes[:cut]), alphabet=np.unique(codes))
    return [[chunk.form for chunk in fitted.parse(row)] for row in codes]


def _spans(boundaries: list[np.ndarray]) -> set[Span]:
    """Chunks of two or more steps. Those at a sequence's ends may be cut off, and are left out."""
    return {
        (row, start, stop)
        for row, cuts in enumerate(boundaries)
        for start, stop in pairwise(cuts.tolist())
        if stop - start > 1
    }
