import numpy as np
import pandas as pd
import pytest
from scipy import signal

import hcm
from baselines.additive_bigram import AdditiveBigram
from hcm.analysis.time_regression import as_in_paper, rank_correlations, regress
from hcm.data.catalogue.srt_wu import WuTrials
from hcm.data.files.trials import Participant
from hcm.results.store import Store
from hcm.studies.recordings.human.run import held_out_choices

KEYS = [1, 2, 3, 4]


@pytest.fixture(scope="module")
def wu(public_data):
    public_data("srt_wu")
    return WuTrials().trials()


@pytest.mark.parametrize(
    ("model", "beta", "bic", "rho"),
    [("hcm", 16.74, 313_586.5, 0.165), ("rnn", 9.24, 314_236.4, 0.085)],
)
def test_the_stored_probabilities_give_the_papers_numbers(wu, model, beta, bic, rho):
    fit = as_in_paper(wu.participants, np.split(-np.log2(wu.stored[model]), 47))
    assert (round(fit["beta"], 2), round(fit["bic"], 1), round(fit["rho"], 3)) == (beta, bic, rho)


def test_the_online_learner_predicts_reaction_times(wu):
    bits = [hcm.OnlineHCM(decay=0.9).observe(p.stimuli, alphabet=KEYS) for p in wu.participants]
    assert rank_correlations(wu.participants, bits).mean() >= 0.25


def test_covariates_take_away_what_practice_explains():
    rng, practice = np.random.default_rng(0), np.linspace(1, -1, 200)
    bits = [practice + rng.normal(0, 0.5, 200) for _ in range(8)]
    people = [
        Participant(
            str(i), rng.choice(KEYS, 200).tolist(), rng.normal(400 + 20 * i + 60 * practice, 20)
        )
        for i in range(8)
    ]
    fit = regress(people, bits)
    assert fit["beta_low"] > 20
    assert fit["adjusted_beta_low"] < 0 < fit["adjusted_beta_high"] < 3
    assert fit["adjusted_bic"] < fit["bic_ml"]


def test_a_participant_has_no_say_in_their_own_settings():
    scores = np.array([[0.2, 0.2, 0.2, 0.2], [0.9, 0.1, 0.1, 0.1]])
    assert held_out_choices(scores, np.array([0, 0, 1, 1])) == [0, 0, 1, 1]


def test_the_additive_bigram_by_hand():
    model = AdditiveBigram(decay=0.5, prior=1)
    bits = [*model.observe("AB", alphabet="AB"), *model.observe("ABAA", alphabet="AB")]
    assert np.exp2(bits) == pytest.approx([2, 2, 2, 2.5 / 1.5, 2.5 / 1.5, 2.625])


@pytest.fixture
def tables(tmp_path):
    """Four people who are 80 ms quicker inside a chunk."""
    truth, rng = (
        hcm.Hierarchy.from_chunks({("<b>", "=1+1"): 1, ("左",): 1, ("$x$",): 1}),
        np.random.default_rng(0),
    )
    for i, name in enumerate(["<script>", "=2+2", "p3", "p4"]):
        keys, _, offset = truth.sample_labelled(120, seed=i)
        rt = rng.normal(400 + 10 * i - 80 * offset, 15).round()
        table = pd.DataFrame({"who": name, "trial": range(120), "key": keys, "ms": rt})
        table.to_csv(tmp_path / f"{i}.csv", index=False)
    (tmp_path / "4.csv").touch()
    named = ["data.participant=who", "data.stimulus=key", "data.rt=ms", "data.unit=ms"]
    return ["experiment=human", "data=trials", f"data.path='{tmp_path}/*.csv'", *named]


def test_the_experiment_on_a_users_tables(run_experiment, tables, results):
    search = ["~study.search.rnn", "~study.search.hcm_context", "study.search.bigram.decay=[0.9]"]
    report = run_experiment(*tables, *search, "model=rnn,hcm_context,bigram", "study.block=40")
    fits = pd.read_csv(report / "human.csv").set_index(["model", "settings"])
    assert len(fits) == 4
    assert fits.loc[("hcm_context", "configured"), "beta_low"] > 10
    decays = {
        cell.model: cell.settings.get("model.decay") for cell in Store(results).contents().cells
    }
    assert decays == {"rnn": None, "hcm_context": 0.9, "bigram": 0.95}
    growth = pd.read_csv(report / "human_growth.csv")
    assert set(growth["trial"]) == {40, 80, 120}
    assert growth["people_size"].mean() == pytest.approx(4 / 3, abs=0.15)
    assert "'=2+2" in set(growth["participant"])
    page = (report / "index.html").read_text(encoding="utf-8")
    assert "Empty files (1): 4.csv" in page
    assert "<script>" not in page


def test_one_participant_gets_a_plain_regression(run_experiment, tables, tmp_path):
    one = f"data.path='{tmp_path}/2.csv'"
    report = run_experiment(*tables[:2], one, *tables[3:], "model=hcm_online,bigram_additive")
    trials = pd.read_csv(report / "human_surprisal.csv")
    bits = AdditiveBigram().observe(trials.stimulus.tolist(), alphabet=set(trials.stimulus))
    assert trials["surprisal bigram_additive"].tolist() == pytest.approx(bits)
    fits = pd.read_csv(report / "human.csv").set_index("model")
    slope = np.polyfit(bits / bits.std(ddof=1), trials.rt, 1)[0]
    assert len(fits) == 2 and fits.beta["bigram_additive"] == pytest.approx(slope)
    best = pd.read_csv(report / "human_chunks.csv").iloc[0]
    assert best.chunk == "<b> =1+1" and best.formed > 0.8 * best.occurrences


def test_one_persons_interval_allows_for_slow_drift():
    """Both series wander, but apart. A plain t interval would miss 0 a third of the time."""
    rng, missed = np.random.default_rng(0), 0
    for _ in range(100):
        bits, rt = signal.lfilter([1], [1, -0.8], rng.normal(size=(2, 600)))
        fit = as_in_paper([Participant("", [1] * 600, 400 + rt)], [bits])
        missed += not fit["beta_low"] < 0 < fit["beta_high"]
    assert missed <= 12


def test_a_model_that_cannot_observe_is_refused(train, tables, capfd):
    assert train(*tables, "model=hcm") == 1
    assert "needs a model with observe" in capfd.readouterr().err


@pytest.mark.slow
def test_the_experiment_on_the_authors_data(run_experiment, wu):
    report = run_experiment("experiment=human", "model=bigram_additive", "study.search=null")
    assert pd.read_csv(report / "human.csv")["rho"].round(3).tolist() == [0.346]
    sizes = pd.read_csv(report / "human_growth.csv").groupby("trial")["people_size"].mean()
    assert sizes.round(2).tolist() == [1.85, 2.06, 2.12, 2.22, 2.29, 2.45]
