"""Every method of hcm.interpret, on one task of one language model."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, TypedDict

import numpy as np
from sklearn.linear_model import LinearRegression

from hcm import interpret
from hcm.bench import Job, Task
from hcm.core.errors import check_float, check_int
from hcm.interpret import Finding
from hcm.studies.networks.greater_than.prompts import Prompts
from hcm.studies.networks.language_models.stages import (
    StageResult,
    by_component,
    by_measure,
    chosen,
    depth,
    rows_of,
    tasks_of,
)

if TYPE_CHECKING:
    from hcm.interpret import LanguageModel

STAGES = (
    "behaviour",
    "attribution",
    "components",
    "positions",
    "circuit",
    "attention",
    "lens",
    "probe",
    "das",
)
_ATTRIBUTED = 6  # prompts: each takes about a hundred passes
_FOLLOWED = 16  # components, whose paths are sentences apart
_INTEGRATION_STEPS, _DRAWS, _RANK = 3, 3, 8
_CHANGE = "change in the probability difference"


class Picture(TypedDict):
    """Held-out prompts in the first two principal components of one layer."""

    title: str
    points: list[list[float]]
    years: list[float]


class Result(StageResult, total=False):
    """Each stage stores its rows, and what its own figure needs."""

    tokens: list[str]  # of one prompt, to label positions with
    years: list[int]  # behaviour: each prompt's start year, and its two values of the metric
    clean: list[float]
    corrupted: list[float]
    credit: dict[str, list[float]]  # attribution: each position's mean share, by measure
    maps: dict[str, list[list[float]]]  # positions: by kind of component, (layer, last positions)
    components: list[str]  # circuit
    total: int
    patterns: dict[str, list[float]]  # attention: by head, the last token's weight on each position
    pictures: list[Picture]  # probe


class GreaterThan:
    """The options are in conf/study/greater_than.yaml."""

    name, protocol = "greater_than", 2
    not_settings = ("data", "study.stages")

    def __init__(
        self, *, stages: list[str], prompts: int, patched: int, keep: float, das_steps: int
    ) -> None:
        self.stages = chosen(stages, STAGES)
        self.prompts = check_int("study.prompts", prompts, 8)
        self.patched = check_int("study.patched", patched, 2)
        self.keep = check_float("study.keep", keep, 0, 1, ends="()")
        self.das_steps = check_int("study.das_steps", das_steps, 1)

    def tasks(self, job: Job) -> Iterator[Task]:
        return tasks_of(job, {name: partial(self._run, job, name) for name in self.stages})

    def _run(self, job: Job, stage: str, model: LanguageModel) -> Result:
        return getattr(_Stages(self, model, job.stream("greater_than")), stage)()


class _Stages:
    """A method for each stage. All have the same prompts to choose with, and the same new ones."""

    def __init__(self, study: GreaterThan, model: LanguageModel, seed: int) -> None:
        self._study, self._model, self._seed = study, model, seed
        self._prompts = Prompts(model, seed)
        self._few = self._prompts.draw(study.patched, new=False)
        self._many = self._prompts.draw(study.prompts, new=True)
        self._choosing, self._new = self._prompts.task(self._few), self._prompts.task(self._many)
        self._tokens = model.decode(model.encode(self._few[0].text()))

    def behaviour(self) -> Result:
        found = interpret.behaviour(self._model, self._new)["metric"]
        return {
            "rows": rows_of("behaviour", "model", "probability difference", found),
            "tokens": self._tokens,
            "years": [prompt.year for prompt in self._many],
            "clean": found.details["clean"],
            "corrupted": found.details["corrupted"],
        }

    def attribution(self) -> Result:
        found = interpret.attribution(self._model, self._new, count=_ATTRIBUTED, seed=self._seed)
        sizes = {name: np.abs(each.details["credit"]) for name, each in found.items()}
        credit = {k: (size / size.sum(1, keepdims=True)).mean(0) for k, size in sizes.items()}
        rows = by_measure("attribution", "start year", found)
        return {"rows": rows, "tokens": self._tokens, "credit": credit}

    def components(self) -> Result:
        model, task, seed = self._model, self._choosing, self._seed
        total, direct = (
            _beside_the_others(interpret.effects(model, task, path=path, control=False))
            for path in ("total", "direct")
        )
        largest = sorted(total, key=lambda name: total[name].score)[:_FOLLOWED]
        total |= interpret.effects(model, task, largest, seed=seed)
        indirect = interpret.effects(model, task, largest, path="indirect", seed=seed)
        rows = by_component("patching", _CHANGE, total)
        rows += by_component("path_patching", "direct", direct)
        rows += by_component("path_patching", "indirect", indirect)
        estimators = {"attribution_patching": 0, "integrated_gradients": _INTEGRATION_STEPS}
        for method, steps in estimators.items():
            # Every estimate is set beside its exact patch below, so few need checking here.
            found = interpret.attribution_patching(model, task, steps=steps, check=3)["agreement"]
            beside_exact = {
                name: Finding(estimate, {"exact patch": total[name].score})
                for name, estimate in found.details["estimates"].items()
            }
            rows += by_component(method, _CHANGE, beside_exact)
        return {"rows": rows}

    def positions(self) -> Result:
        """Before the start year, a corrupted prompt is the same as its clean one."""
        kinds, layers = ("heads", "mlp", "resid"), range(depth(self._model))
        names, positions = (
            [f"{k} {i}" for k in kinds for i in layers],
            range(self._prompts.position, 0),
        )
        found = [
            interpret.effects(self._model, self._choosing, names, position=at, control=False)
            for at in positions
        ]
        effects, rows = {name: [each[name].score for each in found] for name in names}, []
        for name, own in effects.items():
            for i, at in enumerate(positions):
                beside = Finding(own[i], {"other positions": np.delete(own, i).mean()})
                rows += rows_of("position_patching", name, f"position {at}", beside)
        maps = {kind: [effects[f"{kind} {i}"] for i in layers] for kind in kinds}
        return {"rows": rows, "tokens": self._tokens, "maps": maps}

    def circuit(self) -> Result:
        model, seed = self._model, self._seed
        task = self._prompts.task(self._few + self._prompts.draw(len(self._few), new=False))
        found = interpret.circuit(model, task, keep=self._study.keep, draws=1, seed=seed)["kept"]
        members = found.details["components"]
        judged = interpret.faithfulness(model, self._new, members, draws=_DRAWS, seed=seed)
        kept = judged["kept"].details
        alone = Finding(kept["metric"], {"whole model": kept["clean"]})
        rows = by_measure("circuit", ", ".join(members), judged)
        rows += rows_of("circuit_behaviour", "circuit alone", "probability difference", alone)
        return {"rows": rows, "components": members, "total": kept["total"]}

    def attention(self) -> Result:
        found = interpret.attention(self._model, self._choosing)
        return {
            "rows": by_component("attention", "weight on the start year", found),
            "tokens": self._tokens,
            "patterns": {name: each.details["pattern"] for name, each in found.items()},
        }

    def lens(self) -> Result:
        found = interpret.lens(self._model, self._choosing)
        return {"rows": by_component("lens", "probability difference", found)}

    def probe(self) -> Result:
        prompts = self._prompts.with_held_out_years(2 * self._study.prompts)
        task, years = self._prompts.task(prompts), [float(prompt.year) for prompt in prompts]
        models, rows, pictures = (self._model, self._model.untrained(self._seed)), [], []
        for place, position in {"start year": self._prompts.position, "last token": -1}.items():
            found, untrained = (
                interpret.probe(each, task, labels=years, position=position, seed=self._seed)
                for each in models
            )
            for name, each in found.items():
                controls = each.controls | {"untrained": untrained[name].score}
                rows += rows_of("probe", name, f"R² at the {place}", Finding(each.score, controls))
                plane = Finding(_in_the_plane(each), {"untrained": _in_the_plane(untrained[name])})
                rows += rows_of("pca", name, f"R² at the {place}", plane)
            for quarter in (1, 3):
                name = f"resid {(quarter * depth(self._model) - 1) // 4}"
                points, labels = (found[name].details[key] for key in ("pca", "labels"))
                pictures.append(Picture(title=f"{name}, {place}", points=points, years=labels))
        return {"rows": rows, "pictures": pictures}

    def das(self) -> Result:
        task = self._prompts.interchanges(self._prompts.with_held_out_years(self._study.prompts))
        layer, position = f"resid {(depth(self._model) - 1) // 2}", self._prompts.position
        options = {"rank": _RANK, "steps": self._study.das_steps, "seed": self._seed}
        found = interpret.das(self._model, task, layers=layer, position=position, **options)
        share = found["recovered"]
        beside = Finding(share.score, share.controls | {"whole layer": share.details["whole"]})
        return {"rows": rows_of("das", layer, f"recovered by {_RANK} dimensions", beside)}


def _in_the_plane(probed: Finding) -> float:
    """The share of the year's variance that the first two principal components account for."""
    points, years = probed.details["pca"], probed.details["labels"]
    return LinearRegression().fit(points, years).score(points, years)


def _beside_the_others(effects: dict[str, Finding]) -> dict[str, Finding]:
    """A control that costs nothing. Only the largest effects get one in a random direction."""
    whole = sum(each.score for each in effects.values())
    return {
        name: Finding(each.score, {"other components": (whole - each.score) / (len(effects) - 1)})
        for name, each in effects.items()
    }
