import importlib
import json
import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from torch import nn

import hcm
from baselines import TorchModel
from baselines.neural import torch_model
from hcm import interpret
from hcm.training import SequenceDataModule, load_checkpoint
from hcm.training.run import train

DATA = "ABCDABCABCDDABCD" * 20
EXAMPLES = Path(__file__).parents[2] / "examples"


class Recurrent(nn.Module):
    def __init__(self, symbols, units=12, **options):
        super().__init__()
        self.embedding = nn.Embedding(symbols + 1, units)
        self.gru = nn.GRU(units, units, **{"batch_first": True} | options)
        self.readout = nn.LazyLinear(symbols)

    def forward(self, inputs):
        return self.readout(self.gru(self.embedding(inputs))[0])


class Stepping(Recurrent):
    def step(self, inputs, state):
        hidden, state = self.gru(self.embedding(inputs), state)
        return self.readout(hidden), state


class Forgetful(Stepping):
    def step(self, inputs, state):
        return super().step(inputs, None)


class Squeezed(Stepping):
    def step(self, inputs, state):
        logits, state = super().step(inputs, state)
        return logits[:, 0], state


class NeedsAState(Stepping):
    def step(self, inputs, state):
        return super().step(inputs, state.detach())


class Finished(Recurrent):
    """Calls `finish` on its logits."""

    def __init__(self, symbols, finish):
        super().__init__(symbols)
        self.finish = finish

    def forward(self, inputs):
        return self.finish(super().forward(inputs))


class Masked(Recurrent):
    """Rules out its first symbol, and adds a constant to the other logits."""

    def forward(self, inputs):
        return super().forward(inputs).index_fill(-1, torch.tensor(0), -1e9) + 1000


class Positions(Recurrent):
    """Knows eight positions."""

    def __init__(self, symbols):
        super().__init__(symbols)
        self.positions = nn.Embedding(8, symbols)

    def forward(self, inputs):
        return super().forward(inputs) + self.positions(torch.arange(inputs.shape[1]))


class PeeksLater(Recurrent):
    """Its look at the next input starts with a weight of zero."""

    def __init__(self, symbols):
        super().__init__(symbols)
        self.peek = nn.Embedding.from_pretrained(torch.zeros(symbols + 1, symbols), freeze=False)

    def forward(self, inputs):
        return super().forward(inputs) + self.peek(inputs.roll(-1, 1))


def quick(architecture, **options):
    return TorchModel(architecture=architecture, **{"window": 8, "max_steps": 6} | options)


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return importlib.import_module("my_network").Convolutions


def test_passes_the_checks_of_every_model():
    hcm.check_model(partial(quick, Stepping, update_every=25, batch_size=2))


def test_the_example_learns_and_keeps_its_batch_norm(example, tmp_path):
    model = TorchModel(architecture="my_network.Convolutions", options={"units": 8}, max_steps=60)
    model.set_params(learning_rate=0.02, refit=False)
    fit = train(model, SequenceDataModule(DATA), checkpoint=tmp_path / "model.ckpt")
    assert isinstance(model.module, example) and model.n_parameters == 724
    assert max(fit.validation_bits, -model.score(DATA)) < 0.5
    assert model.module.layers[0].mix[2].num_batches_tracked > 10
    stored = load_checkpoint(tmp_path / "model.ckpt", architecture=example)
    assert stored.score(DATA) == model.score(DATA)
    assert interpret.activations(model.module, [[3, 0, 1]], layer="layers.1").shape == (1, 3, 8)
    assert clone(model).get_params() == model.get_params()


def test_the_example_trains_from_its_yaml_and_is_scored_by_name(
    train, evaluate, results, tmp_path, monkeypatch, capsys, example
):
    monkeypatch.chdir(shutil.copytree(EXAMPLES, tmp_path / "copy"))
    data = ["data.length=200", "data.graphs=1", "data.test_length=200"]
    assert train("--config-dir=conf", "model=my_network", "model.max_steps=4", *data) == 0
    (path,) = results.glob("checkpoints/*.ckpt")
    monkeypatch.setattr(torch_model, "_NAMED", {})
    scoring = [f"checkpoint='{path}'", "data=generator", *data]
    assert evaluate(*scoring) == 1
    assert "architecture=" in capsys.readouterr().err
    assert evaluate(*scoring, "architecture=my_network.Convolutions") == 0


def test_a_file_does_not_choose_what_is_imported(example, tmp_path, monkeypatch):
    quick(example).build("AB").save(tmp_path / "model.json")
    monkeypatch.setattr(torch_model, "_NAMED", {})
    monkeypatch.delitem(sys.modules, "my_network")
    for load in (hcm.load, load_checkpoint):
        with pytest.raises(hcm.InputError, match=r"my_network\.Convolutions.*architecture="):
            load(tmp_path / "model.json")
    assert "my_network" not in sys.modules
    with pytest.raises(hcm.InputError, match="weights do not fit"):
        load_checkpoint(tmp_path / "model.json", architecture=Recurrent)


def test_options_that_a_file_cannot_hold_are_named_as_the_cause(tmp_path):
    model = quick(Recurrent, options={"dtype": torch.float32}).build("AB")
    with pytest.raises(hcm.InputError, match="options can be saved only"):
        model.save(tmp_path / "model.json")


def test_a_stored_model_predicts_as_it_did(example):
    folder = Path(__file__).parents[1] / "fixtures/networks/v1"
    model = load_checkpoint(folder / "TorchModel.json", architecture=example)
    expected = json.loads((folder / "bits.json").read_text())["TorchModel"]
    assert model.surprisal("ABCDDABC") == pytest.approx(expected, abs=1e-4)


def test_a_causal_module_may_mask_a_symbol():
    assert quick(Masked).fit(DATA, alphabet="ZABCD").predict_proba(DATA)[:, 0].max() < 1e-100


def test_a_search_reaches_the_architectures_options():
    model, data = quick(Recurrent, options={"units": 2}), [list(DATA)] * 2
    search = GridSearchCV(model, {"options__units": [3, 5]}, cv=2, error_score="raise").fit(data)
    assert search.best_estimator_.module.gru.hidden_size == search.best_params_["options__units"]
    assert model.options == {"units": 2}
    assert quick(Recurrent).set_params(options__units=4).options == {"units": 4}


def test_the_module_gets_n_before_a_sequence():
    model = quick(Recurrent).build("ABCD")
    expected = model.module(torch.tensor([[4, 2, 0]]))[0].softmax(-1).detach().numpy()
    assert model.predict_proba("CAB") == pytest.approx(expected, abs=1e-6)


def test_log_probabilities_will_do_for_logits_even_in_inference_mode():
    with torch.inference_mode():
        plain = quick(Recurrent).build("ABCD").score(DATA)
        logs = quick(partial(Finished, finish=nn.LogSoftmax(-1))).build("ABCD").score(DATA)
    assert logs == pytest.approx(plain)


def test_the_module_can_be_inspected_from_the_start_of_a_sequence():
    model = quick(Recurrent).build("ABCD")
    rows, module = model.predict_proba("CAB"), model.module
    logits = torch.from_numpy(interpret.activations(module, [[4, 2, 0]], layer="readout"))
    assert logits[0].softmax(-1).numpy() == pytest.approx(rows, abs=1e-6)
    task = interpret.Task([[4, 2, 0]], [[4, 3, 0]], interpret.log_probability([1]))
    assert interpret.behaviour(module, task)["metric"].score == pytest.approx(np.log(rows[2, 1]))
    found = interpret.influence(module, task, training=[[4, 2, 0, 1], [4, 3, 3, 2]], top=1)
    assert found["top windows"].score == 1

    coder = interpret.Autoencoder.fit(module, task.clean, layer="gru", active=1, steps=1)
    for predict_the_start in (
        lambda: interpret.behaviour(module, interpret.Pairs([[4, 2]], [[4, 3]], [4])),
        lambda: interpret.influence(module, task, training=[[2, 4]], top=1),
        lambda: coder.fidelity(module, [[2, 4, 0]]),
    ):
        with pytest.raises(hcm.InputError, match="symbol 4, but the module has 4 logits"):
            predict_the_start()
    with pytest.raises(hcm.InputError, match="cannot take 2 steps of symbols from -1 up to 2"):
        interpret.activations(module, [[0, 1], [-1, 2]], layer="gru")


def test_a_module_with_few_positions_scores_any_length():
    model = quick(Positions).fit(DATA)
    # Step 300 begins the second half of a window.
    window = torch.tensor([[*map("ABCD".index, DATA[295:300])]])
    expected = model.module(window)[0, -1].softmax(-1).detach().numpy()
    assert model.predict_proba(DATA)[300] == pytest.approx(expected, abs=1e-6)


def test_step_spares_the_forward_passes_and_draws_the_same():
    slow, fast = (quick(each).build("ABCD") for each in (Recurrent, Stepping))
    calls = []
    fast.module.register_forward_hook(lambda *_: calls.append(1))
    assert fast.sample(50, seed=0) == slow.sample(50, seed=0)
    assert not calls
    assert np.allclose(fast.surprisal(DATA[:33]), slow.surprisal(DATA[:33]))


@pytest.mark.parametrize(
    ("architecture", "options", "reason"),
    [
        (Recurrent, {"options": {"bidirectional": True}}, "looks ahead"),
        (Masked, {"options": {"bidirectional": True}}, "looks ahead"),
        (PeeksLater, {}, "looks ahead"),
        (Recurrent, {"options": {"batch_first": False}}, "batch_first"),
        (Forgetful, {}, "other logits by step"),
        (Squeezed, {}, r"step.* \(3, 1, 4\), not \(3, 4\)"),
        (NeedsAState, {}, "None or its last state.*AttributeError"),
        (partial(Finished, finish=nn.Softmax(-1)), {}, "leave out its softmax"),
        (partial(Finished, finish=torch.detach), {}, "without gradients"),
        (partial(Finished, finish=lambda logits: logits.logits), {}, "AttributeError"),
        (Recurrent, {"options": {"units": -1}}, "cannot call architecture.*negative"),
        (Positions, {"window": 9}, "fails on 9 steps"),
        (lambda n: nn.Embedding(n, n), {}, "indices from 0 to 4"),
        (lambda n: nn.Embedding(n + 1, n + 1), {}, r"must return logits .* not \(1, 8, 5\)"),
        (Positions, {"options": {"unit": 3}}, "unit"),
        (lambda n: n, {}, "must give an nn.Module"),
        (nn.Identity, {}, "no weights"),
        (Recurrent(4), {}, "must be a class or a function"),
        ("no_such_module.Net", {}, "cannot import"),
    ],
)
def test_an_unfit_module_is_refused_with_the_reason(architecture, options, reason):
    with pytest.raises(hcm.InputError, match=reason):
        quick(architecture, **options).fit(DATA)
