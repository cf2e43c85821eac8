import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from chunking.online.naive_online import NaiveOnline
from hypothesis import given, settings
from hypothesis import strategies as st

import hcm
from hcm.core.storage import plain

FIXTURE = Path(__file__).parents[2] / "fixtures/models/v1/OnlineHCM.json"
ATOMS = [0, 1, 2, 3]
WORDS = st.lists(st.lists(st.sampled_from(ATOMS), min_size=1, max_size=5), min_size=1, max_size=5)
OPTIONS = st.fixed_dictionaries(
    {
        "decay": st.sampled_from([0.71, 0.9, 0.99, 1.0]),
        "forget_below": st.sampled_from([0.013, 0.1, 1.37]),
        "alpha": st.sampled_from([0.01, 0.05, 0.4]),
        "min_count": st.sampled_from([0, 2, 5]),
        "max_length": st.sampled_from([3, 5, 64]),
        "empty": st.sampled_from([None, 0]),
        "context": st.booleans(),
        "initial_chunks": st.sampled_from([None, [[1, 2, 3], [2, 2]]]),
    }
)


@st.composite
def streams(draw):
    words, rng = draw(WORDS), np.random.default_rng(draw(st.integers(0, 999)))
    return [symbol for i in rng.integers(len(words), size=120) for symbol in words[i]]


def spelled(model):
    return {str(chunk) for chunk in model.chunks if len(chunk) > 1}


def sample(words, n, seed=0):
    return hcm.Hierarchy.from_chunks(dict.fromkeys(words, 1)).sample(n, seed=seed)


def assert_same_counts(model, twin):
    expected = {(atom,): 0.0 for atom in ATOMS} | twin.counts
    assert {c.symbols: c.count for c in model.chunks} == pytest.approx(expected, abs=1e-8)


@settings(max_examples=150)
@given(streams(), OPTIONS)
def test_observe_matches_the_naive_twin(seq, options):
    model = hcm.OnlineHCM(**options)
    twin = NaiveOnline(len(ATOMS), model)
    assert model.observe(seq, alphabet=ATOMS) == pytest.approx(twin.observe(seq), abs=1e-7)
    assert_same_counts(model, twin)


@given(st.lists(streams(), min_size=2, max_size=3), OPTIONS)
def test_fit_on_several_sequences_matches_the_naive_twin(sequences, options):
    model = hcm.OnlineHCM(**options).fit(sequences, alphabet=ATOMS)
    twin = NaiveOnline(len(ATOMS), model)
    for seq in sequences:
        twin.end_sequence()
        twin.observe(seq)
    assert_same_counts(model, twin)


@given(streams(), OPTIONS, st.lists(st.integers(0, 120), max_size=4), st.booleans())
def test_cuts_and_reloading_change_nothing(tmp_path, seq, options, cuts, declared):
    alphabet = ATOMS if declared else None
    whole, model, bits = hcm.OnlineHCM(**options), hcm.OnlineHCM(**options), []
    for start, stop in pairwise(sorted({0, *cuts, len(seq)})):
        bits += model.observe(seq[start:stop], alphabet=alphabet).tolist()
        model.save(tmp_path / "model.json")
        model = hcm.load(tmp_path / "model.json")
    assert bits == whole.observe(seq, alphabet=alphabet).tolist()
    assert model.surprisal(seq).tolist() == whole.surprisal(seq).tolist()


@given(streams(), OPTIONS, st.integers(0, 119))
def test_it_never_looks_ahead(seq, options, t):
    whole = hcm.OnlineHCM(**options).observe(seq, alphabet=ATOMS)
    endings = [hcm.OnlineHCM(**options).observe([*seq[:t], a], alphabet=ATOMS) for a in ATOMS]
    assert all(bits[:t].tolist() == whole[:t].tolist() for bits in endings)
    assert sum(2 ** -bits[t] for bits in endings) == pytest.approx(1)


@pytest.mark.parametrize("options", [{}, {"context": True, "initial_chunks": [[3, 1, 2]]}])
def test_it_keeps_the_contract(options):
    hcm.check_model(lambda: hcm.OnlineHCM(**options))


def test_a_chunk_joins_itself():
    assert "AA" in spelled(hcm.OnlineHCM().fit(sample(["AA", "B", "C", "D"], 1000)))


def test_it_forgets_what_no_longer_occurs():
    for decay, kept in ((0.99, False), (1.0, True)):
        model = hcm.OnlineHCM(decay=decay).fit(sample(["AB", "C", "D"], 500))
        assert "AB" in spelled(model)
        model.partial_fit(sample(["DC", "E", "F"], 3000))
        assert any("DC" in chunk for chunk in spelled(model))
        assert ("AB" in spelled(model)) == kept


def test_context_predicts_what_chunks_cannot():
    """A is never followed by itself or by B, which no lexicon of single symbols can express."""
    seq = sample(["AC", "AD", "B"], 2000)
    plain_model, context = (hcm.OnlineHCM(max_length=1, context=c) for c in (False, True))
    assert context.observe(seq).mean() < plain_model.observe(seq).mean() - 0.5
    assert context.surprisal(seq).mean() < plain_model.surprisal(seq).mean() - 0.5


def test_context_does_not_change_what_is_learned():
    seq = sample(["ABC", "DA", "B"], 2000)
    first, second = (hcm.OnlineHCM(context=c).fit(seq).chunks for c in (False, True))
    assert [(c.symbols, c.count) for c in first] == [(c.symbols, c.count) for c in second]


def test_initial_chunks_give_a_head_start_and_fade_if_wrong():
    seq = sample(["ABC", "D"], 40)
    given_them, naive = hcm.OnlineHCM(initial_chunks=["ABC"]), hcm.OnlineHCM()
    assert given_them.observe(seq, alphabet="ABCD").sum() < naive.observe(seq).sum() - 15
    wrong = hcm.OnlineHCM(decay=0.9, initial_chunks=["CBA"])
    assert "CBA" in spelled(wrong.fit(seq[:5], alphabet="ABCD"))
    assert "CBA" not in spelled(wrong.partial_fit(sample(["ABC", "D"], 500)))


def test_initial_chunks_may_be_another_models_or_tokens():
    teacher = hcm.RationalHCM().fit(sample([("go", "left"), ("stop",), ("wait",)], 300))
    pupil = hcm.OnlineHCM(initial_chunks=teacher.chunks).partial_fit([])
    assert [str(chunk) for chunk in pupil.parse(["go", "left"])] == ["go left"]


def test_an_open_stream_with_initial_chunks_gives_a_distribution():
    chances = [2 ** -hcm.OnlineHCM(initial_chunks=["AB"]).observe(s)[0] for s in "ABZ"]
    assert sum(chances) == pytest.approx(1)


@pytest.mark.parametrize(
    ("chunks", "message"),
    [("AB", "must be a list"), ([12], "must be a list"), ([""], "length"), (["AZ"], "holds 'Z'")],
)
def test_bad_initial_chunks_are_refused(chunks, message):
    with pytest.raises(hcm.InputError, match=message):
        hcm.OnlineHCM(initial_chunks=chunks).fit("ABAB")


@pytest.mark.parametrize("context", [False, True])
def test_fifty_thousand_tokens(context):
    rng = np.random.default_rng(0)
    pairs = rng.permutation(50_000).reshape(-1, 2)
    pairs = np.insert(pairs, np.arange(0, len(pairs), 10), [7, 8], axis=0)
    model = hcm.OnlineHCM(context=context)
    bits = model.observe(pairs.ravel(), alphabet=range(50_000))
    assert np.isfinite(bits).all()
    assert spelled(model) == {"78"}
    assert model.surprisal([7, 8])[1] < 1


@pytest.mark.parametrize("symbols", [1, 5, 1000])
def test_memory_stays_bounded(symbols):
    rng, model, sizes = np.random.default_rng(0), hcm.OnlineHCM(context=True), []
    for _ in range(10):
        model.partial_fit(rng.integers(symbols, size=100_000))
        sizes.append(sum(array.nbytes for array in model._memory._state))
    assert sizes[-1] <= 2 * sizes[0] < 5_000_000


def test_a_long_period_stops_at_max_length():
    model = hcm.OnlineHCM(max_length=16).fit("ABCDEFG" * 20_000)
    assert 7 <= max(map(len, model.chunks)) <= 16


def test_the_version_1_file_loads_and_goes_on():
    seq = "ABCDABCABCDDABCD" * 8
    stored, fresh = hcm.load(FIXTURE), hcm.OnlineHCM().fit(seq)
    assert spelled(stored) == {"AB", "CD", "ABC", "ABCD"}
    assert stored.observe(seq) == pytest.approx(fresh.observe(seq))


@pytest.mark.parametrize(("table", "field"), [("nodes", "parent"), ("pairs", "left")])
def test_inconsistent_memory_is_refused(table, field):
    state = json.loads(json.dumps(plain(hcm.load(FIXTURE)._state())))
    state["memory"][table][field][-1] = 10**6
    with pytest.raises(ValueError, match="inconsistent"):
        hcm.load(FIXTURE)._restore(state)
