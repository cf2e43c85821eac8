"""A model's chunks, and where they occur in the data. Every analysis starts from here."""

import copy
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from hcm.analysis.timeline import Timeline
from hcm.chunking.chunk_model import Chunk, ChunkModel, Spelling, finder_of, spans_of
from hcm.chunking.flexible.model import FlexibleHCM
from hcm.chunking.occurrences import ExactFinder, Finder, Spans
from hcm.core.alphabet import END, Alphabet, Symbol
from hcm.core.capabilities import HasChunks, can
from hcm.core.errors import InputError
from hcm.data.source import Sequences
from hcm.grid.model import FrameModel

# From sequences and the alphabet to declare, a new model that is fitted to them.
Learner = Callable[[Sequences, Sequence[Symbol]], Any]


def column_of(values: Sequence[Any]) -> np.ndarray:
    """An array of tuples. `np.array` would make a matrix of those that are equally long."""
    return np.fromiter(values, dtype=object, count=len(values))


class Repertoire(Finder):
    """Finds distinct `chunks` in the text of a `Timeline`, or in a shuffle of it.

    The `chunk` of a span is an index of `chunks`.
    """

    def __init__(self, chunks: Sequence[Chunk], finder: Finder, codes: np.ndarray) -> None:
        """`codes` has the finder's code for each symbol of the timeline's alphabet."""
        self.chunks, self.size = list(chunks), len(chunks)
        self._finder, self._codes = finder, np.append(codes, END).astype(np.int32)

    @classmethod
    def exact(cls, chunks: Iterable[Any], alphabet: Alphabet) -> "Repertoire":
        """Chunks, or plain spellings, that occur wherever their symbols stand."""
        distinct = list(dict.fromkeys(map(_as_chunk, chunks)))
        known = alphabet.extended(symbol for chunk in distinct for symbol in chunk.symbols)
        strings = [tuple(known.codes[symbol] for symbol in chunk.symbols) for chunk in distinct]
        return cls(distinct, ExactFinder(strings, len(known)), np.arange(len(alphabet)))

    @classmethod
    def of(cls, model: Any, alphabet: Alphabet) -> "Repertoire":
        """All chunks of a fitted model, which must know some of the data's `alphabet`."""
        check_has_chunks(model)
        chunks = model.chunks
        if not any(symbol in alphabet.codes for chunk in chunks for symbol in chunk.symbols):
            raise InputError(
                f"the model knows none of the data's symbols: it has {chunks[0].symbols[0]!r} "
                f"and so on, and the data have {alphabet.symbols[0]!r}"
            )
        if isinstance(model, ChunkModel):
            return cls(chunks, finder_of(model), _codes_of(model, alphabet))
        return cls.exact(chunks, alphabet)

    @property
    def is_exact(self) -> bool:
        return isinstance(self._finder, ExactFinder)

    @property
    def spellings(self) -> list[Spelling]:
        return [chunk.symbols for chunk in self.chunks]

    def find(self, text: np.ndarray) -> Spans:
        return self._finder.find(self._codes[text])

    def totals(self, text: np.ndarray) -> np.ndarray:
        return self._finder.totals(self._codes[text])

    def columns(self, which: Any = slice(None)) -> dict[str, np.ndarray]:
        """How tables name these chunks: `chunk`, the usual spelling, and `pattern`."""
        patterns = column_of([chunk.pattern for chunk in self.chunks])
        return {"chunk": column_of(self.spellings)[which], "pattern": patterns[which]}


def _as_chunk(chunk: Any) -> Chunk:
    """From a chunk of a user's own class, or from a spelling."""
    if isinstance(chunk, Chunk):
        return chunk
    parts = tuple(map(_as_chunk, getattr(chunk, "parts", ())))
    return Chunk(tuple(getattr(chunk, "symbols", chunk)), parts=parts)


def _codes_of(model: ChunkModel, alphabet: Alphabet) -> np.ndarray:
    """The model's code for each symbol of `alphabet`, or END if it does not know it."""
    return Alphabet(model.alphabet).lookup(list(alphabet.symbols))


def parse_of(model: Any, timeline: Timeline) -> tuple[list[Chunk], Spans]:
    """The chunks, and the spans that the model cuts all the sequences into.

    The chunks are the model's, and then one for each symbol that it does not know.
    """
    chunks = Repertoire.of(model, timeline.alphabet).chunks
    chunks = list(dict.fromkeys([*chunks, *(Chunk((s,)) for s in timeline.alphabet.symbols)]))
    number = {chunk.symbols: i for i, chunk in enumerate(chunks)}
    if isinstance(model, ChunkModel):
        codes = _codes_of(model, timeline.alphabet).astype(np.int32)
        parses = [spans_of(model, codes[own]) for own in timeline.encoded() if len(own)]
        chunk = np.concatenate([parse.chunk for parse in parses])
        lengths = np.concatenate([parse.lengths for parse in parses])
    else:
        met = [piece for seq in timeline.decoded() if seq for piece in model.parse(seq)]
        chunk = np.array([number[tuple(piece.symbols)] for piece in met])
        lengths = np.array([len(getattr(piece, "form", piece.symbols)) for piece in met])
    spans = timeline.end_to_end(chunk, lengths)
    atoms = np.array([number[(symbol,)] for symbol in timeline.alphabet.symbols])
    return chunks, spans._replace(
        chunk=np.where(chunk == END, atoms[timeline.text[spans.first]], chunk)
    )


def check_has_chunks(model: Any) -> None:
    if not can(model, HasChunks) or isinstance(model, FrameModel):
        raise InputError(
            "this analysis needs a model with chunks of symbols, such as hcm.FlexibleHCM(), "
            f"not a {type(model).__name__}"
        )


def learner_of(model: Any) -> Learner:
    """Fits a copy of `model`, or the default model for None. A function is a learner already."""
    if model is None:
        model = FlexibleHCM(memory=False)
    if callable(model) and not hasattr(model, "fit"):
        return model
    check_has_chunks(model)

    def learn(sequences: Sequences, alphabet: Sequence[Symbol]) -> Any:
        fresh = copy.deepcopy(model)
        fresh.fit(sequences, alphabet=list(alphabet))
        return fresh

    return learn


def chunk_learner_of(model: Any) -> Learner:
    """As `learner_of`, where only the chunks are wanted.

    `FlexibleHCM` then leaves out its predictor, which takes most of a fit and changes no chunk.
    """
    if model is None:
        model = FlexibleHCM(context=False)
    elif type(model) is FlexibleHCM:
        model = FlexibleHCM(context=False, max_length=model.max_length)
    return learner_of(model)


def fitted(model: Any, timeline: Timeline, seed: int) -> Any:
    """`model` itself if it has learned already, or else a copy with the chunks of all the data."""
    try:
        has_learned = can(model, HasChunks) and len(model.chunks) > 0
    except InputError:
        has_learned = False
    if has_learned:
        return model
    return chunk_learner_of(model)(timeline.drawn(seed), timeline.alphabet.symbols)
