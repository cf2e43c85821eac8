"""Reads sequences, and gathers what each expert knows about each symbol before it has come.

It works on windows of symbols, an expert at a time, so that waits for memory overlap. The
naive twin is `predict` in tests/chunking/compressive/naive_predictor.py.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hcm.chunking.compressive.prediction import contexts, parses, tallies
from hcm.chunking.compressive.prediction.contexts import CHUNKS, CONTEXTS, PAST, Expert
from hcm.chunking.compressive.prediction.parses import Parser, Parses
from hcm.chunking.compressive.prediction.tallies import (
    AGAIN,
    FORGOTTEN,
    SEEN,
    SUMS,
    TALLIES,
    Counts,
    Window,
)
from hcm.core.alphabet import END
from hcm.core.jit import inline_kernel, lean_kernel

SPAN = 1 << 15  # symbols of a sequence after which the memory starts afresh
WIDTH = 160  # columns of a window
OWN_FEATURES, SHARED_FEATURES = 4, 4  # numbers that the gate sees: of each expert, and besides
POSITION = 3  # the shared feature that is 0 where the memory starts afresh
_LOGS = np.log1p(np.arange(4096, dtype=np.float32)) / 3  # about 0 to 3; larger counts look alike
_QUICK, _SLOW = np.float32(0.5), np.float32(0.04)  # the rates of the running means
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

    tallies: np.ndarray  # as in `Window`
    sums: np.ndarray
    features: (
        np.ndarray
    )  # for the gate: how sure the parse is, what each expert has seen, and its success


class History(NamedTuple):
    """What is kept of the symbols so far, to find the contexts of the next."""

    parses: Parses
    past: np.ndarray  # one PAST
    contexts: np.ndarray  # the hash of each kind of context
    watched: np.ndarray  # the kind that each expert counts in
    salts: np.ndarray  # are hashed into its keys, so that a new salt forgets all
    success: np.ndarray  # two running means of the share that each gave the symbol that came
    chunks_level: int


class Reader(NamedTuple):
    """The state of one pass over a `Stream`."""

    trained: Counts
    memory: Counts
    history: History
    window: Window
    features: np.ndarray

    @classmethod
    def of(cls, experts: Sequence[Expert], parser: Parser, trained: Counts) -> "Reader":
        levels = len(experts)
        history = History(
            parser.begin(),
            np.zeros(1, dtype=PAST),
            np.zeros(CONTEXTS, dtype=np.uint64),
            np.array([expert.context for expert in experts], dtype=np.uint32),
            np.zeros(levels, dtype=np.int64),
            np.zeros((levels, 2), dtype=np.float32),
            experts.index(CHUNKS),
        )
        window = Window(
            np.zeros(WIDTH, dtype=np.int32),
            np.zeros((levels, WIDTH), dtype=np.uint64),
            np.zeros(WIDTH, dtype=np.uint64),
            np.zeros(WIDTH, dtype=bool),
            np.zeros((levels, TALLIES, WIDTH)),
            np.zeros((levels, SUMS, WIDTH)),
        )
        window.sums[history.chunks_level, AGAIN] = 1  # its one tally is a probability
        features = np.zeros((SHARED_FEATURES + OWN_FEATURES * levels, WIDTH), dtype=np.float32)
        return cls(trained, Counts.of(experts, in_memory=True), history, window, features)

    def blank(self, symbols: int) -> Evidence:
        """Room for the evidence about so many symbols, which lie along the first axis."""
        windows = self.window.tallies, self.window.sums, self.features
        return Evidence(*(np.empty((symbols, *b.shape[:-1]), dtype=np.float32) for b in windows))

    def run(self, kernel: Callable[..., int], stream: Stream, *arguments: Any) -> Counts:
        """Kernels cannot allocate, so one stops when `memory` is full, and says where it was."""
        reader, done, length = self, 0, len(stream.codes)
        most = length if self.memory is self.trained else min(length, SPAN)  # symbols in it
        while done < length:
            # Contexts grow in number a little more slowly than the text does (Heaps' law).
            growth = np.clip((most / max(done, 1)) ** 0.8, 1.5, _MOST_GROWTH)
            reader = reader._replace(memory=reader.memory.with_room(WIDTH, growth))
            done = kernel(reader, stream, done, *arguments)
        return reader.memory


def count_all(
    experts: Sequence[Expert], parser: Parser, text: np.ndarray, *, lately: bool = False
) -> Counts:
    """The tallies of the experts that count in all the training data, or of the `lately` ones."""
    table = Counts.of(experts, in_memory=False)
    table = table._replace(
        levels=table.levels[np.array([e.lately == lately for e in experts])[table.levels]]
    )
    reader = Reader.of(experts, parser, table)._replace(memory=table)
    return reader.run(_read, Stream.of(text, parser), reader.blank(0))


def gather(
    experts: Sequence[Expert], parser: Parser, trained: Counts, text: np.ndarray
) -> Evidence:
    """The evidence about each symbol of `text`, with the symbols on the first axis."""
    reader, stream = Reader.of(experts, parser, trained), Stream.of(text, parser)
    reader.run(_read, stream, found := reader.blank(len(stream.codes)))
    return found


@inline_kernel
def _log(count: float) -> float:
    """A count as a feature, by table."""
    return _LOGS[np.uint32(min(count, len(_LOGS) - 1))]


@inline_kernel
def locate(reader: Reader, position: int, column: int) -> None:
    """Write the keys and the shared features of the next symbol."""
    history, keys, features = reader.history, reader.window.keys, reader.features
    if position == 0:
        parses.restart(history.parses)
        contexts.clear(history.past[0], history.contexts)
    now = history.parses.now[0]
    length = history.parses.nodes[np.uint32(now.likeliest)].length
    begun = parses.cut_before(history.parses, length)
    contexts.describe(history.past[0], position, now.likeliest, begun, history.contexts)
    for level in range(len(history.salts)):
        context = history.contexts[history.watched[level]]
        keys[level, column] = tallies.key_of(context, history.salts[level], level)
    features[0, column] = parses.cut_before(history.parses, 0).weight * now.scale
    features[1, column] = now.certainty
    features[2, column], features[POSITION, column] = 3 * _log(length), _log(position % SPAN)


@inline_kernel
def take(reader: Reader, symbol: int, node: int, column: int) -> None:
    """`symbol` has come, and has led the longest open chunk to `node`."""
    history, window = reader.history, reader.window
    window.symbols[column] = symbol
    window.tallies[history.chunks_level, AGAIN, column] = parses.extend(history.parses, node)
    contexts.append(history.past[0], history.contexts, symbol)


@inline_kernel
def forget(reader: Reader) -> None:
    """Start the memory afresh. New salts hide the old entries until they are worth freeing."""
    for level in reader.memory.levels:
        reader.history.salts[level] += 1
    if tallies.is_worth_emptying(reader.memory):
        tallies.empty(reader.memory)


@lean_kernel
def follow(reader: Reader, stream: Stream, start: int, forgetful: bool) -> int:
    """Fill a window with the symbols from `start` on, and their keys. Returns how many."""
    columns = min(WIDTH, len(stream.codes) - start)
    parses.load(reader.history.parses, stream.nodes[start : start + columns])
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
def look_up(reader: Reader, columns: int, have_come: bool) -> None:
    """Fill in the window's tallies, and the features that come from them.

    The symbols `have_come` one after the other, and are learned from, or they are alternatives.
    """
    tallies.visit(reader.trained, reader.window, columns, True, False)
    tallies.visit(reader.memory, reader.window, columns, True, have_come)
    for level in range(len(reader.window.sums)):
        sums, features = (
            reader.window.sums[level],
            reader.features[SHARED_FEATURES + OWN_FEATURES * level :],
        )
        for i in range(columns):
            kinds = sums[SEEN, i] + sums[FORGOTTEN, i]
            features[0, i] = _log(kinds + sums[AGAIN, i])
            features[1, i] = np.float32(1.5) * _log(kinds)
        own, success = reader.window.tallies[level], reader.history.success[level]
        quick, slow = success[0], success[1]
        for i in range(columns):
            if reader.features[POSITION, i] == 0:
                quick = slow = np.float32(0)
            features[2, i], features[3, i] = 2 * quick, 4 * slow
            if have_come:
                total = sums[SEEN, i] + sums[AGAIN, i] + sums[FORGOTTEN, i]
                share = np.float32((own[SEEN, i] + own[AGAIN, i]) / max(total, 1))
                quick, slow = quick + _QUICK * (share - quick), slow + _SLOW * (share - slow)
        success[0], success[1] = quick, slow


@lean_kernel
def _read(reader: Reader, stream: Stream, done: int, out: Evidence) -> int:
    """Read from `done` on, until the tables are full. Returns how far it came.

    It writes the evidence about each symbol to a row of `out`, or only counts if there is none.
    The two jobs share a kernel so that what they both call is compiled once.
    """
    window, features, gathers = reader.window, reader.features, len(out.features) > 0
    while done < len(stream.codes) and tallies.has_room(reader.memory, WIDTH):
        columns = follow(reader, stream, done, gathers)
        if gathers:
            look_up(reader, columns, True)
        else:
            tallies.visit(reader.memory, window, columns, False, True)
        for i in range(columns * gathers):
            for level in range(len(window.sums)):
                for tally in range(TALLIES):
                    out.tallies[done + i, level, tally] = window.tallies[level, tally, i]
                for tally in range(SUMS):
                    out.sums[done + i, level, tally] = window.sums[level, tally, i]
            for feature in range(len(features)):
                out.features[done + i, feature] = features[feature, i]
        done += columns
    return done
