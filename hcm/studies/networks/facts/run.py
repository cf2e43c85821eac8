"""Trace the facts that a language model knows, and rewrite each in a copy of the model."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np
from torch import Tensor

from hcm import interpret
from hcm.bench.job import Job, Task
from hcm.core.errors import InputError, check_int
from hcm.interpret import Fact, Finding, LanguageModel
from hcm.studies.networks.facts.result import Edit, Result
from hcm.studies.networks.facts.statements import candidates, rival
from hcm.studies.networks.language_models.stages import rows_of, tasks_of
from hcm.studies.networks.language_models.text import WIDTH, text_file, windows

_UNRELATED = 10  # other facts, drawn for each edit
_INFLUENCED = 20  # facts: each needs two gradients of an MLP's weights in memory


class Facts:
    """The options are in conf/study/facts.yaml."""

    name, protocol = "facts", 1
    not_settings = ("data",)
    paths = ("text",)

    def __init__(
        self, *, facts: int, samples: int, layer: int | None, text: str | None, tokens: int
    ) -> None:
        self.facts = check_int("study.facts", facts, 2)
        self.samples = check_int("study.samples", samples, 1)
        self.layer = None if layer is None else check_int("study.layer", layer, 0)
        self.text, self.tokens = text, check_int("study.tokens", tokens, WIDTH)

    def tasks(self, job: Job) -> Iterator[Task]:
        stages = cache(partial(_Stages, self, job.stream("facts")))

        def run(name: str, model: LanguageModel) -> Result:
            return getattr(stages(model), name)()

        names = ("behaviour", "tracing", "editing", "influence")
        return tasks_of(job, {name: partial(run, name) for name in names}, text_file(self.text))


class _Stages:
    """A method for each stage."""

    def __init__(self, study: Facts, seed: int, model: LanguageModel) -> None:
        self._study, self._model, self._seed = study, model, seed
        self._traced: dict[str, Finding] = {}

        def answerable(fact: Fact) -> bool:
            return all(len(model.encode(each.answer)) == 1 for each in (fact, rival(fact)))

        self._asked = list(filter(answerable, candidates()))
        answers = np.array(model.tokens(fact.answer for fact in self._asked), dtype=int)

        def is_right(logits: Tensor, rows: np.ndarray) -> Tensor:
            return (logits.argmax(-1) == logits.new_tensor(answers[rows])).float()

        if not self._asked:
            raise InputError(f"none of the facts has an answer that is one token of {model.name}")
        prompts, others = zip(*((f.prompt, rival(f).prompt) for f in self._asked), strict=True)
        self._right = interpret.behaviour(model, interpret.Task(prompts, others, is_right))[
            "metric"
        ]
        marks = zip(self._asked, self._right.details["clean"], strict=True)
        self._facts = [fact for fact, right in marks if right][: study.facts]
        if len(self._facts) < 2:
            raise InputError(f"{model.name} knows fewer than 2 of the {len(self._asked)} facts")

    def behaviour(self) -> Result:
        right = self._right
        beside = Finding(right.score, {"another subject": right.controls["corrupted"]})
        rows = rows_of("behaviour", "model", "share of facts known", beside)
        known = int(right.details["clean"].sum())
        return {"rows": rows, "known": known, "candidates": len(self._asked)}

    def _trace(self) -> dict[str, Finding]:
        if not self._traced:
            options = {"samples": self._study.samples, "seed": self._seed}
            self._traced = interpret.trace(self._model, self._facts, **options)
        return self._traced

    def _layer(self) -> int:
        given = self._study.layer
        return self._trace()["mlp"].details["layer"] if given is None else given

    def tracing(self) -> Result:
        found, rows = self._trace(), []
        for kind, each in found.items():
            rows += rows_of("tracing", f"{kind} {each.details['layer']}", "share restored", each)
        clean, corrupted = (found["mlp"].details[key] for key in ("clean", "corrupted"))
        maps = {kind: each.details["map"] for kind, each in found.items()}
        return {"rows": rows, "maps": maps, "clean": clean, "corrupted": corrupted}

    def editing(self) -> Result:
        model, layer, rng = self._model, self._layer(), np.random.default_rng(self._seed)
        text = windows(model, self._study.text, self._study.tokens, spread=True)
        editor, edits = interpret.Editor(model, layer=layer, inputs=text), []
        for fact in self._facts:
            others = [each for each in self._facts if each != fact]
            unrelated = [others[i] for i in rng.permutation(len(others))[:_UNRELATED]]
            new, seed = rival(fact).answer, int(rng.integers(2**31))
            found = editor.score(fact, new, unrelated=unrelated, seed=seed)
            scores = {name: {"edit": each.score} | each.controls for name, each in found.items()}
            edits.append(
                Edit(prompt=fact.prompt, answer=fact.answer, new_answer=new, scores=scores)
            )
        rows = []
        for measure, names in edits[0]["scores"].items():
            means = {k: float(np.mean([e["scores"][measure][k] for e in edits])) for k in names}
            rows += rows_of("editing", f"mlp {layer}", measure, Finding(means.pop("edit"), means))
        return {"rows": rows, "layer": layer, "edits": edits}

    def influence(self) -> Result:
        """Which statement, if one MLP were trained on it, would most strengthen each fact?"""
        facts, layer = self._facts[:_INFLUENCED], f"mlp {self._layer()}"
        metric = interpret.log_probability(self._model.tokens(fact.answer for fact in facts))
        task = interpret.Task([f.prompt for f in facts], [rival(f).prompt for f in facts], metric)
        statements = [fact.rephrased[0] + fact.answer for fact in facts]
        found = interpret.influence(
            self._model, task, training=statements, layers=layer, top=1, seed=self._seed
        )
        return {"rows": rows_of("influence", layer, "top statement", found["top windows"])}
