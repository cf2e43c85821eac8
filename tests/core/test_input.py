import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import baselines
import hcm
from hcm.core.alphabet import Corpus

MODELS = [hcm.RationalHCM, hcm.OnlineHCM, hcm.CompressiveHCM, baselines.LSTM, baselines.NGram]
MODELS += [baselines.HMM, baselines.BPE, baselines.PARSER, baselines.PPM]
DATA = [3, -1, 7, 3, -1, 2**40] * 20


@pytest.mark.parametrize(
    "form", [tuple, iter, np.array, torch.tensor, pd.Series, lambda x: np.array(x, dtype=float)]
)
def test_containers_give_the_same_model(form):
    expected = hcm.RationalHCM().fit(DATA)
    model = hcm.RationalHCM().fit(form(DATA))
    assert model.chunks == expected.chunks
    assert {type(symbol) for symbol in model.alphabet} == {int}
    assert np.array_equal(model.surprisal(form(DATA)), expected.surprisal(DATA))


@pytest.mark.parametrize("model_class", MODELS)
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "empty"),
        ([[], []], "empty"),
        ([0.5, 1.5], "floats"),
        (np.array([1, np.nan]), "missing value"),
        (["a", None], "missing value"),
        (np.zeros((3, 3, 3), dtype=int), "1-D"),
        (["a", ["b"]], "lists"),
        ([["b"], "a"], "mix"),
        (7, "not int"),
    ],
)
def test_bad_data_is_named(model_class, data, cause):
    with pytest.raises(hcm.InputError, match=cause):
        model_class().fit(data)


@pytest.mark.parametrize("model_class", MODELS)
def test_an_unfitted_model_says_so(model_class):
    with pytest.raises(hcm.InputError, match="not fitted"):
        model_class().surprisal("ab")


def test_a_failed_fit_keeps_the_model():
    model = hcm.RationalHCM().fit("abc" * 20)
    with pytest.raises(hcm.InputError):
        model.fit([0.5])
    assert model.alphabet == ("a", "b", "c")


def test_lines_taken_for_tokens_give_a_warning():
    with pytest.warns(UserWarning, match="lines"):
        hcm.RationalHCM().fit(["one line", "another line", "a third"])


def test_declared_symbols_come_first():
    assert hcm.RationalHCM().fit("cab", alphabet="zb").alphabet == ("z", "b", "a", "c")


def test_an_unseen_symbol_passes_through_the_parse():
    model = hcm.RationalHCM().fit("abc" * 20)
    assert "".join(map(str, model.parse("ab😀cabc"))) == "ab😀cabc"
    with pytest.raises(ValueError, match="😀"):
        model.encode("ab😀")


def test_a_huge_matrix_is_refused():
    model = hcm.RationalHCM().fit(np.arange(50_000))
    with pytest.raises(hcm.InputError, match="use surprisal"):
        model.predict_proba(np.arange(50_000))


@given(
    st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=9), min_size=2, max_size=6),
    st.floats(0.01, 0.99),
)
def test_a_split_keeps_every_symbol_in_order(sequences, share):
    whole = Corpus.of(sequences)
    head, tail = whole.split(share)
    pieces = head.sequences() + tail.sequences()
    assert len(head) and len(tail) and min(map(len, pieces)) > 0
    assert len(pieces) - len(sequences) in (0, 1)
    assert np.array_equal(np.concatenate(pieces), np.concatenate(whole.sequences()))
