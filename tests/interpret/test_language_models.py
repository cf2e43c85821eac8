"""Tiny random models of each architecture: the shortcuts against plain hooks, and mistakes."""

import copy
import dataclasses
import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from interpret.planted import Automaton
from interpret.tiny import CONFIGS, SIZES, save_model

import baselines
import hcm
from hcm import interpret

CLEAN = ["the old cat sat on", "the dog ran", "the old dog ran on", "the big red cat sat on the"]
CORRUPTED = [
    "the old dog sat on",
    "the cat ran",
    "the old cat ran on",
    "the big red dog sat on the",
]
METRIC = interpret.probability_difference([1, 2], [3])
TASK = interpret.Task(CLEAN, CORRUPTED, METRIC)
# Where the heads' outputs enter, and the MLP, in block 1 and in the blocks above it.
LAYERS = {
    "gpt2": ("transformer.h.{}.attn.c_proj", "transformer.h.{}.mlp"),
    "gpt_neox": ("gpt_neox.layers.{}.attention.dense", "gpt_neox.layers.{}.mlp"),
    "ours": ("layers.{}.attention.merge", "layers.{}.mlp"),
}
STORED = Path(__file__).parents[1] / "fixtures/autoencoders/v1/resid_0.json"


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    text = " ".join(CLEAN + CORRUPTED)
    return {kind: save_model(tmp_path_factory.mktemp(kind), kind, text) for kind in CONFIGS}


@pytest.fixture(scope="module")
def models(folders):
    return {kind: interpret.LanguageModel(folder) for kind, folder in folders.items()}


@pytest.fixture(scope="module")
def model(models):
    return models["gpt2"]


def naive(module, kind, clean, corrupted, sender, step, frozen):
    """Patch head 1.1 or mlp 1 of one prompt, with no cache, and perhaps freeze all after it."""
    heads, mlps = ([module.get_submodule(name.format(i)) for i in (1, 2)] for name in LAYERS[kind])

    def run(tokens, on_heads, on_mlp):
        handles = [h.register_forward_pre_hook(lambda m, a: on_heads(m, a[0])) for h in heads]
        handles += [mlp.register_forward_hook(lambda m, _, out: on_mlp(m, out)) for mlp in mlps]
        output = module(torch.tensor([tokens]))
        for handle in handles:
            handle.remove()
        return float(METRIC(getattr(output, "logits", output)[:, -1], [0]))

    own, other = {}, {}
    before = run(clean, own.__setitem__, own.__setitem__)
    run(corrupted, other.__setitem__, other.__setitem__)

    def patch(layer, state):
        state = (own[layer] if frozen else state).clone()
        if layer is (heads if sender == "head 1.1" else mlps)[0]:
            width = state.shape[-1] // (6 if kind == "ours" else 2)
            units = slice(width, 2 * width) if sender == "head 1.1" else slice(None)
            state[:, step, units] = other[layer][:, step, units]
        return state

    return run(clean, patch, patch) - before


@pytest.mark.parametrize("kind", LAYERS)
@pytest.mark.parametrize("path", ["total", "direct"])
@torch.no_grad()
def test_effects_are_those_of_plain_hooks(models, model, kind, path):
    if kind == "ours":
        torch.manual_seed(0)
        symbols = list(range(len(model.tokenizer)))
        module = baselines.Transformer(layers=3, units=12).build(symbols).module.eval()
    else:
        module = models[kind].module
    pairs = [list(map(model.encode, side)) for side in (CLEAN, CORRUPTED)]
    for position, step in ((None, slice(None)), (-1, -1), (-2, -2)):
        task, senders = interpret.Task(*pairs, METRIC), ["head 1.1", "mlp 1"]
        found = interpret.effects(
            module, task, senders, path=path, position=position, control=False
        )
        for sender in senders:
            each = [
                naive(module, kind, *pair, sender, step, path == "direct")
                for pair in zip(*pairs, strict=True)
            ]
            assert found[sender].score == pytest.approx(np.mean(each), abs=2e-7)
            assert position == -2 or abs(np.mean(each)) > 2e-6


@pytest.mark.parametrize("kind", CONFIGS)
def test_integrated_gradients_converge_to_exact_patches(models, kind):
    found = interpret.attribution_patching(models[kind], TASK, layers=["mlp 0", "mlp 1"], steps=12)
    details = found["agreement"].details
    assert details["estimates"] == pytest.approx(details["exact"], rel=0.03)


@pytest.mark.parametrize("kind", CONFIGS)
def test_attention_and_the_lens_are_the_models_own(models, kind):
    lm = models[kind]
    own = lm.module(torch.tensor([lm.encode(CLEAN[0])]), output_attentions=True)
    pattern = interpret.attention(lm, TASK[:1])["head 2.1"].details["pattern"]
    assert pattern == pytest.approx(own.attentions[2][0, 1, -1].numpy())
    final = interpret.lens(lm, TASK[:1])["resid 2"].score
    assert final == pytest.approx(float(METRIC(own.logits[:, -1], [0])), abs=1e-6)


def test_little_memory_gives_the_same_numbers_in_batches_of_one(model):
    thrifty, sizes = copy.copy(model), set()
    thrifty.memory = 1e-6
    task = interpret.Task(CLEAN * 4, CORRUPTED * 4, lambda x, r: sizes.add(len(r)) or METRIC(x, r))
    found = interpret.effects(thrifty, task, ["mlp 0"])["mlp 0"].score
    assert sizes == {1}
    assert found == pytest.approx(interpret.effects(model, task, "mlp 0")["mlp 0"].score, abs=1e-6)
    assert sizes == {1, 4, 8}


def test_a_pair_of_unequal_lengths_is_aligned_at_its_end(model):
    task = interpret.Task(
        ["the cat sat", "the big dog ran"], ["the old dog sat", "the cat ran"], METRIC
    )
    metric = interpret.behaviour(model, task)["metric"]
    whole = interpret.effects(model, task, "resid 2", position=-1)["resid 2"].score
    assert whole == pytest.approx(metric.controls["corrupted"] - metric.score, abs=1e-6)
    assert interpret.effects(model, task, "resid 0", position=0)["resid 0"].score == 0


def test_a_metric_over_several_positions(model):
    def both_tokens(logits, rows):
        return logits.log_softmax(-1)[:, [0, 1], [4, 5]].sum(-1)

    task = interpret.Task(CLEAN, CORRUPTED, both_tokens, last=2)
    logits = [model.module(torch.tensor([model.encode(text)])).logits[:, -2:] for text in CLEAN]
    found = interpret.behaviour(model, task)["metric"]
    assert found.details["clean"] == pytest.approx(both_tokens(torch.cat(logits), None), abs=1e-5)
    effect = interpret.effects(model, task, "embed")["embed"].score
    assert effect == pytest.approx(found.controls["corrupted"] - found.score, abs=1e-5)


@pytest.mark.parametrize("kind", CONFIGS)
def test_an_edit_makes_the_new_answer_likelier(models, kind):
    lm, fact = models[kind], interpret.Fact("the {}", "old cat", " on")
    edited = interpret.Editor(lm, layer=0, inputs=CLEAN, steps=10).edit(fact, " dog")
    # To a random model, the subject at another position is another subject.
    prompts = [opening + fact.prompt for opening in ("", "That is so. ", "He said yes. ")]
    task = interpret.Task(prompts, None, interpret.log_probability(lm.tokens([" dog"] * 3)))
    before, after = (interpret.behaviour(each, task)["metric"].score for each in (lm, edited))
    assert after > before + 1


def test_an_interrupted_patch_leaves_the_model_whole(model):
    def interrupt(*_):
        if len(model.module.transformer.h) < 3:
            raise KeyboardInterrupt

    names = [name for name, _ in model.module.named_modules()]
    with model.module.lm_head.register_forward_hook(interrupt), pytest.raises(KeyboardInterrupt):
        interpret.effects(model, TASK, "mlp 2")
    assert names == [name for name, _ in model.module.named_modules()]
    mlp = model.module.transformer.h[2].mlp
    assert not mlp._forward_hooks and not mlp._forward_pre_hooks


def test_the_adapter_of_the_manual_fits_llama(monkeypatch):
    monkeypatch.setitem(interpret.ADAPTERS, "LlamaForCausalLM", None)
    manual = (Path(__file__).parents[2] / "docs/language_models.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", manual, re.S)[1], {})
    config = transformers.LlamaConfig(**SIZES, intermediate_size=8, vocab_size=9)
    llama, task = transformers.LlamaForCausalLM(config), interpret.Pairs([[1, 2]], [[1, 3]], [4])
    patched = interpret.effects(llama, task, "resid 1")["resid 1"].score
    assert patched == pytest.approx(
        interpret.effects(llama, task, "embed")["embed"].score, abs=1e-5
    )
    assert abs(patched) > 1e-4


def test_an_adapter_that_does_not_fit_is_refused(model, monkeypatch):
    def before_the_positions(gpt2, adapt=interpret.ADAPTERS["GPT2LMHeadModel"]):
        return dataclasses.replace(adapt(gpt2), embedding=gpt2.transformer.wte)

    monkeypatch.setitem(interpret.ADAPTERS, "GPT2LMHeadModel", before_the_positions)
    with pytest.raises(hcm.InputError, match="adapter does not fit"):
        interpret.effects(model, TASK)


def test_an_autoencoder_is_saved_whole_and_damage_is_noticed(model, tmp_path):
    coder = interpret.Autoencoder.fit(model, CLEAN, layer="resid 0", features=6, active=2, steps=5)
    coder.save(path := tmp_path / "coder.json")
    states = interpret.activations(model, CLEAN, layer="resid 0")[0]
    assert torch.equal(interpret.Autoencoder.load(path).encode(states), coder.encode(states))
    assert coder.encode(states).any() and not coder.encode(100 * states).any()
    path.write_text(path.read_text().replace('"active": 2', '"active": 3'))
    with pytest.raises(hcm.InputError, match="damaged"):
        interpret.Autoencoder.load(path)


def test_an_autoencoder_of_format_1_opens():
    coder = interpret.Autoencoder.load(STORED)
    assert (coder.layer, coder.encode([[3.0, 1.0]]).tolist()) == ("resid 0", [[1.0, 0.0]])
    assert coder.reconstruct(torch.tensor([[3.0, 1.0]])).tolist() == [[3.0, 1.0]]


def test_half_precision_weights_load_in_float32(model, tmp_path):
    copy.deepcopy(model.module).half().save_pretrained(tmp_path)
    model.tokenizer.save_pretrained(tmp_path)
    assert interpret.LanguageModel(tmp_path).module.dtype == torch.float32


def test_code_that_comes_with_a_model_is_not_run(folders, tmp_path):
    folder = Path(shutil.copytree(folders["gpt2"], tmp_path / "model"))
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    own = {
        "model_type": "own",
        "auto_map": {"AutoConfig": "own.A", "AutoModelForCausalLM": "own.B"},
    }
    (folder / "config.json").write_text(json.dumps(own))
    with pytest.raises(hcm.InputError, match="cannot load a language model from"):
        interpret.LanguageModel(folder)
    assert not (tmp_path / "ran").exists()


def test_a_folder_that_lacks_weights_or_a_tokenizer_is_refused(model, tmp_path):
    model.module.save_pretrained(tmp_path)
    with pytest.raises(hcm.InputError, match="tokenizer"):
        interpret.LanguageModel(tmp_path)
    model.tokenizer.save_pretrained(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"n_layer": 4}))
    with pytest.raises(hcm.InputError, match="lacks 12 of its weights"):
        interpret.LanguageModel(tmp_path)


def test_without_a_network_the_message_names_the_model_and_the_way_out(monkeypatch):
    def offline(*_, **__):
        raise OSError("no connection")

    monkeypatch.setattr(transformers.AutoModelForCausalLM, "from_pretrained", offline)
    with pytest.raises(hcm.InputError, match=r"some/model is needed.*model\.name=DIR"):
        interpret.LanguageModel("some/model")
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(hcm.InputError, match=r"\[lm\]"):
        interpret.LanguageModel("some/model")


@pytest.mark.gpu
def test_a_gpu_gives_the_same_effects(folders, model):
    found = interpret.effects(interpret.LanguageModel(folders["gpt2"], device="gpu"), TASK)
    for name, expected in interpret.effects(model, TASK).items():
        assert found[name].score == pytest.approx(expected.score, abs=1e-4)


def with_metric(metric):
    return interpret.Task(CLEAN, CORRUPTED, metric)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: interpret.Task("one text", None, METRIC), "list of prompts"),
        (lambda m: interpret.Task(CLEAN, CORRUPTED[:2], METRIC), "4 clean prompts, but 2"),
        (lambda m: with_metric(interpret.log_probability([1])), "1 answers for 4"),
        (lambda m: m.tokens(["the cat"]), "not one token"),
        (lambda m: interpret.behaviour(m.module, TASK), "needs a tokenizer"),
        (lambda m: interpret.behaviour(m, interpret.Task([""], None, METRIC)), "empty"),
        (lambda m: interpret.activations(m, [" cat" * 65], layer="embed"), "takes 64 tokens"),
        (lambda m: interpret.behaviour(m, with_metric(lambda x, _: x.mean())), "for each prompt"),
        (lambda m: interpret.behaviour(m, with_metric(lambda x, _: x[:, 0] / 0)), "infinite"),
        (lambda m: interpret.behaviour(m, with_metric(interpret.log_probability([99] * 4))), "99"),
        (lambda m: interpret.circuit(m, with_metric(lambda x, _: x[:, 0].detach())), "differenti"),
        (lambda m: interpret.circuit(m, interpret.Task(CLEAN, CLEAN, METRIC)), "no behaviour"),
        (lambda m: interpret.effects(m, interpret.Task(CLEAN, None, METRIC)), "corrupted prompts"),
        (lambda m: interpret.effects(m, TASK, "mlp 3"), "no layer 'mlp 3'"),
        (lambda m: interpret.effects(m, TASK, "head 1.2"), "no component 'head 1.2'"),
        (lambda m: interpret.effects(m, TASK, "mlp 0", position=3), "outside a prompt of 3"),
        (lambda m: interpret.effects(m, TASK, "mlp 0", position=[0, 1]), "2 positions for 4"),
        (lambda m: interpret.effects(m, TASK, "resid 0", path="direct"), "a path starts"),
        (lambda m: interpret.effects(Automaton(), interpret.Pairs([[1]], [[2]], [3])), "adapter"),
        (lambda m: interpret.probe(m, TASK), "labels="),
        (lambda m: interpret.steer(m, TASK, {"resid 0/1": 1}, autoencoders=None), "LAYER/NUMBER"),
        (lambda m: interpret.graft(m, TASK, np.ones((4, 1, 3)), layer="mlp 0"), "16 units, not 3"),
        (lambda m: interpret.Fact("no place", "cat", " on"), "once, for the subject"),
        (lambda m: interpret.trace(m.module, []), "need a LanguageModel"),
    ],
)
def test_a_mistake_is_named(model, call, message):
    with pytest.raises(hcm.InputError, match=message):
        call(model)
