"""Figure 4: whether what was learned in one environment helps or hinders in the next."""

import copy
import inspect
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from hcm.bench.job import Job, Task
from hcm.bench.metrics import chunk_records, mean_bits
from hcm.core.alphabet import Symbol
from hcm.core.errors import InputError, check_int
from hcm.data.generators.hierarchy import Hierarchy

_ATOMS = (1, 2, 3, 4)  # of the random pairs
Strings = Collection[tuple[Symbol, ...]]


class Transfer:
    """Learners with and without a past see the same symbols, and are scored on the same others.

    The options are the keys of conf/study/transfer.yaml.
    """

    name, protocol = "transfer", 1
    not_settings = ("data", "study.seeds", "study.pairs")

    def __init__(
        self,
        *,
        first: list[Any],
        second: Mapping[str, Any],
        first_length: int,
        length: int,
        every: int,
        test_length: int,
        seeds: int,
        pairs: int,
        pair_depth: int,
        pair_length: int,
    ) -> None:
        if not isinstance(second, Mapping) or not second:
            raise InputError("study.second must name environments: '+study.second.mine=[AB,CD]'")
        self.first = _strings("study.first", first)
        self.second = {name: _strings(f"study.second.{name}", v) for name, v in second.items()}
        self.first_length = check_int("study.first_length", first_length, 1)
        self.every = check_int("study.every", every, 1)
        self.length = check_int("study.length", length, self.every)
        self.test_length = check_int("study.test_length", test_length, 1)
        self.seeds = check_int("study.seeds", seeds, 1)
        self.pairs = check_int("study.pairs", pairs, 0)
        self.pair_depth = check_int("study.pair_depth", pair_depth, 1, 50)
        self.pair_length = check_int("study.pair_length", pair_length, self.every)

    def tasks(self, job: Job) -> Iterator[Task]:
        for graph in range(self.seeds):
            yield Task({"part": "environments", "graph": graph}, partial(self._given, job, graph))
        for graph in range(self.pairs):
            yield Task({"part": "pairs", "graph": graph}, partial(self._random, job, graph))

    def _given(self, job: Job, graph: int, key: str) -> dict[str, Any]:
        everything = [*self.first, *(chunk for each in self.second.values() for chunk in each)]
        alphabet = sorted({symbol for chunk in everything for symbol in chunk})
        first = _equally_often(self.first, alphabet)
        trained = self._trained(job, first, "transfer", graph)
        rows, drawings = [], dict[str, Any]()
        for name, chunks in self.second.items():
            second = _equally_often(chunks, alphabet)
            learners = {
                "naive": job.new_model("transfer", graph),
                "trained": copy.deepcopy(trained),
            }
            if "initial_chunks" in inspect.signature(type(trained)).parameters:
                learners["given"] = job.new_model("transfer", graph, initial_chunks=self.first)
            for row in self._race(job, learners, second, self.length, name, graph):
                rows.append({"environment": name, **row})
            if graph == 0:
                drawings[name] = {"truth": _drawn(second)}
                if hasattr(trained, "chunks"):
                    after = learners["trained"]
                    used = after.parse(second.sample(self.test_length, seed=job.stream("reuse")))
                    drawings[name] |= {
                        "before": chunk_records(trained.chunks),
                        "after": chunk_records(after.chunks),
                        "reused": sorted(_longer(trained.chunks) & _longer(used)),
                    }
        return {"rows": rows} | ({"first": _drawn(first), "drawings": drawings} if drawings else {})

    def _random(self, job: Job, graph: int, key: str) -> dict[str, Any]:
        first, second = related_pair(self.pair_depth, job.stream("pair", graph))
        trained = self._trained(job, first, "pair", graph)
        row = {
            "overlap": overlap(_longer(first.chunks), second),
            "learned_overlap": (
                overlap(_longer(trained.chunks), second) if hasattr(trained, "chunks") else None
            ),
        }
        learners = {"naive": job.new_model("pair", graph), "trained": trained}
        race = self._race(job, learners, second, self.pair_length, "pair", graph)
        return {"pairs": [row | {"gain": np.mean([each["gain"] for each in race])}]}

    def _trained(self, job: Job, truth: Hierarchy, *names: object) -> Any:
        model = job.new_model(*names)
        job.require(model, "fit", "partial_fit", "surprisal")
        train = truth.sample(self.first_length, seed=job.stream("first", *names))
        job.fit(model, train, alphabet=truth.alphabet)
        return model

    def _race(
        self, job: Job, learners: dict[str, Any], truth: Hierarchy, length: int, *names: object
    ) -> Iterator[dict[str, Any]]:
        """Each learner's excess bits on held-out data, as it goes through the same symbols."""
        train = truth.sample(length, seed=job.stream("second", *names))
        test = [truth.sample(self.test_length, seed=job.stream("second test", *names))]
        floor = truth.surprisal(test[0]).mean()
        for start in range(0, length, self.every):
            block, excess = train[start : start + self.every], {}
            for name, model in learners.items():
                model.partial_fit(block, alphabet=truth.alphabet)
                excess[name] = mean_bits(model, test) - floor
            gain = excess["naive"] - excess["trained"]
            yield {"length": start + len(block), "given": None, **excess, "gain": gain}


def related_pair(depth: int, seed: int) -> tuple[Hierarchy, Hierarchy]:
    """Two hierarchies of `depth` joins, of which the first 0 to `depth` are the same.

    Independent hierarchies would seldom share a chunk. Each has its own flat Dirichlet weights.
    """
    rng = np.random.default_rng(seed)

    def grown(strings: list[tuple[int, ...]], joins: int) -> list[tuple[int, ...]]:
        strings = list(strings)
        while len(strings) < len(_ATOMS) + joins:
            left, right = rng.integers(len(strings), size=2)
            if strings[left] + strings[right] not in strings:
                strings.append(strings[left] + strings[right])
        return strings

    def weighted(strings: list[tuple[int, ...]]) -> Hierarchy:
        weights = rng.dirichlet(np.ones(len(strings)))
        return Hierarchy.from_chunks(dict(zip(strings, weights, strict=True)))

    shared = grown([(atom,) for atom in _ATOMS], int(rng.integers(depth + 1)))
    return weighted(grown(shared, depth)), weighted(grown(shared, depth))


def overlap(known: Strings, truth: Hierarchy) -> float:
    """The share of the symbols of `truth` that it draws as part of a chunk in `known`."""
    sizes = {chunk.symbols: len(chunk) * chunk.probability for chunk in truth.chunks}
    return sum(size for string, size in sizes.items() if string in known) / sum(sizes.values())


def _strings(name: str, chunks: Any) -> list[tuple[Symbol, ...]]:
    """A chunk is a list of symbols, or a word or number whose characters are its symbols."""
    if not (isinstance(chunks, list) and chunks) or any(c in ("", [], None) for c in chunks):
        raise InputError(f"{name} must be a list of chunks, such as [AB,ABC], not {chunks!r}")
    return [tuple(map(str, chunk if isinstance(chunk, list) else str(chunk))) for chunk in chunks]


def _equally_often(chunks: Strings, alphabet: list[Symbol]) -> Hierarchy:
    atoms = [(symbol,) for chunk in chunks for symbol in chunk]
    return Hierarchy.from_chunks(dict.fromkeys([*atoms, *chunks], 1), alphabet=alphabet)


def _longer(chunks: Any) -> set[tuple[Symbol, ...]]:
    return {tuple(chunk.symbols) for chunk in chunks if len(chunk.symbols) > 1}


def _drawn(truth: Hierarchy) -> list[dict[str, Any]]:
    return chunk_records([chunk for chunk in truth.chunks if chunk.probability])
