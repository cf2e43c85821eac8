"""Reads sequences, and gathers what each expert knows about each symbol before it has come.

It works on blocks of symbols, an expert at a time, so that waits for memory overlap.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hcm.chunking.compressive.prediction import contexts, parses, tallies
from hcm.chunking.compressive.prediction.contexts import CHUNKS, CONTEXTS, PAST, Expert
from hcm.chunking.compressive.prediction.parses import Parser, Parses
from hcm.chunking.compressive.prediction.tallies import AGAIN, SEEN, TALLIES, Block, Table
from hcm.core.alphabet import END
from hcm.core.jit import inline_kernel, lean_kernel

SPAN = 1 << 15  # symbols of a sequence after which the memory starts afresh
WIDTH = 160  # columns of a block
OWN_CUES, SHARED_CUES = 2, 4  # numbers that the gate sees: of each expert, and besides
_LOGS = np.log1p(np.arange(4096, dtype=np.float32)) / 3  # about 0 to 3; larger counts look alike
_MOST_GROWTH = 16  # of a table at one time


class Stream(NamedTuple):
    """Sequences end to end, with each symbol's position in its own."""

    codes: np.ndarray
    positions: np.ndarray
    nodes: np.ndarray  # of the longest open chunk after each

    @classmethod
    def of(cls, text: np.ndarray, parser: Parser) -> "Stream":
        """`text` has END between sequences."""
        places, is_symbol = np.arange(len(text), dtype=np.int32), text != END
        ends = np.maximum.accumulate(np.where(is_symbol, np.int32(-1), places))
        arrays = text.astype(np.int32, copy=False), places - ends - 1, parser.matcher.nodes(text)
        return cls(*(array[is_symbol] for array in arrays))


class Evidence(NamedTuple):
    """About some symbols, which lie along the last axis, except as `gather` returns them."""

    tallies: np.ndarray  # as in `Block`
    sums: np.ndarray
    cues: np.ndarray  # for the gate: how sure the parse is, and how much each expert has seen


class Trail(NamedTuple):
    """What is kept of the symbols so far, to find the contexts of the next."""

    parses: Parses
    past: np.ndarray  # one PAST
    contexts: np.ndarray  # the hash of each kind of context
    watched: np.ndarray  # the kind that each expert counts in
    salts: np.ndarray  # are hashed into its keys: so experts differ, and a new salt forgets all
    chunks_rung: int


class Reader(NamedTuple):
    """The state of one pass over a `Stream`."""

    trained: Table
    memory: Table
    trail: Trail
    block: Block
    cues: np.ndarray

    @classmethod
    def of(cls, ladder: Sequence[Expert], parser: Parser, trained: Table) -> "Reader":
        rungs, shape = len(ladder), (len(ladder), TALLIES, WIDTH)
        trail = Trail(
            parser.begin(),
            np.zeros(1, dtype=PAST),
            np.zeros(CONTEXTS, dtype=np.uint64),
            np.array([expert.context for expert in ladder], dtype=np.uint32),
            np.arange(rungs),
            ladder.index(CHUNKS),
        )
        block = Block(
            np.zeros(WIDTH, dtype=np.int32),
            np.zeros((rungs, WIDTH), dtype=np.uint64),
            np.zeros(WIDTH, dtype=np.uint64),
            np.zeros(WIDTH, dtype=bool),
            np.zeros(shape),
            np.zeros(shape),
        )
        block.sums[trail.chunks_rung, AGAIN] = 1  # its one tally is a probability
        cues = np.zeros((SHARED_CUES + OWN_CUES * rungs, WIDTH), dtype=np.float32)
        return cls(trained, Table.of(ladder, in_memory=True), trail, block, cues)

    def run(self, kernel: Callable[..., int], stream: Stream, *arguments: Any) -> Table:
        """Kernels cannot allocate, so one stops when `memory` is full, and says where it was."""
        reader, done, length = self, 0, len(stream.codes)
        most = length if self.memory is self.trained else min(length, SPAN)  # symbols in it
        while done < length:
            # Contexts grow in number a little more slowly than the text does (Heaps' law).
            growth = np.clip((most / max(done, 1)) ** 0.8, 1.5, _MOST_GROWTH)
            reader = reader._replace(memory=reader.memory.with_room(WIDTH, growth))
            done = kernel(reader, stream, done, *arguments)
        return reader.memory


def train(ladder: Sequence[Expert], parser: Parser, text: np.ndarray) -> Table:
    """The tallies of the experts that count in the training data."""
    table = Table.of(ladder, in_memory=False)
    reader = Reader.of(ladder, parser, table)._replace(memory=table)
    return reader.run(_count_all, Stream.of(text, parser))


def gather(ladder: Sequence[Expert], parser: Parser, trained: Table, text: np.ndarray) -> Evidence:
    """The evidence about each symbol of `text`, with the symbols on the first axis."""
    reader, stream = Reader.of(ladder, parser, trained), Stream.of(text, parser)
    blocks = reader.block.tallies, reader.block.sums, reader.cues
    found = [np.empty((len(stream.codes), *b.shape[:-1]), dtype=np.float32) for b in blocks]
    reader.run(_gather_all, stream, Evidence(*found))
    return Evidence(*found)


@inline_kernel
def _log(count: float) -> float:
    return _LOGS[np.uint32(min(count, len(_LOGS) - 1))]


@inline_kernel
def locate(reader: Reader, position: int, column: int) -> None:
    """Write the keys and the shared cues of the next symbol."""
    trail, keys, cues = reader.trail, reader.block.keys, reader.cues
    if position == 0:
        parses.restart(trail.parses)
        contexts.clear(trail.past[0], trail.contexts)
    now = trail.parses.now[0]
    length = trail.parses.nodes[np.uint32(now.likeliest)].length
    begun = parses.cut_before(trail.parses, length)
    contexts.describe(trail.past[0], position, now.likeliest, begun, trail.contexts)
    for rung in range(len(trail.salts)):
        keys[rung, column] = tallies.key_of(trail.contexts[trail.watched[rung]], trail.salts[rung])
    cues[0, column] = parses.cut_before(trail.parses, 0).weight * now.scale
    cues[1, column] = now.certainty
    cues[2, column], cues[3, column] = 3 * _log(length), _log(position % SPAN)


@inline_kernel
def take(reader: Reader, symbol: int, node: int, column: int) -> None:
    """`symbol` has come, and has led the longest open chunk to `node`."""
    trail, block = reader.trail, reader.block
    block.symbols[column] = symbol
    block.tallies[trail.chunks_rung, AGAIN, column] = parses.extend(trail.parses, node)
    contexts.append(trail.past[0], trail.contexts, symbol)


@inline_kernel
def forget(reader: Reader) -> None:
    for rung in reader.memory.rungs:
        reader.trail.salts[rung] += len(reader.trail.salts)
    if tallies.is_worth_emptying(reader.memory):
        tallies.empty(reader.memory)


@lean_kernel
def follow(reader: Reader, stream: Stream, start: int, forgetful: bool) -> int:
    """Fill a block with the symbols from `start` on, and their keys. Returns how many."""
    columns = min(WIDTH, len(stream.codes) - start)
    parses.load(reader.trail.parses, stream.nodes[start : start + columns])
    for column in range(columns):
        position = stream.positions[start + column]
        if forgetful and position % SPAN == 0:
            if column and tallies.is_worth_emptying(reader.memory):
                return column  # these columns still need the memory
            forget(reader)
        locate(reader, position, column)
        take(reader, stream.codes[start + column], stream.nodes[start + column], column)
    return columns


@lean_kernel
def look_up(reader: Reader, columns: int, remember: bool) -> None:
    """Fill in the block's tallies, and the cues that come from them."""
    tallies.visit(reader.trained, reader.block, columns, True, False)
    tallies.visit(reader.memory, reader.block, columns, True, remember)
    for rung in range(len(reader.block.sums)):
        sums, cues = reader.block.sums[rung], reader.cues[SHARED_CUES + OWN_CUES * rung :]
        for i in range(columns):
            cues[0, i] = _log(sums[SEEN, i] + sums[AGAIN, i])
            cues[1, i] = np.float32(1.5) * _log(sums[SEEN, i])


@lean_kernel
def _count_all(reader: Reader, stream: Stream, done: int) -> int:
    while done < len(stream.codes) and tallies.has_room(reader.memory, WIDTH):
        columns = follow(reader, stream, done, False)
        tallies.visit(reader.memory, reader.block, columns, False, True)
        done += columns
    return done


@lean_kernel
def _gather_all(reader: Reader, stream: Stream, done: int, out: Evidence) -> int:
    """`out` has the symbols on its first axis."""
    block, cues = reader.block, reader.cues
    while done < len(stream.codes) and tallies.has_room(reader.memory, WIDTH):
        columns = follow(reader, stream, done, True)
        look_up(reader, columns, True)
        for i in range(columns):
            for rung in range(len(block.sums)):
                for tally in range(TALLIES):
                    out.tallies[done, rung, tally] = block.tallies[rung, tally, i]
                    out.sums[done, rung, tally] = block.sums[rung, tally, i]
            for cue in range(len(cues)):
                out.cues[done, cue] = cues[cue, i]
            done += 1
    return done
