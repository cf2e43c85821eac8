"""A study of a language model runs in stages, each stored as a cell of its own."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from hcm import interpret
from hcm.bench import Job, Task
from hcm.core.errors import InputError, as_list, check_choice
from hcm.data import fingerprints
from hcm.data.catalogue.public import fetch
from hcm.data.files.text import read_text
from hcm.interpret import Finding

if TYPE_CHECKING:
    from hcm.interpret import LanguageModel

Stage = Callable[["LanguageModel"], Mapping[str, Any]]

WIDTH = 64  # tokens in a window
_NOVEL = "moby_dick/2701.txt"
_FIRST_WORDS, _AFTER_THE_END = "Call me Ishmael", "End of Project Gutenberg"


class Row(TypedDict):
    """A score beside one of its controls."""

    method: str
    component: str
    measure: str
    score: float
    control: float | None
    control_name: str


class StageResult(TypedDict):
    rows: list[Row]


def tasks_of(job: Job, stages: Mapping[str, Stage], text: Path | None = None) -> Iterator[Task]:
    """The model is loaded once, when the first stage needs it. `text` is a file that they read."""
    if job.model_factory.func is not interpret.LanguageModel:
        raise InputError(
            f"this study needs a language model, which {job.model_name} is not: "
            "use model=gpt2 or model=pythia, with model.name=DIR for one of your own"
        )
    inputs = inputs_of(job, text)

    @cache
    def loaded() -> LanguageModel | InputError:
        try:
            return job.new_model()
        except InputError as error:  # without a network, each new try would wait for it again
            return error

    def run(stage: Stage, _key: str) -> Mapping[str, Any]:
        if isinstance(model := loaded(), InputError):
            raise model
        return stage(model)

    def has_its_file(result: Mapping[str, Any]) -> bool:
        return "file" not in result or (job.results / result["file"]).exists()

    for name, stage in stages.items():
        yield Task({"stage": name}, partial(run, stage), inputs, has_its_file)


def inputs_of(job: Job, text: Path | None) -> dict[str, str]:
    """The fingerprints of the text, and of the model's files if it is in a folder."""
    from hcm.training.language_model import model_fingerprints  # a report loads no torch

    files = model_fingerprints(job.model_factory.keywords.get("name"))
    return files | fingerprints([text] if text else [])


def chosen(given: str | list[str], known: tuple[str, ...]) -> list[str]:
    """The stages that `study.stages` names."""
    names = as_list(given)
    if not names:
        raise InputError("study.stages must name at least one stage")
    return [check_choice("study.stages", name, known) for name in dict.fromkeys(names)]


def rows_of(method: str, component: str, measure: str, finding: Finding) -> list[Row]:
    """A row for each of the finding's controls."""
    controls: Mapping[str, float | None] = finding.controls or {"": None}
    return [
        Row(
            method=method,
            component=component,
            measure=measure,
            score=finding.score,
            control=control,
            control_name=name,
        )
        for name, control in controls.items()
    ]


def by_component(method: str, measure: str, findings: Mapping[str, Finding]) -> list[Row]:
    return [row for name, each in findings.items() for row in rows_of(method, name, measure, each)]


def by_measure(method: str, component: str, findings: Mapping[str, Finding]) -> list[Row]:
    return [row for name, f in findings.items() for row in rows_of(method, component, name, f)]


def depth(model: LanguageModel) -> int:
    return model.module.config.num_hidden_layers


def text_file(path: str | None) -> Path:
    """The running text that a study reads: a user's file, or else Moby Dick."""
    return fetch(_NOVEL) if path is None else Path(str(path)).expanduser()


def prose(path: str | None) -> str:
    """The text on one line, as line breaks in a book are the printer's and not the writer's."""
    text = read_text(text_file(path))
    if path is None:
        text = text[text.index(_FIRST_WORDS) : text.index(_AFTER_THE_END)]
    return re.sub(r"\s+", " ", text).strip()


def windows(model: LanguageModel, path: str | None, tokens: int, *, spread: bool) -> np.ndarray:
    """About so many tokens as (windows, WIDTH), in order: the text's first, or `spread` over it.

    Each window begins with the model's start token, if it has one.
    """
    start = np.array(model.start, dtype=int)
    every, width = np.array(model.encode(prose(path)))[len(start) :], WIDTH - len(start)
    count = -(-tokens // WIDTH)
    if len(every) < count * width:
        raise InputError(
            f"{text_file(path)} has {len(every):,} tokens, but {count * width:,} are needed: "
            "give a longer study.text, or lower study.tokens"
        )
    rows = every[: len(every) // width * width].reshape(-1, width)
    rows = np.hstack([np.tile(start, (len(rows), 1)), rows])
    return rows[np.arange(count) * len(rows) // count] if spread else rows[:count]
