"""The predictor: its kernels against a naive twin, and what it does for a user."""

import json
from collections import Counter
from contextlib import nullcontext
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from chunking.compressive import naive_predictor

import baselines
import hcm
from hcm.chunking.chain import Chain
from hcm.chunking.compressive.prediction.average import CERTAIN, ModelAverage
from hcm.chunking.compressive.prediction.backoff import Slopes, Weights, Work
from hcm.chunking.compressive.prediction.contexts import CHUNKS, EXPERTS
from hcm.chunking.compressive.prediction.parses import Parser
from hcm.chunking.compressive.prediction.predictor import Predictor
from hcm.chunking.compressive.prediction.pruning import trained_counts
from hcm.chunking.compressive.prediction.reader import SPAN, Evidence
from hcm.chunking.compressive.prediction.tallies import MOST
from hcm.chunking.lexicon import Lexicon
from hcm.core.alphabet import END
from hcm.core.storage import pack_array, seal, unpack_array
from hcm.data import catalogue

FIXTURES = Path(__file__).parents[2] / "fixtures" / "compressive"


def text_of(sequences):
    return np.array([code for seq in sequences for code in (*seq, END)], dtype=np.int32)


def draw(rng, n, atoms=3):
    """Random symbols, with runs and copies."""
    seq = []
    while len(seq) < n:
        seq += seq[-rng.integers(1, 30) :] if rng.random() < 0.15 else [int(rng.integers(atoms))]
    return seq[:n]


def random_parts(rng, experts=EXPERTS, atoms=3):
    strings = {tuple(rng.integers(2, size=rng.integers(2, 6)).tolist()) for _ in range(6)}
    lexicon, levels = Lexicon(atoms, sorted(strings)), len(experts)
    gate = (rng.normal(0, 0.3, shape) for shape in ((4, 4 + 4 * levels), 4, (levels, 4)))
    weights = Weights(rng.uniform(0.01, 0.5, (levels, 7)), *(x.astype(np.float32) for x in gate))
    return list(experts), weights, Chain(lexicon, rng.dirichlet(np.ones(len(lexicon))))


def predictor_of(experts, weights, chain, text):
    parser = Parser(chain)
    return Predictor(experts, weights, parser, trained_counts(experts, parser, text))


@pytest.mark.parametrize("seed", range(6))
def test_the_predictor_equals_its_naive_twin(seed):
    rng = np.random.default_rng(seed)
    experts = [expert for expert in EXPERTS if expert == CHUNKS or seed < 2 or rng.random() < 0.3]
    parts, training = random_parts(rng, experts), [draw(rng, n) for n in (70, 1, 40, 60)]
    predictor, test = predictor_of(*parts, text_of(training)), np.int32(draw(rng, 60))
    wanted = naive_predictor.predict(*parts, text_of(training).tolist(), test.tolist())
    assert predictor.predict_proba(test) == pytest.approx(wanted, rel=1e-3, abs=1e-10)
    assert predictor.chances(test) == pytest.approx(
        wanted[np.arange(60), test], rel=1e-3, abs=1e-10
    )


def test_windows_growth_and_emptying_change_nothing():
    rng = np.random.default_rng(0)
    predictor = predictor_of(*random_parts(rng, atoms=200), text_of([draw(rng, 3000, 200)]))
    tests = [np.int32(draw(rng, n, 200)) for n in (700, 1, 5, 161, 300, *[9] * 30)]
    rows = np.vstack([predictor.predict_proba(test) for test in tests])
    assert rows.sum(axis=1) == pytest.approx(1, abs=1e-9)
    came = rows[np.arange(len(rows)), np.concatenate(tests)]
    assert np.array_equal(predictor.chances(text_of(tests)), came)


def test_full_counts_and_a_full_memory_leave_distributions():
    rng = np.random.default_rng(0)
    experts = [expert for expert in EXPERTS if expert.context <= 1]
    long = (rng.random(MOST + 3000) < 0.01).astype(np.int32)
    predictor, test = predictor_of(*random_parts(rng, experts), long), long[: SPAN + 200]
    rows = predictor.predict_proba(test)
    assert rows.sum(axis=1) == pytest.approx(1, abs=1e-9)
    assert np.array_equal(predictor.chances(test), rows[np.arange(len(test)), test])


def test_the_slopes_are_those_of_the_nats():
    rng = np.random.default_rng(0)
    tallies = rng.integers(3, size=(5, 4, 7)).astype(np.float32)
    sums = np.concatenate([tallies, tallies[:, :1]], axis=1) + np.float32(2)
    evidence = Evidence(tallies, sums, np.empty((0, 7), dtype=np.float32))
    rates, gates = rng.uniform(0.1, 1, (5, 7)), rng.uniform(0.5, 2, (5, 7))

    def fitted(rates, gates):
        work = Work.blank(5, 0, 7, atoms=4)
        work.gates[:] = gates
        return Slopes.of(rates, evidence, work), -np.log(work.chances[-1]).sum()

    slopes = fitted(rates, gates)[0]
    for which, wanted in enumerate((slopes.by_rate, slopes.by_gate)):
        for place in np.ndindex(wanted.shape):
            nats = []
            for step in (0.01, -0.01):
                moved = [rates.copy(), gates.copy()]
                moved[which][place] *= np.exp(step)
                nats.append(fitted(*moved)[1])
            assert (nats[0] - nats[1]) / 0.02 == pytest.approx(wanted[place], abs=1e-4)


def test_samples_are_as_frequent_as_the_mixture_says():
    rng = np.random.default_rng(1)
    parts = random_parts(rng, atoms=2)
    average = ModelAverage(parts[2], predictor_of(*parts, text_of([draw(rng, 50, 2)])), 0.5)
    drawn = Counter(tuple(average.sample(3, rng).tolist()) for _ in range(2000))
    for seq in product(range(2), repeat=3):
        bits, rows = average.surprisals([np.int32(seq)])[0], average.predict_proba(np.int32(seq))
        assert -np.log2(rows[range(3), seq]) == pytest.approx(bits)
        assert drawn[seq] / 2000 == pytest.approx(2 ** -bits.sum(), abs=0.035)


@pytest.mark.parametrize("odds", [0.5, CERTAIN])
def test_a_cursor_gives_the_rows_of_predict_proba(odds):
    rng = np.random.default_rng(0)
    parts, test = random_parts(rng), np.int32(draw(rng, 400))
    average = ModelAverage(parts[2], predictor_of(*parts, text_of([draw(rng, 90)])), odds)
    cursor = average.cursor()
    for code, row in zip(test, average.predict_proba(test), strict=True):
        assert np.allclose(cursor.row(), row, rtol=1e-9)
        cursor.take(code)


def test_memory_learns_a_repeat_that_training_never_showed_and_keeps_nothing():
    rng = np.random.default_rng(0)
    train, twice = rng.integers(26, size=5000), np.tile(rng.integers(26, size=200), 2)
    model = hcm.CompressiveHCM().fit(train)
    bits = model.surprisal(twice)
    assert bits[:200].mean() > 4.5 > 3 > bits[200:].mean()
    assert all(np.array_equal(again, bits) for again in model.surprisal([twice, twice]))
    for options in ({"memory": False}, {"context": False}):
        assert hcm.CompressiveHCM(**options).fit(train).surprisal(twice)[200:].mean() > 4.5


def test_without_context_the_chunks_predict_alone():
    data = draw(np.random.default_rng(0), 2000, 8)
    model = hcm.CompressiveHCM(context=False).fit(data)
    weights = {chunk.symbols: chunk.probability for chunk in model.chunks}
    assert model.surprisal(data) == pytest.approx(
        hcm.Hierarchy.from_chunks(weights).surprisal(data)
    )


def test_chunks_beat_the_control_on_words_in_random_order():
    rng = np.random.default_rng(0)
    words = [rng.integers(6, size=rng.integers(3, 9)) for _ in range(150)]
    train, test = (np.concatenate([words[i] for i in rng.integers(150, size=1500)]) for _ in "ab")
    ours, control = (hcm.CompressiveHCM(max_length=n).fit(train) for n in (256, 1))
    assert max(map(len, control.chunks)) == 1
    assert -ours.score(test) < 0.95 * -control.score(test)


@pytest.mark.slow
def test_more_mice_are_no_cliff(public_data):
    public_data("mouse_metadata.csv")
    split = catalogue.load("mouse")
    models = hcm.CompressiveHCM(), baselines.NGram(order=3)
    ours, trigram = (m.fit(split.train, alphabet=split.alphabet).score(split.test) for m in models)
    assert ours > trigram


@pytest.mark.parametrize("name", ["v1_context", "v2", "v2_long", "v3"])
def test_saved_models_predict_as_they_did_and_after_saving_again(name, tmp_path):
    expected = FIXTURES / ("bits.json" if name in ("v1_context", "v2") else f"{name}_bits.json")
    wanted = json.loads(expected.read_text())[name]
    model = hcm.load(FIXTURES / f"{name}.json")
    with pytest.warns(match="held its training data") if "v2" in name else nullcontext():
        model.save(tmp_path / "again.json")
    for loaded in (model, hcm.load(tmp_path / "again.json")):
        assert loaded.surprisal(wanted["seq"]) == pytest.approx(wanted["bits"], abs=1e-5)


def first_entry(name, value):
    def change(state):
        part = (
            state["predictor"]["counts"]
            if name in state["predictor"]["counts"]
            else state["predictor"]
        )
        array = unpack_array(part[name])
        array.flat[0] = value
        part[name] = pack_array(array)

    return change


def as_text(codes):
    def change(state):
        del state["predictor"]["counts"]
        state["predictor"]["text"] = pack_array(np.int8(codes))

    return change


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (as_text([0, 99]), "outside the alphabet"),
        (as_text([0, -2]), "outside the alphabet"),
        (first_entry("symbols", 99), "outside the alphabet"),
        (first_entry("kinds", 99), "do not match their followers"),
        (first_entry("counts", 0), "impossible"),
        (first_entry("keys", 0), "impossible"),
        (first_entry("rates", -1), "negative"),
        (first_entry("inner", np.nan), "not a number"),
        (lambda state: state["predictor"].update(odds=1e9), "odds"),
        (lambda state: state["predictor"]["experts"].pop(), "do not match"),
        (lambda state: state["predictor"]["experts"].remove("chunks"), "lacks the chunks"),
        (lambda state: state["chunks"][0].update(count=-1), "damaged"),
        (lambda state: state.update(version=4), "upgrade"),
    ],
)
def test_an_impossible_state_is_refused(change, cause, tmp_path):
    body = json.loads((FIXTURES / "v3.json").read_text())
    kind, version, _ = (body.pop(key) for key in ("format", "version", "checksum"))
    change(body["state"])
    (tmp_path / "model.json").write_text(json.dumps(seal(kind, version, body)))
    with pytest.raises(hcm.InputError, match=cause):
        hcm.load(tmp_path / "model.json")
