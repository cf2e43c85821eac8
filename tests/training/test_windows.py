"""Every training symbol weighs the same, wherever it lies."""

from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import baselines
from hcm.core.alphabet import END, Corpus
from hcm.training.recipe import summed_nats, window_nats
from hcm.training.windows import RandomWindows, Text

lengths = st.lists(st.integers(1, 30), min_size=1, max_size=6)


def numbered(lengths):
    """Sequences of these lengths, in which each symbol is its own position."""
    ends = np.cumsum(lengths)
    return Text.of(Corpus.of(np.split(np.arange(ends[-1]), ends[:-1])).text)


def pairs(batch):
    """Each target with the input before it."""
    both = torch.stack([batch[:, :-1], batch[:, 1:]], dim=-1)
    return [tuple(pair) for pair in both[batch[:, 1:] != END].tolist()]


def true_pairs(lengths):
    firsts = set(np.cumsum([0, *lengths]).tolist())
    return [(END if i in firsts else i - 1, i) for i in range(sum(lengths))]


@given(lengths, st.integers(1, 8), st.integers(1, 20))
def test_a_pass_holds_each_symbol_equally_often_after_its_true_context(lengths, width, least):
    windows = numbered(lengths).shuffled(width, least, np.random.default_rng(0))
    counts = Counter(pairs(windows.batch()))
    assert set(counts) == set(true_pairs(lengths))
    assert len(set(counts.values())) == 1
    assert len(windows) >= least and windows.lengths.max() <= width


@given(lengths, st.floats(0, 1), st.integers(1, 8))
def test_validation_and_training_share_out_the_symbols(lengths, share, width):
    text = numbered([*lengths, 2])
    held = 1 + int(share * (text.size - 2))
    head, tail = text.split(held)
    assert tail.size == held
    assert sorted(pairs(head.batch()) + pairs(tail.cut(width).batch())) == sorted(
        true_pairs([*lengths, 2])
    )


def test_validation_comes_from_all_over_sorted_data():
    tail = numbered([2] * 500 + [20] * 500).split(1650)[1]
    assert (tail.lengths == 2).mean() == pytest.approx(0.5, abs=0.02)


def test_batches_have_the_stated_mean_number_of_targets():
    loader = RandomWindows(numbered([2, 9, 70, 8, 3]), 8, 3, 3000, seed=0)
    targets = np.mean([int((batch[:, 1:] != END).sum()) for batch in loader])
    assert targets == pytest.approx(loader.mean_targets, rel=0.02)


def test_parting_a_padded_batch_keeps_its_loss():
    batch = numbered(np.random.default_rng(0).geometric(0.2, 100)).batch()
    batch, module = batch.where(batch == END, batch % 4), baselines.GRU().build("ABCD").module
    calls = []
    module.register_forward_hook(lambda *_: calls.append(1))
    parted = window_nats(module.cpu(), batch).item()
    assert len(calls) > 1
    assert parted == pytest.approx(summed_nats(module(batch[:, :-1]), batch[:, 1:]).item())


@pytest.mark.parametrize(
    ("network", "order"),
    [
        ("LSTM", 1),
        ("GRU", -1),
        *(
            pytest.param(name, -1, marks=pytest.mark.slow)
            for name in ("LSTM", "ElmanRNN", "Transformer", "StateSpace")
        ),
    ],
)
def test_short_sequences_count_as_much_as_long_ones(network, order):
    data = ([list("ab")] * 500 + [list("c" + "d" * 19)] * 500)[::order]
    first = getattr(baselines, network)(units=12).fit(data).predict_proba("a")[0]
    assert first[[0, 2]] == pytest.approx([0.5, 0.5], abs=0.06)


def test_replay_draws_each_remembered_symbol_equally_often():
    model = baselines.GRU(window=8, memory=40, update_every=25, batch_size=5)
    replay = model.partial_fit(range(100))._replay
    batches = [replay._windows(np.random.default_rng(seed))[0] for seed in range(600)]
    assert pairs(batches[0][:1]) == [(i - 1, i) for i in range(92, 100)]
    counts = Counter(pair for batch in batches for pair in pairs(batch[1:]))
    assert set(counts) == {(i - 1, i) for i in range(61, 100)}  # and no false start of a sequence
    assert max(counts.values()) < 1.15 * min(counts.values())
