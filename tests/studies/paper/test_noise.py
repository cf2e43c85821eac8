import numpy as np
import pandas as pd
import pytest

import hcm
from hcm.studies.paper.noise import corrupted, from_mid_chunk


def test_the_share_is_really_changed_and_less_noise_is_a_part_of_more():
    clean = np.array(["a"] * 20_000)
    little, much = (np.array(corrupted(clean, share, "abc", 0)) for share in (0.02, 0.1))
    assert [(much == symbol).mean() for symbol in "bc"] == pytest.approx([0.05, 0.05], abs=0.005)
    assert (little != "a").any()
    assert (little == much)[little != "a"].all()
    assert corrupted(clean[:500], 0.1, "abc", 0) == much[:500].tolist()
    assert corrupted(clean, 0, "abc", 0) == clean.tolist()


def test_the_sequence_starts_inside_a_chunk():
    truth = hcm.Hierarchy.from_chunks({"ABC": 1, "D": 3})
    for seed in range(5):
        seq = "".join(from_mid_chunk(truth, 30, seed))
        assert (seq[:2], len(seq)) == ("BC", 30)
        assert seq in "".join(truth.sample(200, seed=seed))
    with pytest.raises(hcm.InputError, match="no chunk to start inside"):
        from_mid_chunk(hcm.Hierarchy(), 30, 0)


def test_the_experiment(run_experiment):
    sizes = [
        "data.length=[100,1000]",
        "data.graphs=2",
        "data.test_length=1000",
        "study.kl_sample=1000",
    ]
    report = run_experiment("experiment=noise", "model=hcm,oracle", "study.shares=0.3", *sizes)
    frame = pd.read_csv(report / "noise.csv").query("length == 1000")
    excess = frame.groupby(["model", "noise", "mid_chunk"])["excess_bits"].mean()
    assert excess["oracle"].tolist() == [0, 0, 0]
    assert excess["hcm", 0.3, False] > excess["hcm", 0, False] + 0.1
    assert 0 < abs(excess["hcm", 0, True] - excess["hcm", 0, False]) < 0.05
