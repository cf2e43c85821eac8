"""What is encoded? Linear probes, by scikit-learn."""

import warnings
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from hcm.core.errors import InputError
from hcm.interpret.engine.hooks import Model, inspecting
from hcm.interpret.finding import Finding, TooFewCases, generator
from hcm.interpret.tasks.batches import Position
from hcm.interpret.tasks.labelled import Labelled, halves
from hcm.interpret.tasks.reading import layers_of_kind, states_of
from hcm.interpret.tasks.task import Task, examining

_TYPE = 4  # the control task gives a label to each run of this many symbols


def probe(
    module: Model,
    data: Labelled | Task,
    *,
    layer: str | None = None,
    labels: Any = None,
    position: Position = -1,
    seed: int | None = 0,
) -> dict[str, Finding]:
    """Can a linear map read the current chunk, and the offset in it, from `layer`?

    Measures `chunk` and `offset`: the accuracy of logistic regression on held-out sequences. The
    controls are the `current symbol` alone, and a `control task` that gives each run of four
    symbols a label at random. The details hold the held-out steps' `labels`, and their first
    two principal components as `pca`.

    For a `Task`, it reads `labels`, one for each clean prompt, from the state at `position`, and
    measures under the layer's name; without `layer`, after every block. Floats are read by ridge
    regression and scored by R². The control has `shuffled labels`.
    """
    if isinstance(data, Task):
        return _of_task(module, data, layer, labels, position, generator(seed))
    if labels is not None:
        raise InputError("labels= is for a Task: Labelled data bring their own")
    rng, cut = generator(seed), halves(data)[0].symbols.size
    with inspecting(module, data.symbols) as hooked:
        layer = layer or layers_of_kind(hooked, "resid")[-1]
        states = hooked.read(layer, data.symbols).reshape(data.symbols.size, -1)
    padded = np.pad(data.symbols, ((0, 0), (_TYPE - 1, 0)), constant_values=-1)
    runs = np.lib.stride_tricks.sliding_window_view(padded, _TYPE, axis=1).reshape(-1, _TYPE)
    types = np.unique(runs, axis=0, return_inverse=True)[1].ravel()
    current = OneHotEncoder().fit_transform(data.symbols.reshape(-1, 1))
    states, pca = _scaled_and_pictured(states, cut)

    findings = {}
    for name, true in (("chunk", data.chunks.ravel()), ("offset", data.offsets.ravel())):
        if len(np.unique(true[:cut])) < 2:
            raise TooFewCases(f"every step has the same {name}, so there is nothing to probe for")
        arbitrary = rng.choice(true[:cut], size=types.max() + 1)[types]
        controls = {
            "control task": _accuracy(states, arbitrary, cut),
            "current symbol": _accuracy(current, true, cut),
        }
        details = {"pca": pca, "labels": true[cut:]}
        findings[name] = Finding(_accuracy(states, true, cut), controls, details)
    return findings


def _of_task(
    module: Model,
    task: Task,
    layer: str | None,
    labels: Any,
    position: Position,
    rng: np.random.Generator,
) -> dict[str, Finding]:
    true, cut = np.asarray(labels), len(task.halves()[0])
    numeric = true.dtype.kind == "f"
    if true.shape != (len(task),) or (numeric and not np.isfinite(true).all()):
        raise InputError(f"labels= must hold a class or a number for each of {len(task)} prompts")
    if min(len(np.unique(half)) for half in np.split(true, [cut])) < 2:
        raise TooFewCases("each half of the prompts needs two different labels")
    if numeric:
        values, kinds = np.unique(true, return_inverse=True)
        arbitrary, score = rng.permutation(values)[kinds], _explained
    else:
        arbitrary, score = rng.permutation(true), _accuracy
    with examining(module, task) as hooked:
        names = layers_of_kind(hooked, "resid") if layer is None else [layer]
        read = states_of(hooked, task, names, position)
    findings = {}
    for name, rows in read.items():
        states, pca = _scaled_and_pictured(np.stack(rows), cut)
        controls = {"shuffled labels": score(states, arbitrary, cut)}
        details = {"pca": pca, "labels": true[cut:]}
        findings[name] = Finding(score(states, true, cut), controls, details)
    return findings


def _scaled_and_pictured(states: np.ndarray, cut: int) -> tuple[np.ndarray, np.ndarray]:
    """All states standardised, and the held-out ones' first two principal components."""
    with np.errstate(invalid="ignore"):  # a constant layer has no variance to explain
        pca = PCA(min(2, states.shape[1]), random_state=0).fit(states[:cut]).transform(states[cut:])
    return StandardScaler().fit(states[:cut]).transform(states), pca


def _explained(features: np.ndarray, labels: np.ndarray, cut: int) -> float:
    fitted = RidgeCV(np.logspace(-1, 5, 13)).fit(features[:cut].astype(float), labels[:cut])
    return fitted.score(features[cut:], labels[cut:])


def _accuracy(features: np.ndarray, labels: np.ndarray, cut: int) -> float:
    if len(np.unique(labels[:cut])) == 1:
        return float(np.mean(labels[cut:] == labels[0]))
    # The last digits of the weights move no decision.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = LogisticRegression(tol=1e-3, max_iter=200).fit(features[:cut], labels[:cut])
    return fitted.score(features[cut:], labels[cut:])
