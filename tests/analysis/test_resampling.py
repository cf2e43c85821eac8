import numpy as np
import pytest
from analysis import simulated
from analysis.simulated import MOTIF, dropped_in

import hcm
from hcm import analysis
from hcm.analysis.repertoire import chunk_learner_of, learner_of

UNIFORM = np.full((8, 8), 1 / 8)


def test_a_chunk_of_one_subject_comes_back_in_half_of_the_samples():
    rng = np.random.default_rng(0)
    data = [dropped_in(UNIFORM, 400, rng, MOTIF) for _ in range(8)]
    data[0] += list("hgeghb" * 30)
    table = analysis.stability(data, hcm.CompressiveHCM(context=False), range(8))
    assert table.chunk[0] == MOTIF and table.stability[0] == 1
    rest = table[table.pattern.str.contains("g")]
    assert len(rest) and rest.stability.max() <= 0.5


@pytest.mark.parametrize("count", [1, 20])
def test_chunks_of_noise_seldom_come_back(count):
    rng = np.random.default_rng(0)
    words = [*"abcdefghijklmnopqrst", "xyz"]
    data = [list("".join(rng.choice(words, 3000 // count))) for _ in range(count)]
    model = hcm.RationalHCM(alpha=0.9, max_chunks=45).fit(data)
    table = analysis.stability(data * 2, model, resamples=6).set_index("pattern").stability
    assert (
        table["x y z"] == 1
        and table.filter(regex="[a-t]").mean() < 0.5
        and table.is_monotonic_decreasing
    )


def test_leaving_out_the_predictor_changes_no_chunk():
    data, model = simulated.songs(40, np.random.default_rng(0)), hcm.FlexibleHCM(max_length=3)
    whole, quick = (learner(model)(data, []) for learner in (learner_of, chunk_learner_of))
    assert [(c.pattern, c.count) for c in quick.chunks] == [
        (c.pattern, c.count) for c in whole.chunks
    ]
    assert max(map(len, quick.chunks)) > 1 and whole.context and not quick.context
