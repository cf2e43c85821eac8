"""Any module can be inspected, is left as it was, and is refused clearly if it does not fit."""

import copy
import sys

import numpy as np
import pytest
import torch
from interpret.planted import SOURCE, SYMBOLS, Automaton, Lookback
from torch import nn

import baselines
import hcm
from hcm import interpret
from hcm.interpret.engine.hooks import inspecting

DATA = interpret.Labelled.sample(SOURCE, 1600, width=32, seed=0)
PAIRS = interpret.minimal_pairs(DATA, count=32, context=5)
INPUTS = DATA.symbols[:6, :6]  # as many sequences as steps, so that no shape gives the layout away
FEW = {"count": 16, "context": 5}
METHODS = {
    "activations": lambda m, layer: interpret.activations(m, INPUTS, layer=layer),
    "attribution": lambda m, layer: interpret.attribution(m, DATA, layer=layer, **FEW),
    "probe": lambda m, layer: interpret.probe(m, DATA, layer=layer),
    "lens": lambda m, layer: interpret.lens(m, DATA, layer=layer, **FEW),
    "patching": lambda m, layer: interpret.patching(m, PAIRS, layer=layer),
    "circuit": lambda m, layer: interpret.circuit(m, PAIRS, layers=layer),
    "das": lambda m, layer: interpret.das(m, DATA, layers=layer, steps=2, **FEW),
    "sae": lambda m, layer: interpret.sae(m, DATA, layer=layer, steps=2),
    "state_chunks": lambda m, layer: interpret.state_chunks(m, DATA, layer=layer),
}
WITHOUT_LAYER = {
    "behaviour": lambda m, _: interpret.behaviour(m, PAIRS),
    "influence": lambda m, _: interpret.influence(m, DATA, training=DATA, window=31, **FEW),
}


class Recurrent(nn.Module):
    def __init__(self, kind=nn.LSTM, **options):
        super().__init__()
        torch.manual_seed(0)
        self.embedding, self.core = nn.Embedding(SYMBOLS, 6), kind(6, 7, **options)
        self.readout = nn.Linear(7, SYMBOLS)

    def forward(self, inputs):
        time = int(self.core.batch_first)
        states, _ = self.core(input=self.embedding(inputs).transpose(1, time))
        return self.readout(states.transpose(1, time)), "more"


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.RNN])
@pytest.mark.parametrize("batch_first", [True, False])
def test_a_swapped_state_is_carried_on_as_if_the_past_had_been_swapped(kind, batch_first):
    module, other = Recurrent(kind, batch_first=batch_first), DATA.symbols[6:12, :6]
    with inspecting(module, INPUTS) as hooked:
        donor = hooked.state("core", other)
        hook = hooked.state_hook("core", lambda _, steps: donor[:, steps], 2)
        swapped = hooked.logits(INPUTS, {"core": hook})
        spliced = hooked.logits(np.hstack([other[:, :3], INPUTS[:, 3:]]))
        torch.testing.assert_close(swapped[:, 2:], spliced[:, 2:])
        torch.testing.assert_close(swapped[:, :2], hooked.logits(INPUTS)[:, :2])


@pytest.mark.parametrize("batch_first", [True, False])
def test_a_stacked_layer_is_read_and_rerun_without_change(batch_first):
    module = Recurrent(num_layers=2, batch_first=batch_first)
    states = torch.from_numpy(interpret.activations(module, INPUTS, layer="core"))
    with inspecting(module, INPUTS) as hooked:
        torch.testing.assert_close(module.readout(states), hooked.logits(INPUTS))
        torch.testing.assert_close(hooked.state("core", INPUTS)[..., 0], states)


def test_attention_is_read_from_torchs_own_transformer_layer():
    class Encoder(nn.Module):
        def __init__(self):
            super().__init__()
            self.embedding = nn.Embedding(SYMBOLS, SYMBOLS)
            self.block = nn.TransformerEncoderLayer(SYMBOLS, 2, 8, batch_first=True)
            self.block.self_attn.in_proj_weight.data.zero_()  # it attends to all steps alike

        def forward(self, inputs):
            mask = nn.Transformer.generate_square_subsequent_mask(inputs.shape[1])
            return self.block(self.embedding(inputs), mask, is_causal=True)

    found = interpret.attention(Encoder(), DATA, layer="block.self_attn", context=10)["start"]
    assert found.details["heads"] == pytest.approx([0.1, 0.1], abs=1e-5)


@pytest.mark.parametrize("name", METHODS | WITHOUT_LAYER)
def test_the_module_and_the_random_state_are_left_alone_and_results_repeat(name):
    module, calls = Automaton().train(), []
    module.readout.eval().requires_grad_(False)
    module.embedding.weight.grad = torch.ones(SYMBOLS, SYMBOLS)
    module.memory.register_forward_hook(lambda *_: calls.append(1))
    before, random_state = copy.deepcopy(module), torch.get_rng_state()
    first, second = ((METHODS | WITHOUT_LAYER)[name](module, "memory") for _ in range(2))
    assert calls and repr(first) == repr(second)
    assert torch.equal(random_state, torch.get_rng_state()) and torch.is_grad_enabled()
    for now, then in zip(module.modules(), before.modules(), strict=True):
        assert now.training == then.training
        assert list(now._forward_hooks) == list(then._forward_hooks)
    for key, weight in module.named_parameters():
        assert torch.equal(weight, before.get_parameter(key))
        assert weight.requires_grad == before.get_parameter(key).requires_grad
        assert torch.all(weight.grad == 1) if key == "embedding.weight" else weight.grad is None


@pytest.mark.parametrize("name", METHODS)
def test_hooks_are_removed_when_the_module_fails(name):
    module = Automaton().train()

    def fail_while_hooked(*_):
        if module.memory._forward_hooks:
            raise KeyboardInterrupt

    module.readout.register_forward_pre_hook(fail_while_hooked)
    with pytest.raises(KeyboardInterrupt):
        METHODS[name](module, "memory")
    assert all(layer.training and not layer._forward_hooks for layer in module.modules())


@pytest.mark.parametrize("name", [*METHODS, "attention"])
def test_an_unknown_layer_lists_the_valid_ones(name):
    run = METHODS.get(name, lambda m, layer: interpret.attention(m, DATA, layer=layer))
    with pytest.raises(hcm.InputError, match=r"no layer 'memroy'.*embedding, readout, memory, "):
        run(Automaton(), "memroy")


@pytest.mark.parametrize("name", METHODS | WITHOUT_LAYER)
def test_a_module_in_double_precision_works(name):
    found = (METHODS | WITHOUT_LAYER)[name](Automaton().double(), "memory")
    scores = found if name == "activations" else [each.score for each in found.values()]
    assert np.isfinite(scores).all()


@pytest.mark.parametrize("name", METHODS | WITHOUT_LAYER)
def test_a_module_that_writes_into_its_states_works_in_inference_mode(name):
    class InPlace(Automaton):
        def forward(self, inputs):
            vectors = self.embedding(inputs)
            vectors *= 1
            states = self.scrambled(self.memory(vectors)[0])
            states *= 1
            return self.readout(states @ self.scrambled.weight)

    run, module = (METHODS | WITHOUT_LAYER)[name], InPlace()
    with torch.inference_mode():
        found = run(module, "scrambled")
    assert repr(found) == repr(run(Automaton(), "scrambled"))


def twice():
    shared = nn.Linear(SYMBOLS, SYMBOLS)
    return nn.Sequential(nn.Embedding(SYMBOLS, SYMBOLS), shared, shared)


DIVERGED = nn.Embedding.from_pretrained(torch.full((SYMBOLS, SYMBOLS), torch.nan))
ATOMS = interpret.Labelled.sample(hcm.Hierarchy(), 640, seed=0)
UNINFORMATIVE = interpret.Labelled(
    ATOMS.symbols, ATOMS.chunks, ATOMS.offsets + 2, truth=ATOMS.truth
)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: interpret.behaviour(baselines.LSTM(), PAIRS), "pass its .module"),
        (lambda: interpret.behaviour(nn.Identity(), PAIRS), "must return logits"),
        (lambda: interpret.behaviour(nn.Embedding(3, 8), PAIRS), "cannot take .* up to 7"),
        (lambda: interpret.behaviour(nn.Embedding(8, 3), PAIRS), "has 3 logits"),
        (lambda: interpret.behaviour(DIVERGED, PAIRS), "logits are NaN"),
        (lambda: interpret.influence(Lookback(), DATA, training=DATA, layers="heads"), "none"),
        (lambda: interpret.behaviour(Automaton(), DATA), "expected Pairs"),
        (lambda: interpret.probe(Automaton(), [1, 2, 3], layer="memory"), "expected Labelled"),
        (lambda: interpret.probe(twice(), DATA, layer="1"), "runs 2 times"),
        (lambda: interpret.probe(Lookback(), DATA, layer="pattern"), "a vector per sequence"),
        (lambda: interpret.attention(Lookback(), DATA, layer="lookup"), "attention weights"),
        (lambda: interpret.lens(Automaton(), DATA, layer="embedding"), "cannot read the 8 units"),
        (lambda: interpret.lens(Automaton(), DATA, layer="memory", context=99), "context must"),
        (lambda: interpret.das(Automaton(), DATA, layers="memory", rank=99), "from 1 to 19"),
        (lambda: interpret.circuit(Automaton(), PAIRS, layers=[]), "at least one layer"),
        (lambda: interpret.minimal_pairs(ATOMS), "longer chunks"),
        (lambda: interpret.minimal_pairs(UNINFORMATIVE), "0 minimal pairs"),
        (lambda: interpret.das(Automaton(), ATOMS, layers="memory"), "longer chunks"),
        (lambda: interpret.sae(Automaton(), ATOMS, layer="memory"), "no chunk of two"),
        (lambda: interpret.Labelled("abc", [0] * 3, [0] * 3), "array of integers"),
        (lambda: interpret.Labelled([[1, 2], [3]], [0], [0]), "rows differ in length"),
        (lambda: interpret.Labelled([1] * 200, [0] * 200, [0]), "one shape"),
        (lambda: interpret.Labelled([1] * 99, [0] * 99, [0] * 99), "held out"),
        (lambda: interpret.Pairs([[1, 2]], [[1]], [3]), "one shape"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(hcm.InputError, match=message):
        call()


def test_a_missing_captum_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "captum.attr", None)
    with pytest.raises(hcm.InputError, match=r"pip install '\.\[interpret\]'"):
        interpret.attribution(Automaton(), DATA)
