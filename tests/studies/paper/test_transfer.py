import pandas as pd
import pytest

import hcm
from hcm.studies.paper.transfer.run import overlap, related_pair

TINY = ["experiment=transfer", "study.test_length=200", "study.pair_length=50"]


def test_overlap_is_a_share_of_symbols():
    truth = hcm.Hierarchy.from_chunks({"ABC": 1, "DA": 2, "B": 3})
    assert overlap({tuple("ABC"), tuple("CC")}, truth) == pytest.approx(3 / 10)


def test_pairs_share_from_none_to_all_of_their_chunks():
    pairs = [related_pair(3, seed) for seed in range(40)]
    assert {len(truth.chunks) for pair in pairs for truth in pair} == {7}
    assert {len(set(first.chunks) & set(second.chunks)) - 4 for first, second in pairs} == {
        0,
        1,
        2,
        3,
    }


def test_the_same_environment_helps_and_a_foreign_one_hinders(run_experiment):
    second = "study.second={facilitating:[12,31,1231,314],interfering:[56,657]}"
    sizes = ["study.seeds=4", "study.pairs=6", "study.length=100"]
    report = run_experiment(*TINY, *sizes, second, "model=hcm_online")
    frame = pd.read_csv(report / "transfer.csv")
    gains = frame[frame["length"] == 50].groupby("environment")["gain"]
    assert gains.min()["facilitating"] > 0 > gains.max()["interfering"]
    known = frame[frame["environment"] == "facilitating"]
    assert known["given"].mean() < known["naive"].mean()
    early = pd.read_csv(report / "transfer_authors.csv").query("length == 50")
    assert early.groupby("environment")["gain"].mean()["facilitating"] > 0
    assert len(pd.read_csv(report / "transfer_pairs.csv").dropna()) == 6
    assert (report / "transfer_facilitating_chunks_hcm_online.png").exists()


def test_a_network_runs_too(run_experiment):
    sizes = ["study.seeds=1", "study.pairs=1", "study.length=50", "study.first_length=100"]
    report = run_experiment(*TINY, *sizes, "model=rnn", "model.max_steps=5")
    frame = pd.read_csv(report / "transfer.csv")
    assert frame["gain"].tolist() == pytest.approx((frame["naive"] - frame["trained"]).tolist())
    assert frame["gain"].abs().min() > 0
    assert frame["given"].isna().all()


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model=hcm", "needs a model with partial_fit"),
        ("study.first=AB", "must be a list of chunks"),
    ],
)
def test_mistakes_are_named(train, capfd, override, message):
    assert train(*TINY, "study.seeds=1", "study.pairs=0", override) == 1
    assert message in capfd.readouterr().err
