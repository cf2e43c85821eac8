import inspect

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import baselines
import hcm

SEQUENCES = [list("abcabd" * n) for n in range(3, 9)]
FRAMES = np.tile([[1, 1, 0], [0, 2, 2], [0, 0, 0]], (200, 1))
CASES = [
    (hcm.RationalHCM(), "max_length", [1, 8], SEQUENCES),
    (hcm.OnlineHCM(initial_chunks=[["a"]]), "max_length", [1, 8], SEQUENCES),
    (baselines.NGram(), "order", [1, 4], SEQUENCES),
    (baselines.HMM(restarts=1), "states", [1, 6], SEQUENCES),
    (baselines.BPE(), "vocabulary", [4, 8], SEQUENCES),
    (baselines.PARSER(), "span", [1, 3], SEQUENCES),
    (hcm.GridHCM(), "min_count", [999, 2], FRAMES),
    (hcm.OnlineGridHCM(), "min_count", [999, 2], FRAMES),
]


@pytest.mark.parametrize(("model", "option", "values", "data"), CASES)
def test_a_grid_search_finds_the_option_that_predicts(model, option, values, data):
    search = GridSearchCV(model, {option: values}, cv=2, error_score="raise").fit(data)
    assert search.best_params_ == {option: values[1]}
    best = clone(model).set_params(**search.best_params_)
    assert search.score(data) == best.fit(data).score(data)


@pytest.mark.parametrize(
    "model_class",
    [hcm.CompressiveHCM, hcm.MotifHCM, baselines.GRU, baselines.Transformer, baselines.FrameLSTM],
)
def test_the_other_models_can_be_cloned(model_class):
    model = model_class()
    assert clone(model) is not model
    assert clone(model).set_params(**model.get_params()).get_params() == model.get_params()


@pytest.mark.parametrize("name", [*hcm.__all__, *baselines.__all__])
def test_fit_and_score_take_scikit_learns_y(name):
    model_class = getattr(hcm, name, None) or getattr(baselines, name)
    for method in ("fit", "score"):
        if isinstance(model_class, type) and hasattr(model_class, method):
            assert list(inspect.signature(getattr(model_class, method)).parameters)[2] == "y"


def test_a_model_is_the_last_step_of_a_pipeline():
    upper = FunctionTransformer(lambda data: [list(map(str.upper, seq)) for seq in data])
    pipeline = make_pipeline(upper, baselines.NGram()).set_params(ngram__order=4).fit(SEQUENCES)
    assert pipeline.score(SEQUENCES) == baselines.NGram(order=4).fit(SEQUENCES).score(SEQUENCES)


def test_the_clone_of_a_truth_is_that_truth():
    truth = hcm.Hierarchy.random(3, seed=1)
    assert clone(truth).chunks == truth.chunks


@pytest.mark.parametrize(("params", "cause"), [({"order": 0}, "order must"), ({"ordr": 2}, "ordr")])
def test_a_refused_option_changes_nothing(params, cause):
    model = baselines.NGram(order=3).fit(SEQUENCES)
    before = model.score(SEQUENCES)
    with pytest.raises(hcm.InputError, match=cause):
        model.set_params(decay=0.5, **params)
    assert model.decay == 1
    assert model.set_params(order=3).score(SEQUENCES) == before


@pytest.mark.parametrize(
    ("model", "data"),
    [(hcm.OnlineHCM(initial_chunks=["ab"]), "abab"), (hcm.OnlineGridHCM(), FRAMES)],
)
def test_what_was_learned_with_other_options_is_not_used(model, data):
    model.fit(data).set_params(decay=0.9)
    for method in (model.surprisal, model.partial_fit):
        with pytest.raises(hcm.InputError, match="since set_params"):
            method(data)
    assert model.fit(data).partial_fit(data).score(data) < 0
