"""Where does a language model recall a fact, and can the fact be rewritten?"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial
from itertools import zip_longest
from typing import TYPE_CHECKING, TypedDict

import numpy as np
import pandas as pd

from hcm import interpret
from hcm.bench import Job, Task
from hcm.core.errors import InputError, check_int
from hcm.interpret import Finding
from hcm.report.blocks import Block, Figure, Heading, Table, Text
from hcm.report.curves import shared_legend
from hcm.report.heat_map import heat_map
from hcm.report.style import BLUE, GREY, ORANGE, panels
from hcm.results.cell import Cell
from hcm.stats.intervals import interval
from hcm.studies.networks.language_models.reporting import bars, for_each_model, named_rows, scores
from hcm.studies.networks.language_models.stages import (
    WIDTH,
    StageResult,
    rows_of,
    tasks_of,
    text_file,
    windows,
)

if TYPE_CHECKING:
    from torch import Tensor

    from hcm.interpret import Fact, LanguageModel

TITLE = "Facts in a language model"
table = named_rows
_KINDS = {"resid": "Residual stream", "mlp": "MLPs of 3 layers", "heads": "Heads of 3 layers"}
_MEASURES = {
    "rewritten": "Gives the new answer",
    "paraphrases": "Prefers it in paraphrases",
    "unrelated": "Still knows other facts",
}
_UNRELATED = 10  # other facts, drawn for each edit
_INFLUENCED = 20  # facts: each needs two gradients of an MLP's weights

# A template, its paraphrases, and the answer for each subject. All are model-written.
_RELATIONS = (
    (
        "The capital of {} is the city of",
        ("The government of {} sits in", "{} has its capital in"),
        "France:Paris, Italy:Rome, Germany:Berlin, Russia:Moscow, Japan:Tokyo, Spain:Madrid, "
        "Greece:Athens, Egypt:Cairo, Poland:Warsaw, Austria:Vienna, Iran:Tehran, Ireland:Dublin, "
        "Thailand:Bangkok, Norway:Oslo, Iraq:Baghdad, Syria:Damascus",
    ),
    (
        "The official language of {} is",
        ("Most people in {} speak", "In {}, the newspapers are written in"),
        "Mexico:Spanish, Portugal:Portuguese, Sweden:Swedish, Turkey:Turkish, Finland:Finnish, "
        "Hungary:Hungarian, Denmark:Danish, Vietnam:Vietnamese, Saudi Arabia:Arabic, "
        "the Netherlands:Dutch, South Korea:Korean, Israel:Hebrew, Romania:Romanian",
    ),
    (
        "The {} is located in the city of",
        ("To see the {}, tourists travel to", "I visited the {} while I was in"),
        "Eiffel Tower:Paris, Colosseum:Rome, Kremlin:Moscow, Brandenburg Gate:Berlin, "
        "Space Needle:Seattle, Acropolis:Athens, British Museum:London, CN Tower:Toronto, "
        "Burj Khalifa:Dubai, Forbidden City:Beijing, Louvre:Paris, Western Wall:Jerusalem",
    ),
    (
        "{} is a professional",
        ("{} is famous for playing", "The sport of {} is"),
        "LeBron James:basketball, Roger Federer:tennis, Tiger Woods:golf, Lionel Messi:soccer, "
        "Tom Brady:football, Serena Williams:tennis, Derek Jeter:baseball, Sidney Crosby:hockey, "
        "Kobe Bryant:basketball, Rafael Nadal:tennis, Wayne Gretzky:hockey, Mike Trout:baseball",
    ),
    (
        "The {} is a product of",
        ("The {} was developed by", "The company behind the {} is"),
        "iPhone:Apple, Xbox:Microsoft, PlayStation:Sony, Kindle:Amazon, Wii:Nintendo, "
        "Galaxy Note:Samsung, Chromecast:Google, Prius:Toyota, MacBook:Apple, Game Boy:Nintendo, "
        "Mustang:Ford, ThinkPad:Lenovo",
    ),
)


def candidates() -> list[Fact]:
    """The relations take turns, so that any number of the first facts has some of each."""
    by_relation = [
        [
            interpret.Fact(template, subject, f" {answer}", paraphrases)
            for subject, answer in (entry.split(":") for entry in entries.split(", "))
        ]
        for template, paraphrases, entries in _RELATIONS
    ]
    return [fact for turn in zip_longest(*by_relation) for fact in turn if fact]


def counterfactual(fact: Fact) -> Fact:
    """The next fact of the same relation that has another answer."""
    peers = [each for each in candidates() if each.template == fact.template]
    start = peers.index(fact)
    return next(each for each in peers[start:] + peers[:start] if each.answer != fact.answer)


class Edit(TypedDict):
    prompt: str
    answer: str
    new_answer: str
    scores: dict[str, dict[str, float]]  # by measure: that of the edit, and of each control


class Result(StageResult, total=False):
    known: int  # behaviour
    candidates: int
    maps: dict[str, dict[str, list[float]]]  # tracing: by kind of component, token and layer
    clean: float
    corrupted: float
    layer: int  # editing
    edits: list[Edit]


class Facts:
    """The options are in conf/study/facts.yaml."""

    name, protocol = "facts", 2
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
            return all(model.is_token(each.answer) for each in (fact, counterfactual(fact)))

        self._asked = list(filter(answerable, candidates()))
        answers = np.array(model.tokens(fact.answer for fact in self._asked), dtype=int)

        def is_right(logits: Tensor, rows: np.ndarray) -> Tensor:
            return (logits.argmax(-1) == logits.new_tensor(answers[rows])).float()

        if not self._asked:
            raise InputError(f"none of the facts has an answer that is one token of {model.name}")
        prompts, others = zip(
            *((f.prompt, counterfactual(f).prompt) for f in self._asked), strict=True
        )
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
            new, seed = counterfactual(fact).answer, int(rng.integers(2**31))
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
        task = interpret.Task(
            [f.prompt for f in facts], [counterfactual(f).prompt for f in facts], metric
        )
        statements = [fact.rephrased[0] + fact.answer for fact in facts]
        found = interpret.influence(
            self._model, task, training=statements, layers=layer, top=1, seed=self._seed
        )
        return {"rows": rows_of("influence", layer, "top statement", found["top windows"])}


def build(cells: list[Cell[Result]]) -> Iterator[Block]:
    yield Text(
        "Where does a model recall that “The capital of France is the city of” goes on with "
        "“ Paris”, and can that one fact be changed? The methods are those of Meng, Bau, Andonian "
        "and Belinkov (2022). The facts and their paraphrases are model-written."
    )
    yield from for_each_model(cells, _of_one_model)


def _of_one_model(results: dict[str, Result]) -> Iterator[Block]:
    by_stage = {"behaviour": _known, "tracing": _tracing, "editing": _editing}
    for stage, blocks in (by_stage | {"influence": _influence}).items():
        if stage in results:
            yield from blocks(results[stage])


def _known(result: Result) -> Iterator[Block]:
    guessed = scores(result, "behaviour")["another subject"].iloc[0]
    yield Text(
        f"The right answer is the model's likeliest token for {result['known']} of "
        f"{result['candidates']} facts; with another subject, that answer comes for {guessed:.0%}. "
        "Only facts that it knows are used below."
    )


def _tracing(result: Result) -> Iterator[Block]:
    yield Heading("Where is a fact recalled?")
    found = scores(result, "tracing")
    mlp, heads = (
        next(name for name in found.index if name.startswith(k)) for k in ("mlp", "heads")
    )
    yield Text(
        "Noise on the subject's embeddings takes the answer's probability from "
        f"{np.exp(result['clean']):.2g} to {np.exp(result['corrupted']):.2g} (geometric means). We "
        f"then put one clean state back. At the subject's last token, the MLPs around {mlp} "
        f"restore most: {found['score'][mlp]:.0%} of the lost log probability, against "
        f"{found['other layers'][mlp]:.0%} for the other layers, and "
        f"{found['last token'][mlp]:.0%} for the same MLPs at the last token. At the last token, "
        f"the heads around layer {heads.split()[1]} restore {found['score'][heads]:.0%}, against "
        f"{found['other layers'][heads]:.0%} for the other layers."
    )
    figure, row = panels(len(_KINDS), size=(3.1, 3.5), sharey=True)
    for axes, (kind, title) in zip(row, _KINDS.items(), strict=True):
        shares = result["maps"][kind]
        image = heat_map(axes, np.transpose(list(shares.values())), list(shares), limit=1)
        axes.set_title(title)
    row[0].set_ylabel("Layer")
    figure.colorbar(image, ax=row, label="Share of the log probability restored")
    caption = "A subject of one token is both its own first and last. The next token follows it."
    yield Figure("facts_tracing", figure, caption)


def _editing(result: Result) -> Iterator[Block]:
    yield Heading("Can it be rewritten?")
    found, edits = scores(result, "editing", by="measure"), result["edits"]
    own, before, at_random = (found[name] for name in ("score", "no edit", "random edit"))
    yield Text(
        f"Each of {len(edits)} facts is given another fact's answer, in a copy of the model, by a "
        f"rank-one change of mlp {result['layer']}. The new answer is then the likeliest token for "
        f"{own['rewritten']:.0%} of them, against {at_random['rewritten']:.0%} after a random edit "
        "of the same size. In paraphrases, which the edit never saw, it is likelier than the old "
        f"answer for {own['paraphrases']:.0%}, against {before['paraphrases']:.0%} before the edit "
        f"and {at_random['paraphrases']:.0%} after a random one. Of other facts, some of the same "
        f"relation, {own['unrelated']:.0%} are still answered rightly."
    )
    figure, (axes,) = panels(1, size=(6.0, 2.3))
    series = {"edit": own, "random edit": at_random, "no edit": before}
    ordered = {name: values[list(_MEASURES)] for name, values in series.items()}
    bars(axes, ordered, list(_MEASURES.values()), [BLUE, ORANGE, GREY])
    each_edit = {m: [edit["scores"][m]["edit"] for edit in edits] for m in _MEASURES}
    for bar, values in zip(axes.patches, each_edit.values(), strict=False):
        _, low, high = np.clip(interval(values), 0, 1)
        axes.hlines(bar.get_center()[1], low, high, color="black", linewidth=1)
    axes.set(xlabel="Share", xlim=(0, 1.02))
    shared_legend(figure)
    yield Figure("facts_editing", figure, "Lines are 95% intervals over the edits.")
    texts = pd.DataFrame(edits)[["prompt", "answer", "new_answer"]]
    frame = texts.assign(**each_edit)
    yield Table("edits", frame, "Each edit:", "facts_edits.csv", shown=10)


def _influence(result: Result) -> Iterator[Block]:
    yield Heading("Which statement would teach it?")
    ((layer, found),) = scores(result, "influence").iterrows()
    yield Text(
        f"Each fact is also written out in other words. By influence on the weights of {layer} "
        "alone, the statement whose training would most strengthen a fact is one about its own "
        f"subject for {found['score']:.0%} of the facts, against {found['random windows']:.0%} by "
        "chance. The model was not trained on these statements."
    )
