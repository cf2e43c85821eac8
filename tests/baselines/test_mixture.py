from pathlib import Path

import hydra
import numpy as np
import pytest

import baselines
import hcm
from baselines import GRU, HMM, Mixture, NGram
from hcm.core.tracks import reader


class Biased:
    """A user's model with surprisal alone, which gives `symbol` nine tenths."""

    def __init__(self, symbol):
        self.symbol = symbol

    def fit(self, data, *, alphabet=None):
        return self

    def surprisal(self, seq):
        return -np.log2([0.9 if each == self.symbol else 0.1 for each in seq])


def coin(heads, n, seed=0):
    return np.random.default_rng(seed).choice(["h", "t"], n, p=[heads, 1 - heads]).tolist()


def small_hybrid():
    return Mixture([baselines.PPM(order=4), GRU(units=8, max_steps=6)])


def test_keeps_the_contract():
    hcm.check_model(small_hybrid)


def test_the_weights_are_those_that_made_the_training_data():
    model = Mixture([Biased("h"), Biased("t")]).fit(coin(0.74, 20_000))
    assert model.weights == pytest.approx([0.8, 0.2], abs=0.04)
    assert model.predict_proba("hth")[0] == pytest.approx([0.74, 0.26], abs=0.03)


def test_the_weights_follow_a_member_that_does_well_for_a_stretch():
    stretches = [x for i in range(100) for x in coin((0.75, 0.25)[i % 2], 200, seed=i)]
    model = Mixture([Biased("h"), Biased("t")]).fit(stretches)
    after_heads, after_tails = (
        model.predict_proba(s * 6 + "hthth")[-1, 0] for s in ("hhht", "ttth")
    )
    assert after_heads > after_tails + 0.15


def test_a_member_gets_no_weight_for_learning_the_training_data_by_heart():
    by_heart = NGram(order=20, discount=0.01, strength=0)
    assert Mixture([by_heart, NGram(order=1)]).fit(coin(0.5, 2000)).weights[0] < 0.1


def test_a_network_is_fitted_once_and_as_it_would_be_alone():
    fitted, data, network = [], coin(0.3, 300), GRU(units=8, max_steps=6)

    def fit(member, sequences, alphabet):
        fitted.append(type(member.fit(sequences, alphabet=alphabet)))

    model = Mixture([NGram(), network], seed=7).fit_members_with(fit, data)
    assert fitted.count(GRU) == 1 and not network.__sklearn_is_fitted__()
    assert model.members[1].score(data) == network.set_params(seed=7).fit(data).score(data)


def test_equal_members_get_different_seeds():
    first, second = Mixture([HMM(states=2, restarts=1)] * 2).fit(coin(0.5, 50)).members
    assert first.seed == 0 != second.seed


def test_sampling_draws_from_the_predictions():
    members = [hcm.CompressiveHCM(), GRU(units=8, max_steps=6), Biased("h")]
    model, seq = Mixture(members).fit("hhthtt" * 40), "hhthttthh"
    cursor = model._cursor()
    for row, symbol in zip(model.predict_proba(seq), seq, strict=True):
        assert cursor.row() == pytest.approx(row, abs=1e-5)
        cursor.take(model.alphabet.index(symbol))


def test_a_saved_mixture_adapts_and_refits_as_the_original(tmp_path):
    data, test = coin(0.3, 300), list("htt" * 30)
    model = small_hybrid().set_params(seed=3, models__1__seed=2).fit(data)
    model.save(tmp_path / "hybrid.json")
    loaded = hcm.load(tmp_path / "hybrid.json")
    adaptive = [reader(each, "adaptive").surprisal(test) for each in (model, loaded)]
    assert np.array_equal(*adaptive) and adaptive[0].mean() < -model.score(test)
    assert loaded.fit(data).score(test) == model.score(test)


@pytest.mark.parametrize("models", [[], [NGram()], NGram(), [NGram, NGram], [NGram(), "gru"]])
def test_what_is_no_list_of_models_is_refused(models):
    with pytest.raises(hcm.InputError, match=r"two or more models|must be a model"):
        Mixture(models)


def test_a_users_member_is_named_when_it_cannot_be_saved(tmp_path):
    model = Mixture([Biased("h"), NGram()]).fit("hth")
    assert small_hybrid().can_be_saved and not model.can_be_saved
    with pytest.raises(hcm.InputError, match="with a Biased cannot be saved"):
        model.save(tmp_path / "model.json")


def test_a_member_of_the_users_own_class_runs_without_a_checkpoint(train, results, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2] / "examples")
    members = "model.models=[{_target_:my_model.Bigram},{_target_:baselines.NGram}]"
    small = ("data.length=200", "data.graphs=1", "data.test_length=50", "study.kl_sample=50")
    assert train("model=hybrid", members, *small) == 0
    assert len(list(results.glob("cells/*"))) == 1 and not list(results.glob("checkpoints/*"))


def test_gru_wide_is_the_network_of_the_hybrid():
    with hydra.initialize_config_module("hcm.conf", version_base="1.3"):
        hybrid, alone = (hydra.compose(f"model/{name}").model for name in ("hybrid", "gru_wide"))
    member, alone = map(hydra.utils.instantiate, (hybrid.models[1], alone))
    assert member.get_params() == alone.get_params()
