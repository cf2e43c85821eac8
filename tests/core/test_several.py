"""Several sequences, in every container that holds them."""

import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from torch.utils.data import Dataset, IterableDataset, TensorDataset

import baselines
import hcm
from hcm.chunking.chunk_model import parse_codes
from hcm.core.alphabet import Corpus
from hcm.core.model import sample_codes

ROWS = np.random.default_rng(0).integers(3, size=(6, 10)).repeat(2, axis=1)
UNEVEN = [[0, 0, 1, 1], [], [2], [1, 1, 2, 2, 0]]


class Listed(Dataset):
    def __init__(self, items):
        self.items = items

    def __len__(self):
        return len(self.items)

    def __getitem__(self, i):
        return self.items[i % len(self.items)]  # never an IndexError: only its length ends it


class Streamed(IterableDataset):
    def __init__(self, items):
        self.items = items

    def __iter__(self):
        return iter(self.items)


def read(data):
    corpus = Corpus.of(data)
    return [corpus.alphabet.decode(codes) for codes in corpus.sequences()]


def as_tensor_dataset(array):
    return TensorDataset(torch.tensor(array))


FORMS = [np.array, torch.tensor, Listed, Streamed, as_tensor_dataset, lambda x: x.astype(float)]


@pytest.mark.parametrize("form", FORMS)
def test_rows_are_sequences_and_a_column_is_one(form):
    assert read(form(ROWS)) == ROWS.tolist()
    assert read(form(ROWS[0])) == [ROWS[0].tolist()]
    assert read(form(ROWS[0][:, None])) == [ROWS[0].tolist()]


def test_a_list_of_columns_is_several_sequences():
    assert read([row[:, None] for row in ROWS]) == ROWS.tolist()
    assert read(pd.DataFrame({"label": list("abca")})) == [list("abca")]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (TensorDataset(torch.tensor(ROWS), torch.tensor(ROWS)), "2 fields"),
        (TensorDataset(torch.arange(4), torch.arange(4)), "2 fields"),
        (Listed([{"ids": [1, 2]}]), "'ids'"),
        (pd.DataFrame({"time": [0, 1], "label": [5, 5]}), "2 columns"),
        ([ROWS, ROWS], "too deeply"),
        (np.ma.masked_equal(ROWS, 2), "missing value"),
        (np.ma.masked_equal(ROWS[0], ROWS[0, 0]), "missing value"),
    ],
)
def test_what_could_be_misread_is_refused(data, cause):
    with pytest.raises(hcm.InputError, match=cause):
        read(data)


@pytest.mark.parametrize("model_class", [hcm.OnlineHCM, baselines.BPE, baselines.NGram])
def test_several_sequences_are_scored_each_on_its_own(model_class):
    model = model_class().fit(ROWS)
    for method in (model.surprisal, model.predict_proba):
        assert [x.tolist() for x in method(UNEVEN)] == [method(seq).tolist() for seq in UNEVEN]
    assert model.score(UNEVEN) == pytest.approx(-sum(model.surprisal(s).sum() for s in UNEVEN) / 10)
    assert model.score(UNEVEN[0]) == pytest.approx(-model.surprisal(UNEVEN[0]).mean())
    assert isinstance(model.surprisal(ROWS[:1]), list)
    with pytest.raises(hcm.InputError, match="in sequence 1, symbol 7 at position 2"):
        model.surprisal([[0], [1, 1, 7]])
    with pytest.raises(hcm.InputError, match="empty"):
        model.score([[]])


def test_several_sequences_are_parsed_each_on_its_own():
    model = hcm.RationalHCM().fit(ROWS)
    assert model.parse([*UNEVEN, [9]]) == [model.parse(seq) for seq in [*UNEVEN, [9]]]
    assert [x.tolist() for x in model.encode(UNEVEN)] == [model.encode(s).tolist() for s in UNEVEN]


def test_a_stream_is_one_sequence():
    with pytest.raises(hcm.InputError, match="fit learns from several"):
        hcm.OnlineHCM().partial_fit(ROWS)


@pytest.mark.parametrize(
    ("train", "test", "advice"),
    [
        ("abcabc", ["abc", "cab"], r"\[list\(line\) for line in lines\]"),
        ([["up", "down"]], "up down", "pass a list of the symbols"),
        ([1, 2], "12", "symbols are integers"),
        ("12", [1, 2], "symbols are strings"),
        ("ab", "abc", "alphabet="),
    ],
)
def test_the_advice_for_an_unknown_symbol_fits_its_cause(train, test, advice):
    with pytest.raises(hcm.InputError, match=advice):
        hcm.RationalHCM().fit(train).surprisal(test)


@pytest.mark.parametrize(
    "lines", [["abcabcabd", "abdabd"] * 50, ["the cat sat on the mat"] * 99, ["abcd" * 9]]
)
def test_lines_give_a_warning_even_if_they_repeat(lines):
    with pytest.warns(UserWarning, match="lines") as caught:
        hcm.OnlineHCM().fit(lines)
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="lines"):
        hcm.RationalHCM().fit("abc").parse(lines)


@pytest.mark.parametrize(
    "labels", [["walk", "grooming", "supported_rear"] * 30, [["a long label, as in a log"] * 9]]
)
def test_labels_give_no_warning(labels):
    with warnings.catch_warnings(action="error"):
        assert set(hcm.RationalHCM().fit(labels).alphabet) == set(np.ravel(labels))


def test_codes_are_sampled_and_parsed_as_symbols_are():
    truth = hcm.Hierarchy.random(4, seed=0)
    model = baselines.NGram().fit(truth.sample(300, seed=0), alphabet=[4, 2, 0, 1, 3])

    class Own:
        sample = staticmethod(model.sample)

    for sampler in (truth, model, Own()):
        codes = sample_codes(sampler, 200, 5, truth.alphabet)
        assert np.array_equal(parse_codes(truth, codes), truth.encode(sampler.sample(200, seed=5)))
