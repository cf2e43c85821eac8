import copy
import inspect
import json
import random
from pathlib import Path

import lightning
import numpy as np
import pytest
import torch
from hydra import compose, initialize_config_module
from hydra.utils import instantiate
from torch.utils.data import DataLoader

import baselines
import hcm
from hcm.core.alphabet import END
from hcm.training import SequenceDataModule, as_lightning, load_checkpoint

NETWORKS = {
    "rnn": "LSTM",
    "gru": "GRU",
    "elman": "ElmanRNN",
    "transformer": "Transformer",
    "ssm": "StateSpace",
}
each_network = pytest.mark.parametrize(
    "network", [getattr(baselines, n) for n in NETWORKS.values()]
)
DATA = "ABCDABCABCDDABCD" * 20
pytestmark = pytest.mark.filterwarnings("ignore:::lightning")


def trainer(**options):
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    return lightning.Trainer(**{"accelerator": "cpu", "devices": 1} | quiet | options)


@each_network
def test_closes_most_of_the_gap_from_a_unigram_model_to_the_truth(network):
    truth = hcm.Hierarchy.random(5, seed=0)
    train, test = truth.sample(3000, seed=1), truth.sample(3000, seed=2)
    models = (truth, network(), baselines.NGram(order=1))
    floor, bits, unigram = (model.fit(train).surprisal(test).mean() for model in models)
    assert bits - floor < 0.25 * (unigram - floor)
    assert models[1].n_parameters == pytest.approx(40_000, rel=0.05)
    assert truth.surprisal(models[1].sample(2000, seed=0)).clip(max=8).mean() < floor + 0.4


@each_network
@pytest.mark.parametrize("data", ["A", DATA[:50], [list(DATA[:n]) for n in (1, 70, 0, 2, 9) * 3]])
def test_short_and_unequal_sequences(network, data):
    model = network(max_steps=6).fit(data, alphabet="ABCD")
    assert np.isfinite(model.surprisal(DATA)).all()


@each_network
def test_scoring_in_blocks_equals_one_pass(network):
    model = network(window=8).build("ABCD")
    codes = torch.tensor([END, *map("ABCD".index, DATA[:-1])])
    with torch.no_grad():
        expected = model.module(codes[None].to(next(model.module.parameters()).device))[0]
    assert model.predict_proba(DATA) == pytest.approx(expected.softmax(-1).cpu().numpy(), abs=1e-5)


@each_network
def test_single_steps_equal_one_pass(network):
    module, state = network(device="cpu").build("ABCD").module, None
    codes = torch.arange(120).reshape(3, 40) % 7 % 4
    for t, expected in enumerate(module(codes).unbind(1)):
        logits, state = module.step(codes[:, t : t + 1], state)
        assert torch.allclose(logits[:, 0], expected, atol=1e-5)


@each_network
def test_scoring_in_batches_equals_a_loop(network):
    model = network().build("ABCD")
    sequences = [list(DATA[n % 7 :][:n]) for n in (20, 300, 0, 1, 19, 170, 20, 11)]
    for batched, seq in zip(model.surprisal(sequences), sequences, strict=True):
        assert batched == pytest.approx(model.surprisal(seq), abs=1e-5)


def test_many_short_sequences_take_few_calls():
    model, calls = baselines.LSTM().build("ABCD"), []
    model.module.readout.register_forward_hook(lambda *_: calls.append(1))
    model.surprisal([list(DATA[:20])] * 1000)
    assert len(calls) <= 3


def test_figure_2s_network_learns_as_an_lstm_without_batch_first():
    with initialize_config_module("hcm.conf", version_base="1.3"):
        config = compose("train", ["model=rnn_figure2", "model.dropout=0", "data=none"]).model
    model = instantiate(config, device="cpu")
    twin, states = copy.deepcopy(model.build("ABCD").module), [None] * 3
    optimizer = torch.optim.Adam(twin.parameters(), 0.001)
    for batch in torch.tensor([END, *map("ABCD".index, DATA[:42])]).unfold(0, 4, 1).split(5):
        hidden = twin.embedding(batch[:, :-1] + 1)
        for i, layer in enumerate(twin.layers):
            layer.batch_first = False
            hidden, state = layer(hidden, states[i])
            states[i] = tuple(each.detach() for each in state)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(twin.readout(hidden).mT, batch[:, 1:]).backward()
        optimizer.step()
    assert torch.allclose(
        model.fit(DATA[:42]).module.readout.weight, twin.readout.weight, atol=1e-5
    )


@pytest.mark.parametrize("name", ["StateSpace", "tuned_LSTM"])
def test_stored_networks_predict_as_they_did(name):
    folder = Path(__file__).parents[1] / "fixtures/networks/v1"
    expected = json.loads((folder / "bits.json").read_text())[name]
    bits = hcm.load(folder / f"{name}.json").surprisal("ABCDDABC")
    assert bits == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "damage",
    [
        lambda model: model.module.readout.bias.data.fill_(np.nan),
        lambda model: model._replay._history.fill(4),
        lambda model: next(iter(model._replay._optimizer.state.values()))["exp_avg_sq"].fill_(-1),
        lambda model: model.chosen.update(layers=1),
    ],
)
def test_a_file_with_an_impossible_state_is_refused(damage, tmp_path):
    damage(model := baselines.GRU(units=4).partial_fit(DATA[:8]))
    model.save(tmp_path / "model.json")
    with pytest.raises(hcm.InputError, match="damaged"):
        hcm.load(tmp_path / "model.json")


def test_a_fitted_network_keeps_no_symbol_of_its_data():
    assert not len(baselines.GRU(max_steps=2).fit(DATA)._state()["replay"]["history"])


def test_observing_learns():
    bits = baselines.LSTM().observe(DATA, alphabet="ABCD")
    assert bits[:8].mean() > 1.8 > 0.8 > bits[-64:].mean()


def test_a_network_cannot_add_a_symbol():
    with pytest.raises(hcm.InputError, match="'E'"):
        baselines.GRU().partial_fit("ABCD").partial_fit("E", alphabet="E")


def test_a_missing_apple_gpu_is_named(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(hcm.InputError, match="mps was asked for"):
        baselines.GRU(device="mps")


def test_a_diverging_fit_says_so():
    with pytest.raises(FloatingPointError, match="diverged"):
        baselines.LSTM(learning_rate=1e30).fit(DATA)


def test_leaves_no_trace(tmp_path, monkeypatch, capfd, recwarn):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PL_GLOBAL_SEED", "1")  # as after lightning.seed_everything

    def global_state():
        legacy = np.random.get_state()[1].tolist()  # noqa: NPY002
        return random.getstate(), legacy, torch.get_rng_state().tolist(), torch.get_num_threads()

    before = global_state()
    model = baselines.LSTM(max_steps=5, dropout=0.3).fit(DATA)
    model.observe(model.sample(9))
    assert global_state() == before
    assert (list(tmp_path.iterdir()), capfd.readouterr(), recwarn.list) == ([], ("", ""), [])


@pytest.mark.parametrize("make", [hcm.RationalHCM, hcm.OnlineHCM, baselines.Transformer])
def test_learns_in_the_users_trainer_and_reloads(make, tmp_path):
    model, own = make(), trainer(max_epochs=8)
    module = as_lightning(model)
    own.fit(module, datamodule=SequenceDataModule(DATA))
    own.save_checkpoint(tmp_path / "model.ckpt")
    assert own.global_step > 0
    assert model.surprisal(DATA).mean() < 0.8
    assert torch.load(tmp_path / "model.ckpt", weights_only=True)["global_step"] == own.global_step
    reloaded = type(module).load_from_checkpoint(tmp_path / "model.ckpt", weights_only=True).model
    for each in (reloaded, load_checkpoint(tmp_path / "model.ckpt")):
        assert each.surprisal(DATA) == pytest.approx(model.surprisal(DATA), abs=1e-5)


def test_learns_from_the_users_loader():
    model = baselines.GRU().build("ABCD")
    windows = torch.tensor(list(map("ABCD".index, DATA))).reshape(-1, 20)
    trainer(max_epochs=10).fit(as_lightning(model), DataLoader(windows, batch_size=8))
    assert model.surprisal(DATA).mean() < 0.8


@pytest.mark.parametrize("name", [*NETWORKS, "hnet", "hmm_ensemble", "hcm", "hcm_online"])
def test_config_lists_the_defaults(name):
    with initialize_config_module("hcm.conf", version_base="1.3"):
        config = dict(compose("train", [f"model={name}", "data=none"]).model)
    package, _, attribute = config.pop("_target_").partition(".")
    options = inspect.signature(getattr({"hcm": hcm, "baselines": baselines}[package], attribute))
    defaults = {key: option.default for key, option in options.parameters.items()}
    assert config == {
        key: value for key, value in defaults.items() if key not in ("seed", "device")
    }


@pytest.mark.gpu
@each_network
def test_trains_scores_and_samples_on_the_gpu(network, tmp_path):
    model = network(device="gpu").fit(DATA)
    assert next(model.module.parameters()).is_cuda
    assert model.surprisal(DATA).mean() < 0.8
    assert model.sample(1200, seed=0) == model.sample(1200, seed=0)
    model.save(tmp_path / "model.json")
    on_cpu = hcm.load(tmp_path / "model.json")
    on_cpu.module.cpu()
    assert on_cpu.surprisal(DATA) == pytest.approx(model.surprisal(DATA), abs=0.02)
