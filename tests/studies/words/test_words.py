"""experiment=words and experiment=real."""

import numpy as np
import pandas as pd
import pytest

from hcm.data.catalogue import corpora
from hcm.studies.words.run import cut_at_random, score_words

VOCABULARY = ["<script>", "=1+1", "$x$", "鯨魚", "whale"]


@pytest.fixture
def text(tmp_path):
    lines = np.random.default_rng(0).choice(VOCABULARY, (150, 4))
    path = tmp_path / "my text.txt"
    path.write_text("\n".join(map(" ".join, lines)), encoding="utf-8")
    return f"data.path='{path}'"


def test_scores_of_a_worked_example():
    scores = score_words(
        [["the", "bi", "g", "dog"], ["adog"]], [["the", "big", "dog"], ["a", "dog"]]
    )
    assert (scores["token_precision"], scores["token_recall"]) == (2 / 5, 2 / 5)
    assert (scores["boundary_precision"], scores["boundary_recall"]) == (2 / 3, 2 / 3)
    assert (scores["lexicon_precision"], scores["lexicon_recall"]) == (2 / 5, 2 / 4)
    assert scores["lexicon_f"] == pytest.approx(4 / 9)


def test_the_random_baseline_keeps_the_text_and_about_the_number_of_words():
    true = [["the", "big", "dog"], ["a"]] * 500
    guessed = cut_at_random(true, np.random.default_rng(0))
    assert list(map("".join, guessed)) == list(map("".join, true))
    assert sum(map(len, guessed)) == pytest.approx(2000, rel=0.05)


def test_prose_is_cut_at_punctuation():
    found = corpora.clauses("Some years ago--never\nmind; Ahab's 2 legs!?")
    assert found == [["some", "years", "ago", "never", "mind"], ["ahabs", "legs"]]


def test_words_of_a_users_text(run_experiment, text):
    report = run_experiment("experiment=words", "data=file", text)
    scores = pd.read_csv(report / "words.csv").set_index(["model", "units"])["token_f"]
    assert scores["hcm_compressive", "segment"] == 1
    assert scores["hcm", "parse"] < 1
    page = (report / "index.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page and "random" in page and "Goldwater" not in page


def test_words_refuses_a_text_without_spaces_and_a_model_without_chunks(train, text, capfd):
    assert train("experiment=words", "model=hcm", "data=file", text, "data.unit=characters") == 1
    assert "spaces between its words" in capfd.readouterr().err
    assert train("experiment=words", "model=ngram", "data=file", text) == 1
    assert "needs a model with parse" in capfd.readouterr().err


def test_real_on_a_users_file(run_experiment, text):
    options = "data=file", text, "data.unit=characters", "model=hcm_compressive,bigram"
    report = run_experiment("experiment=real", *options)
    bits = pd.read_csv(report / "real.csv").set_index("model")["bits"]
    assert 0 < bits["hcm_compressive"] < bits["bigram"]
    assert "&lt;script&gt;" in (report / "index.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_both_on_the_public_data(train, run_experiment, public_data):
    for name in (corpora.BRENT, corpora.MOBY_DICK, corpora.BIRDSONG):
        public_data(name)
    assert train("experiment=words", "study.utterances=200") == 0
    report = run_experiment("experiment=real", "study.symbols=1000", "model=hcm_compressive,ngram")
    assert set(pd.read_csv(report / "words.csv")["corpus"]) == {"brent", "moby_dick"}
    real = pd.read_csv(report / "real.csv")
    assert len(real) == 6 and set(real["length"]) == {800} and real["bits"].between(0, 5).all()
    assert (report / "words.png").exists() and (report / "real.png").exists()


def test_missing_data_say_which_file_goes_where(train, tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("HCM_DATA", str(tmp_path))
    assert train("experiment=words", "model=hcm") == 1
    assert f"as {tmp_path / corpora.BRENT}" in capfd.readouterr().err
