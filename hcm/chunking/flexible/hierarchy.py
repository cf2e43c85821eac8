"""Templates as chunks that people read: spellings, patterns, forms, and what each is made of."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from hcm.chunking.chunk_model import PRIOR_COUNT, Chunk
from hcm.chunking.flexible.alignment import BACKGROUND, Alignment, ranges
from hcm.chunking.flexible.parser import Parser
from hcm.chunking.occurrences import Finder, Spans
from hcm.chunking.trie import Codes
from hcm.core.alphabet import END, Alphabet
from hcm.core.errors import check_int

_SHOWN = 0.15  # the share of a place's symbols that one must have to be shown in its slot
_STEADY = 0.9  # the share of visits with one length at which a repeat is written out
_OPTIONAL = 0.75  # a place that fewer occurrences visit is shown as optional
_SHARED = 4  # places that chunks must have in common for those to be a chunk too


class Place(NamedTuple):
    """A place of a template, as most occurrences have it."""

    symbol: int
    times: int
    pattern: str


def places_of(alignment: Alignment, codes: np.ndarray, alphabet: Alphabet) -> list[list[Place]]:
    """Of each template. `codes` is the alignment's text in the codes of `alphabet`."""
    at, count = alignment.matched, len(alignment.repeats)
    arrivals = np.flatnonzero(~alignment.stayed[at])
    symbols = _commonest(alignment.place[at], codes[at], count)
    lengths = _commonest(alignment.place[at[arrivals]], np.diff(arrivals, append=len(at)), count)
    optional = alignment.visits < _OPTIONAL * alignment.uses[alignment.owner[:-1]]
    places = []
    for place in range(count):
        shown = [str(alphabet.symbols[code]) for code, share in symbols[place] if share >= _SHOWN]
        times, steadiness = lengths[place][0] if alignment.repeats[place] else (1, 1.0)
        pattern = shown[0] if len(shown) == 1 else f"[{'|'.join(shown) or '*'}]"
        if steadiness < _STEADY or times > 4:
            pattern += "*" if optional[place] else "+"
        else:
            pattern = " ".join([pattern + "?" * int(optional[place])] * times)
        places.append(Place(symbols[place][0][0], times, pattern))
    return [places[low:high] for low, high in pairwise(alignment.offsets.tolist())]


def _commonest(place: np.ndarray, value: np.ndarray, count: int) -> list[list[tuple[int, float]]]:
    """For each place, its values with their shares, the commonest first."""
    width = int(value.max(initial=0)) + 1
    keys, counts = np.unique(place * width + value, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    shares = counts / np.bincount(place, minlength=count)[keys // width]
    found: list[list[tuple[int, float]]] = [[] for _ in range(count)]
    for key, share in zip(keys[order].tolist(), shares[order].tolist(), strict=True):
        found[key // width].append((key % width, share))
    return found


def spelling(places: list[Place]) -> Codes:
    return tuple(place.symbol for place in places for _ in range(place.times))


@dataclass
class Entry:
    """A chunk of several symbols, in codes. `template` is None for one that is only ever a part."""

    symbols: Codes
    pattern: str
    template: int | None
    parts: list[int]  # the numbers of chunks
    inner: list[tuple[int, int]]  # of each part that is no atom: its first place, and its stop
    count: int = 0
    forms: dict[Codes, int] = field(default_factory=dict)


def entries_of(templates: list[list[Place]], atoms: int) -> list[Entry]:
    """An entry for each template, and for each long stretch that several share, shortest first.

    Each is made of the fewest shorter ones.
    """
    found: dict[Codes, tuple[list[Place], int | None]] = {
        spelling(places): (places, None) for places in _shared(templates)
    }
    found |= {spelling(places): (places, number) for number, places in enumerate(templates)}
    entries: list[Entry] = []
    numbers: dict[tuple[tuple[int, int], ...], int] = {}
    for symbols in sorted(found, key=len):
        places, template = found[symbols]
        key = tuple(place[:2] for place in places)
        best: list[list[tuple[int, int]]] = [[]]  # the fewest pieces up to each place
        for stop in range(1, len(key) + 1):
            starts = [stop - 1, *(i for i in range(stop - 1) if key[i:stop] in numbers)]
            start = min(starts, key=lambda i: len(best[i]))
            best.append([*best[start], (start, stop)])
        parts: list[int] = []
        for start, stop in best[-1]:
            parts += (
                [numbers[key[start:stop]]] if stop > start + 1 else spelling(places[start:stop])
            )
        inner = [(start, stop) for start, stop in best[-1] if stop > start + 1]
        numbers[key] = atoms + len(entries)
        entries.append(Entry(symbols, " ".join(p.pattern for p in places), template, parts, inner))
    return _without_unused(entries, atoms)


def _shared(templates: list[list[Place]]) -> list[list[Place]]:
    """The stretches of `_SHARED` places or more that two templates have, each as long as can be."""
    seen: dict[tuple[Place, ...], tuple[int, int]] = {}
    shared = []
    for number, places in enumerate(templates):
        start = 0
        while start + _SHARED <= len(places):
            other, at = seen.setdefault(tuple(places[start : start + _SHARED]), (number, start))
            length = 1
            if other != number:
                pairs = zip(places[start:], templates[other][at:], strict=False)
                length = [*(one == two for one, two in pairs), False].index(False)
                shared.append(places[start : start + length])
            start += length
    return shared


def _without_unused(entries: list[Entry], atoms: int) -> list[Entry]:
    """Drop the shared stretches that ended up as a part of nothing."""
    used = {atoms + i for i, entry in enumerate(entries) if entry.template is not None}
    for i in reversed(range(len(entries))):
        if atoms + i in used:
            used.update(part for part in entries[i].parts if part >= atoms)
    numbers = {old: new for new, old in enumerate(sorted(used), atoms)}
    kept = [entries[old - atoms] for old in numbers]
    for entry in kept:
        entry.parts = [numbers.get(part, part) for part in entry.parts]
    return kept


class Hierarchy(Finder):
    """The chunks of a fitted model, numbered with the atoms first, and where they occur."""

    def __init__(self, parser: Parser, entries: list[Entry], atom_counts: list[int]) -> None:
        self.parser, self.entries, self._atom_counts = parser, entries, atom_counts
        atoms = len(atom_counts)
        self.size = atoms + len(entries)
        self._numbers = np.zeros(len(parser.templates.again), dtype=np.int64)  # of the templates
        within: list[list[tuple[int, int, int]]] = []  # the parts at any depth, with their places
        rows = []
        for number, entry in enumerate(entries, atoms):
            within.append([])
            longer = [part for part in entry.parts if part >= atoms]
            for part, (start, stop) in zip(longer, entry.inner, strict=True):
                deeper = [(chunk, start + a, start + b) for chunk, a, b in within[part - atoms]]
                within[-1] += [(part, start, stop), *deeper]
            if entry.template is not None:
                self._numbers[entry.template] = number
                rows += [(entry.template, *each) for each in within[-1]]
        self._within = np.array(sorted(rows), dtype=np.int64).reshape(-1, 4)

    @classmethod
    def counted(cls, parser: Parser, entries: list[Entry], text: np.ndarray) -> "Hierarchy":
        """With the counts and forms of the parse of `text`."""
        atoms = parser.coding.size
        spans = cls(parser, entries, [0] * atoms).spans(text)
        codes, longer = text.tolist(), spans.take(spans.chunk >= atoms)
        occurrences = zip(*(column.tolist() for column in longer), strict=True)
        forms = Counter(
            (chunk, tuple(codes[first : last + 1])) for chunk, first, last in occurrences
        )
        for (chunk, form), count in forms.most_common():
            entries[chunk - atoms].forms[form] = count
            entries[chunk - atoms].count += count
        counts = np.bincount(spans.chunk[spans.chunk != END], minlength=atoms)
        return cls(parser, entries, counts[:atoms].tolist())

    def chunks(self, alphabet: Alphabet) -> list[Chunk]:
        uses = sum(self._atom_counts) + sum(entry.count for entry in self.entries)
        total = uses + PRIOR_COUNT * self.size
        chunks = [
            Chunk((symbol,), count, (count + PRIOR_COUNT) / total)
            for symbol, count in zip(alphabet.symbols, self._atom_counts, strict=True)
        ]
        for entry in self.entries:
            forms = entry.forms or {entry.symbols: 0}
            chunks.append(
                Chunk(
                    tuple(alphabet.decode(entry.symbols)),
                    entry.count,
                    (entry.count + PRIOR_COUNT) / total,
                    tuple(chunks[part] for part in entry.parts),
                    pattern=entry.pattern,
                    forms={tuple(alphabet.decode(form)): count for form, count in forms.items()},
                )
            )
        return chunks

    def spans(self, codes: np.ndarray) -> Spans:
        """The parse. A symbol of the background is a span of its atom."""
        alignment = self.parser.align(codes)
        first = np.flatnonzero((alignment.first | (alignment.place == BACKGROUND))[:-1])
        chunk = codes[first].astype(np.int32)
        chunk[alignment.first[first]] = self._numbers[alignment.templates]
        return Spans.end_to_end(chunk, np.diff(first, append=len(codes)))

    def find(self, text: np.ndarray) -> Spans:
        """The atoms, the occurrences of the parse, and the parts within those."""
        alignment, atoms = self.parser.align(text), np.flatnonzero(text != END)
        template, part, start, stop = self._within.T
        templates = alignment.templates
        row, occurrence = ranges(*(template.searchsorted(templates, s) for s in ("left", "right")))
        # Numbered through the occurrences, the symbols' places are in order.
        at, width = alignment.matched, len(alignment.repeats)
        order = (alignment.first.cumsum()[at] - 1) * width + alignment.place[at]
        low = occurrence * width + alignment.offsets[template[row]]
        first, last = order.searchsorted(low + start[row]), order.searchsorted(low + stop[row]) - 1
        present = last > first
        found = [
            (text[atoms], atoms, atoms),
            (self._numbers[templates], alignment.starts, alignment.stops - 1),
            (part[row][present], at[first[present]], at[last[present]]),
        ]
        return Spans(*map(np.concatenate, zip(*found, strict=True)))

    def state(self) -> dict[str, Any]:
        """A form that was seen once is left out, since it could give away a sequence."""
        entries = [
            asdict(entry) | {"forms": [item for item in entry.forms.items() if item[1] > 1]}
            for entry in self.entries
        ]
        return {"parser": self.parser.state(), "chunks": entries, "atom_counts": self._atom_counts}

    @classmethod
    def restored(cls, state: dict[str, Any], atoms: int) -> "Hierarchy":
        parser = Parser.restored(state["parser"], atoms)
        counts = [_count(count) for count in state["atom_counts"]]
        spellings: list[Codes] = [(atom,) for atom in range(atoms)]
        entries = []
        for each in state["chunks"]:
            symbols, parts = _codes(each["symbols"], atoms), _codes(each["parts"], len(spellings))
            if len(parts) < 2 or sum((spellings[part] for part in parts), ()) != symbols:
                raise ValueError("a chunk is not made of its parts")
            inner = [_codes(places, len(symbols) + 1) for places in each["inner"]]
            entry = Entry(
                symbols,
                str(each["pattern"]),
                each["template"],
                list(parts),
                [(start, stop) for start, stop in inner],
                _count(each["count"]),
                {_codes(form, atoms): _count(count) for form, count in each["forms"]},
            )
            entries.append(entry)
            spellings.append(symbols)
        templates = sorted(entry.template for entry in entries if entry.template is not None)
        if len(counts) != atoms or templates != list(range(len(parser.templates.again))):
            raise ValueError("the chunks do not match the alphabet and the templates")
        if len(set(spellings)) < len(spellings):
            raise ValueError("a chunk is listed twice")
        return cls(parser, entries, counts)


def _count(value: Any) -> int:
    return check_int("a count", value, 0, 2**62)


def _codes(values: Any, limit: int) -> Codes:
    return tuple(check_int("a code", value, 0, limit - 1) for value in values)
