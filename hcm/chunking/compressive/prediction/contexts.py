"""The contexts in which the next symbol is counted, and the experts that count in them.

A context is known by a 64-bit hash. Those of chunks come from the likeliest parse so far. The
naive twin is `Parse.describe` in tests/chunking/compressive/naive_predictor.py.

Saved models hold these hashes, so the way in which they are computed is part of the file format.
"""

from typing import NamedTuple

import numpy as np

from hcm.core.alphabet import END
from hcm.core.jit import inline_kernel, record

LONGEST = 24  # contexts 0 to LONGEST are that many of the last symbols
(
    POSITION,
    POSITION_AND_SYMBOL,
    SKIP_ONE,
    SKIP_ONE_TAKE_TWO,
    RUN,
    TWO_RUNS,
    TWO_RUN_LENGTHS,
    THREE_RUNS,
    OPEN_CHUNK,
    SKIP_CHUNK,
    ONE_CHUNK,
    CHUNK_RUN,
    TWO_CHUNK_RUNS,
    TWO_CHUNKS,
    STAGE,
    STAGE_AND_TURN,
    STAGE_AND_SYMBOL,
    CONTEXTS,
) = range(LONGEST + 1, LONGEST + 19)


# These pass over some of the last symbols, so they are not suffixes of the sequence.
GAPPED = (
    POSITION,
    POSITION_AND_SYMBOL,
    SKIP_ONE,
    SKIP_ONE_TAKE_TWO,
    SKIP_CHUNK,
    STAGE,
    STAGE_AND_TURN,
    STAGE_AND_SYMBOL,
)


class Expert(NamedTuple):
    """Counts what follows one kind of context, in the training data or in the sequence so far."""

    name: str
    context: int
    in_memory: bool
    lately: bool = False  # it counts only in the last part of the training data


def _experts(
    name: str, context: int, *, memory: bool = False, lately: bool = False
) -> list[Expert]:
    experts = [Expert(name, context, False)]
    if lately:
        experts.append(Expert(f"{name}, lately", context, False, True))
    if memory:
        experts.append(Expert(f"{name}, in memory", context, True))
    return experts


CHUNKS = Expert("chunks", 0, False)  # counts nothing: it sums over all parses

# From the general to the specific. Saved models name their experts, so a name keeps its meaning.
EXPERTS = (
    *_experts("no symbol", 0, memory=True, lately=True),
    *_experts("stage", STAGE),
    *_experts("stage and turn", STAGE_AND_TURN),
    *_experts("position", POSITION),
    *_experts("symbol before last", SKIP_ONE, memory=True),
    *_experts("chunk before last", SKIP_CHUNK),
    *_experts("2 symbols before last", SKIP_ONE_TAKE_TWO),
    *_experts("open chunk", OPEN_CHUNK, memory=True),
    *_experts("1 symbol", 1, memory=True, lately=True),
    *_experts("stage and 1 symbol", STAGE_AND_SYMBOL),
    *_experts("position and 1 symbol", POSITION_AND_SYMBOL),
    *_experts("run", RUN, memory=True),
    *_experts("2 symbols", 2, memory=True, lately=True),
    *_experts("2 runs", TWO_RUNS, memory=True),
    *_experts("2 runs and their lengths", TWO_RUN_LENGTHS),
    *_experts("1 chunk", ONE_CHUNK, memory=True),
    *_experts("run of a chunk", CHUNK_RUN),
    *_experts("2 runs of chunks", TWO_CHUNK_RUNS),
    *_experts("3 symbols", 3, memory=True),
    *_experts("3 runs", THREE_RUNS),
    CHUNKS,
    *_experts("4 symbols", 4, memory=True, lately=True),
    *_experts("5 symbols", 5),
    *_experts("2 chunks", TWO_CHUNKS, memory=True),
    *_experts("6 symbols", 6, memory=True),
    *_experts("8 symbols", 8, memory=True),
    *_experts("12 symbols", 12, memory=True),
    *_experts("16 symbols", 16),
    *_experts("24 symbols", 24, memory=True),
)

# The last three symbols; the last two runs' lengths; and the symbols of the two runs before.
PAST = record("last second third run earlier_run second_run_of third_run_of")
_LAST_STAGE = 256  # a stage is the square root of the position, up to this one
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@inline_kernel
def mix(key: np.uint64, value: int) -> np.uint64:
    """The hash of what `key` stands for, and `value`, which is at least -1."""
    return (np.uint64(key) + np.uint64(value + 2)) * _GOLDEN


@inline_kernel
def clear(past: np.record, keys: np.ndarray) -> None:
    """Stand at the start of a sequence."""
    past.run, past.earlier_run = 0, 0
    past.last = past.second = past.third = past.second_run_of = past.third_run_of = END
    keys[0] = 0
    for length in range(LONGEST):
        keys[length + 1] = mix(keys[length], END)


@inline_kernel
def append(past: np.record, keys: np.ndarray, symbol: int) -> None:
    """Move the contexts of the last 0 to LONGEST symbols, and the runs, past `symbol`."""
    for length in range(LONGEST, 0, -1):
        keys[length] = mix(keys[length - 1], symbol)
    if symbol != past.last:
        past.third_run_of, past.second_run_of = past.second_run_of, past.last
        past.earlier_run, past.run = past.run, 0
    past.third, past.second, past.last = past.second, past.last, symbol
    past.run += 1


@inline_kernel
def describe(past: np.record, position: int, node: int, cut: np.record, keys: np.ndarray) -> None:
    """Fill in the contexts beyond LONGEST. The open chunk is at `node`, and began at `cut`."""
    keys[POSITION] = mix(0, position)
    keys[POSITION_AND_SYMBOL] = mix(keys[1], position)
    keys[STAGE] = mix(0, int(np.sqrt(min(position, _LAST_STAGE))))
    keys[STAGE_AND_TURN] = mix(keys[STAGE], position % 2)
    keys[STAGE_AND_SYMBOL] = mix(keys[STAGE], past.last)
    keys[SKIP_ONE] = mix(0, past.second)
    keys[SKIP_ONE_TAKE_TWO] = mix(keys[SKIP_ONE], past.third)
    keys[RUN] = mix(keys[1], past.run)
    keys[TWO_RUNS] = mix(keys[RUN], past.second_run_of)
    keys[TWO_RUN_LENGTHS] = mix(keys[TWO_RUNS], past.earlier_run)
    keys[THREE_RUNS] = mix(keys[TWO_RUNS], past.third_run_of)
    keys[OPEN_CHUNK] = mix(0, node)
    keys[SKIP_CHUNK] = mix(keys[OPEN_CHUNK], cut.before)
    keys[ONE_CHUNK] = mix(keys[OPEN_CHUNK], cut.last)
    keys[CHUNK_RUN] = mix(keys[ONE_CHUNK], cut.repeats)
    keys[TWO_CHUNK_RUNS] = mix(keys[ONE_CHUNK], cut.other)
    keys[TWO_CHUNKS] = mix(keys[ONE_CHUNK], cut.before)
