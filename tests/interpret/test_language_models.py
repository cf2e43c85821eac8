"""Tiny random language models: tokens, batches, stored files, and mistakes."""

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
from interpret.tiny import LLAMA, llama_tokenizer, save_model

import baselines
import hcm
from hcm import interpret
from hcm.interpret.methods.tracing import subject_tokens

CLEAN = ["the old cat sat on", "the dog ran", "the old dog ran on", "the big red cat sat on the"]
CORRUPTED = [
    "the old dog sat on",
    "the cat ran",
    "the old cat ran on",
    "the big red dog sat on the",
]
METRIC = interpret.probability_difference([1, 2], [3])
TASK = interpret.Task(CLEAN, CORRUPTED, METRIC)
STORED = Path(__file__).parents[1] / "fixtures/autoencoders/v1/resid_0.json"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("gpt2"), "gpt2", " ".join(CLEAN + CORRUPTED))


@pytest.fixture(scope="module")
def model(folder):
    return interpret.LanguageModel(folder)


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    text, folder = " ".join([*CLEAN, *CORRUPTED, "was , ."]), tmp_path_factory.mktemp("llama")
    return interpret.LanguageModel(save_model(folder, "llama", text, tokenizer_of=llama_tokenizer))


def naive(module, clean, corrupted, sender, step, frozen):
    """Patch head 1.1 or mlp 1 of one prompt, with no cache, and perhaps freeze all after it."""
    heads = [block.attention.merge for block in module.layers[1:]]
    mlps = [block.mlp for block in module.layers[1:]]

    def run(tokens, on_heads, on_mlp):
        handles = [h.register_forward_pre_hook(lambda m, a: on_heads(m, a[0])) for h in heads]
        handles += [mlp.register_forward_hook(lambda m, _, out: on_mlp(m, out)) for mlp in mlps]
        logits = module(torch.tensor([tokens]))
        for handle in handles:
            handle.remove()
        return float(METRIC(logits[:, -1], [0]))

    own, other = {}, {}
    before = run(clean, own.__setitem__, own.__setitem__)
    run(corrupted, other.__setitem__, other.__setitem__)

    def patch(layer, state):
        state = (own[layer] if frozen else state).clone()
        if layer is (heads if sender == "head 1.1" else mlps)[0]:
            width = state.shape[-1] // 6
            units = slice(width, 2 * width) if sender == "head 1.1" else slice(None)
            state[:, step, units] = other[layer][:, step, units]
        return state

    return run(clean, patch, patch) - before


@pytest.mark.parametrize("path", ["total", "direct"])
@torch.no_grad()
def test_effects_in_our_transformer_are_those_of_plain_hooks(model, path):
    torch.manual_seed(0)
    symbols = list(range(len(model.tokenizer)))
    module = baselines.Transformer(layers=3, units=12).build(symbols).module.eval()
    pairs = [list(map(model.encode, side)) for side in (CLEAN, CORRUPTED)]
    for position, step in ((None, slice(None)), (-1, -1), (-2, -2)):
        task, senders = interpret.Task(*pairs, METRIC), ["head 1.1", "mlp 1"]
        found = interpret.effects(
            module, task, senders, path=path, position=position, control=False
        )
        for sender in senders:
            each = [
                naive(module, *pair, sender, step, path == "direct")
                for pair in zip(*pairs, strict=True)
            ]
            assert found[sender].score == pytest.approx(np.mean(each), abs=2e-7)
            assert position == -2 or abs(np.mean(each)) > 2e-6


def test_integrated_gradients_converge_to_exact_patches(model):
    found = interpret.attribution_patching(model, TASK, layers=["mlp 0", "mlp 1"], steps=12)
    details = found["agreement"].details
    assert details["estimates"] == pytest.approx(details["exact"], rel=0.03)


def test_llamas_tokens_keep_their_spaces_and_get_none_added(llama):
    pieces = llama.tokenizer.convert_ids_to_tokens
    assert pieces(llama.tokenizer.encode(",")) == ["<s>", "▁,"]
    assert pieces(llama.tokens([",", ".", " was"])) == [",", ".", "▁was"]
    assert llama.decode(llama.encode("the cat, was")) == ["<s>", " the", " cat", ",", " was"]


def test_llamas_prompts_begin_with_its_start_token(llama):
    own = llama.module(torch.tensor([llama.tokenizer.encode(CLEAN[0])])).logits[:, -1]
    assert interpret.behaviour(llama, TASK[:1])["metric"].score == pytest.approx(METRIC(own, [0]))
    assert subject_tokens(llama, interpret.Fact("the {} sat", "old cat", " on")) == range(2, 4)
    for found in interpret.attribution(llama, TASK[:1]).values():
        assert found.details["credit"][0][0] == 0 and found.controls["random positions"] == 1 / 5
    with pytest.raises(hcm.InputError, match="empty"):
        interpret.activations(llama, [""], layer="embed")


def test_influence_is_the_same_when_the_gradients_do_not_fit_together(model, monkeypatch):
    def influence():
        found = interpret.influence(model, TASK, training=CORRUPTED, layers="mlp 1", top=1)
        return found["top windows"].details["influence"]

    together = influence()
    for limit in (1, 13_000):  # one gradient at a time, and two
        monkeypatch.setattr("hcm.interpret.methods.influence.MAX_GRADIENTS", limit)
        assert influence() == pytest.approx(together, rel=1e-4, abs=1e-4)


def test_a_token_out_of_range_never_reaches_the_embedding(model, monkeypatch):
    monkeypatch.setattr(torch, "embedding", lambda *_: pytest.fail("CUDA would not survive this"))
    with pytest.raises(hcm.InputError, match="has only 11 entries"):
        interpret.activations(model, [[1, 99]], layer="embed")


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


def test_an_edit_makes_the_new_answer_likelier(model):
    fact = interpret.Fact("the {}", "old cat", " on")
    edited = interpret.Editor(model, layer=0, inputs=CLEAN, steps=10).edit(fact, " dog")
    # To a random model, the subject at another position is another subject.
    prompts = [opening + fact.prompt for opening in ("", "That is so. ", "He said yes. ")]
    task = interpret.Task(prompts, None, interpret.log_probability(model.tokens([" dog"] * 3)))
    before, after = (interpret.behaviour(each, task)["metric"].score for each in (model, edited))
    assert after > before + 1


def test_an_interrupted_patch_leaves_the_model_whole(model):
    def interrupt(*_):
        if "forward" in vars(model.module.transformer.h[0]):
            raise KeyboardInterrupt

    names = [name for name, _ in model.module.named_modules()]
    with model.module.lm_head.register_forward_hook(interrupt), pytest.raises(KeyboardInterrupt):
        interpret.effects(model, TASK, "mlp 2")
    assert names == [name for name, _ in model.module.named_modules()]
    assert "forward" not in vars(model.module.transformer.h[0])
    mlp = model.module.transformer.h[2].mlp
    assert not mlp._forward_hooks and not mlp._forward_pre_hooks


def test_the_adapter_of_the_manual_fits_phi_3(monkeypatch):
    monkeypatch.setitem(interpret.ADAPTERS, "Phi3ForCausalLM", None)
    manual = (Path(__file__).parents[2] / "docs/language_models.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(from hcm import interpret\n.*?)```", manual, re.S)[1], {})
    config = transformers.Phi3Config(**LLAMA, vocab_size=9, bos_token_id=0, eos_token_id=0)
    torch.manual_seed(0)
    phi, task = transformers.Phi3ForCausalLM(config), interpret.Pairs([[1, 2]], [[1, 3]], [4])
    found = interpret.effects(phi, task, ["resid 1", "embed"])
    assert found["resid 1"].score == pytest.approx(found["embed"].score, abs=1e-5)
    assert abs(found["embed"].score) > 1e-4


def test_an_adapter_that_does_not_fit_is_refused(model, monkeypatch):
    def out_of_order(gpt2, adapt=interpret.ADAPTERS["GPT2LMHeadModel"]):
        return dataclasses.replace(adapt(gpt2), blocks=gpt2.transformer.h[::-1])

    monkeypatch.setitem(interpret.ADAPTERS, "GPT2LMHeadModel", out_of_order)
    with pytest.raises(hcm.InputError, match="adapter does not fit"):
        interpret.effects(model, TASK)


def test_the_lens_refuses_a_readout_that_leaves_a_layer_out(model, monkeypatch):
    def without_the_norm(gpt2, adapt=interpret.ADAPTERS["GPT2LMHeadModel"]):
        return dataclasses.replace(adapt(gpt2), readout=[gpt2.lm_head])

    monkeypatch.setitem(interpret.ADAPTERS, "GPT2LMHeadModel", without_the_norm)
    with pytest.raises(hcm.InputError, match="its readout does not"):
        interpret.lens(model, TASK)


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


def test_code_that_comes_with_a_model_is_not_run(folder, tmp_path):
    folder = Path(shutil.copytree(folder, tmp_path / "model"))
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
def test_a_gpu_gives_the_same_effects(folder, model):
    found = interpret.effects(interpret.LanguageModel(folder, device="gpu"), TASK)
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
        (lambda m: m.tokens([" zebra"]), "not one token"),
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
