"""Pretrained, on tiny random models: against whole forward passes, and from the command line."""

import copy
import pickle
import re
import string
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from interpret.tiny import save_model

import baselines
import hcm
from hcm import bench
from hcm.core import tracks

TEXT = "a\n B A D C E F the of"
ROOM = 64 - 3  # the tokens that these models take, less the heading's
RNG = np.random.default_rng(0)
TRAIN, TEST = ["".join(RNG.choice(list("xyz"), n)) for n in (30, 20)], "xyzzy" * 14


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    kinds = ("gpt2", "llama", "gemma3")
    return {kind: save_model(tmp_path_factory.mktemp(kind), kind, TEXT) for kind in kinds}


@pytest.fixture(scope="module")
def folder(folders):
    return folders["gpt2"]


def naive(model, lines, seq, window):
    """A whole pass for each symbol, on the text that the docs describe, with no cache."""
    module = transformers.AutoModelForCausalLM.from_pretrained(model.name)
    token = dict(zip("xyz\n", model._tokens, strict=True))
    heading = transformers.AutoTokenizer.from_pretrained(model.name).encode("Sequences:\n")
    rows, seen = [], ""
    for symbol in seq:
        with torch.no_grad():
            logits = module(torch.tensor([heading + [token[s] for s in lines + seen]])).logits[
                0, -1
            ]
        rows.append(logits[[token[s] for s in "xyz"]].softmax(-1).numpy())
        seen += symbol
        seen = seen[-(window // 3) :] if len(seen) == window else seen
    return np.array(rows)


@pytest.mark.parametrize("kind", ["gpt2", "llama", "gemma3"])
def test_the_cache_gives_the_numbers_of_whole_passes_past_the_contexts_length(folders, kind):
    model = baselines.Pretrained(name=folders[kind], window=20).fit(list(map(list, TRAIN)))
    lines = "".join(line + "\n" for line in TRAIN)[-(ROOM - 20) :]
    expected = naive(model, lines, TEST[:40], 20)
    assert model.predict_proba(list(TEST[:40])) == pytest.approx(expected, abs=1e-5)


def test_in_the_adaptive_track_it_keeps_all_that_fits(folder):
    model = baselines.Pretrained(name=folder, window=6).fit(list(TRAIN[1]))
    frozen, reader = model.surprisal(list(TEST)), tracks.reader(model, "adaptive")
    expected = naive(model, TRAIN[1] + "\n", TEST, ROOM - 21)
    assert reader.predict_proba(list(TEST)) == pytest.approx(expected, abs=1e-5)
    assert model.surprisal(list(TEST)) == pytest.approx(frozen, abs=1e-5)
    bits = {t: bench.score(model, list(TRAIN[1]), list(TEST), track=t) for t in tracks.TRACKS}
    assert bits["frozen"] == pytest.approx(frozen.mean()) and bits["adaptive"] != bits["frozen"]


def test_a_sample_is_that_of_drawing_one_symbol_at_a_time(folder):
    model = baselines.Pretrained(name=folder, window=20).fit(list(map(list, TRAIN)))
    sample, noise = model.sample(150, seed=3), np.random.default_rng(3).gumbel(size=(150, 3))
    drawn = np.argmax(np.log(model.predict_proba(sample)) + noise, axis=1)
    assert sample == [model.alphabet[i] for i in drawn] and len(set(sample)) == 3


def test_the_seed_gives_each_symbol_a_capital_of_its_own(tmp_path):
    folder = save_model(tmp_path, "gpt2", "a\n the 17 " + " ".join(string.ascii_letters))
    fitted = (baselines.Pretrained(name=folder, seed=seed).fit(list(TEST)) for seed in (0, 1))
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    first, second = (tokenizer.decode(model._tokens) for model in fitted)
    assert first != second and re.fullmatch(r"( [A-Z]){3}\n", first) and len(set(first)) == 5


def test_it_keeps_the_contract(folder):
    hcm.check_model(partial(baselines.Pretrained, name=folder))


def test_a_copy_holds_no_weights_and_predicts_alike(folder):
    model = baselines.Pretrained(name=folder).fit(list(TRAIN[0]))
    assert len(pickle.dumps(model)) < 2000
    assert copy.deepcopy(model).score(list(TEST)) == pytest.approx(model.score(list(TEST)))


def test_other_weights_in_the_folder_are_noticed(tmp_path):
    folder = save_model(tmp_path / "model", "gpt2", TEXT)
    baselines.Pretrained(name=folder).fit(list(TRAIN[0])).save(tmp_path / "saved.json")
    before = baselines.Pretrained.uses({"name": folder})
    save_model(folder, "gpt2", TEXT, prepare=lambda model, _: model.lm_head.weight.data.mul_(2))
    assert baselines.Pretrained.uses({"name": folder}) != before
    with pytest.raises(hcm.InputError, match="other weights"):
        hcm.load(tmp_path / "saved.json").surprisal(list(TEST))


def test_a_mistake_is_named(folder, tmp_path):
    with pytest.raises(hcm.InputError, match="tokens for an alphabet of 50"):
        baselines.Pretrained(name=folder).fit(list(range(50)))
    with pytest.raises(hcm.InputError, match="name must be"):
        baselines.Pretrained(name=None)
    config = transformers.MambaConfig(vocab_size=20, hidden_size=8, num_hidden_layers=1)
    transformers.MambaForCausalLM(config).save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(folder).save_pretrained(tmp_path)
    with pytest.raises(hcm.InputError, match="key-value cache in every layer"):
        baselines.Pretrained(name=tmp_path).fit(list(TRAIN[0]))


def test_the_experiment_gives_curves_beside_hcms(train, evaluate, results, folder):
    sizes = ["data.depth=3", "data.length=[20,40]", "data.graphs=1", "data.test_length=100"]
    options = ["experiment=in_context", *sizes, "study.kl_sample=40"]
    assert train(*options, "model=pretrained", f"model.name={folder}") == 0
    assert train(*options, "model=hcm") == 0 and evaluate() == 0
    table = pd.read_csv(results / "report/results.csv")
    assert table["model"].tolist() == ["hcm", "hcm", "pretrained", "pretrained"]
    assert np.isfinite(table[["kl", "kl_paper", "excess_bits"]]).all(axis=None)
    assert (results / "report/kl_paper_curves.png").exists()


def test_the_suite_says_that_it_is_not_on_equal_terms(run_experiment, folder, tmp_path):
    (path := tmp_path / "lines.txt").write_text("".join(f"{'xy' * n}zx\n" for n in range(2, 12)))
    suite = ("experiment=suite", "data=file", f"data.path={path}", "track=frozen")
    for model, is_said in (
        (["model=ngram"], False),
        (["model=pretrained", f"model.name={folder}"], True),
    ):
        report = run_experiment(*suite, "study.curves=null", *model)
        assert ("equal terms" in (report / "index.html").read_text(encoding="utf-8")) == is_said
