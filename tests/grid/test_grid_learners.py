"""What the grid learners find, and what they must not find."""

import itertools

import numpy as np
import pytest

from hcm import GridChunk, GridHCM, InputError, OnlineGridHCM
from hcm.data.generators.image_hierarchy import ImageHierarchy

both = pytest.mark.parametrize("learner", [GridHCM, OnlineGridHCM])


def still(image):
    return GridChunk(tuple((0, int(r), int(c), 1) for r, c in np.argwhere(image)))


def wholes(model):
    return {chunk.cells for chunk in model.chunks if len(chunk) > 1}


def planted(cells, *, frames=1500, channels=8, seed=0, noise=0.05):
    rng = np.random.default_rng(seed)
    x = rng.choice([0, 3], (frames, channels), p=[1 - noise, noise])
    for t in np.flatnonzero(rng.random(frames - 8) < 0.08):
        for dt, channel, value in cells:
            x[t + dt, channel] = value
    return x


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("make", [ImageHierarchy.paper, ImageHierarchy.random])
def test_every_frequent_image_is_a_chunk_and_none_spans_time(make, seed):
    truth = make(seed=seed)
    drawn = truth.draw(2000, seed=seed + 100)
    chunks = GridHCM().fit(truth.images[drawn]).chunks
    frequent = np.flatnonzero(np.bincount(drawn)[1:] >= 20) + 1
    assert {still(truth.images[i]) for i in frequent} <= set(chunks)
    assert {chunk.duration for chunk in chunks} == {1}


def test_an_image_whose_parts_avoid_each_other_is_still_a_chunk():
    truth = ImageHierarchy.paper(seed=0)
    weights = {"A": 0.25, "D": 0.25, "AD": 0.02, "C": 0.2, "E": 0.2, "empty": 0.08}
    truth = truth._replace(probabilities=np.array([weights.get(n, 0) for n in truth.names]))
    x, image = truth.images[truth.draw(2000, seed=0)], still(truth.images[truth.names.index("AD")])
    assert image in GridHCM().fit(x).chunks
    assert image not in GridHCM(compressive=False).fit(x).chunks


@both
def test_signed_values_and_lags(learner):
    cells = ((0, 0, -1), (0, 7, 2), (1, 3, -2), (2, 5, 1))
    model = learner().fit(planted(cells))
    assert max(model.chunks, key=len).cells == cells


@both
def test_reach(learner):
    far, late = ((0, 0, 1), (0, 3, 1)), ((0, 0, 1), (3, 1, 1))
    assert wholes(learner(radius=2).fit(planted(far))) == set()
    assert wholes(learner(radius=3).fit(planted(far))) == {far}
    assert wholes(learner(max_lag=2).fit(planted(late))) == set()
    assert wholes(learner(max_lag=3).fit(planted(late))) == {late}
    assert wholes(learner(max_lag=3, max_duration=3).fit(planted(late))) == set()


@both
@pytest.mark.parametrize("shape", [(2,), (3,), (30,), (6, 6)])
def test_noise_has_no_chunks(learner, shape):
    x = np.random.default_rng(0).integers(-1, 3, (2000, *shape))
    assert wholes(learner().fit(x)) == set()


def test_the_uncorrected_test_finds_chunks_in_noise():
    x = np.random.default_rng(0).integers(-1, 2, (300, 30))
    assert len(wholes(GridHCM(correction=None, compressive=False).fit(x))) > 20


@both
def test_independent_objects_stay_apart(learner):
    on = np.random.default_rng(0).random((2000, 3)) < 0.4
    pairs = {((0, i, 1), (0, i + 1, 1)) for i in (0, 2, 4)}
    assert wholes(learner().fit(np.repeat(on, 2, axis=1))) == pairs


@both
def test_a_chunk_is_the_union_of_its_parts(learner):
    loop = np.random.default_rng(0).integers(3, size=(5, 4, 4))
    model = learner().fit(np.tile(loop, (150, 1, 1)))
    assert max(chunk.duration for chunk in model.chunks) > 1
    for chunk in (chunk for chunk in model.chunks if chunk.parts):
        placed = zip(chunk.parts, chunk.lags, strict=True)
        cells = [(dt + lag, *rest) for part, lag in placed for dt, *rest in part.cells]
        assert tuple(sorted(cells)) == chunk.cells
        assert chunk.cells[0][0] == 0
    assert set(model.to_networkx().predecessors(chunk.cells)) == {p.cells for p in chunk.parts}


@both
def test_the_code_is_valid(learner):
    """Kraft's inequality, over every array of 3 frames of 2 channels and 3 values."""
    model = learner().fit(planted(((0, 0, 1), (1, 1, 1)), channels=2), alphabet=[0, 1, 3])
    assert wholes(model)
    arrays = np.array(list(itertools.product([0, 1, 3], repeat=6))).reshape(-1, 3, 2)
    assert 0.95 < sum(2 ** -model.surprisal(x).sum() for x in arrays) <= 1


def test_the_code_is_near_the_entropy_and_samples_are_like_the_data():
    truth = ImageHierarchy.paper(seed=3)
    model, drawn = GridHCM().fit(truth.images[truth.draw(2000, seed=0)]), truth.draw(2000, seed=1)
    excess = model.surprisal(truth.images[drawn]) + np.log2(truth.probabilities[drawn])
    assert 0 < excess.mean() < 0.1
    shares = (model.sample(4000, seed=0)[:, None] == truth.images).all(axis=(2, 3)).mean(axis=0)
    assert shares == pytest.approx(truth.probabilities, abs=0.03)


@both
def test_another_empty_value_and_unseen_cells(learner):
    model = learner(empty=-1).fit(planted(((0, 0, 1), (0, 1, 1))) - 1)
    assert wholes(model) == {((0, 0, 0), (0, 1, 0))}
    x = np.array([[0, 0, -1, -1, 99, -1, -1, -1]])
    assert [(len(chunk), chunk.count > 0) for _, chunk in model.parse(x)] == [(2, True), (1, False)]
    assert np.array_equal(model.render(model.parse(x), x.shape), x)
    with pytest.raises(InputError, match="outside"):
        model.render(model.parse(x), (1, 3))


@both
def test_max_chunks(learner):
    x = np.repeat(np.random.default_rng(0).random((1000, 1)) < 0.4, 10, axis=1)
    assert len(learner(max_chunks=13).fit(x).chunks) == 13


@both
@pytest.mark.parametrize(
    "x",
    [
        np.zeros((100, 3, 3), int),
        np.ones((1, 1), int),
        np.ones((20_000, 2), int),
        np.arange(4000).reshape(500, 8),
        np.arange(6000).reshape(-1, 1) % 300,
    ],
    ids=["empty", "one cell", "constant", "all different", "long period"],
)
def test_hard_inputs(learner, x):
    model = learner().fit(x)
    assert np.array_equal(model.render(model.parse(x), x.shape), x)
    assert np.isfinite(model.surprisal(x)).all()
    assert model.sample(3, seed=0).shape == (3, *x.shape[1:])


@both
def test_too_many_pairs_are_refused(learner):
    x = np.random.default_rng(0).integers(1, 3, (40, 20_000))
    with pytest.raises(InputError, match="smaller radius"):
        learner().fit(x)


def test_online_results_do_not_depend_on_the_cuts():
    x = planted(((0, 0, -1), (0, 7, 2), (1, 3, -2)), frames=600)
    cut = OnlineGridHCM()
    for piece in np.split(x, [0, 1, 2, 31, 32, 100, 101, 417]):
        cut.partial_fit(piece)
        assert not len(piece) or cut.parse(piece) is not None  # looking must not disturb it
    assert wholes(cut)
    assert cut._document() == OnlineGridHCM().fit(x)._document()


def test_online_counts_every_cell_once_without_decay():
    x = planted(((0, 0, -1), (0, 7, 2)), frames=1001)
    model = OnlineGridHCM(decay=1).fit(x)
    assert wholes(model)
    assert sum(len(c) * c.count for c in model.chunks) == pytest.approx(np.count_nonzero(x))


def test_online_forgets():
    old, new = ((0, 0, 1), (0, 1, 1)), ((0, 2, 1), (1, 3, 1))
    fading, lasting = OnlineGridHCM(decay=0.995), OnlineGridHCM(decay=1)
    for model in (fading, lasting):
        assert wholes(model.partial_fit(planted(old))) == {old}
        model.partial_fit(planted(new, seed=1))
    assert (wholes(fading), wholes(lasting)) == ({new}, {old, new})


def test_a_dense_loop_does_not_grow_its_chunks_cell_by_cell():
    loop = np.random.default_rng(0).integers(1, 12, (8, 20, 20))
    x = np.tile(loop, (40, 1, 1))
    model = GridHCM().fit(x)
    assert max(map(len, model.chunks)) >= loop.size / 2
    assert sum(map(len, model.chunks)) < 25 * loop.size
    assert np.array_equal(model.render(model.parse(x), x.shape), x)
    for chunk in (chunk for chunk in model.chunks if len(chunk.parts) > 2):
        placed = zip(chunk.parts, chunk.lags, strict=True)
        cells = [(dt + lag, *rest) for part, lag in placed for dt, *rest in part.cells]
        assert tuple(sorted(cells)) == chunk.cells and min(chunk.lags) == 0
