import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from hypothesis import given, settings
from hypothesis import strategies as st

import hcm
from baselines import HMM, HMMEnsemble, NGram
from baselines.hmm.baum_welch import Parameters, draw, emitters, expect
from baselines.hmm.search import EM, Run
from hcm.core.alphabet import END, Corpus


def reference(tables, **options):
    twin = CategoricalHMM(len(tables.start), n_features=len(tables.emission), **options)
    twin.startprob_, twin.transmat_, twin.emissionprob_ = *tables[:2], tables.emission.T
    return twin


def rows_to_one(array):
    return array / array.sum(axis=-1, keepdims=True)


@settings(max_examples=25, deadline=None)
@given(st.integers(0, 1000), st.integers(3, 9), st.booleans())
def test_a_step_of_em_agrees_with_hmmlearn(seed, states, cloned):
    rng = np.random.default_rng(seed)
    emission = rng.random((states, 3))
    if cloned:
        emission *= np.sort(np.arange(states) % 3)[:, None] == np.arange(3)
    start, transition = rows_to_one(rng.random(states)), rows_to_one(rng.random((states, states)))
    tables = Parameters(start, transition, rows_to_one(emission).T.copy())
    sequences = [rng.integers(3, size=n) for n in (60, 1, 17)]
    text = np.concatenate([[END, *seq] for seq in sequences]).astype(np.int32)

    counts = expect(tables, emitters(tables.emission), start, text)
    twin = reference(tables, n_iter=1, init_params="")
    twin.fit(np.concatenate(sequences)[:, None], [60, 1, 17])
    assert rows_to_one(counts.start) == pytest.approx(twin.startprob_)
    assert rows_to_one(counts.transition) == pytest.approx(twin.transmat_)
    assert rows_to_one(counts.emission.T) == pytest.approx(twin.emissionprob_)


@pytest.mark.parametrize("states", [3, 12])
def test_predictions_agree_with_hmmlearn(states):
    truth = hcm.Hierarchy.random(5, seed=0)
    model, test = HMM(states=states).fit(truth.sample(500, seed=0)), truth.sample(200, seed=1)
    assert len(model.tables.start) == states
    twin = reference(model.tables)
    nats = twin.score(np.array(test)[:, None])
    assert model.surprisal(test).sum() == pytest.approx(-nats / np.log(2))
    nats = np.array([twin.score(np.array([*test[:-1], x])[:, None]) for x in model.alphabet])
    assert model.predict_proba(test)[-1] == pytest.approx(rows_to_one(np.exp(nats - nats.max())))


@pytest.mark.parametrize("seed", range(3))
def test_a_draw_inverts_the_tables(seed):
    rng = np.random.default_rng(seed)
    onward, emitted = (rows_to_one(rng.random(shape)).cumsum(1) for shape in ((4, 3), (3, 5)))
    uniform, state, expected = rng.random((50, 2)), -1, []
    for first, second in uniform:
        state = np.sum(onward[state] <= first)
        expected.append(np.sum(emitted[state] <= second))
    assert draw(onward, emitted, uniform).tolist() == expected


def test_samples_are_distributed_as_hmmlearns():
    model = HMM(states=3).fit(hcm.Hierarchy.random(5, seed=0).sample(500, seed=0))
    ours = np.array(model.sample(10_000, seed=0))
    theirs = reference(model.tables).sample(10_000, random_state=0)[0][:, 0]
    pairs = [np.bincount(5 * x[:-1] + x[1:], minlength=25) / len(x) for x in (ours, theirs)]
    assert np.abs(pairs[0] - pairs[1]).max() < 0.02


def test_learns_hidden_states_that_no_short_context_shows():
    emission = np.array([[0.4, 0.3, 0.2, 0.1], [0.1, 0.2, 0.3, 0.4]]).T
    truth = reference(Parameters(np.full(2, 0.5), np.array([[0.99, 0.01], [0.01, 0.99]]), emission))
    train, test = np.split(truth.sample(15_000, random_state=0)[0][:, 0], [10_000])
    floor = -truth.score(test[:, None]) / np.log(2) / len(test)
    excess = HMM().fit(train).surprisal(test).mean() - floor
    assert excess < 0.01 < NGram().fit(train).surprisal(test).mean() - floor


def test_noise_gets_few_states():
    assert len(HMM().fit(np.random.default_rng(0).integers(4, size=2000)).tables.start) <= 2


def test_learns_how_sequences_start():
    model = HMM().fit([list("abbcb"), list("acb"), list("accbbc")] * 20)
    assert model.predict_proba("a")[0, 0] > 0.9


def test_the_seed_matters():
    data = hcm.Hierarchy.random(5, seed=0).sample(300, seed=0)
    first, second = (HMM(states=6, seed=seed).fit(data).surprisal(data) for seed in (0, 1))
    assert not np.allclose(first, second)


def test_tables_that_are_too_large_are_refused():
    with pytest.raises(hcm.InputError, match="lower states"):
        HMM(states=1000).fit(np.arange(30_000))


@pytest.fixture(scope="module")
def ensemble():
    return HMMEnsemble(restarts=4, effort=0.2).fit(
        hcm.Hierarchy.random(4, seed=0).sample(600, seed=0)
    )


def test_an_ensemble_keeps_the_contract():
    hcm.check_model(lambda: HMMEnsemble(restarts=2, effort=0.02))


def test_an_ensemble_predicts_and_samples_by_the_weighted_mean_of_its_members(ensemble):
    seq, cursor = ensemble.sample(20, seed=0), ensemble._cursor()
    mean = sum(weight * member.predict_proba(seq) for member, weight in ensemble.members)
    assert len(ensemble.members) > 1 and np.allclose(ensemble.predict_proba(seq), mean)
    for row, symbol in zip(mean, seq, strict=True):
        assert np.allclose(cursor.row(), row)
        cursor.take(ensemble.alphabet.index(symbol))


def test_a_tied_model_learns_an_automaton():
    """After an odd number of ones comes 1 or 2, and otherwise 0 or 1: one bit a symbol."""
    odd, seq = 0, []
    for coin in np.random.default_rng(0).integers(2, size=3000):
        seq.append(odd + int(coin))
        odd ^= seq[-1] == 1
    train, held = Corpus.of(seq).split(0.2)
    em = EM(train, held, np.random.default_rng(0))
    run = em.train(em.random(3 * 4, "tied"), "tied")
    assert run.loss / np.log(2) / len(held) < 1.02
    assert np.array_equal(run.model.transition[:4], run.model.transition[8:])


def test_converging_crosses_a_plateau_that_as_many_plain_steps_do_not():
    """Two states that differ little, from a start at which they hardly differ at all."""
    rng = np.random.default_rng(0)
    states = np.cumsum(rng.random(30_000) < 0.05) % 2
    train, held = Corpus.of((rng.random(30_000) < 0.3 + 0.4 * states).astype(int)).split(0.2)
    em, even = EM(train, held, rng), np.full(2, 0.5)
    tables = Parameters(even, 0.3 + 0.4 * np.eye(2), 0.495 + 0.01 * np.eye(2))
    plain = tables
    for _ in range(6):
        plain = em.finish(plain, "dense", train)
    run = em.converge(Run(np.inf, tables, 0, even, "dense"), 30 * em._cost(tables, len(em.text)))
    assert np.diag(run.model.transition) == pytest.approx(0.95, abs=0.02)
    assert np.diag(plain.transition).max() < 0.9
    assert em.converge(run, 0).model is run.model
