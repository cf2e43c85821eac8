"""From users' sequences to integer codes and back."""

from collections.abc import Iterable, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np

from hcm.core.errors import InputError
from hcm.core.sequences import LINES_ADVICE, Symbols, as_sequence, read_sequences, warn_of_lines

Symbol = str | int

END = -1  # stands after each sequence in `Corpus.text`
MAX_SYMBOLS = 500_000_000  # kernels hold positions as int32
MAX_ALPHABET = 1_000_000
_TABLE_SPAN = 1 << 21  # integers and characters in a range this wide are encoded by table


def as_symbol(value: Any) -> Symbol:
    """Return `value` as a built-in string or integer."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Integral | np.bool_):
        return int(value)
    if isinstance(value, Real) and float(value).is_integer():
        return int(float(value))
    if value is None or (isinstance(value, Real) and np.isnan(float(value))):
        raise InputError(f"the data hold a missing value ({value}): split the sequence there")
    if isinstance(value, Real):
        raise InputError(
            f"symbols must be strings or integers, not floats such as {value}: "
            "bin continuous values first"
        )
    raise InputError(f"symbols must be strings or integers, not {type(value).__name__}")


def sort_key(symbol: Symbol) -> tuple[bool, Symbol]:
    return isinstance(symbol, str), symbol


def spell(symbols: Sequence[Symbol]) -> str:
    """Symbols as text: run together if each is one character, otherwise parted by spaces."""
    words = [str(symbol) for symbol in symbols]
    return ("" if all(len(word) == 1 for word in words) else " ").join(words)


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)


def distinct(seq: Symbols) -> list[Any]:
    """The symbols of a sequence, each once, in no set order."""
    if isinstance(seq, str):
        return list(map(chr, distinct(code_points(seq))))
    if isinstance(seq, np.ndarray):
        if len(seq) and seq.min() >= 0 and seq.max() < _TABLE_SPAN:
            present = np.zeros(int(seq.max()) + 1, dtype=bool)
            present[seq] = True
            return np.flatnonzero(present).tolist()
        return np.unique(seq).tolist()
    try:
        values = set(seq)
    except TypeError:
        raise InputError("symbols must be strings or integers, not lists or arrays") from None
    return [as_symbol(value) for value in values]


def in_order(seq: Any) -> list[Symbol]:
    """The symbols of a sequence or a declared alphabet, each once, as they first appear."""
    if isinstance(seq, Set):
        return sorted(distinct(list(seq)), key=sort_key)
    seq = as_sequence(seq)
    distinct(seq)  # refuses what cannot be a symbol
    values = seq.tolist() if isinstance(seq, np.ndarray) else seq
    return [as_symbol(value) for value in dict.fromkeys(values)]


class Alphabet:
    """Symbols, numbered from 0 in the order given."""

    def __init__(self, symbols: Iterable[Symbol] = ()) -> None:
        self.symbols: tuple[Symbol, ...] = tuple(dict.fromkeys(symbols))
        if len(self.symbols) > MAX_ALPHABET:
            raise InputError(
                f"{len(self.symbols):,} different symbols are more than the limit of "
                f"{MAX_ALPHABET:,}: are these identifiers or measurements rather than labels?"
            )
        self.codes = {symbol: code for code, symbol in enumerate(self.symbols)}
        self._tables: dict[type, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.symbols)

    def code_or_end(self, symbol: Symbol | None) -> int:
        """The code of a symbol named in a setting, where 0 may mean "0". END if there is none."""
        return END if symbol is None else self.codes.get(symbol, self.codes.get(str(symbol), END))

    def extended(self, symbols: Iterable[Symbol]) -> "Alphabet":
        """This alphabet, followed by those of `symbols` that it lacks."""
        new = [symbol for symbol in symbols if symbol not in self.codes]
        return Alphabet([*self.symbols, *new]) if new else self

    def lookup(self, seq: Symbols) -> np.ndarray:
        """The int32 code of each symbol, and END for one outside the alphabet."""
        if not isinstance(seq, list):
            values = code_points(seq) if isinstance(seq, str) else seq
            table = self._table(str if isinstance(seq, str) else int)
            if len(values) and values.min() >= 0 and values.max() < len(table):
                return table.take(values)
            seq = list(seq) if isinstance(seq, str) else seq.tolist()
        try:
            return np.fromiter(map(self.codes.__getitem__, seq), np.int32, len(seq))
        except (KeyError, TypeError):
            return np.array([self.codes.get(as_symbol(s), END) for s in seq], dtype=np.int32)

    def encode(self, seq: Symbols) -> np.ndarray:
        """The int32 code of each symbol. One outside the alphabet is an error."""
        codes = self.lookup(seq)
        if len(codes) and codes.min() < 0:
            position = int(codes.argmin())
            symbol = as_symbol(seq[position])
            known = ", ".join(map(repr, self.symbols[:12])) + (", ..." if len(self) > 12 else "")
            raise InputError(
                f"symbol {symbol!r} at position {position} is not in the model's alphabet "
                f"({known}): {self._advice(symbol, seq)}"
            )
        return codes

    def _advice(self, unknown: Symbol, seq: Symbols) -> str:
        """Declaring a symbol helps only if the data are in the form that the model learned."""
        words = [symbol for symbol in self.symbols if isinstance(symbol, str)]
        characters = any(len(word) == 1 for word in words)
        if isinstance(unknown, str) and not words:
            return "the model's symbols are integers, and this is a string"
        if isinstance(unknown, int) and len(words) == len(self):
            return "the model's symbols are strings, and this is an integer"
        if isinstance(seq, str) and not characters:
            return "a string is read as its characters, so pass a list of the symbols"
        if isinstance(unknown, str) and len(unknown) > 1 and max(map(len, words)) == 1:
            return LINES_ADVICE
        return "declare it with alphabet= when you fit"

    def decode(self, codes: np.ndarray | Sequence[int]) -> list[Symbol]:
        return list(map(self.symbols.__getitem__, np.asarray(codes).tolist()))

    def _table(self, kind: type) -> np.ndarray:
        if kind not in self._tables:
            if kind is str:
                pairs = {
                    ord(s): c for s, c in self.codes.items() if isinstance(s, str) and len(s) == 1
                }
            else:
                pairs = {
                    s: c
                    for s, c in self.codes.items()
                    if isinstance(s, int) and 0 <= s < _TABLE_SPAN
                }
            self._tables[kind] = np.full(max(pairs, default=-1) + 1, END, dtype=np.int32)
            self._tables[kind][list(pairs)] = list(pairs.values())
        return self._tables[kind]


def _concatenate(sequences: list[Symbols]) -> Symbols:
    if len(sequences) == 1:
        return sequences[0]
    if all(isinstance(seq, np.ndarray) for seq in sequences):
        return np.concatenate(sequences)
    if isinstance(sequences[0][0], str):
        with suppress(TypeError):  # characters are quickest as one string
            text = "".join(map("".join, sequences))
            if len(text) == sum(map(len, sequences)) and all(map(all, sequences)):
                return text
    return list(chain.from_iterable(sequences))


@dataclass(frozen=True)
class Corpus:
    """Training data as kernels take it: one int32 array with END after each sequence."""

    alphabet: Alphabet
    text: np.ndarray

    @classmethod
    def of(cls, data: Any, alphabet: Any = None) -> "Corpus":
        """Encode what `fit` accepts. Declared symbols come first, then the others, sorted."""
        if isinstance(data, Corpus):
            return data
        given, several = read_sequences(data)
        sequences = [seq for seq in given if len(seq)]
        ends = np.cumsum([len(seq) for seq in sequences])
        if not sequences:
            raise InputError("the training data are empty")
        if ends[-1] > MAX_SYMBOLS:
            raise InputError(f"{ends[-1]:,} symbols are more than the limit of {MAX_SYMBOLS:,}")
        flat = _concatenate(sequences)
        found = sorted(distinct(flat), key=sort_key)
        if not several:
            warn_of_lines(flat)
        symbols = Alphabet([*([] if alphabet is None else in_order(alphabet)), *found])
        return cls(symbols, np.insert(symbols.encode(flat), ends, END))

    def __len__(self) -> int:
        return int(np.count_nonzero(self.text != END))

    def sequences(self) -> list[np.ndarray]:
        """The codes of each sequence, as views of `text`."""
        ends = [-1, *np.flatnonzero(self.text == END).tolist()]
        return [self.text[before + 1 : end] for before, end in pairwise(ends)]

    def split(self, share: float) -> tuple["Corpus", "Corpus"]:
        """Set the last `share` of the symbols aside, as `training_size` says."""
        ends = np.flatnonzero(self.text == END)
        size = training_size(ends - np.arange(len(ends)), share)
        cut = np.flatnonzero(self.text != END)[size]
        head = self.text[:cut]
        if head[-1] != END:
            head = np.append(head, np.int32(END))
        return Corpus(self.alphabet, head), Corpus(self.alphabet, self.text[cut:])


def training_size(ends: np.ndarray, share: float) -> int:
    """How many symbols remain when the last `share` is set aside. Both parts get one at least.

    `ends` counts the symbols up to the end of each sequence. The cut moves to the nearest of them
    if that changes neither part by more than a quarter.
    """
    total = int(ends[-1])
    if total < 2:
        raise InputError("one symbol is too few to hold some out")
    held = min(max(round(total * share), 1), total - 1)
    size = total - held
    nearest = int(ends[np.abs(ends - size).argmin()])
    return nearest if abs(nearest - size) <= min(held, size) / 4 else size
