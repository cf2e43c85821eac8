"""What all chunk models share: chunks that can be read, a parse, prediction and storage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from hcm.chunking.chain import Chain, Context
from hcm.chunking.lexicon import Lexicon
from hcm.chunking.occurrences import ExactFinder, Finder, Spans
from hcm.core.alphabet import END, Alphabet, Symbol, as_symbol, spell
from hcm.core.locking import locked
from hcm.core.model import SequenceModel
from hcm.core.persistence import check_counts
from hcm.core.sequences import Symbols

if TYPE_CHECKING:
    import networkx as nx

PRIOR_COUNT = 0.5  # added to each chunk's count to make its probability (Jeffreys' prior)

Spelling = tuple[Symbol, ...]


@dataclass(frozen=True)
class Chunk:
    """A unit of one or more symbols. Chunks with the same `symbols` are equal.

    Attributes:
        symbols: Its usual spelling, which for most models is its only one.
        pattern: For people, such as "e f e c+ b+" or "a [b|d] c".
        forms: The spellings that it had in training, with their counts, the commonest first.
        form: In a parse, the spelling of this occurrence, and elsewhere `symbols`.
    """

    symbols: Spelling
    count: float = field(default=0, compare=False)
    probability: float = field(default=0.0, compare=False)
    parts: tuple["Chunk", ...] = field(default=(), compare=False, repr=False)
    pattern: str = field(default="", compare=False, repr=False, kw_only=True)
    forms: Mapping[Spelling, float] = field(
        default_factory=dict, compare=False, repr=False, kw_only=True
    )
    form: Spelling = field(default=(), compare=False, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        vars(self).update(  # the class is frozen
            pattern=self.pattern or " ".join(map(str, self.symbols)),
            forms=self.forms or {self.symbols: self.count},
            form=self.form or self.symbols,
        )

    def __len__(self) -> int:
        """Of `form`, so that the lengths in a parse add up to that of the sequence."""
        return len(self.form)

    def __str__(self) -> str:
        return spell(self.symbols)


class Inventory:
    """A lexicon with its counts, and the chain that predicts from it."""

    def __init__(
        self,
        lexicon: Lexicon,
        counts: np.ndarray,
        probabilities: np.ndarray | None = None,
        context: Context | None = None,
    ) -> None:
        self.lexicon, self.counts = lexicon, counts
        if probabilities is None:
            probabilities = (counts + PRIOR_COUNT) / (counts + PRIOR_COUNT).sum()
        self.chain = Chain(lexicon, probabilities, context)
        self._chunks: list[Chunk] | None = None

    def chunks(self, alphabet: Alphabet) -> list[Chunk]:
        if self._chunks is None:
            made: dict[int, Chunk] = {}
            for i in np.argsort(self.lexicon.lengths, kind="stable").tolist():
                made[i] = Chunk(
                    tuple(alphabet.decode(self.lexicon.strings[i])),
                    self.counts[i].item(),
                    float(self.chain.probabilities[i]),
                    tuple(made[part] for part in self.lexicon.parts[i]),
                )
            self._chunks = [made[i] for i in range(len(made))]
        return self._chunks


def chunk_graph(chunks: Sequence[Chunk]) -> "nx.DiGraph":
    """Nodes are the chunks' symbols. Edges run from a part to the whole."""
    import networkx as nx

    graph = nx.DiGraph()
    for chunk in chunks:
        graph.add_node(
            chunk.symbols,
            label=str(chunk),
            pattern=chunk.pattern,
            length=len(chunk.symbols),
            count=chunk.count,
            probability=chunk.probability,
        )
    graph.add_edges_from((part.symbols, chunk.symbols) for chunk in chunks for part in chunk.parts)
    return graph


class ChunkModel(SequenceModel):
    """A subclass sets `_inventory` in `_fit`. It overrides `_parse` if its parse is not greedy.

    If its chunks vary, so that an occurrence need not be spelled as its chunk, it overrides
    `_chunks`, `_spans` and `_finder` instead.
    """

    _inventory: Inventory

    def _learned(self) -> Inventory:
        self._fitted()
        return self._inventory

    def _chain(self) -> Chain:
        """What predicts and samples."""
        return self._learned().chain

    def _parse(self, codes: np.ndarray) -> np.ndarray:
        """The numbers of the chunks in `codes`. END, which no chunk spans, stays END."""
        return self._learned().lexicon.parse(codes)

    def _chunks(self) -> list[Chunk]:
        return self._learned().chunks(self._fitted())

    def _spans(self, codes: np.ndarray) -> Spans:
        """The parse, as spans that cover `codes` end to end.

        A symbol in no longer chunk is a span of its atom, and END is a span of the chunk END.
        """
        chunk = self._parse(codes)
        return Spans.end_to_end(
            chunk, np.where(chunk == END, 1, self._learned().lexicon.lengths[chunk])
        )

    def _finder(self) -> Finder:
        """Finds all `chunks`. What it finds includes each span of the parse, and each atom."""
        lexicon = self._learned().lexicon
        return ExactFinder(lexicon.strings, lexicon.atoms)

    @property
    @locked
    def chunks(self) -> list[Chunk]:
        """Every chunk: the atoms in the order of `alphabet`, then the longer ones."""
        self._fitted()
        return list(self._chunks())

    @property
    @locked
    def n_parameters(self) -> int:
        """A probability per chunk, and a weight per pair of chunks that prediction uses."""
        chain = self._chain()
        return len(chain.lexicon) + (len(chain.context.weight) if chain.context else 0)

    @locked
    def encode(self, seq: Any) -> Any:
        """The parse of `seq`, as an array of indices into `chunks`. Several give a list of them."""
        sequences, several = self._encode_all(seq)
        parses = [self._spans(codes).chunk for codes in sequences]
        return parses if several else parses[0]

    def parse(self, seq: Any) -> Any:
        """Cut `seq` into a list of chunks. Several sequences give a list of such lists.

        Their `form`s, joined, are `seq`. A symbol outside the alphabet becomes a chunk of count 0.
        """
        return self._for_each(seq, self._chunks_in)

    def _chunks_in(self, seq: Symbols) -> list[Chunk]:
        alphabet, chunks = self._fitted(), self._chunks()
        codes = alphabet.lookup(seq)
        spans = self._spans(codes)
        unseen = (Chunk((as_symbol(seq[i]),)) for i in np.flatnonzero(codes == END))
        parse = [next(unseen) if i == END else chunks[i] for i in spans.chunk.tolist()]
        if type(self)._spans is not ChunkModel._spans:  # its chunks vary
            for i in np.flatnonzero(spans.chunk >= len(alphabet)).tolist():
                form = tuple(alphabet.decode(codes[spans.first[i] : spans.last[i] + 1]))
                if form != parse[i].symbols:
                    parse[i] = replace(parse[i], form=form)
        return parse

    def to_networkx(self) -> "nx.DiGraph":
        """The hierarchy: nodes are the chunks' symbols, and edges run from a part to the whole."""
        return chunk_graph(self.chunks)

    def _predict_proba(self, codes: np.ndarray) -> np.ndarray:
        return self._chain().predict_proba(codes)

    def _surprisal(self, codes: np.ndarray) -> np.ndarray:
        return self._chain().surprisal(codes)

    def _sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return self._chain().sample(n, rng)

    def _state(self) -> dict[str, Any]:
        inventory = self._learned()
        chunks = [
            {"symbols": c.symbols, "count": c.count, "probability": c.probability, "parts": parts}
            for c, parts in zip(self.chunks, inventory.lexicon.parts, strict=True)
        ]
        context = inventory.chain.context
        return {"chunks": chunks, "context": context and context._asdict()}

    def _restore(self, state: dict[str, Any]) -> None:
        alphabet, chunks = self._fitted(), state["chunks"]
        longer = chunks[len(alphabet) :]
        self._inventory = Inventory(
            Lexicon(
                len(alphabet),
                [tuple(alphabet.codes[symbol] for symbol in chunk["symbols"]) for chunk in longer],
                [chunk["parts"] for chunk in longer],
            ),
            check_counts(np.array([chunk["count"] for chunk in chunks])),
            np.array([chunk["probability"] for chunk in chunks]),
            state["context"] and Context(**state["context"]),
        )


@locked
def inventory_of(model: ChunkModel) -> Inventory:
    """A fitted model's lexicon, counts and chain, for code that works with chunks' numbers."""
    return model._learned()


@locked
def parse_codes(model: ChunkModel, codes: np.ndarray) -> np.ndarray:
    """`model.encode` of a sequence that is given as indices into `model.alphabet`."""
    if len(codes) and not 0 <= codes.min() <= codes.max() < len(model.alphabet):
        raise ValueError("a code lies outside the alphabet")
    return model._spans(codes.astype(np.int32, copy=False)).chunk


@locked
def spans_of(model: ChunkModel, text: np.ndarray) -> Spans:
    """A fitted model's parse of a text in its own codes, which may hold END."""
    return model._spans(text)


@locked
def finder_of(model: ChunkModel) -> Finder:
    """Finds a fitted model's chunks in a text in its own codes."""
    return model._finder()
