"""Train sparse autoencoders, find the features that decide a reading, and steer by them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from hcm import interpret
from hcm.bench import Job, Task
from hcm.core.errors import InputError, as_list, check_int
from hcm.core.storage import digest
from hcm.interpret import Finding
from hcm.studies.networks.garden_path.sentences import STRUCTURES, VERBS, sentences
from hcm.studies.networks.language_models.stages import (
    WIDTH,
    Stage,
    StageResult,
    by_component,
    by_measure,
    depth,
    inputs_of,
    rows_of,
    tasks_of,
    text_file,
    windows,
)

if TYPE_CHECKING:
    from hcm.interpret import Autoencoder, LanguageModel

STRENGTHS = (-4, -2, -1, 1, 2, 4)  # times the difference that the verb makes to a feature
_CIRCUITS = (10, 30, 100, 300)  # sizes, in features
_HELD_OUT = 32  # one window in so many is not trained on
_SEARCHED = 256  # windows, for top examples
_LAST = 3  # tokens that are steered: the verb, "the" and the noun
_INTEGRATION_STEPS, _DRAWS = 8, 20


class Feature(TypedDict):
    name: str
    effect: float  # estimated, of giving it its value after the other verb
    difference: list[float]  # at the last three tokens: after the garden-path verb, minus the other
    examples: list[list[str]]  # the tokens up to those that it fires most on, in the public text


class Steered(TypedDict):
    """The held-out ambiguous sentences, steered with one strength."""

    strength: float
    before: list[float]
    after: list[float]
    draws: list[float]  # the mean for each draw of random features


class Result(StageResult, total=False):
    preferences: dict[str, dict[str, list[float]]]  # behaviour: by structure, verb and sentence
    sentences: dict[str, dict[str, list[str]]]
    file: str  # an autoencoder, within the results folder
    bits: dict[str, float]
    alive: float
    features: list[Feature]  # a structure
    doses: list[Steered]


class GardenPath:
    """The options are in conf/study/garden_path.yaml."""

    name, protocol = "garden_path", 2
    not_settings = ("data",)
    paths = ("text",)

    def __init__(
        self,
        *,
        text: str | None,
        tokens: int,
        layers: int | list[int],
        features: int,
        active: int,
        steps: int,
        steered: int,
    ) -> None:
        self.layers = sorted({check_int("study.layers", layer, 0) for layer in as_list(layers)})
        if not self.layers:
            raise InputError("study.layers must name at least one block")
        self.text, self.tokens = text, check_int("study.tokens", tokens, 2 * WIDTH)
        features = check_int("study.features", features, 1)
        self.steered = check_int("study.steered", steered, 1, features)
        self.training = {
            "features": features,
            "active": check_int("study.active", active, 1, features),
            "steps": check_int("study.steps", steps, 1),
        }

    def tasks(self, job: Job) -> Iterator[Task]:
        stages: dict[str, Stage] = {"behaviour": _behaviour}
        stages |= {f"resid {i}": partial(self._fidelity, job, i) for i in self.layers}
        stages |= {name: partial(self._structure, job, name) for name in STRUCTURES}
        return tasks_of(job, stages, text_file(self.text))

    def _text(self, model: LanguageModel) -> tuple[np.ndarray, np.ndarray]:
        """The windows to train on, and those that are held out."""
        rows = windows(model, self.text, self.tokens, spread=True)
        held_out = np.arange(len(rows)) % _HELD_OUT == 0
        return rows[~held_out], rows[held_out]

    def _autoencoder(self, job: Job, model: LanguageModel, layer: int) -> tuple[Autoencoder, str]:
        """It is trained when a stage first needs it, and then kept in the file that is returned."""
        check_int("study.layers", layer, 0, depth(model) - 1)
        seed, inputs = job.stream("autoencoder", layer), inputs_of(job, text_file(self.text))
        identity = [self.protocol, model.name, [*inputs.values()], self.tokens, self.training, seed]
        name = f"autoencoders/{job.model_name}-resid{layer}-{digest(identity)}.json"
        if not (path := job.results / name).exists():
            rows = self._text(model)[0]
            interpret.Autoencoder.fit(
                model, rows, layer=f"resid {layer}", seed=seed, **self.training
            ).save(path)
        return interpret.Autoencoder.load(path), name

    def _fidelity(self, job: Job, layer: int, model: LanguageModel) -> Result:
        coder, file = self._autoencoder(job, model, layer)
        found = coder.fidelity(model, self._text(model)[1], seed=job.stream("fidelity", layer))
        bits, alive = (found["loss"].details[key] for key in ("bits", "alive"))
        rows = by_measure("sae", coder.layer, found)
        return {"rows": rows, "file": file, "bits": bits, "alive": alive}

    def _structure(self, job: Job, structure: str, model: LanguageModel) -> Result:
        """Features are chosen on the first half of the sentences, and judged on the second."""
        coders = [self._autoencoder(job, model, layer)[0] for layer in self.layers]
        options: dict[str, Any] = {"autoencoders": coders, "seed": job.stream(structure)}
        choosing, held_out = _task(model, structure, "garden-path", "other").halves()
        found = interpret.attribution_patching(
            model, choosing, steps=_INTEGRATION_STEPS, check=2 * self.steered + 2, **options
        )["agreement"]
        estimates = found.details["estimates"]
        checked = {
            name: Finding(estimates[name], {"exact patch": exact})
            for name, exact in found.details["exact"].items()
        }
        rows = rows_of("attribution_patching", "checked features", "agreement", found)
        rows += by_component("attribution_patching", "change in the preference", checked)

        ranked = sorted((name for name in estimates if estimates[name] < 0), key=estimates.get)
        if not ranked:
            raise InputError(f"no feature favours the garden path in {structure} sentences")
        for size in sorted({min(size, len(ranked)) for size in _CIRCUITS}):
            judged = interpret.faithfulness(model, held_out, ranked[:size], **options)
            rows += by_measure("circuit", f"{size} features", judged)

        chosen = {name: estimates[name] for name in ranked[: self.steered]}
        searched = self._text(model)[0]
        searched = searched[:: -(-len(searched) // _SEARCHED)]
        features = [f for c in coders for f in _described(model, c, chosen, choosing, searched)]
        ambiguous, doses = _task(model, structure, "ambiguous").halves()[1], []
        for strength in STRENGTHS:
            amounts = {f["name"]: strength * np.array(f["difference"]) for f in features}
            steered = interpret.steer(model, ambiguous, amounts, draws=_DRAWS, **options)["metric"]
            rows += rows_of(
                "steering", f"{len(features)} features", f"strength {strength}", steered
            )
            doses.append(Steered(strength=strength, **steered.details))  # type: ignore[typeddict-item]
        features.sort(key=lambda feature: feature["effect"])
        return {"rows": rows, "features": features, "doses": doses}


def _task(model: LanguageModel, structure: str, verb: str, other: str = "") -> interpret.Task:
    """The preference for the garden path: the clause ends here, rather than goes on with a verb."""
    metric = interpret.probability_difference(model.tokens([",", "."]), model.tokens([" was"]))
    corrupted = sentences(structure, other) if other else None
    return interpret.Task(sentences(structure, verb), corrupted, metric)


def _behaviour(model: LanguageModel) -> Result:
    rows, preferences = [], {}
    for structure in STRUCTURES:
        found = {v: interpret.behaviour(model, _task(model, structure, v))["metric"] for v in VERBS}
        preferences[structure] = {verb: each.details["clean"] for verb, each in found.items()}
        for verb, each in found.items():
            control = "garden-path" if verb == "other" else "other"
            beside = Finding(each.score, {f"{control} verb": found[control].score})
            rows += rows_of("behaviour", f"{structure}, {verb} verb", "preference", beside)
    texts = {name: {verb: sentences(name, verb) for verb in VERBS} for name in STRUCTURES}
    return {"rows": rows, "preferences": preferences, "sentences": texts}


def _described(
    model: LanguageModel,
    coder: Autoencoder,
    effects: dict[str, float],
    task: interpret.Task,
    text: np.ndarray,
) -> list[Feature]:
    """What those of the features that belong to this autoencoder fire on."""
    own = {n: int(n.split("/")[1]) for n in effects if n.startswith(f"{coder.layer}/")}
    if not own:
        return []

    def mean_features(prompts: list[str]) -> np.ndarray:
        states = interpret.activations(model, prompts, layer=coder.layer)
        return coder.encode(np.stack([each[-_LAST:] for each in states])).mean(0).numpy()

    difference = mean_features(task.clean) - mean_features(task.corrupted)
    examples = coder.top_examples(model, text, list(own.values()), top=4, context=6)
    return [
        Feature(
            name=name,
            effect=effects[name],
            difference=difference[:, feature].tolist(),
            examples=[example.tokens for example in examples[feature]],
        )
        for name, feature in own.items()
    ]
