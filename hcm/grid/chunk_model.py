"""What both grid learners share: settings, chunks that can be read, the parse, code and storage."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from hcm.chunking.independence import CORRECTIONS, pair_critical_value
from hcm.core.errors import InputError, check_choice, check_flag, check_float, check_int
from hcm.core.locking import locked
from hcm.grid.chunk import GridChunk, spell_out
from hcm.grid.codebook import Codebook
from hcm.grid.frames import MAX_VALUE, as_frames, check_size, describe
from hcm.grid.lexicon import MAX_DURATION, MAX_LAG, GridLexicon, atoms_in
from hcm.grid.model import FrameModel
from hcm.grid.pair_counts import ANYWHERE, Reach, Threshold
from hcm.grid.pairs import price
from hcm.grid.parsing import occurrences

if TYPE_CHECKING:
    import networkx as nx


class GridChunkModel(FrameModel):
    """A subclass supplies `_codebook`, and resets `_chunks` whenever that changes."""

    _chunks: list[GridChunk] | None = None

    def __init__(
        self,
        *,
        radius: int | str | None = "auto",
        max_lag: int = 1,
        max_duration: int = 16,
        alpha: float = 0.05,
        correction: str | None = "bonferroni",
        compressive: bool = True,
        min_count: int = 5,
        max_chunks: int | None = None,
        empty: int = 0,
    ) -> None:
        if radius is not None and radius != "auto":
            radius = check_int("radius, unless 'auto' or None,", radius, 0)
        self.radius = radius
        self.max_lag = check_int("max_lag", max_lag, 0, MAX_LAG)
        self.max_duration = check_int("max_duration", max_duration, 1, MAX_DURATION)
        self.alpha = check_float("alpha", alpha, 0, 1, ends="()")
        self.correction = check_choice("correction", correction, CORRECTIONS)
        self.compressive = check_flag("compressive", compressive)
        self.min_count = check_int("min_count", min_count, 0)
        self.max_chunks = None if max_chunks is None else check_int("max_chunks", max_chunks, 1)
        self.empty = check_int("empty", empty, -MAX_VALUE, MAX_VALUE)

    @abstractmethod
    def _codebook(self) -> Codebook:
        """What has been learned. Parts come before their wholes."""

    @property
    def alphabet(self) -> tuple[int, ...]:
        """The values that a cell may have, in order. `empty` is always one of them."""
        return tuple(sorted({*super().alphabet, self.empty}))

    @property
    @locked
    def chunks(self) -> list[GridChunk]:
        """Every chunk, atoms included. Parts come before their wholes."""
        shape = self._fitted()
        if self._chunks is None:
            book = self._codebook()
            counts = [int(n) if n.is_integer() else n for n in book.counts.tolist()]
            self._chunks = spell_out(book.lexicon, counts, shape)
        return list(self._chunks)

    @locked
    def parse(self, data: Any) -> list[tuple[int, GridChunk]]:
        """Cover the non-empty cells, largest chunk first. Returns (start time, chunk), by time.

        A cell that no chunk has becomes a chunk of count 0.
        """
        lexicon, starts = self._starts(self._flat(as_frames(data)))
        chunks = self.chunks
        unseen = GridLexicon(lexicon.bodies[len(chunks) :], lexicon.parts[len(chunks) :])
        chunks += spell_out(unseen, [0] * len(unseen), self._fitted())
        times, numbers = occurrences(starts, lexicon.layout.order)
        return [(t, chunks[i]) for t, i in zip(times.tolist(), numbers.tolist(), strict=True)]

    def render(self, pairs: Iterable[tuple[int, GridChunk]], shape: Iterable[int]) -> np.ndarray:
        """Paint (start time, chunk) pairs on empty frames: the inverse of `parse`."""
        shape = tuple(check_int("each size in shape", size, 0) for size in shape)
        check_size(shape)
        frames = np.full(shape, self.empty, np.int32)
        times: dict[int, tuple[GridChunk, list[int]]] = {}
        for start, chunk in pairs:
            times.setdefault(id(chunk), (chunk, []))[1].append(start)
        for chunk, starts in times.values():
            dt, *position, value = np.array(chunk.cells).T
            try:
                place = np.ravel_multi_index((np.add.outer(starts, dt), *position), shape)
            except ValueError as error:
                raise InputError(f"a chunk lies outside {describe(shape)} points") from error
            frames.ravel()[place] = value
        return frames

    def to_networkx(self) -> "nx.DiGraph":
        """The hierarchy: nodes are the chunks' cells, and edges run from a part to the whole."""
        import networkx as nx

        graph = nx.DiGraph()
        for chunk in self.chunks:
            graph.add_node(chunk.cells, size=len(chunk), duration=chunk.duration, count=chunk.count)
            graph.add_edges_from((part.cells, chunk.cells) for part in chunk.parts)
        return graph

    def _starts(self, frames: np.ndarray) -> tuple[GridLexicon, np.ndarray]:
        """The lexicon, followed by the atoms of `frames` that it lacks, and its parse."""
        lexicon = self._codebook().lexicon.with_atoms(atoms_in(frames, self.empty))
        return lexicon, lexicon.parse(lexicon.atom_rows(frames, self.empty))

    def _surprisal(self, frames: np.ndarray) -> np.ndarray:
        book, (lexicon, starts) = self._codebook(), self._starts(frames)
        times, _ = occurrences(starts, np.arange(len(book.lexicon), len(lexicon)))
        novel = np.bincount(times, minlength=len(frames))
        return book.bits(starts, novel, frames.shape[1], max(1, len(self.alphabet) - 1))

    def _sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return self._codebook().sample(np.full((n, self._sites), self.empty, np.int32), rng)

    @property
    def _sites(self) -> int:
        return math.prod(self._fitted())

    def _radii(self) -> list[int | None]:
        """The radius for many chunks and, if it differs, the one for few."""
        if isinstance(self.radius, str):
            return [1, None] if len(self._fitted()) == 2 else [None]
        return [self.radius]

    def _reach(self, radius: int | None, lag: int) -> Reach:
        height, width = (1, *self._fitted())[-2:]
        if radius is None or radius >= max(height, width) - 1:
            radius = ANYWHERE
        return Reach(height, width, radius, lag, self.max_duration)

    def _check_pairs(self, chunks: int, reach: Reach, limit: float) -> None:
        """Refuse to test more than `limit` pairs, judging by chunks spread evenly over a frame."""
        side = self._sites if reach.radius == ANYWHERE else 2 * reach.radius + 1
        share = min(side, reach.height) * min(side, reach.width) / self._sites
        if (pairs := chunks**2 * share * (self.max_lag + 0.5)) > limit:
            raise InputError(
                f"about {pairs:,.0f} pairs of chunks are more than the limit of {limit:,.0f}: set "
                "a smaller radius or max_lag, or use smaller frames or fewer levels or colours"
            )

    def _threshold(self, tests: int, chunks: int, frames: float) -> Threshold:
        """What a pair must exceed to be joined."""
        level = self.alpha / max(tests, 1) if self.correction else self.alpha
        bits = price(2, chunks, self.max_lag, frames) if self.compressive else 0.0
        return Threshold(float(self.min_count), pair_critical_value(level), bits)
