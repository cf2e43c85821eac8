"""The compiled loop of the online learner.

Counts are stored multiplied by `scale`, which grows as they decay, so decay costs one division per
chunk. Every so often a sweep divides the scale out, and drops what has faded.

The naive twin is `NaiveOnline` in tests/chunking/online/naive_online.py.
"""

from typing import NamedTuple

import numpy as np

from hcm.chunking.chunk_model import PRIOR_COUNT
from hcm.chunking.independence import attraction
from hcm.core.alphabet import END
from hcm.core.index import ABSENT, find, find_or_put
from hcm.core.jit import inline_kernel, lean_kernel, record

ROOT = 0
LARGEST_SCALE = 1e30
ESCAPE = 0.1  # the count of "the prefix ends here", beyond what was seen
BACKOFF = 2.0  # the count that a previous chunk leaves to the chunks' overall frequencies

# A node of the trie of chunks. `mass` sums the counts at and below it. `row` and `column` count
# the pairs that it begins and ends. A sweep gives it the number `moved`.
Node = record("parent first symbol length is_chunk has_children moved", "count mass row column")
# Among pairs with one left chunk whose right chunks start alike, the first has their sum, `lead`.
Pair = record("left right sightings", "count lead")
# `pending` symbols are unparsed, and lead to the node `cursor`. `previous` is the last chunk.
Tally = record("nodes pairs pending cursor previous since_sweep", "scale total")


class Rules(NamedTuple):
    decay: float
    forget_below: float
    critical: float
    min_count: int
    max_length: int
    empty: int
    context: bool
    symbols: int


class State(NamedTuple):
    nodes: np.ndarray
    edges: np.ndarray  # (node, symbol) -> child
    pairs: np.ndarray
    pair_index: np.ndarray  # (left, right) -> pair
    lead_index: np.ndarray  # (left, the first symbol of right) -> pair; only with `context`
    pending: np.ndarray
    scratch: np.ndarray
    tally: np.ndarray


@inline_kernel
def _child(s: State, node: int, symbol: int) -> int:
    """The child, made if need be. A child of the root is an atom, and so a chunk."""
    tally = s.tally[0]
    child = find_or_put(s.edges, node, symbol, tally.nodes)
    if child == tally.nodes:
        tally.nodes += 1
        new = s.nodes[child]
        new.parent, new.symbol, new.length = node, symbol, s.nodes[node].length + 1
        new.first = symbol if node == ROOT else s.nodes[node].first
        new.is_chunk, new.has_children, s.nodes[node].has_children = node == ROOT, 0, 1
        new.count = new.mass = new.row = new.column = 0.0
    return child


@inline_kernel
def _add_count(s: State, node: int, amount: float) -> None:
    """Change a chunk's count, though not below 0, and the mass of each of its prefixes."""
    amount = max(amount, -s.nodes[node].count)
    s.nodes[node].count += amount
    while node != ABSENT:
        s.nodes[node].mass += amount
        node = s.nodes[node].parent


@inline_kernel
def _leader(s: State, pair: int) -> int:
    """The pair that holds `lead` for this one's left chunk and first right symbol."""
    return find_or_put(s.lead_index, s.pairs[pair].left, s.nodes[s.pairs[pair].right].first, pair)


@inline_kernel
def _add_pair(s: State, rules: Rules, pair: int, amount: float) -> None:
    """Change a pair's count, and the sums that it is part of."""
    s.pairs[pair].count += amount
    if rules.context:
        s.pairs[_leader(s, pair)].lead += amount
    s.nodes[s.pairs[pair].left].row += amount
    s.nodes[s.pairs[pair].right].column += amount
    s.tally[0].total += amount


@lean_kernel
def add_chunk(s: State, codes: np.ndarray, count: float) -> None:
    """Needs room for twice as many nodes as there are codes."""
    node = np.int64(ROOT)
    for symbol in codes:
        _child(s, ROOT, symbol)
        node = _child(s, node, symbol)
    s.nodes[node].is_chunk = 1
    _add_count(s, node, count * s.tally[0].scale)


@lean_kernel
def _join(s: State, rules: Rules, pair: int) -> int:
    """Make a new chunk of a pair's two chunks, and return it. This is the paper's central step.

    The right chunk's symbols are appended to the left chunk in the trie. The pair's occurrences
    are from now on occurrences of the new chunk, so the pair's count goes to it, is taken off both
    parents, and leaves the table of pairs. The pair must be sighted anew to be joined again.
    """
    left, right, count = s.pairs[pair].left, s.pairs[pair].right, s.pairs[pair].count
    node, length = np.int64(right), s.nodes[right].length
    for i in range(length):
        s.scratch[i], node = s.nodes[node].symbol, s.nodes[node].parent
    node = np.int64(left)
    for i in range(length - 1, -1, -1):
        node = _child(s, node, s.scratch[i])
    s.nodes[node].is_chunk, s.pairs[pair].sightings = 1, 0
    _add_count(s, node, count)
    _add_count(s, left, -count)
    _add_count(s, right, -count)
    _add_pair(s, rules, pair, -count)
    return node  # type: ignore[return-value]


@inline_kernel
def _is_empty(s: State, rules: Rules, node: int) -> bool:
    """Whether a chunk is the symbol that is never joined."""
    return s.nodes[node].symbol == rules.empty


@inline_kernel
def _take(s: State, rules: Rules, chunk: int) -> None:
    """Count a parsed chunk and the pair that it ends, and join that pair if it is dependent."""
    tally = s.tally[0]
    tally.scale /= rules.decay
    tally.since_sweep += 1
    _add_count(s, chunk, tally.scale)
    left, tally.previous = tally.previous, chunk
    if left == ABSENT:
        return
    i = find_or_put(s.pair_index, left, chunk, tally.pairs)
    pair = s.pairs[i]
    if i == tally.pairs:
        tally.pairs += 1
        pair.left, pair.right, pair.sightings, pair.count, pair.lead = left, chunk, 0, 0.0, 0.0
    _add_pair(s, rules, i, tally.scale)
    pair.sightings = min(pair.sightings, rules.min_count) + 1
    chi_squared = attraction(pair.count, s.nodes[left].row, s.nodes[chunk].column, tally.total)
    if (
        chi_squared > rules.critical * tally.scale
        and pair.sightings > rules.min_count
        and s.nodes[left].length + s.nodes[chunk].length <= rules.max_length
        and not (_is_empty(s, rules, left) or _is_empty(s, rules, chunk))
    ):
        tally.previous = _join(s, rules, i)


@lean_kernel
def reindex(s: State, context: bool) -> None:
    """Rebuild the indexes from the records."""
    for index in (s.edges, s.pair_index, s.lead_index):
        for slot in range(len(index)):
            index[slot] = ABSENT
    for node in range(1, s.tally[0].nodes):
        find_or_put(s.edges, s.nodes[node].parent, s.nodes[node].symbol, node)
    for pair in range(s.tally[0].pairs):
        find_or_put(s.pair_index, s.pairs[pair].left, s.pairs[pair].right, pair)
        if context:
            _leader(s, pair)


@lean_kernel
def _sweep(s: State, rules: Rules) -> None:
    """Divide the scale out, forget what has faded, and close the gaps."""
    tally, nodes = s.tally[0], s.nodes[: s.tally[0].nodes]
    for node in nodes:
        node.count /= tally.scale
        if node.length > 1 and node.count < rules.forget_below:
            node.is_chunk, node.count = 0, 0.0
        node.mass, node.row, node.column, node.has_children = node.count, 0.0, 0.0, 0
    for i in range(len(nodes) - 1, 0, -1):
        if nodes[i].is_chunk or nodes[i].has_children:
            nodes[nodes[i].parent].mass += nodes[i].mass
            nodes[nodes[i].parent].has_children = 1
    kept = 0
    for node in nodes:
        node.moved = kept if node.is_chunk or node.has_children else ABSENT
        kept += node.moved != ABSENT
        node.parent = ABSENT if node.parent == ABSENT else nodes[node.parent].moved
    pairs, tally.pairs, tally.total = s.pairs[: tally.pairs], 0, 0.0
    for pair in pairs:
        left, right, count = nodes[pair.left], nodes[pair.right], pair.count / tally.scale
        if count >= rules.forget_below and left.is_chunk and right.is_chunk:
            new = s.pairs[tally.pairs]
            new.left, new.right, new.sightings = left.moved, right.moved, pair.sightings
            new.count, new.lead = count, 0.0
            left.row, right.column = left.row + count, right.column + count
            tally.pairs, tally.total = tally.pairs + 1, tally.total + count
    if tally.previous != ABSENT:
        last = nodes[tally.previous]
        tally.previous = last.moved if last.is_chunk else ABSENT
    for i in range(len(nodes)):
        if nodes[i].moved != ABSENT:
            nodes[nodes[i].moved] = nodes[i]
    tally.nodes, tally.scale, tally.since_sweep = kept, 1.0, 0
    reindex(s, rules.context)
    for i in range(tally.pairs if rules.context else 0):
        s.pairs[_leader(s, i)].lead += s.pairs[i].count


@inline_kernel
def _mass(s: State, node: int, symbol: int) -> float:
    """The summed count of the chunks that begin with `node` and then `symbol`."""
    child = find(s.edges, node, symbol)
    return 0.0 if child == ABSENT else max(s.nodes[child].mass, 0.0)


@inline_kernel
def _starts(s: State, rules: Rules, before: int, symbol: int) -> float:
    """The probability that the chunk after `before` starts with `symbol`."""
    scale = s.tally[0].scale
    prior = PRIOR_COUNT * scale
    overall = (_mass(s, ROOT, symbol) + prior) / (s.nodes[ROOT].mass + prior * rules.symbols)
    if before == ABSENT or not rules.context:
        return overall
    pair = find(s.lead_index, before, symbol)
    seen = 0.0 if pair == ABSENT else max(s.pairs[pair].lead, 0.0)
    return (seen + BACKOFF * scale * overall) / (max(s.nodes[before].row, 0.0) + BACKOFF * scale)


@inline_kernel
def _probability(s: State, rules: Rules, symbol: int) -> float:
    """Either the unfinished prefix goes on with `symbol`, or it ends and a chunk starts with it."""
    tally = s.tally[0]
    if tally.cursor == ROOT:
        return _starts(s, rules, tally.previous, symbol)
    # A prefix that is no chunk ends as the longest chunk in it, followed by single symbols.
    node, ends = np.int64(tally.cursor), 1.0
    while not s.nodes[node].is_chunk:
        ends, node = ends * _starts(s, rules, ABSENT, s.nodes[node].symbol), s.nodes[node].parent
    ends = ends * s.nodes[node].count + ESCAPE * tally.scale
    prefix = s.nodes[tally.cursor]
    starts = _starts(s, rules, tally.cursor, symbol)
    onward = max(prefix.mass - prefix.count, 0.0)
    return (_mass(s, tally.cursor, symbol) + ends * starts) / (onward + ends)


@inline_kernel
def _parse_pending(s: State, rules: Rules, final: bool) -> None:
    """Take longest chunks off the pending symbols, until the rest might still grow into one."""
    tally, start = s.tally[0], 0
    tally.cursor = ROOT
    while start < tally.pending:
        node = chunk = _child(s, ROOT, s.pending[start])
        position = start + 1
        while position < tally.pending and node != ABSENT:
            node, position = find(s.edges, node, s.pending[position]), position + 1
            if node != ABSENT and s.nodes[node].is_chunk:
                chunk = node
        if node != ABSENT and s.nodes[node].has_children and not final:
            tally.cursor = node
            break
        start += s.nodes[chunk].length
        _take(s, rules, chunk)
        # A sweep reads every record, so it waits for at least as many chunks: flat cost per chunk.
        due = tally.since_sweep * (1 - rules.decay) >= 1 and tally.since_sweep * 4 >= tally.nodes
        if due or tally.scale > LARGEST_SCALE:
            _sweep(s, rules)
    tally.pending -= start
    for i in range(tally.pending):
        s.pending[i] = s.pending[start + i]


@lean_kernel
def learn(s: State, rules: Rules, codes: np.ndarray, first: int, surprisal: np.ndarray) -> int:
    """Go through `codes` from `first`. Stops early, and says where, when it needs more room."""
    tally = s.tally[0]
    for t in range(first, len(codes)):
        # Each chunk that this symbol finishes may add a pair, an atom, and its length in nodes.
        symbol, most = codes[t], tally.pending + 1
        if tally.nodes + 2 * most > len(s.nodes):
            return t
        if tally.pairs + most > len(s.pairs):
            return t
        if symbol == END:
            _parse_pending(s, rules, True)
            tally.previous = ABSENT
            continue
        if len(surprisal):
            surprisal[t] = -np.log2(min(_probability(s, rules, symbol), 1.0))
        s.pending[tally.pending] = symbol
        tally.pending += 1
        node = find(s.edges, tally.cursor, symbol)
        if node != ABSENT and s.nodes[node].has_children:
            tally.cursor = node
        else:
            _parse_pending(s, rules, False)
    return len(codes)
