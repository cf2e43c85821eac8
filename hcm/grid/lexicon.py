"""The chunks of a grid learner, numbered, and the parse that they give."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from hcm.core.errors import InputError
from hcm.grid.bit_sets import words_for
from hcm.grid.parsing import Layout, cover, mark_atoms

MAX_DURATION = 48  # with MAX_LAG, keeps every frame that a chunk reaches within one word
MAX_LAG = 15
MAX_WORDS = 100_000_000  # chunks × frames / 64: 800 MB
MAX_CHUNKS = 2_000_000

Parts = tuple[tuple[int, int], ...]  # (chunk, the frame of the whole at which it starts)


def pack(site: np.ndarray, value: np.ndarray) -> np.ndarray:
    """A cell as one integer: site, value, and six low bits for dt, here 0."""
    return (np.asarray(site, np.int64) << 38) | ((np.asarray(value, np.int64) + 2**31) << 6)


def unpack(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The dt, site and value of packed cells."""
    return cells & 63, cells >> 38, ((cells >> 6) & (2**32 - 1)) - 2**31


def atoms_in(frames: np.ndarray, empty: int) -> np.ndarray:
    """The different non-empty cells of `frames`, packed and sorted."""
    series = frames.T.copy()
    series.sort(axis=1)
    new = series != empty
    new[:, 1:] &= series[:, 1:] != series[:, :-1]
    if np.count_nonzero(new) > MAX_CHUNKS:
        raise InputError(
            f"the frames hold more than {MAX_CHUNKS:,} different pairs of a position and a value: "
            "use smaller frames, or fewer levels or colours"
        )
    return pack(np.nonzero(new)[0], series[new])


def room(frames: int) -> int:
    """The most chunks that a parse of that many frames may use."""
    return min(MAX_CHUNKS, MAX_WORDS // words_for(frames))


def unite(bodies: Sequence[bytes], parts: Parts) -> bytes:
    """The body of the chunk that consists of `parts`."""
    cells = np.concatenate([np.frombuffer(bodies[part], np.int64) + lag for part, lag in parts])
    cells.sort()
    return cells.tobytes()


class GridLexicon:
    """An unchanging list of chunks. A chunk's body is the bytes of its sorted, packed cells."""

    def __init__(self, bodies: Iterable[bytes] = (), parts: Iterable[Parts] = ()) -> None:
        self.bodies, self.parts = list(bodies), list(parts)
        self._known_atoms = np.zeros(0, np.int64)  # the start of `layout.atom`, if it is at hand

    def __len__(self) -> int:
        return len(self.bodies)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.fromiter(map(len, self.bodies), np.int64, len(self)) // 8

    @cached_property
    def _cells(self) -> np.ndarray:
        return np.frombuffer(b"".join(self.bodies), np.int64)

    @cached_property
    def _atoms(self) -> np.ndarray:
        return np.sort(self._cells[np.repeat(self.sizes == 1, self.sizes)])

    @cached_property
    def layout(self) -> Layout:
        offsets = np.append(0, np.cumsum(self.sizes))
        dt, site, value = unpack(self._cells)
        durations = np.maximum.reduceat(dt, offsets[:-1]) + 1
        order = np.argsort(-self.sizes, kind="stable")
        known = len(self._known_atoms)
        atom = np.searchsorted(self._atoms, self._cells[known:] - dt[known:])
        atom = np.concatenate([self._known_atoms, atom])
        return Layout(offsets, durations, order, dt, site, value, atom)

    def with_atoms(self, atoms: np.ndarray) -> "GridLexicon":
        """This lexicon, followed by those of the packed `atoms` that it lacks."""
        new = atoms[~np.isin(atoms, self._atoms)].view("V8").tolist()
        return GridLexicon(self.bodies + new, self.parts + [()] * len(new)) if new else self

    def with_wholes(self, wholes: Iterable[Parts]) -> "GridLexicon":
        """This lexicon, followed by those of `wholes` whose cells are not yet a chunk."""
        known, new = set(self.bodies), {}
        for parts in wholes:
            if (body := unite(self.bodies, parts)) not in known:
                known.add(body)
                new[body] = parts
        if not new:
            return self
        grown = GridLexicon([*self.bodies, *new], [*self.parts, *new.values()])
        grown._known_atoms = self.layout.atom
        return grown

    def needed_by(self, wanted: np.ndarray) -> np.ndarray:
        """A mask of the atoms, the `wanted` chunks, their parts, the parts of those, and so on."""
        needed = (wanted | (self.sizes == 1)).tolist()
        for chunk in self.layout.order[: np.count_nonzero(self.sizes > 1)].tolist():
            if needed[chunk]:
                for part, _ in self.parts[chunk]:
                    needed[part] = True
        return np.array(needed, bool)

    def select(self, chunks: np.ndarray) -> "GridLexicon":
        """The numbered chunks, in that order. Their parts must be among them."""
        number = {old: new for new, old in enumerate(chunks.tolist())}
        return GridLexicon(
            (self.bodies[chunk] for chunk in number),
            (tuple((number[part], lag) for part, lag in self.parts[chunk]) for chunk in number),
        )

    def blank_rows(self, frames: int) -> np.ndarray:
        """An empty set of frames for each atom."""
        if len(self) > room(frames):
            raise InputError(
                f"{len(self):,} chunks over {frames:,} frames are more than the limit of "
                f"{room(frames):,}: use fewer or smaller frames, or fewer levels or colours"
            )
        return np.zeros((len(self._atoms), words_for(frames)), np.uint64)

    def atom_rows(self, frames: np.ndarray, empty: int) -> np.ndarray:
        """The frames at which each atom occurs. The lexicon must have every atom of `frames`."""
        rows = self.blank_rows(len(frames))
        _, sites, values = unpack(self._atoms)
        firsts = np.searchsorted(sites, np.arange(frames.shape[1] + 1))
        mark_atoms(frames, empty, firsts, values, rows)
        return rows

    def parse(self, atom_rows: np.ndarray, barred: np.ndarray | None = None) -> np.ndarray:
        """The frames at which each chunk starts, when the largest chunks choose first."""
        starts = np.zeros((len(self), atom_rows.shape[1]), np.uint64)
        barred = np.full(len(self), -1) if barred is None else barred
        cover(atom_rows.copy(), self.layout, barred, starts)
        return starts
