"""The online learner for images, video and multichannel series."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from hcm.core.errors import check_float
from hcm.core.locking import locked
from hcm.core.storage import pack_array
from hcm.grid.bit_sets import totals
from hcm.grid.chunk_model import GridChunkModel
from hcm.grid.codebook import Codebook, count_decisions
from hcm.grid.frames import as_frames, values_of
from hcm.grid.lexicon import MAX_CHUNKS, GridLexicon, Parts, atoms_in
from hcm.grid.pair_counts import Threshold, count_pairs, strengths
from hcm.grid.pair_memory import MAX_PAIRS, PairMemory
from hcm.grid.pairs import candidates_of, choose
from hcm.grid.stored import book_state, read_array, read_book

STEP = 16  # frames learned at a time; with the longest lag they fill one word
FEW = 200  # with radius="auto", distant pixels are paired while no more chunks than this are about
MAX_TESTS = 50_000_000  # pairs looked for in a step


class _Memory(NamedTuple):
    """All that the learner carries from step to step. A step changes nothing in place."""

    book: Codebook
    pairs: PairMemory
    recent: np.ndarray  # per chunk: its starts in the last 64 frames that were learned
    covered: np.ndarray  # per site: the waiting frames in which a chunk has explained it
    waiting: np.ndarray  # frames that were seen but not yet learned


class OnlineGridHCM(GridChunkModel):
    """Learns in one pass, with counts that decay and chunks that are forgotten.

    It learns 16 frames at a time, once it has seen where the chunks that start in them end.
    Results do not depend on how the stream is cut into calls.

    Args:
        decay: Every count is multiplied by this per frame.
        forget_below: Pairs and chunks of a lower count are forgotten. Atoms and the parts
            of a remembered chunk stay.

    The other options are those of `GridHCM`.
    """

    _memory: _Memory
    _settled: Codebook | None = None

    def __init__(
        self,
        *,
        decay: float = 0.999,
        forget_below: float = 0.5,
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
        super().__init__(
            radius=radius,
            max_lag=max_lag,
            max_duration=max_duration,
            alpha=alpha,
            correction=correction,
            compressive=compressive,
            min_count=min_count,
            max_chunks=max_chunks,
            empty=empty,
        )
        self.decay = check_float("decay", decay, 0, 1, ends="(]")
        self.forget_below = check_float("forget_below", forget_below, 0)

    @locked
    def partial_fit(self, data: Any, *, alphabet: Any = None) -> Self:
        """Learn from more frames of the stream, and return the model."""
        frames = as_frames(data)
        if self._shape is None and not self._discarded:
            return self.fit(frames, alphabet=alphabet) if len(frames) else self
        values = values_of(frames, [*self._values, *(() if alphabet is None else alphabet)])
        flat = self._flat(frames)
        self._learn(self._memory, flat)
        self._values = values
        return self

    def _fit(self, frames: np.ndarray) -> None:
        book = Codebook(GridLexicon(), np.zeros((0, 2, 2)), 0.0)
        recent, covered = np.zeros(0, np.uint64), np.zeros(self._sites, np.uint64)
        self._learn(_Memory(book, PairMemory(), recent, covered, frames[:0]), frames)

    def _learn(self, memory: _Memory, frames: np.ndarray) -> None:
        window = STEP + self.max_duration - 1
        while len(frames):
            wanted = window - len(memory.waiting)
            memory = memory._replace(waiting=np.concatenate([memory.waiting, frames[:wanted]]))
            frames = frames[wanted:]
            if len(memory.waiting) == window:
                memory = self._forget(self._join(self._read(memory, STEP)))
        self._memory, self._settled, self._chunks = memory, None, None

    def _read(self, memory: _Memory, n: int) -> _Memory:
        """Parse the waiting frames, and count the chunks that start in the first `n` of them."""
        ahead = np.arange(len(memory.waiting), dtype=np.uint64)[:, None]
        free = np.where((memory.covered >> ahead) & 1, np.int32(self.empty), memory.waiting)
        lexicon = memory.book.lexicon.with_atoms(atoms_in(free, self.empty))
        starts = lexicon.parse(lexicon.atom_rows(free, self.empty))
        covered, known = memory.covered.copy(), len(memory.recent)
        no_cost = np.zeros((len(lexicon), 2, 2))
        tally, _, blanks = count_decisions(lexicon.layout, starts, (n, len(free)), covered, no_cost)
        tally[:known] += self.decay**n * memory.book.tally
        recent = starts[:, 0] << np.uint64(64 - n)
        recent[:known] |= memory.recent >> np.uint64(n)
        book = Codebook(lexicon, tally, self.decay**n * memory.book.blanks + float(blanks.sum()))
        return _Memory(book, memory.pairs, recent, covered, memory.waiting[n:])

    def _pairs_just_seen(self, memory: _Memory) -> tuple[np.ndarray, np.ndarray, int]:
        """The pairs whose second chunk started in this step, the chunks' counts, and the tests."""
        firsts = np.column_stack([memory.recent, np.zeros_like(memory.recent)])
        seconds = firsts >> np.uint64(64 - STEP) << np.uint64(64 - STEP)
        counts = totals(seconds)
        active = memory.recent >> np.uint64(64 - STEP - self.max_duration + 1) > 0
        near, *far = self._radii()
        reach = self._reach(far[0] if far and active.sum() <= FEW else near, self.max_lag)
        self._check_pairs(int(active.sum()), reach, MAX_TESTS)
        candidates = candidates_of(
            memory.book.lexicon, self._sites, (firsts, seconds), counts, STEP, active
        )
        keep = max(1, MAX_PAIRS // max(1, len(candidates.active)))
        any_seen = Threshold(0.0, -1.0, 0.0)
        pairs, _, tests = count_pairs(memory.book.lexicon.layout, candidates, reach, any_seen, keep)
        return pairs, counts, tests

    def _join(self, memory: _Memory) -> _Memory:
        """Test the pairs just seen. A join moves the pair's share of the counts to the child."""
        seen, counts, tests = self._pairs_just_seen(memory)
        counted, rows = memory.pairs.updated(seen, counts, STEP, self.decay**STEP)
        lexicon, tables = memory.book.lexicon, counted.tables(rows)
        threshold = self._threshold(
            max(tests, len(counted)), len(lexicon), tables[:, 3].max(initial=1)
        )
        scores = strengths(tables, threshold)
        dependent = scores > 0
        pairs, tables, scores = counted.pairs(rows[dependent]), tables[dependent], scores[dependent]
        limit = min(MAX_CHUNKS, self.max_chunks or MAX_CHUNKS)
        chosen = choose(pairs, scores, limit - len(lexicon))
        joins: list[Parts] = [((a, 0), (b, lag)) for a, b, lag in pairs[chosen].tolist()]
        table_of = dict(zip(joins, tables[chosen], strict=True))
        grown = lexicon.with_wholes(joins)

        tally = np.concatenate([memory.book.tally, np.zeros((len(grown) - len(lexicon), 2, 2))])
        for child in range(len(lexicon), len(grown)):
            (first, _), (second, _) = parts = grown.parts[child]
            both, row, column, _ = table_of[parts]
            moved = tally[first, :, 1] * both / row / (2 if first == second else 1)
            tally[child] = np.column_stack([tally[first].sum(axis=1) - moved, moved])
            tally[first, :, 1] *= 1 - both / row
            if second != first:
                tally[second, :, 1] *= 1 - both / column
        return memory._replace(
            book=replace(memory.book, lexicon=grown, tally=tally),
            pairs=counted.without(pairs[chosen, :2].ravel()),  # their tables no longer hold
            recent=np.append(memory.recent, np.zeros(len(grown) - len(lexicon), np.uint64)),
        )

    def _forget(self, memory: _Memory) -> _Memory:
        book, pairs = memory.book, memory.pairs.above(self.forget_below)
        needed = book.lexicon.needed_by(book.counts >= self.forget_below)
        if needed.all():
            return memory._replace(pairs=pairs)
        book = Codebook(
            book.lexicon.select(np.flatnonzero(needed)), book.tally[needed], book.blanks
        )
        return memory._replace(book=book, pairs=pairs.among(needed), recent=memory.recent[needed])

    def _codebook(self) -> Codebook:
        """What would be known if the stream ended here."""
        self._fitted()
        if self._settled is None:
            waiting = len(self._memory.waiting)
            self._settled = (self._read(self._memory, waiting) if waiting else self._memory).book
        return self._settled

    def _state(self) -> dict[str, Any]:
        book, pairs, recent, covered, waiting = self._memory
        arrays = {"recent": recent, "covered": covered, "waiting": waiting}
        return {
            **book_state(book, self._fitted()),
            **{name: pack_array(array) for name, array in arrays.items()},
            "pairs": pairs.state(),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        values = set(self.alphabet)
        book = read_book(state, self._fitted(), values - {self.empty}, self.max_duration)
        waiting = read_array(state["waiting"], np.int32, (-1, self._sites))
        if len(waiting) >= STEP + self.max_duration - 1 or not values >= set(values_of(waiting)):
            raise ValueError("the waiting frames do not fit the model")
        self._memory = _Memory(
            book,
            PairMemory.read(state["pairs"], len(book.lexicon)),
            read_array(state["recent"], np.uint64, (len(book.lexicon),)),
            read_array(state["covered"], np.uint64, (self._sites,)),
            waiting,
        )
