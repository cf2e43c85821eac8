"""Fits a model on a text without its spaces, and scores where it cuts."""

import inspect
import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, Literal, NotRequired, TypedDict

import numpy as np

from hcm.bench import Job, Task
from hcm.core.alphabet import Symbol
from hcm.core.capabilities import Parses, Segments, can
from hcm.core.errors import InputError, as_list, check_choice, check_int
from hcm.data.catalogue.entries import ORIGINS
from hcm.data.catalogue.formats import Segmented
from hcm.data.catalogue.public import fetch_all
from hcm.data.catalogue.source import PublicData, known_units, revision
from hcm.data.source import HasReading
from hcm.studies.recordings.words.scoring import Scores, cut_at_random, joined, score_words

log = logging.getLogger(__name__)

Cutter = Callable[[list[Symbol]], Sequence[Sequence[Symbol]]]
# A model's word-like units, the same when it is told the words' true mean length, or its chunks.
Units = Literal["segment", "told", "parse"]

CORPORA = {name: origin.title or name for name, origin in ORIGINS.items() if origin.units}
_EXAMPLES, _EXAMPLE_WORDS = 8, 14


class Row(Scores):
    units: Units
    fit_cpu_seconds: float
    # Cells of protocol 1 lack these two.
    cut_cpu_seconds: NotRequired[float]  # with whatever the model learns only when it cuts
    mean_length: NotRequired[float]


class Size(TypedDict):
    utterances: int
    words: int
    symbols: int


class Result(TypedDict):
    rows: list[Row]
    random: Scores
    examples: dict[str, list[list[str]]]  # a few utterances' words: "true", and by `Units`
    size: Size


class Words:
    """Learns from the whole text without its spaces, and is scored on it, as is the custom.

    The options are the keys of conf/study/words.yaml.
    """

    name, protocol = "words", 2
    not_settings = ("study.corpora",)

    def __init__(self, *, corpora: Sequence[str], utterances: int | None) -> None:
        names = as_list(corpora) or [corpora]
        self.corpora = [check_choice("study.corpora", name, CORPORA) for name in names]
        whole = utterances is None
        self.utterances = None if whole else check_int("study.utterances", utterances, 1)

    def tasks(self, job: Job) -> Iterator[Task]:
        if not is_installed(job):
            return
        if job.data is None:
            yield from (self._public(job, name) for name in self.corpora)
        elif isinstance(job.data, PublicData):
            name = check_choice("with study=words, data", job.data.name, CORPORA)
            yield self._public(job, name)
        else:
            true = _users_words(job.data)
            yield Task({"corpus": "file"}, partial(self._run, job, lambda: true), job.data.inputs())

    def _public(self, job: Job, name: str) -> Task:
        fetch_all(name)  # so that a missing file stops the job before any work
        run = partial(self._run, job, partial(known_units, name))
        return Task({"corpus": name}, run, revision(name))

    def _run(self, job: Job, read: Callable[[], Segmented], key: str) -> Result:
        model, true = job.new_model("words"), read()[: self.utterances]
        if not can(model, Segments):
            job.require(model, Parses)
        texts = [list(joined(words)) for words in true]
        size = Size(utterances=len(true), words=sum(map(len, true)), symbols=sum(map(len, texts)))
        fit_seconds = job.fit(model, texts)["fit_cpu_seconds"]
        between = "·" if any(len(str(s)) > 1 for s in set(chain.from_iterable(texts))) else ""
        rows, examples = [], {"true": _examples(true, between)}
        for units, cut in _cutters(model, size["symbols"] / size["words"]).items():
            with job.timed() as cutting:
                found = list(map(cut, texts))
            check_spelling(job, found, texts)
            row: Row = {
                "units": units,
                **score_words(found, true),
                "mean_length": size["symbols"] / sum(map(len, found)),
                "fit_cpu_seconds": fit_seconds,
                "cut_cpu_seconds": cutting.cpu_seconds,
            }
            rows.append(row)
            examples[units] = _examples(found, between)
        guessed = cut_at_random(true, np.random.default_rng(job.stream("random words")))
        return Result(rows=rows, random=score_words(guessed, true), examples=examples, size=size)


def is_installed(job: Job) -> bool:
    """False, with a warning, for a model that wraps a `library` from a missing extra."""
    if library := getattr(job.new_model("words"), "library", None):
        try:
            library()
        except InputError as error:
            log.warning("model=%s is left out, as %s", job.model_name, error)
            return False
    return True


def check_spelling(job: Job, found: Segmented, texts: Sequence[list[Symbol]]) -> None:
    """Units that lose or change symbols would be scored at the wrong places."""
    if [list(chain.from_iterable(units)) for units in found] != texts:
        raise InputError(f"the units of {job.model_name} do not spell the text that it cut")


def _users_words(data: object) -> Segmented:
    """The tagged words of a file of phones, or else its tokens, as strings of characters."""
    if isinstance(data, HasReading):
        reading = data.reading
        if reading.words is not None:
            return [list(map(tuple, words)) for words in reading.words]
        lines = [list(map(str, line)) for line in reading]
        if "characters" not in reading.kinds and max(map(len, chain.from_iterable(lines))) > 1:
            return lines
    raise InputError(
        "study=words needs a text with spaces between its words, or phones with ;eword after each "
        "word: use data=file, and add data.unit=tokens if most of its lines hold one word"
    )


def _cutters(model: Any, true_length: float) -> dict[Units, Cutter]:
    cutters: dict[Units, Cutter] = {}
    if can(model, Segments):
        segment: Callable[..., Any] = model.segment
        cutters["segment"] = segment
        if "length" in inspect.signature(segment).parameters:
            cutters["told"] = partial(segment, length=true_length)
    if can(model, Parses):
        cutters["parse"] = lambda text: [getattr(c, "form", c.symbols) for c in model.parse(text)]
    return cutters


def _examples(utterances: Segmented, between: str) -> list[list[str]]:
    """The first words of some utterances from the middle, with `between` between symbols."""
    shown = utterances[len(utterances) // 2 :][:_EXAMPLES]
    return [[between.join(map(str, word)) for word in words[:_EXAMPLE_WORDS]] for words in shown]
