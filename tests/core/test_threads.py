import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import baselines
import hcm
from hcm.core.persistence import to_document

SYMBOLS = np.random.default_rng(0).integers(12, size=1500).repeat(2)
FRAMES = np.random.default_rng(0).integers(2, size=(48, 3)).repeat(2, axis=1)
STREAMS = [
    (hcm.OnlineHCM, SYMBOLS),
    (baselines.NGram, SYMBOLS),
    (baselines.PARSER, SYMBOLS[:200]),
    (hcm.OnlineGridHCM, FRAMES),
    (partial(baselines.GRU, units=4, update_every=16), SYMBOLS[:32]),
]


@pytest.mark.parametrize(("make", "block"), STREAMS)
def test_threads_that_learn_and_read_take_turns(make, block):
    shared, alone = make().partial_fit(block), make().partial_fit(block)
    for _ in range(12):
        alone.partial_fit(block)

    def work(_):
        for _ in range(4):
            shared.partial_fit(block)
            for model in (shared, pickle.loads(pickle.dumps(shared))):
                assert np.isfinite(model.surprisal(block[:20])).all()
            assert len(shared.sample(3, seed=0)) == 3

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    assert to_document(shared) == to_document(alone)


@pytest.mark.parametrize(("make", "block"), STREAMS)
def test_a_copy_learns_on_its_own(make, block):
    model = make().partial_fit(block)
    before, copies = to_document(model), [copy.deepcopy(model), pickle.loads(pickle.dumps(model))]
    learned = [to_document(each.partial_fit(block)) for each in copies]
    assert to_document(model) == before
    assert learned == [to_document(model.partial_fit(block))] * 2


def test_a_refit_is_never_seen_half_done():
    model, small, large = hcm.RationalHCM().fit([0, 1]), [0, 1], np.arange(3000).repeat(9)

    def read():
        return {
            (len(row), round(row.sum(), 6)) for _ in range(300) for row in model.predict_proba([0])
        }

    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read)
        while not reading.done():
            model.fit(large).fit(small)
    assert reading.result() <= {(2, 1), (3000, 1)}
