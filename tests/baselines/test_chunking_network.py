from functools import partial

import numpy as np
import pytest
import torch

import hcm
from baselines import ChunkingNetwork
from baselines.neural.state_space import StateSpaceLayer

WORDS = ["abc", "dbe", "fga", "hec"]


def words(n, seed):
    return np.random.default_rng(seed).choice(WORDS, n).tolist()


@pytest.fixture(scope="module")
def model():
    return ChunkingNetwork(units=16, max_steps=80, refit=False).fit("".join(words(300, 0)))


def test_keeps_the_contract():
    hcm.check_model(partial(ChunkingNetwork, units=8, max_steps=4, update_every=16, batch_size=2))


def test_finds_the_words_of_a_small_language(model):
    found = ["".join(unit) for unit in model.segment("".join(words(200, 1)))]
    assert np.isin(found, WORDS).mean() > 0.9


def test_units_spell_the_input_and_an_unknown_symbol_stands_alone(model):
    empty, units = model.segment([[], list("abcdb?eabc")])
    assert empty == [] and ("?",) in units
    assert "".join(map("".join, units)) == "abcdb?eabc"


def test_reading_in_pieces_equals_one_pass(model):
    inputs = torch.tensor([[-1, *map(model.alphabet.index, "".join(words(10, 2)))]])
    pieces, state = [], None
    for piece in inputs.tensor_split([1, 2, 12], dim=1):
        logits, state = model.module.step(piece, state)
        pieces.append(logits)
    assert torch.allclose(torch.cat(pieces, dim=1), model.module(inputs), atol=1e-4)


def test_the_inner_network_runs_over_the_units_alone():
    layer, hidden = StateSpaceLayer(4, 0.0), torch.randn(1, 9, 4)
    cuts = torch.tensor([1, 0, 0, 1, 1, 0, 1, 0, 0]).bool()
    among_all = layer(hidden, None, cuts[None, :, None].float())[0][:, cuts]
    assert torch.allclose(among_all, layer(hidden[:, cuts], None)[0], atol=1e-5)


def test_the_prediction_depends_on_the_units_and_teaches_the_router(model):
    module = model.module
    logits = module(torch.tensor([[-1, 0, 1, 2, 3, 1, 4]]))
    weights = [module.query.weight, module.layers[0].recurrence.project.weight]
    assert all(each.abs().max() > 0 for each in torch.autograd.grad(logits[0, -1, 0], weights))
