from itertools import permutations, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hcm
from hcm.chunking.motifs import project

FIXTURE = Path(__file__).parents[2] / "fixtures/models/v1/MotifHCM.json"
TRIALS = [list("12221212"), list("21112121"), list("11212211")] * 20


def test_symbols_are_renamed_by_first_appearance():
    assert project("12221212") == project("34443434") == list("ABBBABAB")
    assert project([7, 5, 3, 1, 5], 3) == list("ABCCB")


def test_it_keeps_the_contract():
    hcm.check_model(hcm.MotifHCM)


def test_a_motif_carries_over_to_new_symbols_where_a_chunk_does_not():
    model = hcm.MotifHCM().fit(TRIALS, alphabet="1234")
    assert [str(motif) for motif in model.find("xyyyxyxy")] == ["ABBBABAB"]
    assert model.surprisal("34443434").tolist() == model.surprisal("12221212").tolist()
    assert model.surprisal("34443434")[2:].sum() < 0.5
    plain = hcm.CompressiveHCM().fit(TRIALS, alphabet="1234")
    assert plain.surprisal("34443434")[2:].sum() > 12


@pytest.mark.parametrize("alphabet", ["1", "12", "12345"])
def test_the_probabilities_of_all_sequences_sum_to_one(alphabet):
    model = hcm.MotifHCM().fit([[s for s in t if s in alphabet] for t in TRIALS], alphabet=alphabet)
    bits = [model.surprisal(list(seq)).sum() for seq in product(alphabet, repeat=4)]
    assert np.exp2(np.negative(bits)).sum() == pytest.approx(1)


def test_fifty_thousand_tokens():
    seq = np.random.default_rng(0).permutation(50_000)
    model = hcm.MotifHCM().fit(list(seq.reshape(-1, 50)[:20]), alphabet=seq)
    assert model.surprisal(seq).mean() == pytest.approx(np.log2(50_000), abs=0.1)


def test_the_version_1_file_loads():
    assert [str(motif) for motif in hcm.load(FIXTURE).find("34443434")] == ["ABBBABAB"]


def test_the_experiment(run_experiment):
    sizes = ["study.seeds=2", "study.trials=100", "study.test_trials=20"]
    report = run_experiment("experiment=motifs", "model=hcm,ngram", *sizes)
    bits = (
        pd.read_csv(report / "motifs.csv").groupby(["model", "space", "test"])["bits"].mean()["hcm"]
    )
    assert bits["projected", "new symbols"] < 2 < 4 < bits["plain", "new symbols"]
    assert bits["projected", "new symbols, shuffled"] > bits["projected", "new symbols"] + 1


def test_the_experiment_on_a_users_file(run_experiment, tmp_path):
    lines = [a + b + b + b + a + b + a + b for a, b in permutations("cdefghij", 2)]
    (tmp_path / "trials.txt").write_text("\n".join(lines))
    data = ["data=file", f"data.path='{tmp_path}/trials.txt'"]
    report = run_experiment("experiment=motifs", "model=hcm_compressive", *data)
    assert pd.read_csv(report / "motifs_found.csv")["motif"][0] == "ABBBABAB"
