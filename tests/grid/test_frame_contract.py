"""What every model of frames promises."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import baselines
import hcm
from hcm.core.persistence import FORMAT, VERSION, from_document
from hcm.core.storage import seal, unseal
from hcm.training import SequenceDataModule, load_checkpoint
from hcm.training.run import train

FIXTURES = Path(__file__).parents[1] / "fixtures" / "grid"
MAKERS = {
    "batch": hcm.GridHCM,
    "online": hcm.OnlineGridHCM,
    "lstm": lambda: baselines.FrameLSTM(units=8, max_steps=120),
}


def data(seed=0, frames=400):
    """Two pixels that light up together at random, and a third that follows them."""
    on = np.random.default_rng(seed).random(frames) < 0.3
    x = np.zeros((frames, 2, 2), int)
    x[on, 0, 0], x[on, 0, 1], x[1:, 1, 1] = 1, -1, on[:-1]
    return x


@pytest.fixture(scope="module", params=MAKERS)
def model(request):
    return MAKERS[request.param]().fit(data())


def test_it_learns_within_and_across_frames(model):
    assert model.alphabet == (-1, 0, 1)
    assert (
        0.8 < model.surprisal(data(1)).mean() < 1.1
    )  # the entropy is 0.88; alone, pixels cost 2.6


def test_samples(model):
    x = model.sample(300, seed=0)
    assert x.shape == (300, 2, 2) and model.sample(0).shape == (0, 2, 2)
    assert np.array_equal(x, model.sample(300, seed=0))
    assert 0.2 < np.mean(x[:, 0, 0] == 1) < 0.4
    assert np.mean((x[:-1, 0, 0] == x[1:, 1, 1]) & (x[:-1, 0, 0] == -x[:-1, 0, 1])) > 0.9


def test_save_and_load(model, tmp_path):
    model.save(tmp_path / "model.json")
    loaded = hcm.load(tmp_path / "model.json")
    assert np.array_equal(loaded.surprisal(data(1)), model.surprisal(data(1)))
    assert loaded._document() == model._document()


@pytest.mark.parametrize("name", MAKERS)
def test_it_runs_through_the_trainer(name, tmp_path):
    model = MAKERS[name]()
    train(model, SequenceDataModule(data(), alphabet=[5]), checkpoint=tmp_path / "model.ckpt")
    expected = MAKERS[name]().fit(data(), alphabet=[5]).surprisal(data(1))
    assert np.array_equal(load_checkpoint(tmp_path / "model.ckpt").surprisal(data(1)), expected)


def test_the_lstm_is_a_distribution_and_carries_its_state():
    model = baselines.FrameLSTM(units=4, max_steps=10, window=2, batch_size=1).fit(data()[:, 1])
    arrays = np.array(list(itertools.product([0, 1], repeat=6))).reshape(-1, 3, 2)
    assert sum(2 ** -model.surprisal(x).sum() for x in arrays) == pytest.approx(1)
    in_blocks, model.window = model.surprisal(data(1)[:, 1]), 1000
    assert model.surprisal(data(1)[:, 1]) == pytest.approx(in_blocks, abs=1e-5)


def test_the_online_learner_goes_on_after_loading(tmp_path):
    hcm.OnlineGridHCM().fit(data()[:205]).save(tmp_path / "model.json")
    resumed = hcm.load(tmp_path / "model.json").partial_fit(data()[205:])
    assert resumed._document() == hcm.OnlineGridHCM().fit(data())._document()


@pytest.mark.parametrize("name", MAKERS)
def test_files_of_the_first_format_still_load(name):
    assert 0.8 < hcm.load(FIXTURES / f"{name}.json").surprisal(data(1)).mean() < 1.1


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([[0, 1], [1]], "ragged"),
        ([[0.0, 1.5]], r"1\.5 at frame 0, channel 1"),
        ([[0.0, 1.0], [np.nan, 0.0]], "NaN.*frame 1, channel 0"),
        ([["a", "b"]], "numbers"),
        ([1, 2, 3], r"x\[:, None\]"),
        (np.zeros((2, 3, 3, 3)), "colours"),
        (np.zeros((0, 3)), "no frames"),
        ([[2**40]], "within"),
        (np.arange(5000).reshape(50, 100), "5,000 different values"),
        (np.broadcast_to(0, (10**6, 100, 100)), "too many"),
    ],
)
def test_bad_data_is_refused_and_nothing_is_lost(model, bad, message):
    before = model._document()
    with pytest.raises(hcm.InputError, match=message):
        model.fit(bad)
    assert model._document() == before


def test_bad_questions(model):
    with pytest.raises(hcm.InputError, match="2 × 2 points, but these have 4"):
        model.surprisal(np.zeros((3, 4)))
    with pytest.raises(hcm.InputError, match="value 9"):
        model.surprisal(np.full((3, 2, 2), 9))
    with pytest.raises(hcm.InputError, match="not fitted"):
        type(model)().sample(3)


def leaves(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, dict | list):
            yield from leaves(child)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    st.sampled_from(["batch", "online"]),
    st.integers(0, 10_000),
    st.sampled_from([-1, 0, 1, 3, 70, 10**12, 0.5, None, "x", [], {}, [[0, 0], [0, 0]]]),
)
def test_a_damaged_file_with_a_true_checksum_is_refused_or_works(name, place, value):
    body = unseal(FORMAT, VERSION, json.loads((FIXTURES / f"{name}.json").read_text()), name)
    places = list(leaves(body))
    node, key = places[place % len(places)]
    node[key] = value
    try:
        model = from_document(seal(FORMAT, VERSION, body), "the file")
    except hcm.InputError as error:
        assert "the file" in str(error)
        return
    x = model.sample(40, seed=0)
    assert np.array_equal(model.render(model.parse(x), x.shape), x)
    assert np.isfinite(model.surprisal(x)).all()
