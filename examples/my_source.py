"""A generator of your own: phrases drawn at random, at several training lengths."""

from typing import Any

import hcm
from hcm.data import Source, Split


class Phrases(Source):
    def __init__(self, *, phrases: list[str], length: list[int], graphs: int = 3) -> None:
        self.truth = hcm.Hierarchy.from_chunks(dict.fromkeys(phrases, 1))
        self.lengths, self.graphs = length, graphs

    def replicates(self) -> list[dict[str, Any]]:
        return [{"length": n, "graph": g} for n in self.lengths for g in range(self.graphs)]

    def split(self, axes: dict[str, Any], seed: int) -> Split:
        first = 2 * (seed * 10_000 + axes["graph"])
        return Split(
            train=[self.truth.sample(axes["length"], seed=first)],
            test=[self.truth.sample(2000, seed=first + 1)],
            truth=self.truth,  # leave it out if you know none
        )
