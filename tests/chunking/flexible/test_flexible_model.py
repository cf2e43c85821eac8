"""FlexibleHCM's contract, predictions and files."""

import copy
import json
import pickle
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import hcm
from hcm.chunking.flexible.estimate import Estimate
from hcm.chunking.flexible.experts import loosened
from hcm.chunking.flexible.search import search
from hcm.core.alphabet import Corpus
from hcm.core.persistence import FORMAT, VERSION, from_document, to_document
from hcm.core.storage import pack_array, seal, unpack_array, unseal
from hcm.data.generators.planted import PlantedData

FIXTURES = Path(__file__).parents[2] / "fixtures" / "flexible"
NOISY = {"k": 3, "alphabet": 8, "sub": 0.1, "ins": 0.05, "dele": 0.05, "repeats": 1}


@pytest.fixture(scope="module")
def split():
    return PlantedData(n=1500, test_length=1500, **NOISY).split({"graph": 0}, seed=0)


@pytest.fixture(scope="module")
def model(split):
    return hcm.FlexibleHCM(memory=False).fit(split.train)


@pytest.mark.parametrize("context", [True, False])
def test_it_keeps_the_contract(context):
    hcm.check_model(partial(hcm.FlexibleHCM, context=context))


def test_templates_predict_noisy_data_better_than_exact_chunks(model, split):
    exact = hcm.CompressiveHCM(memory=False).fit(split.train)
    assert -model.score(split.test) < -0.97 * exact.score(split.test)


def test_without_chunks_it_is_the_control(split):
    ours, control = (
        each(max_length=1).fit(split.train) for each in (hcm.FlexibleHCM, hcm.CompressiveHCM)
    )
    assert ours.score(split.test) == control.score(split.test)


def test_the_chunks_do_not_depend_on_how_it_predicts(model, split):
    assert hcm.FlexibleHCM(context=False).fit(split.train).chunks == model.chunks


@pytest.mark.parametrize("alphabet", [None, range(11)], ids=["all common", "some rare"])
def test_rows_are_distributions_that_give_the_surprisal(split, alphabet):
    model, seq = hcm.FlexibleHCM(context=False).fit(split.train, alphabet=alphabet), split.test[0]
    rows = model.predict_proba(seq)
    assert rows.sum(axis=1) == pytest.approx(1, abs=1e-9)
    assert -np.log2(rows[np.arange(len(seq)), seq]) == pytest.approx(model.surprisal(seq))


def test_a_sequence_is_scored_alike_alone_and_among_others(model, split):
    assert model.surprisal(split.test[:3])[1] == pytest.approx(model.surprisal(split.test[1]))


def test_a_sample_inverts_the_predictions(model):
    sample, draws = model.sample(200, seed=3), np.random.default_rng(3).random(200)
    assert sample == (model.predict_proba(sample).cumsum(axis=1) < draws[:, None]).sum(1).tolist()


def test_a_pickled_model_is_the_same_and_holds_no_training_text(model, split):
    twin = pickle.loads(pickled := pickle.dumps(model))
    assert np.array(split.train[0], dtype=np.int32).tobytes() not in pickled
    assert twin.score(split.test) == model.score(split.test)
    assert twin.segment(split.test) == model.segment(split.test)


def test_a_file_holds_no_form_that_was_seen_once():
    lines = [list("abcdefghij")] * 40 + [list("abcdXfghij")] * 2 + [list("abYdefgZij")]
    model = hcm.FlexibleHCM(context=False).fit(lines)
    assert model.chunks[-1].forms[tuple("abYdefgZij")] == 1
    loaded = from_document(to_document(model), "the file").chunks[-1]
    assert loaded.forms == {tuple("abcdefghij"): 40, tuple("abcdXfghij"): 2}
    assert loaded.count == 43


def test_a_file_does_not_tell_the_order_of_a_line_that_occurs_once():
    rng = np.random.default_rng(0)
    usual = [list("".join(rng.choice(["abcde", "fghij", "klm"], 6))) for _ in range(30)]
    secrets = [list("ABCDEFGHIJKL"), list("AKJIHGFEDCBL")]
    first, second = (to_document(hcm.FlexibleHCM(context=False).fit([*usual, s])) for s in secrets)
    for document in (first, second):  # sums in another order round differently
        del document["checksum"], document["state"]["predictor"]["counts"]["state"]["chunks"]
    assert first == second


def test_among_copies_no_step_of_an_odd_line_is_kept():
    copies = [list("abcdefghijklmnop"), list("ijklmnop"), list("abcdefgh")] * 20
    corpus = Corpus.of([*copies, list("abndefgh"), list("phdlb")])
    alignment, _ = search(corpus.text, 17, 256)
    code, place = corpus.alphabet.codes, alignment.place[2]  # where c is usual, and n came once
    assert Estimate(alignment, 17).symbols.counts[place, code["n"]] == 1
    assert Estimate(alignment, 17, to_keep=True).symbols.counts[place, code["n"]] == 0

    # In the loosened model, p is no likelier to lead to h than to d, which came later in the line.
    states = loosened(alignment, 17).follows[len(alignment.repeats) :, len(alignment.repeats) :]
    assert states[code["p"], code["h"]] == pytest.approx(states[code["p"], code["d"]], rel=0.5)


@pytest.mark.parametrize("name", ["words", "phrases"])
def test_stored_models_do_as_they_did(name):
    model = hcm.load(FIXTURES / f"{name}_v1.json")
    expected = json.loads((FIXTURES / "expected.json").read_text())[name]
    seq = expected["sequence"]
    assert model.surprisal(seq) == pytest.approx(expected["bits"], abs=1e-4)
    assert [chunk.pattern for chunk in model.parse(seq)] == expected["parse"]
    assert ["".join(unit) for unit in model.segment(seq)] == expected["segment"]


def stored(name):
    return unseal(FORMAT, VERSION, json.loads((FIXTURES / f"{name}_v1.json").read_text()), "it")


def test_a_newer_state_asks_for_an_upgrade():
    body = stored("phrases")
    body["state"]["version"] += 1
    with pytest.raises(hcm.InputError, match="upgrade"):
        from_document(seal(FORMAT, VERSION, body), "the file")


def numbers(node, path=()):
    """The path to each number and packed array, except those of an inner model."""
    if isinstance(node, int | float) or (isinstance(node, dict) and "base64" in node):
        yield path
    elif isinstance(node, list):
        yield from numbers(node[-1], (*path, -1)) if node else ()
    elif isinstance(node, dict) and "settings" not in node:
        for key in node:
            yield from numbers(node[key], (*path, key))


@pytest.mark.parametrize("name", ["words", "phrases"])
def test_an_edited_file_is_refused_or_works(name):
    original, refused = stored(name), 0
    seq = original["alphabet"] * 2
    for path in numbers(original["state"], ("state",)):
        for value in (-3, 0, 70, "shorter"):
            node = body = copy.deepcopy(original)
            for key in path[:-1]:
                node = node[key]
            if isinstance(node[path[-1]], dict):
                array = unpack_array(node[path[-1]])
                if value != "shorter":
                    array.reshape(-1)[-1:] = value
                value = pack_array(array[:-1] if value == "shorter" else array)
            node[path[-1]] = value
            try:
                model = from_document(seal(FORMAT, VERSION, body), "the file")
            except hcm.InputError:
                refused += 1
                continue
            rows = model.predict_proba(seq)
            assert rows.min() > 0 and rows.sum(axis=1) == pytest.approx(1), path
            assert sum(map(len, model.parse(seq))) == sum(map(len, model.segment(seq))) == len(seq)
    assert refused > 50
