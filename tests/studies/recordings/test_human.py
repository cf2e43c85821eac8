import numpy as np
import pandas as pd
import pytest
from scipy import signal

import hcm
from baselines.additive_bigram import AdditiveBigram
from hcm import analysis
from hcm.analysis.practice import quick_trials, sizes_beyond_practice
from hcm.analysis.time_regression import as_in_paper, rank_correlations, regress
from hcm.data.catalogue.srt_wu import WuTrials
from hcm.data.files.trials import Participant
from hcm.results.store import Store
from hcm.stats.intervals import interval
from hcm.studies.recordings.human.growth import slopes_of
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
    assert fit["adjusted_beta_low"] < 0 < fit["adjusted_beta_high"] < 4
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
    growth = pd.read_csv(report / "human_growth.csv")
    assert 0 < interval(slopes_of(growth, "beyond_practice"))[1] < 0.03
    sizes = growth.groupby("trial")["people_size"].mean()
    assert sizes.round(2).tolist() == [1.85, 2.06, 2.12, 2.22, 2.29, 2.45]


TRIALS = np.arange(600)


def chunked_keys(rng):
    """Keys from the chunks ABC and D, and each one's place in its chunk."""
    source = hcm.Hierarchy.from_chunks({"ABC": 1, "D": 1})
    keys, _, place = source.sample_labelled(len(TRIALS), seed=int(rng.integers(10**6)))
    return list(keys), np.array(place)


def growth(flags):
    """The interval of the gain in chunk size per 100 trials, from each person's quick trials."""
    sizes = [100 / (~inside).reshape(6, 100).sum(axis=1) for inside in flags]
    return interval(np.polyfit(range(6), np.transpose(sizes), 1)[0])


@pytest.mark.parametrize(
    "times",
    [
        lambda rng, place: 450 - 0.1 * TRIALS + rng.normal(0, 40, 600),
        lambda rng, place: (350 + 200 * np.exp(-TRIALS / 150)) * rng.lognormal(0, 0.2, 600),
        lambda rng, place: 450 - 0.15 * TRIALS - 60 * (place > 0) + rng.normal(0, 35, 600),
    ],
    ids=["steady", "narrowing", "with chunks that stay as they are"],
)
def test_practice_is_no_growth(times):
    rng, people = np.random.default_rng(0), []
    for _ in range(16):
        keys, place = chunked_keys(rng)
        people.append(Participant("", keys, times(rng, place)))
    _, low, high = growth(quick_trials(people))
    assert -0.06 < low < 0 < high < 0.06


@pytest.mark.parametrize("random_keys", [False, True])
def test_chunks_that_do_grow_are_seen_through_practice(random_keys):
    rng, people = np.random.default_rng(0), []
    for _ in range(6):
        keys, place = chunked_keys(rng)
        joined = (place > 0) & (200 * place <= TRIALS)  # sizes of 1, then 4/3, and then 2
        rt = 450 - 0.1 * TRIALS - 100 * joined + rng.normal(0, 20, 600)
        people.append(Participant("", rng.choice(KEYS, 600).tolist() if random_keys else keys, rt))
    assert growth(quick_trials(people))[0] == pytest.approx(0.23, abs=0.05)


@pytest.mark.parametrize("gain", [0, 60])
def test_practice_is_taken_out_of_chunks_that_came_without_times(gain):
    rng, flags, slopes = np.random.default_rng(0), [], []
    for _ in range(30):
        keys, place = chunked_keys(rng)
        rt = rng.normal(450 - 0.1 * TRIALS - (30 + gain * TRIALS / 600) * (place > 0), 60)
        flags.append(rt < np.quantile(rt, 0.45))
        slopes.append(np.polyfit(range(6), sizes_beyond_practice(keys, flags[-1], 100), 1)[0])
    _, low, high = interval(slopes)
    assert growth(flags)[1] > 0.1 and high > 0 and (low > 0) == bool(gain)


def test_a_curve_of_practice_does_not_pass_for_surprisal():
    """A new model's surprisal at random keys falls over the first trials, just as RTs do."""
    rng = np.random.default_rng(0)
    rt = 300 + 400 * (TRIALS + 1.0) ** -0.3 + rng.normal(0, 10, 600)
    found = analysis.explain_times(AdditiveBigram(decay=1, prior=0.1), rng.choice(KEYS, 600), rt)
    assert not found.explained


def test_groups_differ_in_how_times_follow_surprisal():
    rng, stimuli, rt = np.random.default_rng(0), [], []
    for person in range(10):
        keys, place = chunked_keys(rng)
        stimuli.append(keys)
        rt.append(
            rng.normal(400 + 80 * (person % 2) * ((place == 0) - 0.5), 30) + rng.normal(0, 30)
        )
    found = analysis.compare_times(AdditiveBigram(), stimuli, rt, ["b", "a"] * 5, reference="b")
    effects = found.table.set_index("measure")
    assert effects.q["slope"] < 0.05 < effects.q["rt"] and effects.low["slope"] > 0
    assert found.groups == ["b", "a"]


@pytest.mark.parametrize("design", ["column", "table", "within"])
def test_reaction_times_by_group(train, evaluate, results, tmp_path, design):
    rng, trials = np.random.default_rng(0), np.arange(80)
    for person in range(8):
        slow = trials // 20 % 2 if design == "within" else np.full(80, person % 2)
        table = {"key": rng.choice(KEYS, 80), "ms": rng.normal(400 + 100 * slow, 20).round()}
        table["load"] = np.where(slow, "high", "low")
        pd.DataFrame(table).to_csv(tmp_path / f"0{person}.csv", index=False)
    (tmp_path / "who.tsv").write_text(
        "id\tload\n" + "".join(f"{i}\t{['low', 'high'][i % 2]}\n" for i in range(8))
    )
    options = [f"data.path='{tmp_path}/*.csv'", "data.stimulus=key", "data.rt=ms", "data.unit=ms"]
    options += [f"study.table={tmp_path}/who.tsv", "study.subject=id"] * (design == "table")
    study = "experiment=human", "data=trials", "model=bigram_additive", "study.search=null"
    assert train(*study, *options, "study.group=load") == 0 and evaluate() == 0
    effect = pd.read_csv(results / "report/human_groups.csv").set_index("measure").loc["rt"]
    assert effect.low < 100 < effect.high and effect.q < 0.05 and effect.contrast == "high − low"
    page = (results / "report/index.html").read_text(encoding="utf-8")
    assert "No model&#39;s surprisal explains" in page and "groups low and high differ" in page
