"""What `data=generator`, `hmm` and `slots` name: a sweep over depths, lengths and graphs."""

from typing import Any, ClassVar

import numpy as np

from hcm.core.alphabet import Symbol
from hcm.core.errors import as_list, check_choice, check_int
from hcm.data.generators.automaton import Automaton, random_hmm
from hcm.data.generators.hierarchy import JOINS, MAX_CHUNKS, Hierarchy, most_joins
from hcm.data.generators.slots import as_automaton, random_slots
from hcm.data.source import Source, Split, stream

MAX_GENERATED = 100_000_000


def each_int(name: str, value: Any, low: int, high: int) -> list[int]:
    """A setting that is one whole number or a list of them, as a list."""
    return [check_int(name, each, low, high) for each in as_list(value) or [value]]


class GeneratorData(Source):
    """The paper's generator. The options are the keys of conf/data/generator.yaml."""

    possible_joins: ClassVar[tuple[str, ...]] = JOINS
    fewest_atoms: ClassVar[int] = 2

    def __init__(
        self,
        *,
        depth: int | list[int] = 5,
        length: int | list[int] = 3000,
        graphs: int = 5,
        atoms: int = 5,
        test_length: int = 10_000,
        empty: Symbol | None = 0,  # read by the models' configs
        joins: str = "chunks",
    ) -> None:
        self.atoms = check_int("data.atoms", atoms, self.fewest_atoms, MAX_CHUNKS)
        self.joins = check_choice("data.joins", joins, self.possible_joins)
        self.depths = each_int("data.depth", depth, 0, most_joins(self.atoms, joins))
        self.lengths = each_int("data.length", length, 1, MAX_GENERATED)
        self.graphs = check_int("data.graphs", graphs, 1)
        self.test_length = check_int("data.test_length", test_length, 1, MAX_GENERATED)

    def replicates(self) -> list[dict[str, Any]]:
        return [
            {"depth": depth, "length": length, "graph": graph}
            for depth in self.depths
            for length in self.lengths
            for graph in range(self.graphs)
        ]

    def truth(self, depth: int, seed: int) -> Any:
        """The model that draws one graph's data. Another generator overrides only this."""
        return Hierarchy.random(depth, atoms=self.atoms, joins=self.joins, seed=seed)

    def split(self, axes: dict[str, Any], seed: int) -> Split:
        """Graph and test data are the same at every length, and shorter data are a prefix."""
        names = ("graph", "train", "test")
        seeds = {name: stream(seed, name, axes["depth"], axes["graph"]) for name in names}
        truth = self.truth(axes["depth"], seeds["graph"])
        return Split(
            axes=axes,
            train=[truth.sample(axes["length"], seed=seeds["train"])],
            test=[truth.sample(self.test_length, seed=seeds["test"])],
            alphabet=truth.alphabet,
            seeds=seeds,
            truth=truth,
        )


class RandomHMMData(GeneratorData):
    """Random hidden Markov models, with as many states as the paper's generator has chunks."""

    possible_joins = ("chunks",)

    def truth(self, depth: int, seed: int) -> Automaton:
        return random_hmm(self.atoms + depth, self.atoms, np.random.default_rng(seed))


class SlotData(GeneratorData):
    """Hierarchies whose chunks have variable slots."""

    possible_joins = ("chunks",)
    fewest_atoms = 3  # the empty one, and two for a slot to draw

    def truth(self, depth: int, seed: int) -> Automaton:
        top = random_slots(depth, self.atoms, np.random.default_rng(seed))
        return as_automaton(top, self.atoms)
