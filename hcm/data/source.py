"""The interface of what `data=` names: a source of training and held-out sequences."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence, Sized
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, runtime_checkable

import numpy as np

from hcm.core.alphabet import Symbol, sort_key, training_size
from hcm.core.errors import InputError

if TYPE_CHECKING:
    from hcm.data.files.reading import Reading

Sequences = list[list[Symbol]]
# A true unit, `sequences[sequence][start:stop]`, as (sequence, start, stop, its type or None).
KnownSpan = tuple[int, int, int, Hashable]


def stream(seed: int, *names: object) -> int:
    """The seed of the random stream that has these names. Different names are independent."""
    return int(hashlib.sha256(repr((seed, *names)).encode()).hexdigest()[:15], 16)


def _as_lists(name: str, sequences: Any) -> Sequences:
    """Sequences may come as tuples, arrays or tensors too. Strings could be words or lines."""
    if isinstance(sequences, list) and all(type(seq) is list for seq in sequences):
        return sequences
    if any(isinstance(seq, str) or not isinstance(seq, Sized) for seq in sequences):
        raise InputError(
            f"a Split's {name} is a list of lists of symbols: pass [symbols] for one sequence, "
            "or [list(line) for line in lines] for lines of characters"
        )
    return [list(seq) if isinstance(seq, list | tuple) else seq.tolist() for seq in sequences]


@dataclass(kw_only=True)
class Split:
    """One replicate's data, and whatever else its source knows. Studies leave out what is None."""

    train: Sequences
    test: Sequences
    alphabet: Sequence[Symbol] = ()  # by default, the symbols of `train` and `test`
    axes: dict[str, Any] = field(default_factory=dict)
    seeds: dict[str, int] = field(default_factory=dict)
    truth: Any = None  # the model that drew the data; its `chunks`, if any, are the true ones
    reading: "Reading | None" = None  # of files: the names and times of the sequences
    spans: list[KnownSpan] | None = None  # the true units in `train`, for experiment=structure

    def __post_init__(self) -> None:
        self.train, self.test = _as_lists("train", self.train), _as_lists("test", self.test)
        if not len(self.alphabet):
            found = set(chain.from_iterable([*self.train, *self.test]))
            self.alphabet = sorted(found, key=sort_key)


@runtime_checkable
class SequenceSource(Protocol):
    """What studies ask of a source. `Source` has defaults for all but `split`."""

    def replicates(self) -> list[dict[str, Any]]: ...

    def inputs(self) -> dict[str, str]: ...

    def split(self, axes: dict[str, Any], seed: int) -> Split: ...


@runtime_checkable
class HasReading(Protocol):
    """A source that holds a user's sequences whole, with their names and times."""

    reading: "Reading"
    holdout: float


class Source(ABC):
    """A generator or a data set. Its options are keyword arguments, and the keys of its YAML file.

    Set `version = 2` and so on whenever the same options would give other data.
    """

    # The options that name files. Cells tell those apart by their content, not by their spelling.
    paths: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def split(self, axes: dict[str, Any], seed: int) -> Split:
        """The data of one of the `replicates`. They may depend on `axes` and `seed` alone."""

    def replicates(self) -> list[dict[str, Any]]:
        """The axes of each replicate, such as `{"graph": 0}`. Each gets a cell for each model."""
        return [{}]

    def inputs(self) -> dict[str, str]:
        """The `fingerprints` of the files that are read, so that editing one makes cells stale."""
        return {}

    def unseen(self, seed: int) -> Iterator[Split]:
        """Data on whose `test` to score a model that was fitted elsewhere."""
        return (self.split(axes, seed) for axes in self.replicates())


def split_of(source: SequenceSource, axes: dict[str, Any], seed: int) -> Split:
    """`source.split`, checked, as the source may be the user's own."""
    split = source.split(axes, seed)
    if not isinstance(split, Split):
        raise InputError(
            f"{type(source).__name__}.split must return an hcm.data.Split, "
            f"not {type(split).__name__}"
        )
    split.axes = split.axes or axes
    return split


def hold_out(sequences: Sequences, share: float) -> tuple[Sequences, Sequences]:
    """Set the last `share` of the symbols aside, at the end of a sequence if one is near."""
    ends = np.cumsum([len(seq) for seq in sequences])
    size = training_size(ends, share)
    last = int(np.searchsorted(ends, size))
    inside = len(sequences[last]) - int(ends[last] - size)
    head, tail = sequences[last][:inside], sequences[last][inside:]
    return [*sequences[:last], head], [seq for seq in [tail, *sequences[last + 1 :]] if seq]
