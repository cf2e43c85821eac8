"""Each method for tasks must find the mechanism that was planted in a transformer."""

from itertools import permutations

import numpy as np
import pytest
import torch
from interpret.planted_transformer import (
    ANSWERS,
    ATTRIBUTE,
    CIRCUIT,
    FACTS,
    STRONG,
    VOTE,
    WEAK,
    WIDTH,
    Planted,
)

from hcm import interpret

MODEL = Planted()
TEMPLATES = [" the{} is", " the big{} is so", " the{} is so big"]
CASES = [(t, a, b) for t in TEMPLATES * 2 for a, b in permutations(range(4), 2)]
CLEAN, CORRUPTED = ([case[0].format([*FACTS][case[i]]) for case in CASES] for i in (1, 2))
OWN = np.array([ANSWERS[case[1]] for case in CASES])
AT_SUBJECT = [len(MODEL.encode(case[0].partition("{}")[0])) for case in CASES]
# The answer's logit is linear in the votes, so that effects can be worked out by hand.
TASK = interpret.Task(CLEAN, CORRUPTED, lambda logits, rows: logits[range(len(rows)), OWN[rows]])
LIKELY = interpret.Task(CLEAN, CORRUPTED, interpret.log_probability(OWN))
BOTH = STRONG + WEAK
TOTAL = {"mlp 0": -BOTH, "head 1.0": -STRONG, "head 2.1": -WEAK, "mlp 2": -STRONG}
KNOWN = [
    interpret.Fact(" the {} is so", subject.strip(), answer, [" the big {} is"])
    for subject, answer in FACTS.items()
]


def nonzero(values):
    scores = {name: getattr(each, "score", each) for name, each in values.items()}
    return pytest.approx({name: s for name, s in scores.items() if abs(s) > 1e-4}, abs=1e-4)


@pytest.fixture(scope="module")
def coder():
    options = {"features": 16, "active": 1, "steps": 200, "learning_rate": 0.01}
    return interpret.Autoencoder.fit(MODEL, CLEAN, layer="mlp 0", **options)


def feature_of(coder, subject):
    state = interpret.activations(MODEL, [subject], layer="mlp 0")[0][0]
    return int(coder.encode(state).argmax())


def test_behaviour():
    found = interpret.behaviour(MODEL, TASK)
    assert found["metric"].score == pytest.approx(BOTH) and found["preference"].score == 1
    assert found["metric"].controls["corrupted"] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, TOTAL),
        ({"restore": True}, {name: -effect for name, effect in TOTAL.items()}),
        ({"path": "direct"}, {"head 2.1": -WEAK, "mlp 2": -STRONG}),
        ({"path": "indirect"}, {"mlp 0": -BOTH, "head 1.0": -STRONG}),
        ({"through": "head 2.1"}, {"mlp 0": -WEAK}),
        ({"through": "mlp 2"}, {"head 1.0": -STRONG}),  # mlp 0 reaches it only by that head
        ({"position": AT_SUBJECT}, {"mlp 0": -BOTH}),
        ({"position": -1}, {name: TOTAL[name] for name in CIRCUIT[1:]}),
    ],
)
def test_effects_by_path_and_position(options, expected):
    assert nonzero(interpret.effects(MODEL, TASK, control=False, **options)) == expected


def test_a_change_in_a_random_direction_does_less():
    found = interpret.effects(MODEL, TASK, ["mlp 0", "mlp 2"])
    assert all(abs(f.controls["random direction"]) < abs(f.score) / 2 for f in found.values())


def test_one_gradient_misses_a_saturated_path_that_integrated_gradients_find():
    plain, integrated = (
        interpret.attribution_patching(MODEL, TASK, layers=["embed", "heads 1", "heads 2"], steps=n)
        for n in (0, 6)
    )
    exact = {"embed": -BOTH, "head 1.0": -STRONG, "head 2.1": -WEAK}
    assert nonzero(plain["agreement"].details["exact"]) == exact
    assert nonzero(plain["agreement"].details["estimates"]) == {k: exact[k] for k in CIRCUIT[1:3]}
    assert nonzero(integrated["agreement"].details["estimates"]) == exact
    assert plain["agreement"].score < 0.6 and integrated["agreement"].score > 0.999
    assert integrated["agreement"].controls["size of change"] < 0.5


def test_the_circuit_is_the_planted_one_both_ways():
    found = interpret.circuit(MODEL, TASK, keep=0.95)
    assert found["kept"].details["components"] == CIRCUIT
    assert (found["kept"].score, found["lost"].score) == pytest.approx((1, 1))
    assert found["kept"].controls["random parts"] < 0.8


def test_half_a_circuit_is_necessary_but_not_sufficient():
    found = interpret.faithfulness(MODEL, TASK, ["head 1.0", "head 2.1"])
    assert (found["kept"].score, found["lost"].score) == pytest.approx((0, 1), abs=1e-5)
    weak = interpret.faithfulness(MODEL, TASK, ["mlp 0", "head 2.1"])["kept"]
    assert weak.score == pytest.approx(WEAK / BOTH)


def test_a_metric_that_the_corruption_raises_gives_the_same_circuit():
    task = interpret.Task(CLEAN, CORRUPTED, lambda *batch: -TASK.metric(*batch))
    assert interpret.circuit(MODEL, task, keep=0.95)["kept"].details["components"] == CIRCUIT


def test_the_methods_for_chunks_take_a_task():
    assert interpret.patching(MODEL, TASK, layer="heads 1")["top parts"].details["parts"] == [0]
    for found in interpret.attribution(MODEL, TASK, count=24).values():
        assert found.score > 0.7 and found.controls["random positions"] < 0.34
    assert interpret.attention(MODEL, TASK)["head 1.0"].score == pytest.approx(1)
    assert nonzero(interpret.lens(MODEL, TASK)) == {"resid 2": BOTH}
    fetched, absent = (
        interpret.probe(MODEL, TASK, layer=layer, labels=OWN)[layer]
        for layer in ("resid 1", "mlp 0")
    )
    assert fetched.score == 1 and max(absent.score, fetched.controls["shuffled labels"]) < 0.6


def test_das_finds_the_units_of_the_attribute():
    options = {"rank": 3, "steps": 60}
    found = interpret.das(MODEL, TASK, layers="resid 0", position=AT_SUBJECT, **options)[
        "recovered"
    ]
    assert found.score == pytest.approx(1, abs=0.1) and found.controls["random subspace"] < 0.4
    assert np.square(found.details["basis"]["resid 0"][ATTRIBUTE]).sum() > 1
    unused = interpret.das(MODEL, TASK, layers="heads 0", **options)["recovered"]
    assert unused.score == pytest.approx(0, abs=1e-5)


def test_an_autoencoder_has_a_feature_for_each_attribute(coder):
    features = [feature_of(coder, subject) for subject in FACTS]
    examples = coder.top_examples(MODEL, CLEAN, features, top=3)
    assert [{e.tokens[-1] for e in examples[f]} for f in features] == [{s} for s in FACTS]
    stated = [text + [*FACTS.values()][case[1]] for text, case in zip(CLEAN, CASES, strict=True)]
    for found in coder.fidelity(MODEL, stated).values():
        assert found.score > 0.95
    assert coder.fidelity(MODEL, stated)["variance"].controls["random features"] < 0.5


def test_a_circuit_of_features(coder):
    found = interpret.circuit(MODEL, TASK, autoencoders=coder, keep=0.95)
    wanted = {f"mlp 0/{feature_of(coder, subject)}" for subject in FACTS}
    assert set(found["kept"].details["components"]) == wanted
    assert found["lost"].score > 0.95 and found["kept"].controls["no parts"] < 0.05


def test_steering_by_a_feature_gives_its_answer(coder):
    task = interpret.Task([" the ant"] * 2, None, lambda logits, _: logits[:, ANSWERS[1]])
    state = interpret.activations(MODEL, [" bee"], layer="mlp 0")[0][0]
    amounts = {f"mlp 0/{feature_of(coder, ' bee')}": float(coder.encode(state).max())}
    found = interpret.steer(MODEL, task, amounts, autoencoders=coder)["metric"]
    assert found.score == pytest.approx(BOTH, rel=0.1) and max(found.controls.values()) < BOTH / 2


def test_a_graft_drives_the_output_from_its_own_step():
    states = np.zeros((len(CASES), 2, WIDTH), dtype=np.float32)
    states[range(len(CASES)), 1, [VOTE.start + case[1] for case in CASES]] = 5
    task = interpret.Task(CORRUPTED, None, TASK.metric)
    found = interpret.graft(MODEL, task, states, layer="resid 2")["metric"]
    assert found.score == found.controls["last state alone"] == 5
    assert found.controls["no graft"] < 1e-5 and found.controls["shuffled grafts"] < 2.5
    assert (
        interpret.graft(MODEL, task, states[:, ::-1].copy(), layer="resid 2")["metric"].score == 0
    )


def test_tracing_finds_the_mlp_that_recalls_and_the_head_that_fetches():
    found = interpret.trace(MODEL, KNOWN, noise=10, samples=8, window=1)
    assert found["mlp"].details["layer"] == 0 and found["mlp"].score == pytest.approx(1)
    assert found["mlp"].controls["last token"] == pytest.approx(0, abs=1e-5)
    assert found["mlp"].controls["other layers"] == pytest.approx(0, abs=1e-5)
    assert found["heads"].details["layer"] == 1 and found["heads"].score > 0.7


def test_an_edit_rewrites_one_fact_of_a_copy_by_rank_one():
    editor, ant = interpret.Editor(MODEL, layer=0, inputs=CLEAN, steps=60), KNOWN[0]
    found = editor.score(ant, " blue", unrelated=KNOWN[1:])
    assert [found[name].score for name in ("rewritten", "paraphrases", "unrelated")] == [1, 1, 1]
    assert found["rewritten"].controls["no edit"] == found["paraphrases"].controls["no edit"] == 0
    after, before = (model.module.state_dict() for model in (editor.edit(ant, " blue"), Planted()))
    ranks = {name: int(torch.linalg.matrix_rank(after[name] - before[name])) for name in after}
    assert nonzero(ranks) == {"blocks.0.mlp.2.weight": 1}
    assert all(map(torch.equal, MODEL.module.state_dict().values(), before.values()))


def test_influence_in_one_layer_finds_the_statements_about_the_subject():
    training = [f" the big{subject}{answer}" for subject, answer in FACTS.items()]
    found, idle = (
        interpret.influence(MODEL, LIKELY, training=training, layers=layer, top=1, count=12)
        for layer in ("mlp 0", "blocks.1.mlp.0")
    )
    assert found["top windows"].score == 1
    assert found["top windows"].controls["random windows"] == 0.25
    assert not idle["top windows"].details["influence"].any()
