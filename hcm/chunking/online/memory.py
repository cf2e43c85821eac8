"""What the online learner remembers: a trie of chunks, a table of pairs and an unparsed tail."""

from typing import Any

import numpy as np

from hcm.chunking.chain import Context
from hcm.chunking.chunk_model import Inventory
from hcm.chunking.lexicon import Lexicon
from hcm.chunking.online import kernels
from hcm.chunking.online.kernels import BACKOFF, ROOT, Node, Pair, Rules, State, Tally
from hcm.chunking.trie import Codes
from hcm.core.index import ABSENT, grown, new_index

__all__ = ["Memory", "Rules"]


def _columns(records: np.ndarray) -> dict[str, np.ndarray]:
    return {name: records[name] for name in records.dtype.names or () if name != "moved"}


def _records(columns: dict[str, Any], dtype: np.dtype) -> np.ndarray:
    records = np.zeros(len(next(iter(columns.values()))), dtype=dtype)
    for name in _columns(records):
        records[name] = columns[name]
    return records


def _within(values: Any, low: Any, high: Any) -> bool:
    return bool(np.all((low <= values) & (values < high)))


def _add_up(nodes: np.ndarray, pairs: np.ndarray, tally: np.void, context: bool) -> bool:
    """Whether counts are possible, and each sum that the kernel keeps is that of its terms."""
    scale, size = tally["scale"], len(nodes)
    if not (
        1 <= scale <= kernels.LARGEST_SCALE
        and _within(np.append(nodes["count"], pairs["count"]) / scale, 0, 2.0**62)
        and _within(pairs["sightings"], 0, np.inf)
    ):
        return False
    below = np.bincount(nodes["parent"][1:], nodes["mass"][1:], size)
    alike = pairs["left"].astype(np.int64) << 32 | nodes["first"][pairs["right"]]
    _, leaders, group = np.unique(alike, return_index=True, return_inverse=True)
    sums = [
        (nodes["mass"], nodes["count"] + below),
        (nodes["row"], np.bincount(pairs["left"], pairs["count"], size)),
        (nodes["column"], np.bincount(pairs["right"], pairs["count"], size)),
        (pairs["lead"][leaders], np.bincount(group, pairs["count"]) if context else 0),
        (tally["total"], pairs["count"].sum()),
    ]
    return all(np.allclose(kept, true, atol=1e-4 * scale) for kept, true in sums)


class Memory:
    """Owns the arrays of `kernels`, and enlarges them when the kernel runs out of room."""

    def __init__(self, max_length: int, context: bool) -> None:
        self._max_length, self._context = max_length, context
        nodes, tally = np.zeros(1, dtype=Node), np.zeros(1, dtype=Tally)
        nodes["parent"], tally["nodes"], tally["previous"], tally["scale"] = ABSENT, 1, ABSENT, 1
        self._allocate(nodes, np.zeros(0, dtype=Pair), np.zeros(0, dtype=np.int32), tally)

    def _allocate(self, *live: np.ndarray, extra: int = 0) -> None:
        """Copy the live nodes, pairs and pending symbols into arrays with room to spare."""
        nodes, pairs, pending, tally = live
        most = len(pending) + 1
        sizes = (2 * (len(nodes) + most + extra) + 8, 2 * len(pairs) + most + 8)
        self._state = State(
            grown(nodes, sizes[0]),
            new_index(sizes[0]),
            grown(pairs, sizes[1]),
            new_index(sizes[1]),
            new_index(sizes[1] if self._context else 0),
            grown(pending, self._max_length + 1),
            np.zeros(self._max_length, dtype=np.int32),
            tally,
        )
        kernels.reindex(self._state, self._context)

    def _live(self) -> tuple[np.ndarray, ...]:
        state, tally = self._state, self._state.tally[0]
        nodes, pairs = state.nodes[: tally["nodes"]], state.pairs[: tally["pairs"]]
        return nodes, pairs, state.pending[: tally["pending"]], state.tally

    def add_chunks(self, chunks: list[np.ndarray], count: float) -> None:
        self._allocate(*self._live(), extra=sum(map(len, chunks)))
        for codes in chunks:
            kernels.add_chunk(self._state, codes, count)

    def learn(self, codes: np.ndarray, rules: Rules, surprisal: np.ndarray | None) -> None:
        out, done = np.empty(0) if surprisal is None else surprisal, 0
        while (done := kernels.learn(self._state, rules, codes, done, out)) < len(codes):
            self._allocate(*self._live())

    def inventory(self, atoms: int) -> Inventory:
        """The chunks, shortest first, with their counts and, with context, those of their pairs."""
        nodes, pairs, _, tally = self._live()
        strings: list[Codes] = [()]
        for parent, symbol in zip(
            nodes["parent"][1:].tolist(), nodes["symbol"][1:].tolist(), strict=True
        ):
            strings.append((*strings[parent], symbol))
        counts = (nodes["count"] / tally["scale"]).tolist()
        known = {strings[i]: counts[i] for i in np.flatnonzero(nodes["is_chunk"]).tolist()}
        lexicon = Lexicon(atoms, sorted((s for s in known if len(s) > 1), key=len))
        context = None
        if self._context:
            numbers = {string: i for i, string in enumerate(lexicon.strings)}
            chunk = np.array([numbers.get(string, ABSENT) for string in strings])
            before, seen = chunk[pairs["left"]], pairs["count"] / tally["scale"]
            spare = BACKOFF * (1 + np.bincount(before, np.minimum(seen, 1), len(lexicon) + 1))
            totals = np.bincount(before, seen, len(lexicon) + 1) + spare
            context = Context(spare / totals, before, chunk[pairs["right"]], seen / totals[before])
        own = np.array([known.get(string, 0.0) for string in lexicon.strings])
        return Inventory(lexicon, own, context=context)

    def state(self) -> dict[str, Any]:
        nodes, pairs, pending, tally = self._live()
        return {
            "nodes": _columns(nodes),
            "pairs": _columns(pairs),
            "pending": pending,
            "tally": _columns(tally),
        }

    def restore(self, state: dict[str, Any], atoms: int) -> None:
        nodes, pairs = _records(state["nodes"], Node), _records(state["pairs"], Pair)
        pending, tally = np.array(state["pending"], np.int32), _records(state["tally"], Tally)
        size, rest = len(nodes), nodes[1:]
        if not (
            tally[["nodes", "pairs", "pending"]].tolist() == [(size, len(pairs), len(pending))]
            and nodes[ROOT][["parent", "length"]].tolist() == (ABSENT, 0)
            and _within(rest["parent"], 0, np.arange(1, size))
            and np.array_equal(rest["length"], nodes["length"][rest["parent"]] + 1)
            and _within(rest["length"], 1, self._max_length + 1)
            and np.all(rest["is_chunk"][rest["length"] == 1])
            and _within(np.concatenate([rest["first"], rest["symbol"], pending]), 0, atoms)
            and _within(np.append(pairs["left"], pairs["right"]), 1, size)
            and np.all(nodes["is_chunk"][np.append(pairs["left"], pairs["right"])])
            and _within(tally["previous"], ABSENT, size)
            and _within(tally["cursor"], 0, size)
            and nodes["length"][tally["cursor"][0]] == len(pending) < self._max_length
        ):
            raise ValueError("the online learner's memory is inconsistent")
        if not _add_up(nodes, pairs, tally[0], self._context):
            raise ValueError("the online learner's counts or their scale are impossible")
        self._allocate(nodes, pairs, pending, tally)
