"""What `data=generator` names: a sweep over depths, lengths and graphs."""

from typing import Any

from hcm.core.alphabet import Symbol
from hcm.core.errors import check_int
from hcm.data.generators.hierarchy import MAX_CHUNKS, Hierarchy
from hcm.data.source import Source, Split, stream

MAX_GENERATED = 100_000_000


def each_int(name: str, value: Any, low: int, high: int) -> list[int]:
    """A setting that is one whole number or a list of them, as a list."""
    values = value if isinstance(value, list) and value else [value]
    return [check_int(name, each, low, high) for each in values]


class GeneratorData(Source):
    """The paper's generator. The options are the keys of conf/data/generator.yaml."""

    def __init__(
        self,
        *,
        depth: int | list[int] = 5,
        length: int | list[int] = 3000,
        graphs: int = 5,
        atoms: int = 5,
        test_length: int = 10_000,
        empty: Symbol | None = 0,  # read by the models' configs
    ) -> None:
        self.atoms = check_int("data.atoms", atoms, 2, MAX_CHUNKS)
        self.depths = each_int("data.depth", depth, 0, MAX_CHUNKS - self.atoms)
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
        return Hierarchy.random(depth, atoms=self.atoms, seed=seed)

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
