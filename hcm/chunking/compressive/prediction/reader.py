"""Reads sequences symbol by symbol, and gathers what each expert knows about the next one."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hcm.chunking.chain import Chain
from hcm.chunking.compressive.prediction import contexts, parses, tallies
from hcm.chunking.compressive.prediction.contexts import CHUNKS, CONTEXTS, PAST, Expert
from hcm.chunking.compressive.prediction.parses import Parses
from hcm.chunking.compressive.prediction.tallies import AGAIN, SEEN, TALLIES, Table
from hcm.core.alphabet import END
from hcm.core.jit import inline_kernel, lean_kernel

SPAN = 1 << 16  # symbols of a sequence after which the memory starts afresh
OWN_CUES, SHARED_CUES = 2, 4  # numbers that the gate sees: of each expert, and besides
_LOGS = np.log1p(np.arange(4096, dtype=np.float32)) / 3  # about 0 to 3; larger counts look alike


class Evidence(NamedTuple):
    """About one symbol, or about many along a first axis."""

    tallies: np.ndarray  # [tally, rung]
    sums: np.ndarray  # of those, over all symbols
    cues: np.ndarray  # for the gate: how much each expert has seen, and how sure the parse is

    @classmethod
    def blank(cls, rungs: int, *symbols: int) -> "Evidence":
        shape, cues = (*symbols, TALLIES, rungs), (*symbols, OWN_CUES * rungs + SHARED_CUES)
        kind = np.float32 if symbols else np.float64
        return cls(np.zeros(shape, kind), np.zeros(shape, kind), np.zeros(cues, np.float32))


class Reader(NamedTuple):
    """The state of one pass over a text, which has END after each sequence."""

    trained: Table
    memory: Table
    parses: Parses
    past: np.ndarray  # one PAST
    forgotten: np.ndarray  # one number: how often the memory has started afresh
    contexts: np.ndarray  # the hash of each kind of context
    keys: np.ndarray  # that of each expert's
    chunks_rung: int
    evidence: Evidence

    @classmethod
    def of(cls, ladder: Sequence[Expert], chain: Chain, trained: Table) -> "Reader":
        reader = cls(
            trained,
            Table.of(ladder, in_memory=True),
            Parses.of(chain),
            np.zeros(1, dtype=PAST),
            np.zeros(1, dtype=np.int64),
            np.zeros(CONTEXTS, dtype=np.uint64),
            np.zeros(len(ladder), dtype=np.uint64),
            ladder.index(CHUNKS),
            Evidence.blank(len(ladder)),
        )
        reader.evidence.sums[AGAIN, reader.chunks_rung] = 1  # its one tally is a probability
        return reader

    def run(self, kernel: Callable[..., int], text: np.ndarray, *arguments: Any) -> Table:
        """Kernels cannot allocate, so one stops when `memory` is full, and says where it was."""
        reader, position = self, 0
        while (position := kernel(reader, text, position, *arguments)) < len(text):
            reader = reader._replace(memory=reader.memory.with_room())
        return reader.memory


def train(ladder: Sequence[Expert], chain: Chain, text: np.ndarray) -> Table:
    """The tallies of the experts that count in the training data."""
    table = Table.of(ladder, in_memory=False)
    return Reader.of(ladder, chain, table)._replace(memory=table).run(_count_all, text)


def gather(ladder: Sequence[Expert], chain: Chain, trained: Table, text: np.ndarray) -> Evidence:
    """The evidence about each symbol of `text`, from before it was seen."""
    found = Evidence.blank(len(ladder), len(text))
    Reader.of(ladder, chain, trained).run(_gather_all, text, found)
    return Evidence(*(array[text != END] for array in found))


@inline_kernel
def _locate(reader: Reader, is_first: bool) -> tuple[int, float]:
    """Find the contexts of the next symbol. Returns the likeliest parse, and its probability."""
    if is_first:
        parses.restart(reader.parses)
        contexts.clear(reader.past[0], reader.contexts)
    best, chance = parses.likeliest(reader.parses)
    contexts.describe(reader.past[0], reader.parses.open[best], reader.contexts)
    return best, chance


@inline_kernel
def _log(count: float) -> float:
    return _LOGS[np.uint32(min(count, len(_LOGS) - 1))]


@inline_kernel
def look_ahead(reader: Reader, text: np.ndarray, t: int) -> None:
    """Gather the evidence about `text[t]`. Only the tallies depend on which symbol that is."""
    best, chance = _locate(reader, t == 0 or text[t - 1] == END)
    remembered = reader.past[0].position % SPAN
    if remembered == 0:
        reader.forgotten[0] += 1
        tallies.tidy(reader.memory)
    tallies.aim(reader.trained, reader.contexts, 0, text[t], reader.keys)
    tallies.aim(reader.memory, reader.contexts, reader.forgotten[0], text[t], reader.keys)
    ask(reader, text[t])
    _, sums, cues = reader.evidence
    cues[0] = reader.parses.open[reader.parses.size[0] - 1].weight  # that a chunk has just ended
    cues[1], cues[2], cues[3] = chance, 3 * _log(reader.parses.open[best].length), _log(remembered)
    for rung in range(len(reader.keys)):
        cues[SHARED_CUES + OWN_CUES * rung] = _log(sums[SEEN, rung] + sums[AGAIN, rung])
        cues[SHARED_CUES + OWN_CUES * rung + 1] = 1.5 * _log(sums[SEEN, rung])


@inline_kernel
def ask(reader: Reader, symbol: int) -> None:
    """After `look_ahead`: turn the evidence into that about `symbol`."""
    found, sums, _ = reader.evidence
    found[AGAIN, reader.chunks_rung] = parses.chance_of(reader.parses, symbol)
    tallies.look_up(reader.trained, reader.keys, symbol, sums, found)
    tallies.look_up(reader.memory, reader.keys, symbol, sums, found)


@inline_kernel
def take(reader: Reader, symbol: int) -> None:
    """`symbol` has come."""
    parses.extend(reader.parses, symbol)
    contexts.append(reader.past[0], reader.contexts, symbol)
    tallies.count(reader.memory, reader.keys, symbol)


@lean_kernel
def _count_all(reader: Reader, text: np.ndarray, start: int) -> int:
    """Read into a memory that never forgets."""
    for t in range(start, len(text)):
        if tallies.is_full(reader.memory):
            return t
        if text[t] != END:
            _locate(reader, t == 0 or text[t - 1] == END)
            tallies.aim(reader.memory, reader.contexts, 0, text[t], reader.keys)
            take(reader, text[t])
    return len(text)


@lean_kernel
def _gather_all(reader: Reader, text: np.ndarray, start: int, out: Evidence) -> int:
    found, sums, cues = reader.evidence
    for t in range(start, len(text)):
        if tallies.is_full(reader.memory):
            return t
        if text[t] != END:
            look_ahead(reader, text, t)
            for tally in range(TALLIES):
                for rung in range(len(reader.keys)):
                    out.tallies[t, tally, rung] = found[tally, rung]
                    out.sums[t, tally, rung] = sums[tally, rung]
            for i in range(len(cues)):
                out.cues[t, i] = cues[i]
            take(reader, text[t])
    return len(text)
