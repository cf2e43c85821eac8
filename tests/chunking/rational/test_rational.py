import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hcm
from hcm.chunking.rational import greedy_parse

words = st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=5), min_size=1, max_size=5)


@given(
    words,
    st.integers(0, 10**6),
    st.fixed_dictionaries(
        {
            "alpha": st.sampled_from([0.05, 0.6]),
            "correction": st.sampled_from([None, "bonferroni"]),
            "min_count": st.sampled_from([0, 2, 5]),
            "max_length": st.sampled_from([3, 256]),
            "empty": st.sampled_from([None, 0]),
        }
    ),
)
def test_equals_its_naive_twin(words, seed, options):
    rng = np.random.default_rng(seed)
    sequences = [
        [s for i in rng.integers(len(words), size=n) for s in words[i]] for n in (60, 1, 25)
    ]
    model = hcm.RationalHCM(**options).fit(sequences)
    assert [(c.symbols, c.count) for c in model.chunks] == naive.rational(sequences, **options)


@pytest.mark.parametrize("seed", range(4))
def test_equals_its_naive_twin_over_many_joins(seed, monkeypatch):
    monkeypatch.setattr(greedy_parse, "_FIRST_PAIRS", 2 << seed)  # room runs out amid a join
    data = hcm.Hierarchy.random(8, atoms=3, seed=seed).sample(2500, seed=0)
    options = {"alpha": 0.3, "correction": None, "min_count": 2, "max_length": 20, "empty": None}
    chunks = hcm.RationalHCM(**options).fit(data).chunks
    assert [(c.symbols, c.count) for c in chunks] == naive.rational([data], **options)


def test_counts_stay_right_when_the_tables_grow():
    rng = np.random.default_rng(0)
    lexicon = [rng.integers(300, size=rng.integers(1, 6)) for _ in range(200)]
    data = np.concatenate([lexicon[i] for i in rng.integers(200, size=8000)])
    model = hcm.RationalHCM(max_length=8).fit(data)
    assert len(model.chunks) > 500
    counts = np.bincount(model.encode(data), minlength=len(model.chunks))
    assert [chunk.count for chunk in model.chunks] == counts.tolist()


def test_finds_the_true_chunks():
    for depth in (3, 5, 8):
        truths = [hcm.Hierarchy.random(depth, seed=seed) for seed in range(10)]
        found = [
            chunk in hcm.RationalHCM(empty=0).fit(truth.sample(3000, seed=1)).chunks
            for truth in truths
            for chunk in truth.chunks[5:]
        ]
        assert np.mean(found) >= 0.9


def test_finds_nothing_in_noise():
    noise = (np.random.default_rng(seed).integers(10, size=3000) for seed in range(200))
    assert np.mean([len(hcm.RationalHCM().fit(each).chunks) == 10 for each in noise]) >= 0.9


@pytest.mark.parametrize("learner", [hcm.RationalHCM, hcm.OnlineHCM])
def test_a_chunk_joins_itself(learner):
    data = hcm.Hierarchy.from_chunks({"AA": 1, "B": 1, "C": 1}).sample(1000, seed=0)
    assert "AA" in map(str, learner().fit(data).chunks)


def test_nothing_spans_two_sequences():
    model = hcm.RationalHCM().fit([list("ab"), list("cd")] * 50)
    assert set(map(str, model.chunks)) == {"a", "b", "c", "d", "ab"}


def test_max_chunks_counts_the_atoms():
    assert len(hcm.RationalHCM(max_chunks=5).fit("DFJKJKJKDFDF" * 40).chunks) == 5


def test_empty_may_name_a_digit_in_text():
    chunks = hcm.RationalHCM(empty=0).fit("012" * 50).chunks
    assert [str(chunk) for chunk in chunks] == ["0", "1", "2", "12"]


def test_50000_tokens():
    rng = np.random.default_rng(0)
    tokens = [f"w{i}" for i in rng.permutation(np.tile(np.arange(50_000), 3))]
    model = hcm.RationalHCM().fit(tokens + ["new", "york"] * 2 + [*tokens[:9], "new", "york"] * 900)
    assert len(model.alphabet) == 50_002
    assert np.isfinite(model.surprisal(tokens[:5000])).all()
