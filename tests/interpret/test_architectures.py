"""Every method against plain forward hooks, on tiny random models of each architecture.

The prompts are longer than the sliding windows, which only some of Gemma's and OLMo's blocks have.
"""

from contextlib import ExitStack
from functools import cache, partial

import numpy as np
import pytest
import torch
from interpret.tiny import CONFIGS, FAMILIES, language_model

from hcm import interpret

SUBJECTS = ["cat", "dog", "ant", "bee"]
TEMPLATE = "the old {} sat on the big red"
CLEAN = [TEMPLATE.format(name) for name in SUBJECTS]
CORRUPTED = CLEAN[1:] + CLEAN[:1]
METRIC = interpret.log_probability([1, 2, 3, 4])
TASK = interpret.Task(CLEAN, CORRUPTED, METRIC)
# The blocks, what precedes them, and in each block the layer that merges the heads.
PATHS = {
    "gpt2": ("transformer.h", "transformer.drop", "attn.c_proj"),
    "gpt_neox": ("gpt_neox.layers", "gpt_neox.emb_dropout", "attention.dense"),
}
near = partial(pytest.approx, abs=1e-4, rel=1e-4)


class Plain:
    """Runs the whole model each time, with forward hooks. It uses nothing of hcm.interpret."""

    def __init__(self, kind):
        self.lm = language_model(kind, " ".join(CLEAN * 2))
        blocks, embed, merge = PATHS.get(
            kind, ("model.layers", "model.embed_tokens", "self_attn.o_proj")
        )
        self.depth, paths = self.lm.module.config.num_hidden_layers, {"embed": embed}
        for i in range(self.depth):
            paths[f"heads {i}"], paths[f"mlp {i}"] = f"{blocks}.{i}.{merge}", f"{blocks}.{i}.mlp"
            paths[f"resid {i}"] = f"{blocks}.{i}"
        self.layers = {name: self.lm.module.get_submodule(path) for name, path in paths.items()}
        self.last = f"resid {self.depth - 1}"
        self.writers = [name for name in paths if name.startswith(("heads", "mlp"))]
        self.tokens, self.twins = (
            torch.tensor(self.lm.tokenizer(side)["input_ids"]) for side in (CLEAN, CORRUPTED)
        )
        self.own, self.other = {}, {}
        self.clean = self.metric({}, seen=self.own)
        self.corrupted = self.metric({}, self.twins, self.other)

    def logits(self, changes, tokens=None, seen=None):
        def hook(name, state):
            state = changes[name](state) if name in changes else state
            if seen is not None:
                seen[name] = state
            return state

        with ExitStack() as stack:
            for name, layer in self.layers.items():
                if name.startswith("heads"):
                    handle = layer.register_forward_pre_hook(lambda _, a, n=name: hook(n, a[0]))
                else:
                    handle = layer.register_forward_hook(lambda *call, n=name: hook(n, call[-1]))
                stack.enter_context(handle)
            return self.lm.module(self.tokens if tokens is None else tokens).logits

    def metric(self, changes, tokens=None, seen=None):
        return METRIC(self.logits(changes, tokens, seen)[:, -1], np.arange(4))

    def patch(self, component, source, step=slice(None), share=1.0):
        """The change that gives a head or a whole layer its state in `source`."""
        kind, _, place = component.partition(" ")
        name = f"heads {place[0]}" if kind == "head" else component
        weight = torch.zeros_like(source[name])
        units = weight.chunk(2, dim=-1)[int(place[-1])] if kind == "head" else weight
        units[:, step] = 1
        return {name: lambda state: state + share * weight * (source[name] - state)}

    def held_after(self, name):
        later = self.writers[self.writers.index(name) + 1 :] if name != "embed" else self.writers
        return {each: lambda _, each=each: self.own[each] for each in later}

    def effect(self, changes):
        return float((self.metric(changes) - self.clean).mean())

    def share(self, metric, rows=slice(None)):
        gain = (self.clean - self.corrupted)[rows].mean()
        return float((metric - self.corrupted)[rows].mean() / gain)


plain_of = cache(Plain)


@pytest.fixture(params=FAMILIES)
def plain(request):
    return plain_of(request.param)


def senders(plain):
    return ["embed", "head 0.1", "mlp 1", "head 2.0", f"mlp {plain.depth - 1}"]


@pytest.mark.parametrize("kind", CONFIGS)
@pytest.mark.parametrize("position", [None, -2])
def test_effects_by_each_path(kind, position):
    plain, step = plain_of(kind), slice(None) if position is None else position
    total, direct, indirect = (
        interpret.effects(
            plain.lm, TASK, senders(plain), path=path, position=position, control=False
        )
        for path in ("total", "direct", "indirect")
    )
    for sender in senders(plain):
        change, seen = plain.patch(sender, plain.other, step), {}
        assert total[sender].score == near(plain.effect(change))
        alone = plain.metric(change | plain.held_after(*change), seen=seen)
        assert direct[sender].score == near(float((alone - plain.clean).mean()))
        term = seen[plain.last] - plain.own[plain.last]
        without = change | {plain.last: lambda stream, term=term: stream - term}
        assert indirect[sender].score == near(plain.effect(without))
    assert max(abs(each.score) for each in total.values()) > 0.003
    assert direct[sender].score == near(total[sender].score)  # nothing follows the last MLP


def test_effects_of_every_stream_restored_and_through_a_receiver(plain):
    streams = [f"resid {i}" for i in range(plain.depth)]
    found = interpret.effects(plain.lm, TASK, streams, position=-3, restore=True, control=False)
    for name in streams:
        restored = plain.metric(plain.patch(name, plain.own, -3), plain.twins)
        assert found[name].score == near(float((restored - plain.corrupted).mean()))
    held, seen = plain.held_after("mlp 0"), {}
    del held["heads 2"]
    plain.metric(plain.patch("mlp 0", plain.other) | held, seen=seen)
    found = interpret.effects(plain.lm, TASK, "mlp 0", through="heads 2", control=False)
    assert found["mlp 0"].score == near(plain.effect(plain.patch("heads 2", seen)))


def test_states_behaviour_attention_and_the_lens(plain):
    lm = plain.lm
    for name in ("embed", "heads 1", "mlp 2", "resid 1", plain.last):
        states = interpret.activations(lm, CLEAN, layer=name)
        assert np.stack(states) == near(plain.own[name].numpy())
    found = interpret.behaviour(lm, TASK)["metric"].details
    assert found["clean"] == near(plain.clean.numpy())
    assert found["corrupted"] == near(plain.corrupted.numpy())
    heads = interpret.attention(lm, TASK)
    for i, weights in enumerate(lm.module(plain.tokens, output_attentions=True).attentions):
        assert heads[f"head {i}.1"].details["pattern"] == near(weights[:, 1, -1].mean(0).numpy())
    for name, found in interpret.lens(lm, TASK).items():
        fed = plain.metric({plain.last: lambda _, name=name: plain.own[name]})
        assert found.score == near(float(fed.mean()))


def test_probes_and_chunks_of_states_read_the_models_states(plain):
    found = interpret.probe(plain.lm, TASK, layer="resid 2", labels=[0, 1, 0, 1])["resid 2"]
    states = plain.own["resid 2"][:, -1].numpy()
    axis = (states[0] - states[1]) / np.linalg.norm(states[0] - states[1])
    expected = np.abs((states[2:] - states[:2].mean(0)) @ axis)
    assert np.abs(found.details["pca"][:, 0]) == near(expected)
    symbols, seen = np.tile([1, 2, 3, 4], (4, 8)), {}
    data = interpret.Labelled(symbols, symbols // 3, (symbols - 1) % 2)
    found = interpret.state_chunks(plain.lm, data, layer="resid 2", clusters=2, restarts=1)
    plain.logits({}, torch.tensor(symbols), seen)
    assert found["spans"].details["states"] == near(seen["resid 2"].numpy())


def test_patching_and_its_estimates(plain):
    found = interpret.patching(plain.lm, TASK, layer="heads 2")
    for head, effect in enumerate(found["top parts"].details["effects"]):
        restored = plain.metric(plain.patch(f"head 2.{head}", plain.own), plain.twins)
        assert effect == near(plain.share(restored, slice(2)))
    restored = plain.metric(plain.patch("heads 2", plain.own, -1), plain.twins)
    assert found["last step"].score == near(plain.share(restored, slice(2, 4)))
    for steps, shares in ((0, [0.0]), (2, [0.25, 0.75])):
        found = interpret.attribution_patching(plain.lm, TASK, layers=["mlp 1"], steps=steps)
        share = [torch.tensor(each, requires_grad=True) for each in shares]
        values = [plain.metric(plain.patch("mlp 1", plain.other, share=each)) for each in share]
        slopes = torch.autograd.grad(torch.stack(values).mean(), share)
        assert found["agreement"].details["estimates"]["mlp 1"] == near(float(sum(slopes)))


def test_a_circuit_and_its_faithfulness(plain):
    def kept(layers):
        outside = [name for name in ("mlp 1", "mlp 2", "heads 2") if name not in layers]
        return plain.metric({name: lambda _, name=name: plain.other[name] for name in outside})

    found = interpret.faithfulness(
        plain.lm, TASK, ["mlp 2"], layers=["mlp 1", "mlp 2", "heads 2"], draws=1
    )
    assert found["kept"].score == near(plain.share(kept(["mlp 2"])))
    assert found["lost"].score == near(1 - plain.share(kept(["mlp 1", "heads 2"])))
    found = interpret.circuit(plain.lm, TASK, layers=["mlp 1", "mlp 2"], keep=0.99, draws=1)["kept"]
    members = [*found.details["components"], "heads 2"]
    assert found.score == near(plain.share(kept(members), slice(2, 4)))


def test_a_subspace_steering_and_a_graft(plain):
    lm, own = plain.lm, plain.own["resid 1"]
    found = interpret.das(lm, TASK, layers="resid 1", rank=2, steps=1, position=-2)["recovered"]
    basis, at = torch.tensor(found.details["basis"]["resid 1"]), torch.eye(own.shape[1])[:, :, None]
    swap = {"resid 1": lambda state: state + at[-2] * (own - state) @ basis @ basis.T}
    assert found.score == near(plain.share(plain.metric(swap, plain.twins), slice(2, 4)))

    coder = interpret.Autoencoder.fit(lm, CLEAN, layer="resid 1", features=4, active=2, steps=1)
    found = interpret.steer(lm, TASK, {"resid 1/3": [2, 0]}, autoencoders=coder, draws=1)["metric"]
    steered = plain.metric({"resid 1": lambda state: state + 2 * at[-2] * coder.directions()[3]})
    assert found.details["after"] == near(steered.numpy())
    logits = plain.logits({"resid 1": coder.reconstruct})[:, :-1]
    nats = float(torch.nn.functional.cross_entropy(logits.mT, plain.tokens[:, 1:]))
    assert coder.fidelity(lm, CLEAN)["loss"].details["bits"]["autoencoder"] == near(
        nats / np.log(2)
    )

    found = interpret.graft(lm, TASK, plain.other["resid 1"][:, -3:], layer="resid 1")["metric"]
    grafted = plain.metric(plain.patch("resid 1", plain.other, slice(-3, None)))
    assert found.details["graft"] == near(grafted.numpy())


def test_tracing(plain):
    lm, fact = plain.lm, interpret.Fact(TEMPLATE, "cat", " on")
    found = interpret.trace(lm, fact, samples=1, window=1, seed=0)
    table = lm.module.get_input_embeddings()(torch.arange(len(lm.tokenizer)))
    noise, (answer,) = torch.zeros_like(plain.own["embed"][:1]), lm.tokens(" on")
    noise[0, 2] = torch.tensor(np.random.default_rng(0).normal(0, 3 * float(table.std()), 16))
    own = {name: state[:1] for name, state in plain.own.items()}

    def log_probability(changes):
        return float(plain.logits(changes, plain.tokens[:1])[0, -1].log_softmax(-1)[answer])

    noisy = {"embed": lambda state: state + noise}
    clean, corrupted = log_probability({}), log_probability(noisy)
    for kind, place, step in (("mlp", "last subject token", 2), ("heads", "last token", -1)):
        for layer, share in enumerate(found[kind].details["map"][place]):
            restored = log_probability(noisy | plain.patch(f"{kind} {layer}", own, step))
            assert share * (clean - corrupted) == near(restored - corrupted)


def test_an_edit_changes_one_mlp_and_gives_the_new_answer(plain):
    lm, fact = plain.lm, interpret.Fact("the {}", "old cat", " on")
    edited = interpret.Editor(lm, layer=1, inputs=CLEAN, steps=8).edit(fact, " dog")
    before, after = lm.module.state_dict(), edited.module.state_dict()
    (name,) = [name for name in before if not torch.equal(before[name], after[name])]
    assert ".1.mlp." in name and torch.linalg.matrix_rank(after[name] - before[name], 1e-4) == 1
    # To a random model, the subject at another position is another subject.
    prompts = [opening + fact.prompt for opening in ("", "That is so. ", "He said yes. ")]

    def log_probability(model):
        outputs = (model.module(torch.tensor([lm.encode(prompt)])) for prompt in prompts)
        return np.mean([each.logits[0, -1].log_softmax(-1)[lm.tokens(" dog")] for each in outputs])

    assert log_probability(edited) > log_probability(lm) + 0.2


def test_an_edits_first_step_follows_the_gradient_through_the_whole_model(plain):
    lm, fact = plain.lm, interpret.Fact("the {} sat", "old cat", " on")
    edited = interpret.Editor(lm, layer=1, inputs=CLEAN, steps=1).edit(fact, " dog").module
    layers = plain.layers["mlp 1"].named_children()
    name, linear = [(name, each) for name, each in layers if hasattr(each, "weight")][-1]
    prompts = [opening + fact.prompt for opening in ("", "That is so. ", "He said yes. ")]
    rows, keys, streams = [torch.tensor([lm.encode(each)]) for each in prompts], [], []
    with linear.register_forward_pre_hook(lambda _, given: keys.append(given[0])):
        for tokens in (plain.tokens, *rows):
            plain.logits({"resid 1": lambda state: streams.append(state[0, -2]) or state}, tokens)
    usual, key = keys[0].flatten(0, 1), torch.stack([each[0, -2] for each in keys[1:]]).mean(0)
    moment = usual.T @ usual
    towards = torch.linalg.solve(moment + 0.01 * moment.diag().mean() * torch.eye(len(key)), key)
    reader, value = towards / (towards @ key), torch.zeros_like(streams[0]).requires_grad_()
    with linear.register_forward_hook(lambda _, a, out: out + (a[0] @ reader)[..., None] * value):
        said = [plain.logits({}, row)[0, -1].log_softmax(-1)[lm.tokens(" dog")] for row in rows]
    (slope,) = torch.autograd.grad(torch.stack(said).mean(), value)
    step = 0.3 * torch.stack(streams[1:]).norm(dim=1).median() / len(value) ** 0.5  # Adam's first
    path = next(path for path, each in lm.module.named_modules() if each is plain.layers["mlp 1"])
    change = edited.get_submodule(f"{path}.{name}")(usual) - linear(usual)
    expected = torch.outer(usual @ reader, step * slope.sign())
    assert change.numpy() == pytest.approx(expected.numpy(), rel=1e-2, abs=1e-4)


def test_taking_out_a_chunks_features(plain):
    symbols = np.tile([1, 2, 3, 4], (4, 8))
    data = interpret.Labelled(symbols, symbols // 3, (symbols - 1) % 2)
    found = interpret.sae(plain.lm, data, layer="resid 1", features=8, active=2, steps=1)
    coder, tokens = found["ablation"].details["autoencoder"], torch.tensor(symbols[2:])

    def bits(removal):
        logits = plain.logits({"resid 1": removal}, tokens)[:, :-1].mT
        return torch.nn.functional.cross_entropy(logits, tokens[:, 1:], reduction="none") / np.log(
            2
        )

    costs = []
    for chunk, own in found["ablation"].details["features"].items():
        lost = bits(lambda s, own=own: s - coder.encode(s)[..., own] @ coder.directions()[own])
        costs.append(float((lost - bits(lambda s: s))[tokens[:, 1:] == 2 * chunk + 2].mean()))
    assert len(costs) == 2 and max(map(abs, costs)) > 1e-3
    assert found["ablation"].score == near(np.mean(costs))


def test_attribution_and_influence(plain):
    lm, embedding = plain.lm, plain.lm.module.get_input_embeddings()
    found, places = interpret.attribution(lm, TASK, seed=0), torch.eye(plain.tokens.shape[1]) > 0
    drawn = np.random.default_rng(0).choice(plain.tokens.flatten(), (6, *plain.tokens.shape))
    occluded = [
        [plain.metric({}, torch.where(place, others, plain.tokens)) for place in places]
        for others in torch.tensor(drawn)
    ]
    drops = plain.clean.numpy() - np.array(occluded).mean(0)
    assert np.stack(found["occlusion"].details["credit"]) == near(drops.T)

    credit = found["gradient"].details["credit"]
    vectors, (nodes, weights) = embedding(plain.tokens), np.polynomial.legendre.leggauss(16)
    origin, slopes = vectors.mean((0, 1)), 0
    for node, weight in zip(nodes, weights, strict=True):
        point = (origin + (node + 1) / 2 * (vectors - origin)).requires_grad_()
        with embedding.register_forward_hook(lambda *_, point=point: point):
            slopes += weight / 2 * torch.autograd.grad(plain.metric({}).sum(), point)[0]
    assert np.stack(credit) == pytest.approx((slopes * (vectors - origin)).sum(-1), abs=2e-3)

    found = interpret.influence(lm, TASK, training=CORRUPTED, layers="mlp 1", top=1)
    mlp = plain.layers["mlp 1"].requires_grad_()
    logits, weights = plain.logits({}, plain.twins)[:, :-1], list(mlp.parameters())
    losses = torch.nn.functional.cross_entropy(logits.mT, plain.twins[:, 1:], reduction="none")
    windows, cases = torch.stack(
        [
            torch.cat([g.flatten() for g in torch.autograd.grad(loss, weights, retain_graph=True)])
            for loss in (*losses.mean(1), *-plain.metric({}))
        ]
    ).split(4)
    mlp.requires_grad_(False)
    fisher = windows.square().mean(0) + 0.1 * windows.square().mean()
    expected = cases / fisher @ windows.T / (windows.square() / fisher).sum(1).sqrt()
    assert found["top windows"].details["influence"] == pytest.approx(expected, rel=1e-3, abs=1e-3)
