"""What `hcm.read` returns: sequences of symbols that know their source and their times."""

import copy
from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING, Self

import numpy as np

from hcm.core.alphabet import Symbol, sort_key
from hcm.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 12  # symbols in a summary
_PER_SEQUENCE = ("names", "sources", "groups", "recordings", "subjects", "starts", "ends", "words")


class Reading(list[list[Symbol]]):
    """A list of sequences, each a list of symbols.

    `names`, `sources`, `groups`, `recordings`, `subjects`, `starts` and `ends` have an entry for
    each sequence. The pieces of one recording come in order.
    """

    def __init__(
        self,
        sequences: Iterable[list[Symbol]] = (),
        names: Iterable[str] = (),
        *,
        kinds: Iterable[str] = (),
    ) -> None:
        """Each of `sequences` is taken for a recording of its own, with a symbol per frame."""
        super().__init__(sequences)
        frames = np.arange(max(map(len, self), default=0) + 1)
        self.names = list(names)
        self.sources = [""] * len(self)  # the file's path
        self.groups = list(self.names)  # the sheet, record or value of `group`; "" if there is none
        self.recordings = list(self.names)  # the file's name and the group
        self.subjects = list(self.names)  # the independent unit, such as an animal or a file
        self.starts = [frames[: len(sequence)] for sequence in self]  # of each symbol
        self.ends = [frames[1 : len(sequence) + 1] for sequence in self]
        self.time_unit = "frames"  # or "seconds"
        self.timed = False  # whether times were given, as frames are otherwise rows or positions
        self.words: list[list[list[Symbol]]] | None = None  # where the files tag words
        self.inputs: dict[str, str] = {}  # the fingerprint of each file, in a run on `data=file`
        self.kinds = set(kinds)  # what was taken for a symbol, such as "tokens"
        self.missing = 0
        self.empty_files: list[str] = []
        self.notes: list[str] = []  # what else was left out
        self.warnings: list[str] = []

    @property
    def sequences(self) -> list[list[Symbol]]:
        return self

    def alphabet(self) -> list[Symbol]:
        return sorted(set(chain.from_iterable(self)), key=sort_key)

    def check_unchanged(self) -> None:
        """Refuse to pair the names and times with sequences that were added, removed or cut."""
        if list(map(len, self)) != list(map(len, self.starts)):
            raise InputError(
                "the sequences were changed after they were read, so their names and times no "
                "longer fit: read them again, or pass list(data) to do without names and times"
            )

    def table(self) -> "pd.DataFrame":
        """A row per symbol. `sequence` and `position` index the lists, from 0."""
        import pandas as pd

        self.check_unchanged()
        lengths = list(map(len, self))
        sequence = np.repeat(np.arange(len(self)), lengths)
        return pd.DataFrame(
            {
                "source": np.array(self.sources, dtype=object)[sequence],
                "sequence": sequence,
                "position": np.concatenate([np.arange(length) for length in lengths]),
                "symbol": list(chain.from_iterable(self)),
                "start": np.concatenate(self.starts),
                "end": np.concatenate(self.ends),
            }
        )

    def select(self, indices: Iterable[int]) -> Self:
        """These sequences, with their names and times."""
        part, indices = copy.copy(self), list(indices)
        part[:], part.notes = [self[i] for i in indices], list(self.notes)
        for name in _PER_SEQUENCE:
            if (entries := getattr(self, name)) is not None:
                setattr(part, name, [entries[i] for i in indices])
        return part

    def summary(self, *, warnings: bool = True) -> str:
        alphabet = self.alphabet()
        shown = ", ".join(repr(symbol)[:24] for symbol in alphabet[:_SHOWN])
        parts = [
            f"{len(self):,} sequence{'s' * (len(self) != 1)}, {sum(map(len, self)):,} symbols "
            f"({', '.join(sorted(self.kinds))}), alphabet of {len(alphabet):,}: {shown}"
            + (" and more" if len(alphabet) > _SHOWN else "")
        ]
        if self.missing:
            parts.append(f"{self.missing:,} missing values, each of which ends a sequence")
        if self.empty_files:
            parts.append(f"{len(self.empty_files)} empty files: {', '.join(self.empty_files)}")
        return "; ".join(parts + self.notes + (self.warnings if warnings else []))
