"""The four experiments from end to end, on tiny models that are made here."""

import numpy as np
import pandas as pd
import pytest
import torch
from interpret.tiny import llama_tokenizer, save_model, tokenizer_of

from hcm import interpret
from hcm.studies.networks.facts import candidates, counterfactual
from hcm.studies.networks.garden_path.sentences import STRUCTURES, VERBS, sentences
from hcm.studies.networks.greater_than.prompts import CENTURIES, NOUNS, Prompt, Prompts
from hcm.studies.networks.lm_chunks import units

YEARS = " ".join(Prompt("war", c, y).text() for c in CENTURIES for y in range(1, 100)) + " 1700 "
YEARS += " ".join(NOUNS)
PHRASES = [
    "the white whale",
    "in the <b>sea</b>",
    "a ship",
    "in 1851",
    "=SUM of men",
    "and",
    "sails",
]
PROSE = " ".join(np.random.default_rng(0).choice(PHRASES, 700))


@pytest.fixture
def text(tmp_path):
    (tmp_path / "text.txt").write_text(PROSE)
    return f"study.text={tmp_path / 'text.txt'}"


def table(report, name):
    frame = pd.read_csv(report / f"{name}.csv")
    assert {"method", "component", "score", "control"} <= set(frame)
    assert frame["score"].notna().all() and frame["control"].notna().all()
    return frame


def test_greater_than(run_experiment, tmp_path):
    model = save_model(tmp_path / "model", "gpt2", YEARS)
    sizes = ["study.prompts=8", "study.patched=3", "study.das_steps=2"]
    report = run_experiment("experiment=greater_than", f"model.name={model}", *sizes)
    frame = table(report, "greater_than")
    methods = "behaviour attribution patching path_patching attribution_patching circuit attention"
    assert {*methods.split(), "lens", "pca", "probe", "das"} <= set(frame["method"])
    exact = frame[frame["method"] == "patching"].set_index("component")["score"]
    assert {"mlp 2", "head 2.1"} <= set(exact.index) and len(exact) == 9
    beside = frame[
        (frame["method"] == "attribution_patching") & frame["component"].isin(exact.index)
    ]
    assert beside.set_index("component")["control"].to_dict() == exact.to_dict()


def test_the_years_that_count_as_later(tmp_path):
    model = interpret.LanguageModel(save_model(tmp_path, "gpt2", YEARS))
    prompts = Prompts(model, 0)
    task, endings = prompts.task([Prompt("war", 17, 32)] * 2), model.tokens(["32", "33"])
    assert task.corrupted[0] == "The war lasted from the year 1701 to the year 17"
    assert model.decode(model.encode(task.clean[0]))[prompts.position] == "32"
    certain = 100 * torch.eye(len(model.tokenizer))[endings]
    assert task.metric(certain, np.arange(2)).tolist() == [-1, 1]
    fitting, scoring = np.split(np.array(prompts.with_held_out_years(60))[:, [0, 2]], 2)
    assert not set(fitting.ravel()) & set(scoring.ravel())


def test_garden_path(run_experiment, results, tmp_path, text):
    known = " ".join(" ".join(sentences(name, verb)) for name in STRUCTURES for verb in VERBS)
    starts = ".".join(sentence for name in STRUCTURES for sentence in sentences(name, "other"))
    model = save_model(tmp_path / "model", "gpt_neox", f"{PROSE} {known} was,.{starts}")
    sizes = "study.tokens=1024 study.layers=[1] study.features=12 study.active=3 study.steps=20"
    options = [f"model.name={model}", text, *sizes.split(), "study.steered=3"]
    report = run_experiment("experiment=garden_path", *options)
    methods = {"behaviour", "sae", "attribution_patching", "circuit", "steering"}
    assert set(table(report, "garden_path")["method"]) == methods
    (saved,) = (results / "autoencoders").iterdir()
    assert interpret.Autoencoder.load(saved).layer == "resid 1"
    page = (report / "index.html").read_text()
    assert "model-written" in page and "<b>sea" not in page and "&lt;" in page


@pytest.mark.parametrize("structure", STRUCTURES)
def test_no_verb_of_the_held_out_sentences_is_used_to_choose_features(structure):
    verbs = [next(w for w in line.split() if "/" in w).split("/") for line in STRUCTURES[structure]]
    assert np.shape(verbs) == (24, 3) and not set(np.ravel(verbs[:12])) & set(np.ravel(verbs[12:]))


def test_facts(run_experiment, tmp_path, text):
    facts = candidates()

    def teach(model, tokenizer):
        optimizer = torch.optim.Adam(model.parameters(), 0.02)
        rows = [tokenizer.encode(fact.prompt + fact.answer) for fact in facts[:15:5]]
        for _ in range(40):
            optimizer.zero_grad()
            logits = model(torch.tensor(rows)[:, :-1]).logits[:, -1]
            torch.nn.functional.cross_entropy(logits, torch.tensor(rows)[:, -1]).backward()
            optimizer.step()

    known = ".".join(p + fact.answer for fact in facts for p in [fact.prompt, *fact.rephrased])
    model = save_model(tmp_path / "model", "gpt2", f"{PROSE} {known}", prepare=teach)
    sizes = ["study.facts=3", "study.tokens=256"]
    frame = table(run_experiment("experiment=facts", f"model.name={model}", text, *sizes), "facts")
    assert set(frame["method"]) == {"behaviour", "tracing", "editing", "influence"}
    unedited = frame[frame["control_name"] == "no edit"].set_index("measure")["control"]
    assert (unedited["rewritten"], unedited["unrelated"]) == (0, 1)  # only known facts are used
    assert all(counterfactual(fact).answer != fact.answer for fact in facts)


@pytest.mark.parametrize("kind", ["gpt_neox", "llama"])
def test_lm_chunks(run_experiment, tmp_path, text, kind):
    tokenizer = llama_tokenizer if kind == "llama" else tokenizer_of
    model = save_model(tmp_path / "model", kind, PROSE + " " + PROSE, tokenizer_of=tokenizer)
    sizes = ["study.tokens=2048", "study.clusters=24", "study.grafts=4", "study.layer=0"]
    report = run_experiment("experiment=lm_chunks", f"model.name={model}", text, *sizes)
    frame = table(report, "lm_chunks").set_index(["measure", "control_name"])
    assert frame.loc[("new text covered", "tokens alone"), "control"] > 0.8
    assert frame.loc[("new text covered", "shuffled states"), "control"] < 0.1
    assert ("bits gained", "untrained model") in frame.index
    assert set(frame["model"]) == set(frame["variant"]) == {str(model)}
    page = (report / "index.html").read_text()
    assert "<b>sea" not in page and " white" in page  # tokens keep their spaces


def test_weights_may_be_larger_than_a_data_file(train, tmp_path, monkeypatch):
    model = save_model(tmp_path / "model", "gpt2", YEARS)
    monkeypatch.setattr("hcm.data.files.text.read_bytes", lambda _: pytest.fail("read as data"))
    assert train("experiment=greater_than", f"model.name={model}", "study.stages=behaviour") == 0


def test_words_and_phrases():
    tokens = [".", " The", " har", "poon", "eer", " of", " the", " ship", ",", " said", " he", "."]
    offsets = units.word_offsets(tokens)
    assert units.spans((offsets == 0)[None]) == {(0, 2, 5)}
    phrases = units.spans(units.phrase_starts(tokens, offsets)[None])
    assert phrases == {(0, 1, 5), (0, 5, 8)}
    assert units.f_score(units.spans(units.chunk_starts([[1, 4, 2, 2, 3]])), phrases) == 0.4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["experiment=greater_than", "model=hcm"], "needs a language model"),
        (["experiment=greater_than", "study.stages=[lense]"], "study.stages must be one of"),
        (["experiment=lm_chunks", "study.text=absent.txt"], "absent.txt"),
    ],
)
def test_a_mistake_is_named(train, capfd, options, message):
    assert train(*options) == 1
    assert message in capfd.readouterr().err
