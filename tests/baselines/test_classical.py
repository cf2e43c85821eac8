"""What NGram, HMM, BPE and PARSER have in common."""

import inspect
import json
from pathlib import Path

import numpy as np
import pytest
import yaml

import baselines
import hcm
from baselines import BPE, HMM, PARSER, NGram
from hcm.core.storage import pack_array, seal

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests/fixtures/models/v1"
each_model = pytest.mark.parametrize("model_class", [NGram, HMM, BPE, PARSER])

AWKWARD = {
    "one symbol": ["a"],
    "two symbols": ["a", "b"],
    "50 symbols": list("ABCDABCABCDDABCD" * 4)[:50],
    "unequal sequences": [list("ABCDABCD"[:n]) for n in (1, 8, 0, 3, 1, 5) * 10],
    "only starts": [[1], [2], [1]],
    "repeats": ["a"] * 3000,
    "all different": list(range(1500)),
}


@each_model
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_data(model_class, name, tmp_path):
    model_class().fit(AWKWARD[name]).save(tmp_path / "model.json")
    model = baselines.load(tmp_path / "model.json")
    rows = model.predict_proba(model.sample(20, seed=0) + list(model.alphabet[::-1][:20]))
    assert rows.min() > 0
    assert rows.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("model_class", [NGram, HMM, BPE])
@pytest.mark.parametrize("graph", range(3))
def test_closes_most_of_the_gap_from_a_unigram_model_to_the_truth(model_class, graph):
    truth = hcm.Hierarchy.random(5, seed=graph)
    train, test = truth.sample(3000, seed=1), truth.sample(3000, seed=2)
    floor, bits, unigram = (
        model.fit(train, alphabet=truth.alphabet).surprisal(test).mean()
        for model in (truth, model_class(), NGram(order=1))
    )
    assert bits - floor < 0.25 * (unigram - floor)


@each_model
def test_config_lists_the_defaults(model_class):
    name = model_class.__name__
    config = yaml.safe_load((ROOT / f"conf/model/{name.lower()}.yaml").read_text())
    options = inspect.signature(model_class).parameters
    defaults = {key: option.default for key, option in options.items() if key != "seed"}
    assert config == {"_target_": f"baselines.{name}", **defaults}


@each_model
def test_bad_options_are_named(model_class):
    for option in inspect.signature(model_class).parameters:
        for value in (-1, "many"):
            with pytest.raises(hcm.InputError, match=option):
                model_class(**{option: value})


@each_model
def test_version_1_files_load(model_class):
    model = baselines.load(FIXTURES / f"{model_class.__name__}.json")
    assert type(model) is model_class
    assert model.surprisal("ABCDABCABCDDABCD").mean() < 1 < model.surprisal("DCBA").mean()


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("NGram", {"path": [0, 10**6]}),
        ("NGram", {"smoothing": [[0.5, 1]]}),
        ("HMM", {"start": pack_array(np.ones(1))}),
        ("PARSER", {"unread": [99]}),
    ],
)
def test_inconsistent_files_are_refused(name, change, tmp_path):
    body = json.loads((FIXTURES / f"{name}.json").read_text())
    kind, version, _ = (body.pop(key) for key in ("format", "version", "checksum"))
    body["state"] |= change
    (tmp_path / "model.json").write_text(json.dumps(seal(kind, version, body)))
    with pytest.raises(hcm.InputError, match="is damaged"):
        baselines.load(tmp_path / "model.json")
