import numpy as np
import pytest
from scipy.special import softmax

from hcm.core.gate import Gate, Predictions


def naive_weights(coefficients, rate, chances, cues):
    """Steps along a numerical gradient of the mixture's log probability."""

    def weigh(coefficients, t):
        return softmax(np.where(cues[t, :, 0], (coefficients * cues[t]).sum(axis=1), -np.inf))

    rows, nudges = [], 1e-6 * np.eye(coefficients.size).reshape(-1, *coefficients.shape)
    for t in range(len(chances)):
        rows.append(weigh(coefficients, t))
        up, down = (
            np.log([weigh(coefficients + sign * nudge, t) @ chances[t] for nudge in nudges])
            for sign in (1, -1)
        )
        coefficients = coefficients + rate * (up - down).reshape(coefficients.shape) / 2e-6
    return np.array(rows)


@pytest.mark.parametrize("seed", range(4))
def test_weights_follow_the_gradient(seed):
    rng = np.random.default_rng(seed)
    chances, cues = rng.random((20, 3)), rng.normal(size=(20, 3, 2)).astype(np.float32)
    cues[:, 0, 0], cues[:, 1:, 0] = 1, rng.random((20, 2)) < 0.7
    gate = Gate(rng.normal(size=(3, 2)), 0.2 * seed)
    found = gate.weights(Predictions(chances, cues, None))
    assert np.allclose(found, naive_weights(*gate, chances, cues), atol=1e-6)


def test_tuning_finds_the_weights_that_made_the_data():
    from_first = np.random.default_rng(0).random(5000) < 0.8
    chances = np.column_stack([from_first, ~from_first]).astype(float)
    predictions = Predictions(chances, np.ones((5000, 2, 1), np.float32), None)
    gate = Gate(np.zeros((2, 1)), 0.0).tuned([predictions])
    assert gate.rate == 0
    assert np.allclose(gate.weights(predictions), [0.8, 0.2], atol=0.02)
