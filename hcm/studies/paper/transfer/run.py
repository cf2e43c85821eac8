"""Figure 4: whether what was learned in one environment helps or hinders in the next."""

import copy
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NotRequired, TypedDict

import numpy as np

from hcm.bench import Job, Task, held_out, longer_chunks, paper_kl
from hcm.core.alphabet import Symbol
from hcm.core.capabilities import HasChunks, Predicts, can
from hcm.core.errors import InputError, check_flag, check_int
from hcm.data.generators.hierarchy import Hierarchy
from hcm.report.hierarchy import ChunkRecord, chunk_records
from hcm.results.parts import options_of

_ATOMS = (1, 2, 3, 4)  # of the random pairs
Strings = Collection[tuple[Symbol, ...]]
_KL_SAMPLE = 1000  # symbols that a learner imagines, for the paper's KL


class Row(TypedDict):
    """Each learner's excess bits after `length` symbols of the second environment."""

    environment: str
    length: int
    given: float | None
    naive: float
    trained: float
    gain: float  # naive minus trained


class AuthorsRow(TypedDict):
    """The paper's KL of a naive learner, and of one that was given the first true chunks."""

    environment: str
    length: int
    naive: float
    given: float
    gain: float


class Pair(TypedDict):
    overlap: float
    learned_overlap: float | None
    gain: float


class Drawing(TypedDict):
    truth: list[ChunkRecord]
    before: NotRequired[list[ChunkRecord]]
    after: NotRequired[list[ChunkRecord]]
    reused: NotRequired[Sequence[Sequence[Any]]]


class Result(TypedDict, total=False):
    rows: list[Row]  # part "environments"
    first: list[ChunkRecord]  # this and the next: of its first seed
    drawings: dict[str, Drawing]
    pairs: list[Pair]  # part "pairs"
    authors: list[AuthorsRow]  # part "authors"


def environment(chunks: Strings, alphabet: list[Symbol], seed: int | None = None) -> Hierarchy:
    """Draws the chunks and their symbols: equally often, or with a seed by Dirichlet weights."""
    strings = list(dict.fromkeys([*((symbol,) for chunk in chunks for symbol in chunk), *chunks]))
    weights = np.ones(len(strings))
    if seed is not None:
        weights = np.random.default_rng(seed).dirichlet(weights)
    return Hierarchy.from_chunks(dict(zip(strings, weights, strict=True)), alphabet=alphabet)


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


class Transfer:
    """Learners with and without a past see the same symbols, and are scored on the same others.

    The options are the keys of conf/study/transfer.yaml.
    """

    name, protocol = "transfer", 1
    tracks = ("frozen",)
    not_settings = ("data", "study.seeds", "study.pairs", "study.authors")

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
        authors: bool = False,
    ) -> None:
        if not isinstance(second, Mapping) or not second:
            raise InputError("study.second must name environments: '+study.second.mine=[AB,CD]'")
        self.first = _strings("study.first", first)
        self.second = {name: _strings(f"study.second.{name}", v) for name, v in second.items()}
        everything = [*self.first, *(chunk for each in self.second.values() for chunk in each)]
        self.alphabet = sorted({symbol for chunk in everything for symbol in chunk})
        self.first_length = check_int("study.first_length", first_length, 1)
        self.every = check_int("study.every", every, 1)
        self.length = check_int("study.length", length, self.every)
        self.test_length = check_int("study.test_length", test_length, 1)
        self.seeds = check_int("study.seeds", seeds, 1)
        self.authors = check_flag("study.authors", authors)
        self.pairs = check_int("study.pairs", pairs, 0)
        self.pair_depth = check_int("study.pair_depth", pair_depth, 1, 50)
        self.pair_length = check_int("study.pair_length", pair_length, self.every)

    def tasks(self, job: Job) -> Iterator[Task]:
        for graph in range(self.seeds):
            yield Task({"part": "environments", "graph": graph}, partial(self._given, job, graph))
        for graph in range(self.pairs):
            yield Task({"part": "pairs", "graph": graph}, partial(self._random, job, graph))
        if self.authors and _takes_chunks(job):
            for graph in range(self.seeds):
                yield Task({"part": "authors", "graph": graph}, partial(self._authors, job, graph))

    def _given(self, job: Job, graph: int, key: str) -> Result:
        first = environment(self.first, self.alphabet)
        trained = self._trained(job, first, "transfer", graph)
        rows, drawings = [], {}
        for name, chunks in self.second.items():
            second = environment(chunks, self.alphabet)
            learners = {
                "naive": job.new_model("transfer", graph),
                "trained": copy.deepcopy(trained),
            }
            if _takes_chunks(job):
                learners["given"] = job.new_model("transfer", graph, initial_chunks=self.first)
            for length, excess in self._race(job, learners, second, self.length, name, graph):
                naive, past = excess["naive"], excess["trained"]
                rows.append(
                    Row(
                        environment=name,
                        length=length,
                        given=excess.get("given"),
                        naive=naive,
                        trained=past,
                        gain=naive - past,
                    )
                )
            if graph == 0:
                drawings[name] = self._drawing(job, second, trained, learners["trained"])
        if not drawings:
            return Result(rows=rows)
        return Result(rows=rows, first=_drawn(first), drawings=drawings)

    def _drawing(self, job: Job, second: Hierarchy, before: Any, after: Any) -> Drawing:
        if not can(before, HasChunks):
            return Drawing(truth=_drawn(second))
        used = after.parse(second.sample(self.test_length, seed=job.stream("reuse")))
        return Drawing(
            truth=_drawn(second),
            before=chunk_records(before.chunks),
            after=chunk_records(after.chunks),
            reused=sorted(longer_chunks(before.chunks) & longer_chunks(used)),
        )

    def _authors(self, job: Job, graph: int, key: str) -> Result:
        """The authors' protocol: chunks set by hand, Dirichlet weights, and the paper's KL."""
        rows = []
        for name, chunks in self.second.items():
            seed = partial(job.stream, "authors", name, graph)
            truth = environment(chunks, self.alphabet, seed("weights"))
            train = truth.sample(self.length, seed=seed("train"))
            learners = [
                job.new_model("authors", graph),
                job.new_model("authors", graph, initial_chunks=self.first),
            ]
            for start in range(0, self.length, self.every):
                block = train[start : start + self.every]
                for model in learners:
                    model.partial_fit(block, alphabet=truth.alphabet)
                naive, given = (paper_kl(m, truth, _KL_SAMPLE, seed(start)) for m in learners)
                length, gain = start + len(block), naive - given
                rows.append(
                    AuthorsRow(environment=name, length=length, naive=naive, given=given, gain=gain)
                )
        return Result(authors=rows)

    def _random(self, job: Job, graph: int, key: str) -> Result:
        first, second = related_pair(self.pair_depth, job.stream("pair", graph))
        trained = self._trained(job, first, "pair", graph)
        learned = (
            overlap(longer_chunks(trained.chunks), second) if can(trained, HasChunks) else None
        )
        learners = {"naive": job.new_model("pair", graph), "trained": trained}
        race = self._race(job, learners, second, self.pair_length, "pair", graph)
        gain = float(np.mean([excess["naive"] - excess["trained"] for _, excess in race]))
        shared = overlap(longer_chunks(first.chunks), second)
        return Result(pairs=[Pair(overlap=shared, learned_overlap=learned, gain=gain)])

    def _trained(self, job: Job, truth: Hierarchy, *names: object) -> Any:
        model = job.new_model(*names)
        job.require(model, Predicts, "partial_fit")
        train = truth.sample(self.first_length, seed=job.stream("first", *names))
        job.fit(model, train, alphabet=truth.alphabet)
        return model

    def _race(
        self, job: Job, learners: dict[str, Any], truth: Hierarchy, length: int, *names: object
    ) -> Iterator[tuple[int, dict[str, float]]]:
        """Each learner's excess bits on held-out data, as it goes through the same symbols."""
        train = truth.sample(length, seed=job.stream("second", *names))
        test = [truth.sample(self.test_length, seed=job.stream("second test", *names))]
        floor = held_out(truth, test).surprisals[0].mean()
        for start in range(0, length, self.every):
            block, excess = train[start : start + self.every], {}
            for name, model in learners.items():
                model.partial_fit(block, alphabet=truth.alphabet)
                excess[name] = held_out(model, test).surprisals[0].mean() - floor
            yield start + len(block), excess


def _takes_chunks(job: Job) -> bool:
    return "initial_chunks" in options_of(job.model_factory.func)


def _strings(name: str, chunks: Any) -> list[tuple[Symbol, ...]]:
    """A chunk is a list of symbols, or a word or number whose characters are its symbols."""
    if not (isinstance(chunks, list) and chunks) or any(c in ("", [], None) for c in chunks):
        raise InputError(f"{name} must be a list of chunks, such as [AB,ABC], not {chunks!r}")
    return [tuple(map(str, chunk if isinstance(chunk, list) else str(chunk))) for chunk in chunks]


def _drawn(truth: Hierarchy) -> list[ChunkRecord]:
    return chunk_records([chunk for chunk in truth.chunks if chunk.probability])
