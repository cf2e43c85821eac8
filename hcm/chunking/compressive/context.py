"""Prediction from the previous chunk, where held-out data show that it pays."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hcm.chunking.chain import Chain, Context
from hcm.chunking.compressive.batch_search import count_pairs, without_idle
from hcm.chunking.compressive.description import Description, probabilities_of, weights_of
from hcm.chunking.lattice import Lattice
from hcm.chunking.lexicon import Lexicon
from hcm.chunking.matcher import Matcher
from hcm.chunking.trie import Codes
from hcm.core.alphabet import END
from hcm.core.storage import pack_array, unpack_array

_HELD_OUT, _MOST_HELD_OUT = 0.2, 20_000
_EVIDENCE = 4.0  # bits that a rival must save on the held-out symbols
_SHARE, _PLENTY = 0.02, 20.0  # and the context itself, this share of all bits or else that many
_MOST_UNITS = 1500  # chunks and pieces that get a full table of pairs
_MOST_OVERLAP = 12  # chunks that end at an average position; long runs of one symbol have more
_LONGEST_PIECE, _FEWEST_PIECES = 8, 400
_CUT_WEIGHTS = (0.1, 0.05, 0.2)  # by which each cut makes a parse count less; the usual one first
_ENDINGS = (6, 3, 2, 1)  # units that end in this many equal symbols share what they learn
_MOST_WEIGHTS = 150_000


def chain_with_context(described: Description) -> Chain | None:
    """None unless, fitted without the end of the text, it predicts that end clearly better."""
    text = described.text
    stop = len(text) - 1 - min(int(len(text) * _HELD_OUT), _MOST_HELD_OUT)
    if stop == len(text) - 1:
        return None
    tail = text[stop:]
    held_out = [part[part != END] for part in np.split(tail, np.flatnonzero(tail == END))]

    def bits(chain: Chain) -> float:
        return sum(chain.surprisal(part).sum() for part in held_out)

    # Chunks that pay only thanks to the end of the text would give it away.
    head = Description(np.append(text[:stop], np.int32(END)), described.lexicon, described.counts)
    head.reestimate()
    head = without_idle(head)
    to_beat = bits(head.chain())
    if (own := described.chain()).context is not None:
        to_beat = min(to_beat, bits(own) + len(own.lexicon) / 2)  # for having seen the end
    usual, *others = _estimators(described)
    first = bits(usual(head))
    if to_beat - first < min(max(_SHARE * to_beat, _EVIDENCE), _PLENTY):
        return None
    scores = [first, *(bits(fit(head)) + _EVIDENCE for fit in others)]
    return (usual, *others)[np.argmin(scores)](described)


def _estimators(described: Description) -> list[Callable[[Description], Chain]]:
    overlap = described.lattice.occurrences().sum() / len(described.text)
    if len(described.lexicon) > _MOST_UNITS // 2 or overlap > _MOST_OVERLAP:
        return [_from_best_parse]
    return [partial(_from_all_parses, weight) for weight in _CUT_WEIGHTS]


def _from_best_parse(described: Description) -> Chain:
    """Pairs in the best parse, with absolute discounting: quick, and good enough for text."""
    size, discount = len(described.lexicon), 0.75
    parse = described.lattice.stretch(0, len(described.text)).best_parse(
        -np.log(weights_of(described.counts))
    )
    starts = np.append(size, np.where(parse == END, size, parse))
    before, after, seen = count_pairs(starts, size + 1)
    before, after, seen = before[after < size], after[after < size], seen[after < size]
    totals = np.bincount(before, seen, minlength=size + 1) + 1
    backoff = (discount * np.bincount(before, minlength=size + 1) + 1) / totals
    base = probabilities_of(np.bincount(after, minlength=size))
    context = Context(backoff, before, after, (seen - discount) / totals[before])
    return Chain(described.lexicon, base, context)


def _from_all_parses(cut_weight: float, described: Description) -> Chain:
    """Pairs in all parses into chunks and their commonest pieces, smoothed as by Kneser and Ney.

    So short units learn what follows them too, and carry on where a rare variant breaks a chunk.
    """
    lexicon = described.lexicon
    longer = dict.fromkeys([*lexicon.strings[lexicon.atoms :], *_pieces(described)])
    units = Lexicon(lexicon.atoms, longer)
    table = Lattice.of(Matcher(units), described.text).expect_pairs(np.full(len(units), cut_weight))
    visits, groups = table.sum(axis=1), np.arange(len(table))
    weights, backoff = np.zeros_like(table), np.ones(len(table))
    for ending in (*_ENDINGS, 0):
        types, totals = np.minimum(table, 1), table.sum(axis=1) + 0.25
        own = (table - types / 2) / totals[:, None]
        weights += backoff[:, None] * own[groups]
        backoff *= 1 - own.sum(axis=1)[groups]
        table, groups = _pooled(types, groups, [s[::-1][:ending] for s in (*units.strings, ())])
    base = table[0] + np.where(units.lengths == 1, 1, 0.01)
    return Chain(units, base / base.sum(), _largest(weights, visits))


def _pieces(described: Description) -> list[Codes]:
    """The commonest short stretches of the chunks: two for each chunk, within limits."""
    pieces: dict[Codes, float] = defaultdict(float)
    for string, count in zip(described.lexicon.strings, described.counts.tolist(), strict=True):
        for start in range(len(string) - 1):
            for stop in range(start + 2, min(start + _LONGEST_PIECE, len(string)) + 1):
                pieces[string[start:stop]] += count
    size = len(described.lexicon)
    most = min(max(2 * size, _FEWEST_PIECES), _MOST_UNITS - size)
    return sorted(pieces, key=lambda piece: -pieces[piece])[:most]


def _pooled(
    table: np.ndarray, groups: np.ndarray, names: list[Codes]
) -> tuple[np.ndarray, np.ndarray]:
    """Unit i has row `groups[i]`. Add up the rows of equally named units; give the new groups."""
    numbers: dict[Codes, int] = {}
    coarser = np.array([numbers.setdefault(name, len(numbers)) for name in names])
    pooled = np.zeros((len(numbers), table.shape[1]))
    for row, group in dict(zip(groups.tolist(), coarser.tolist(), strict=True)).items():
        pooled[group] += table[row]
    return pooled, coarser


def _largest(weights: np.ndarray, visits: np.ndarray) -> Context:
    """Keep the weights that will be used most, and leave the rest to the backoff."""
    uses = weights * (visits + 0.1)[:, None]
    rank = max(uses.size - _MOST_WEIGHTS, 0)
    before, after = np.nonzero(uses > max(np.partition(uses.ravel(), rank)[rank], 1e-4))
    kept = weights[before, after]
    return Context(1 - np.bincount(before, kept, minlength=len(weights)), before, after, kept)


def pack_chain(chain: Chain) -> dict[str, Any]:
    lexicon, context = chain.lexicon, chain.context
    assert context is not None
    arrays = {
        "probabilities": chain.probabilities,
        **context._asdict(),
        "before": context.before.astype(np.int32),
        "after": context.after.astype(np.int32),
    }
    packed = {name: pack_array(array) for name, array in arrays.items()}
    return {"units": [list(string) for string in lexicon.strings[lexicon.atoms :]], **packed}


def unpack_chain(packed: dict[str, Any], atoms: int) -> Chain:
    context = Context(*(unpack_array(packed[name]) for name in Context._fields))
    return Chain(Lexicon(atoms, packed["units"]), unpack_array(packed["probabilities"]), context)
