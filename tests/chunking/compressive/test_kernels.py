"""Each kernel of the compressive learner against a twin that lists every parse."""

import math
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hcm.chunking import matcher
from hcm.chunking.compressive import batch_search
from hcm.chunking.compressive.description import Description, stream_nats
from hcm.chunking.compressive.exclusive import Occurrences
from hcm.chunking.lattice import Lattice
from hcm.chunking.lexicon import Lexicon
from hcm.chunking.matcher import Matcher
from hcm.core.alphabet import END

strings = st.lists(st.integers(0, 1), min_size=2, max_size=4).map(tuple)
lexicons = st.lists(strings, max_size=7, unique=True).map(lambda longer: Lexicon(3, longer))
symbols = st.sampled_from([0, 0, 0, 1, 1, 1, 2, END])
texts = st.lists(symbols, max_size=11).map(lambda text: np.array([*text, END], dtype=np.int32))
rngs = st.integers(0, 1000).map(np.random.default_rng)


def parses(lexicon, text):
    text = tuple(text)
    if not text:
        yield ()
    for chunk, string in [*enumerate(lexicon.strings), (END, (END,))]:
        if text[: len(string)] == string:
            yield from ((chunk, *rest) for rest in parses(lexicon, text[len(string) :]))


def weigh(lexicon, text, weight_of_pair):
    """The log of the total weight, and each pair's expected count. END is the last index."""
    pairs = np.zeros((len(lexicon) + 1,) * 2)
    total = 0.0
    for parse in parses(lexicon, text):
        weight = math.prod(weight_of_pair(*pair) for pair in pairwise((END, *parse)))
        total += weight
        for pair in pairwise((END, *parse)):
            pairs[pair] += weight
    return math.log(total), pairs / total


@pytest.mark.parametrize("table", [matcher.MAX_TABLE, 0])
@given(lexicons, rngs, st.integers(0, 400))
def test_the_matcher_finds_every_occurrence(table, lexicon, rng, length):
    text = rng.choice([0, 1, 2, END], length, p=[0.45, 0.45, 0.05, 0.05]).astype(np.int32)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matcher, "MAX_TABLE", table)
        lattice = Lattice.of(Matcher(lexicon), text)
    everything, seen = [*lexicon.strings, (END,)], Counter()
    for t, chunk in enumerate(lattice.longest):
        found = []
        while chunk >= 0:
            found.append(everything[chunk])
            chunk = lattice.shorter[chunk]
        wanted = [s for s in everything if tuple(text[max(t + 1 - len(s), 0) : t + 1]) == s]
        assert found == sorted(wanted, key=len, reverse=True)
        seen.update(wanted)
    assert lattice.occurrences().tolist() == [seen[string] for string in lexicon.strings]


@given(lexicons, texts, rngs)
def test_forward_backward_sums_over_all_parses(lexicon, text, rng):
    weights = rng.uniform(0.01, 1, len(lexicon))
    likelihood, pairs = weigh(lexicon, text, lambda _, c: np.append(weights, 1)[c])
    lattice = Lattice.of(Matcher(lexicon), text)
    found, counts = lattice.expect(weights)
    assert found == pytest.approx(likelihood)
    assert counts == pytest.approx(pairs.sum(axis=0)[:-1], abs=1e-7)


@given(lexicons, texts, rngs)
def test_forward_backward_over_pairs_sums_over_all_parses(lexicon, text, rng):
    follows = rng.uniform(0.01, 0.3, (len(lexicon) + 1,) * 2)
    likelihood, pairs = weigh(lexicon, text, lambda b, c: follows[b, c])
    found, counts = Occurrences.of(Lattice.of(Matcher(lexicon), text)).expect(follows)
    assert found == pytest.approx(likelihood)
    assert counts == pytest.approx(pairs, abs=1e-3)


@pytest.mark.parametrize("weights", [[1e-9, 1e-9, 1e-9, 1e-3], [1.0, 1.0, 1.0, 1.0]])
def test_sums_stay_in_range_inside_a_long_chunk_and_over_a_long_text(weights):
    lexicon, weights = Lexicon(2, [(0, 0), (0, 1) * 100]), np.array(weights)
    text = [*(0, 1) * 150, *[0] * 3000, *(0, 1) * 100, END]
    logs = [0.0]
    for t in range(1, len(text)):
        ending = [i for i, s in enumerate(lexicon.strings) if tuple(text[:t][-len(s) :]) == s]
        terms = [logs[t - lexicon.lengths[i]] + math.log(weights[i]) for i in ending]
        logs.append(np.logaddexp.reduce(terms))
    lattice = Lattice.of(Matcher(lexicon), np.array(text, dtype=np.int32))
    likelihood, counts = lattice.expect(weights)
    assert likelihood == pytest.approx(logs[-1])
    assert counts @ lexicon.lengths == pytest.approx(len(text) - 1)
    if weights.sum() <= 1:  # the pair kernel takes only probabilities
        likelihood, pairs = Occurrences.of(lattice).expect(np.tile([*weights, 1], (5, 1)))
        assert likelihood == pytest.approx(logs[-1])
        assert pairs.sum(axis=0)[:-1] == pytest.approx(counts, abs=0.05)


@given(lexicons, texts, rngs)
def test_viterbi_finds_the_cheapest_parse(lexicon, text, rng):
    costs = np.append(rng.uniform(-1, 3, len(lexicon)), 0)
    found = tuple(Lattice.of(Matcher(lexicon), text).best_parse(costs[:-1]))
    every = {parse: costs[list(parse)].sum() for parse in parses(lexicon, text)}
    assert every[found] == pytest.approx(min(every.values()))


@given(lexicons, texts, rngs)
def test_deleting_chunks_from_a_lattice_equals_matching_again(lexicon, text, rng):
    kept = (rng.random(len(lexicon)) < 0.5) | (lexicon.lengths == 1)
    counts = rng.uniform(1, 9, len(lexicon))
    smaller = Description(text, lexicon, counts).without(kept, counts)
    again = Lattice.with_definitions(smaller.lexicon, text)
    assert all(np.array_equal(a, b) for a, b in zip(smaller.lattice, again, strict=True))
    for string, parts in zip(smaller.lexicon.strings[3:], smaller.part_lists(), strict=True):
        assert len(parts) > 1 and smaller.lexicon.join(parts) == string


@given(st.lists(st.integers(0, 3), max_size=30))
def test_the_streams_cost_is_that_of_adaptive_coding(stream):
    counts, nats = np.zeros(4), 0.0
    for chunk in stream:
        nats -= math.log((counts[chunk] + 0.5) / (counts.sum() + 2))
        counts[chunk] += 1
    assert stream_nats(counts) == pytest.approx(nats, abs=1e-9)


def fixed_size_nats(counts, size):
    """`stream_nats`, as if the lexicon kept its size."""
    own = sum(math.lgamma(count + 0.5) - math.lgamma(0.5) for count in counts)
    return math.lgamma(sum(counts) + size / 2) - own


@given(rngs, st.integers(0, 1))
def test_a_joins_gain_is_the_change_in_the_streams_cost(rng, right):
    uses, together = rng.integers(20, 50, 3).astype(float), int(rng.integers(2, 10))
    after = [*uses, together]
    for part in (0, right):
        after[part] += 1 - together
    gains = batch_search._join_gains(uses, np.array([0]), np.array([right]), np.array([together]))
    assert gains[0] == pytest.approx(fixed_size_nats(uses, 3) - fixed_size_nats(after, 3))


@given(rngs)
def test_a_chunk_is_deleted_if_that_shortens_the_stream(rng):
    parts, entry, further = [[0, 1], [3, 2, 2], [1, 1]], rng.uniform(0, 5), rng.uniform(0, 2)
    counts = np.append(rng.uniform(5, 30, 3), rng.uniform(1, 12, 3))
    wanted, alive = counts.copy(), np.ones(6, dtype=bool)
    for chunk, own in enumerate(parts, start=3):
        after = wanted + np.bincount(own, minlength=6) * (wanted[chunk] - 1)
        after[chunk] = 0
        loss = fixed_size_nats(after, 6) - fixed_size_nats(wanted, 6)
        if loss < entry + further * (len(own) - 2) and alive[own].all():
            wanted, alive[chunk] = after, False
    kept, flat = np.ones(6, dtype=bool), np.concatenate(parts).astype(np.int32)
    offsets, order = np.array([0, 2, 5, 7]), np.arange(3, 6)
    batch_search._delete(counts, counts.sum(), flat, offsets, order, entry, further, kept)
    assert kept.tolist() == alive.tolist()
    assert counts[kept] == pytest.approx(wanted[kept])
