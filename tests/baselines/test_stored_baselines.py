from pathlib import Path

import pytest

import hcm

FOLDER = Path(__file__).parents[1] / "fixtures/baselines/v1"
SCORES = {"Mixture": -0.595024, "HMMEnsemble": -0.619331, "ChunkingNetwork": -1.955991}


@pytest.mark.parametrize("name", SCORES)
def test_stored_models_predict_as_they_did(name):
    model = hcm.load(FOLDER / f"{name}.json")
    assert type(model).__name__ == name
    assert model.score("ABCDDABCA") == pytest.approx(SCORES[name], abs=1e-4)
