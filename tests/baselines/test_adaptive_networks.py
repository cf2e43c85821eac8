import numpy as np
import pytest
import torch
from torch import nn

import baselines
from baselines.neural import state_cache
from baselines.neural.adaptive import WithStates
from hcm.core.tracks import reader

TRAIN = [list("ABCDABCABCDDABCD" * 4)] * 6


def naive_cache(codes, bits, states, sharpness):
    """The distribution and the first six cues at each place."""
    units = states / np.linalg.norm(states, axis=1, keepdims=True)
    rows, cues = np.zeros((len(codes), codes.max() + 1)), np.zeros((len(codes), 6))
    for t in range(1, len(codes)):
        past = np.arange(max(t - state_cache.REACH, 0), t)
        cosines = units[past] @ units[t]
        votes = np.exp(sharpness * (cosines - cosines.max()))
        rows[t] = np.bincount(codes[past], votes, rows.shape[1]) / votes.sum()
        cues[t] = [
            1,
            np.log(votes.sum()) / 2,
            rows[t] @ rows[t],
            np.log(0.1 + np.average(bits[past], weights=votes)) / 2,
            np.log(1.003 - cosines.max()) / 2,
            np.log(np.average(t - past, weights=votes)) / 4,
        ]
    return rows, cues


@pytest.mark.parametrize("length", [1, 2, 300, state_cache.REACH + 300])
def test_the_cache_agrees_with_its_definition(length):
    rng = np.random.default_rng(length)
    codes, bits = rng.integers(4, size=length, dtype=np.int32), 3 * rng.random(length)
    states, weights = rng.normal(size=(length, 5)).astype(np.float32), rng.random((length, 4))
    found = state_cache.with_cache(codes, bits, states, lambda: np.zeros((length, 4)))
    k = 1 + length % state_cache.AVERAGES
    rows, cues = naive_cache(codes, bits, states, state_cache.SHARPNESS * 3 ** (k - 1))
    assert np.allclose(found.chances[:, k], rows[np.arange(length), codes], atol=1e-4)
    assert np.allclose(found.cues[:, k, :6], cues, atol=1e-3)
    weights *= np.arange(4) == k
    assert np.allclose(
        found.mix_rows(weights)[:, : rows.shape[1]], weights[:, k, None] * rows, atol=1e-4
    )


@pytest.fixture(scope="module")
def network():
    return baselines.GRU(units=12, max_steps=40).fit(TRAIN)


def test_gradient_steps_learn_a_new_phrase(network):
    codes = np.tile(np.array([3, 2, 1, 0], np.int32), 200)
    adapting = network._copy(network.module.state_dict())._adapting()
    frozen, *_, stepping = adapting.predictions(1.0, codes).chances[-40:].T
    assert frozen.mean() < 0.3 and stepping.mean() > 0.6


def test_adaptation_is_tuned_with_weights_that_never_saw_the_validation_data():
    rng = np.random.default_rng(0)
    train = rng.choice(list("ABCD"), (10, 30)).tolist()
    model, plain = (baselines.GRU(units=8, max_steps=8, refit=flag) for flag in (True, False))
    twin, _, held_out = model.fit(train).before_refit(train)
    assert sum(map(len, held_out)) == 60 and all(seq in train for seq in held_out)
    assert twin.score(held_out) == plain.fit(train).score(held_out) != model.score(held_out)


def test_a_saved_network_adapts_without_its_training_data_and_in_inference_mode(network, tmp_path):
    network.save(tmp_path / "gru.json")
    expected = reader(network, "adaptive").surprisal("DCBA" * 30)
    with torch.inference_mode():
        found = reader(baselines.load(tmp_path / "gru.json"), "adaptive").surprisal("DCBA" * 30)
    assert np.array_equal(found, expected) and found.mean() < -network.score("DCBA" * 30) / 2


class Tied(nn.Module):
    """It has no linear readout, and a weight that does not train."""

    def __init__(self, symbols):
        super().__init__()
        self.embedding, self.gru = nn.Embedding(symbols + 1, 8), nn.GRU(8, 8, batch_first=True)
        self.gru.bias_ih_l0.requires_grad = False

    def forward(self, inputs):
        return self.gru(self.embedding(inputs))[0] @ self.embedding.weight[:-1].T


def test_a_users_module_without_a_readout_adapts():
    model = baselines.TorchModel(architecture=Tied, max_steps=20).fit(TRAIN)
    bits = reader(model, "adaptive", TRAIN).surprisal("DCBA" * 40)
    assert bits[-40:].mean() < model.surprisal("DCBA" * 40)[-40:].mean() / 2


def test_the_hidden_state_is_what_the_readout_reads(network):
    both = WithStates(network.module, 4)(torch.tensor([[-1, 0, 1]]))
    assert torch.allclose(network.module.readout(both[..., 4:]), both[..., :4])
