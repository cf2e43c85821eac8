"""experiment=words."""

import random
import sys
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
import yaml

from baselines.peers import Morfessor, SentencePiece
from hcm.data.catalogue.entries import ORIGINS
from hcm.data.catalogue.formats import spaced_lines
from hcm.data.catalogue.source import known_units
from hcm.studies.recordings.words.scoring import cut_at_random, joined, score_words

VOCABULARY = ["<script>", "=1+1", "$x$", "鯨魚", "whale"]
PHONES = [("ð", "ə"), ("tʃ", "eə"), ("s", "iː"), ("d", "ɒ", "g")]
OURS = "model=hcm_compressive,hcm"


def true_words(public_data, name):
    public_data(ORIGINS[name].name(*ORIGINS[name].sha256))
    return known_units(name)


def speech(vocabulary, utterances):
    rng = random.Random(0)
    return [rng.choices(vocabulary, k=4) for _ in range(utterances)]


@pytest.fixture
def text(tmp_path):
    path = tmp_path / "my text.txt"
    path.write_text("\n".join(map(" ".join, speech(VOCABULARY, 150))), encoding="utf-8")
    return f"data.path='{path}'"


def test_scores_of_a_worked_example():
    scores = score_words(
        [["the", "bi", "g", "dog"], ["adog"]], [["the", "big", "dog"], ["a", "dog"]]
    )
    assert (scores["token_precision"], scores["token_recall"]) == (2 / 5, 2 / 5)
    assert (scores["boundary_precision"], scores["boundary_recall"]) == (2 / 3, 2 / 3)
    assert (scores["lexicon_precision"], scores["lexicon_recall"]) == (2 / 5, 2 / 4)
    assert scores["lexicon_f"] == pytest.approx(4 / 9)


def test_words_that_look_alike_but_have_other_symbols_are_told_apart():
    assert score_words([[("ab", "c")]], [[("a", "bc")]])["lexicon_f"] == 0


@pytest.mark.parametrize(
    ("name", "output", "skipped", "published"),
    [
        ("sesotho", "ses-gw-2grams.txt", 800, 0.3987),
        ("brent", "br-old-johnson-colloc.txt", 1000, 0.8447),
    ],
)
def test_the_scorer_gives_the_published_figures(public_data, name, output, skipped, published):
    true = true_words(public_data, name)
    found = spaced_lines(public_data(f"published_segmentations/{output}"))
    assert round(score_words(found[skipped:], true[skipped:])["token_f"], 4) == published


@pytest.mark.parametrize("words", [["the", "big", "dog"], PHONES])
def test_the_random_baseline_keeps_the_text_and_about_the_number_of_words(words):
    true = [words, words[:1]] * 500
    guessed = cut_at_random(true, np.random.default_rng(0))
    assert list(map(joined, guessed)) == list(map(joined, true))
    assert sum(map(len, guessed)) == pytest.approx(sum(map(len, true)), rel=0.05)


@pytest.mark.parametrize(("peer", "options"), [(Morfessor, {}), (SentencePiece, {"vocabulary": 4})])
def test_peers_find_words_of_long_symbols(peer, options):
    pytest.importorskip(peer.package)
    true, state = speech(PHONES, 100), random.getstate()
    model = peer(**options).fit(list(map(joined, true)))
    found = [model.segment(joined(words)) for words in true]
    assert list(map(joined, found)) == list(map(joined, true))
    assert score_words(found, true)["token_f"] > 0.7
    assert random.getstate() == state
    assert model.segment([*PHONES[0], "?", "!", *PHONES[3]]) == [
        PHONES[0],
        ("?",),
        ("!",),
        PHONES[3],
    ]
    assert model.segment([]) == []


def test_sentencepiece_does_as_well_as_on_the_letters_themselves(public_data):
    pytest.importorskip("sentencepiece")
    true = true_words(public_data, "turkish")
    model = SentencePiece().fit(list(map(joined, true)))
    found = [model.segment(joined(words)) for words in true]
    assert score_words(found, true)["token_f"] > 0.29  # 0.11 with characters that share bytes


def test_words_of_a_users_text(run_experiment, text):
    report = run_experiment("experiment=words", OURS, "data=file", text)
    scores = pd.read_csv(report / "words.csv").set_index(["model", "units"])["token_f"]
    assert scores["hcm_compressive", "segment"] == 1 and scores["hcm_compressive", "told"] > 0.95
    assert list(scores["hcm"].index) == ["parse"]
    page = (report / "index.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page and "random" in page and "Goldwater" not in page


def test_tagged_phones_are_symbols_and_tags_end_words(run_experiment, tmp_path):
    true, path = speech(PHONES, 40), tmp_path / "tagged.txt"
    lines = (" ".join(" ".join([*word, ";eword"]) for word in words) for words in true)
    path.write_text("\n".join(lines), encoding="utf-8")
    report = run_experiment("experiment=words", "model=hcm", "data=file", f"data.path='{path}'")
    page = (report / "index.html").read_text(encoding="utf-8")
    assert f"40 utterances, 160 words, {sum(len(joined(words)) for words in true)} symbols" in page
    assert "tʃ·eə" in page


def test_without_the_extra_it_says_how_to_install_it_and_goes_on(train, text, monkeypatch, capfd):
    monkeypatch.setitem(sys.modules, "morfessor", None)
    assert train("experiment=words", "model=morfessor,hcm", "data=file", text) == 0
    said = capfd.readouterr().err
    assert "pip install '.[words]'" in said and "1 cell computed" in said


def test_words_refuses_a_text_without_spaces_and_a_model_without_chunks(train, text, capfd):
    assert train("experiment=words", "model=hcm", "data=file", text, "data.unit=characters") == 1
    assert "spaces between its words" in capfd.readouterr().err
    assert train("experiment=words", "model=ngram", "data=file", text) == 1
    assert "needs a model with parse" in capfd.readouterr().err


def test_a_public_data_set_gives_its_true_words_or_is_refused(train, public_data, capfd):
    public_data("birdsong/bl26lb16_sequences.txt")
    public_data("humpback/phrases.txt")
    assert train("experiment=words", "model=hcm", "data=humpback", "study.utterances=2") == 0
    assert train("experiment=words", "model=hcm", "data=birdsong") == 1
    assert "data must be one of 'humpback'" in capfd.readouterr().err


@pytest.mark.slow
def test_every_corpus_and_model(run_experiment, public_data):
    for peer in (Morfessor, SentencePiece):
        pytest.importorskip(peer.package)
    corpora = yaml.safe_load((files("hcm.conf") / "study/words.yaml").read_text())["corpora"]
    for name in corpora:
        public_data(ORIGINS[name].name(*ORIGINS[name].sha256))
    report = run_experiment("experiment=words", "study.utterances=10")
    overview = pd.read_csv(report / "words_overview.csv", index_col="method")
    assert overview.shape == (8, len(corpora) + 2) and overview.notna().all(axis=None)


def test_missing_data_say_which_file_goes_where(train, tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("HCM_DATA", str(tmp_path))
    assert train("experiment=words", "model=hcm") == 1
    assert f"as {tmp_path / 'brent/br-phono.txt'}" in capfd.readouterr().err
