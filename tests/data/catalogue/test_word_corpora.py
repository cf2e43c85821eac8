"""The corpora with true words."""

import pytest

from hcm.data.catalogue import corpora
from hcm.data.catalogue.public import fetch
from hcm.data.catalogue.words import WORD_CORPORA, treebank_clauses, whale_phrases


def test_prose_is_cut_at_punctuation():
    found = corpora.clauses("Some years ago--never\nmind; Ahab's 2 legs!?")
    assert found == [["some", "years", "ago", "never", "mind"], ["ahabs", "legs"]]


def test_a_treebank_gives_written_tokens_in_lower_case(tmp_path):
    lines = ["# text = ...", "1|İki|_|NUM", "2-3|evdeki|_|_", "2|evde|_|NOUN", "3|ki|_|ADP"]
    lines += ["4|,|_|PUNCT", "5|5 000|_|NUM", "5.1|gap|_|VERB", "", "1|Son|_|NOUN", ""]
    path = tmp_path / "treebank.conllu"
    path.write_text("\n".join(lines).replace("|", "\t"), encoding="utf-8")
    assert treebank_clauses(path) == [["iki", "evdeki"], ["5000"], ["son"]]


def test_a_whales_phrases_are_joined_by_recording(tmp_path):
    path = tmp_path / "phrases.txt"
    path.write_text("NC, R1, 2B, R1_1, M, WOP(L)\nNC, R1, 2B, R1_2, M\nEA, R2, 6, R2_1, PE-AM\n")
    assert whale_phrases(path) == [[("M", "WOP(L)"), ("M",)], [("PE-AM",)]]


@pytest.mark.parametrize("name", WORD_CORPORA)
def test_no_utterance_or_word_is_empty(public_data, name):
    corpus = WORD_CORPORA[name]
    public_data(corpus.file)
    true = corpus.read(fetch(corpus.file))
    assert len(true) > 50 and all(words and all(words) for words in true)
