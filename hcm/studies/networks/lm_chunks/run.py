"""Learn chunks of a layer's clustered states, and ask what they are and what they do."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple, TypedDict

import numpy as np

from hcm import interpret
from hcm.bench import Job, Task
from hcm.chunking.compressive.model import CompressiveHCM
from hcm.core.errors import check_int
from hcm.interpret import Finding
from hcm.studies.networks.language_models.stages import (
    WIDTH,
    StageResult,
    depth,
    rows_of,
    tasks_of,
    text_file,
    windows,
)
from hcm.studies.networks.lm_chunks import units

if TYPE_CHECKING:
    from hcm.interpret import LanguageModel

Chunk = tuple[int, ...]
Places = dict[Chunk, list[tuple[int, int]]]  # where each chunk starts: its window, and its step

_STATES = "states"
_CONTEXTS, _CONTEXT = 8, 16  # for each grafted chunk: so many stretches of text, of so many tokens
_SHOWN = 12


class Shown(TypedDict):
    """A chunk of clusters, with what lies under it in the held-out text."""

    clusters: list[int]
    count: int
    texts: list[tuple[str, int]]  # the commonest, with their counts


class Result(StageResult):
    layer: str
    tokens: int  # in each half of the text
    learned: dict[str, int]  # by what the learner read: its chunks of two or more steps
    chunks: list[Shown]
    parse: list[str]  # one held-out window, cut into chunks of states
    gains: dict[str, list[float]]  # by kind of graft: each chunk's gain in bits


class _Reading(NamedTuple):
    """A learner's parse of every window, with the model whose states lie under it."""

    model: LanguageModel
    states: np.ndarray
    parse: list[list[Chunk]]

    def halves(self) -> tuple[Places, Places]:
        """The chunks of two or more steps, in the text that was learned from and in the rest."""
        learned: Places = defaultdict(list)
        held_out: Places = defaultdict(list)
        for window, chunks in enumerate(self.parse):
            places = learned if window < len(self.parse) // 2 else held_out
            for chunk, stop in zip(chunks, np.cumsum(list(map(len, chunks))), strict=True):
                if len(chunk) > 1:
                    places[chunk].append((window, stop - len(chunk)))
        return learned, held_out

    def held_out_lengths(self) -> list[list[int]]:
        return [list(map(len, chunks)) for chunks in self.parse[len(self.parse) // 2 :]]


class LmChunks:
    """The options are in conf/study/lm_chunks.yaml."""

    name, protocol = "lm_chunks", 2
    not_settings = ("data",)
    paths = ("text",)

    def __init__(
        self, *, text: str | None, tokens: int, layer: int | None, clusters: int, grafts: int
    ) -> None:
        self.text, self.tokens = text, check_int("study.tokens", tokens, 2 * WIDTH)
        self.layer = None if layer is None else check_int("study.layer", layer, 0)
        self.clusters = check_int("study.clusters", clusters, 2)
        self.grafts = check_int("study.grafts", grafts, 1)

    def tasks(self, job: Job) -> Iterator[Task]:
        stages = {"chunks": partial(self._run, job.stream("lm_chunks"))}
        return tasks_of(job, stages, text_file(self.text))

    def _run(self, seed: int, model: LanguageModel) -> Result:
        block = (depth(model) - 1) // 2 if self.layer is None else self.layer
        layer = f"resid {check_int('study.layer', block, 0, depth(model) - 1)}"
        half = -(-self.tokens // (2 * WIDTH))
        tokens = windows(model, self.text, 2 * half * WIDTH, spread=False)
        pieces = model.decode(tokens.ravel())
        offsets = units.word_offsets(pieces)
        words = offsets.reshape(tokens.shape)
        readings = self._read(model, interpret.Labelled(tokens, tokens, words), layer, seed)

        phrases = units.phrase_starts(pieces, offsets).reshape(tokens.shape)
        true = {"words": words[half:] == 0, "phrases": phrases[half:]}
        scores = {name: _recurrence(each) for name, each in readings.items()}
        lengths = {name: each.held_out_lengths() for name, each in readings.items()}
        rng = np.random.default_rng(seed)
        lengths["chunks in random order"] = [list(rng.permutation(r)) for r in lengths[_STATES]]
        for name, each in lengths.items():
            found = units.spans(units.chunk_starts(each))
            matches = {kind: units.f_score(found, units.spans(s)) for kind, s in true.items()}
            scores[name] = scores.get(name, {}) | matches
        rows = []
        for measure in scores[_STATES]:
            own = {name: each[measure] for name, each in scores.items() if measure in each}
            rows += rows_of("state_chunks", layer, measure, Finding(own.pop(_STATES), own))

        grafted = {
            name: self._graft(readings[name], tokens, layer, seed)
            for name in (_STATES, "tokens alone", "untrained model")
        }
        gains = {name: each.pop("graft", []) for name, each in grafted.items()} | grafted[_STATES]
        means = {name: float(np.mean(each)) if each else np.nan for name, each in gains.items()}
        rows += rows_of("graft", layer, "bits gained", Finding(means.pop(_STATES), means))
        cuts = np.cumsum([half * WIDTH, *lengths[_STATES][0]])
        return {
            "rows": rows,
            "layer": layer,
            "tokens": half * WIDTH,
            "learned": {name: len(each.halves()[0]) for name, each in readings.items()},
            "chunks": _commonest(readings[_STATES], np.reshape(pieces, tokens.shape)),
            "parse": ["".join(pieces[start:stop]) for start, stop in pairwise(cuts)],
            "gains": gains,
        }

    def _read(
        self, model: LanguageModel, data: interpret.Labelled, layer: str, seed: int
    ) -> dict[str, _Reading]:
        untrained, learner = model.untrained(seed), CompressiveHCM(context=False, max_length=8)
        own, control = (
            interpret.state_chunks(
                each,
                data,
                layer=layer,
                clusters=self.clusters,
                restarts=1,
                learner=learner,
                seed=seed,
            )["spans"].details
            for each in (model, untrained)
        )
        return {
            _STATES: _Reading(model, own["states"], own["parses"]["states"]),
            "tokens alone": _Reading(model, own["states"], own["parses"]["input symbols"]),
            "untrained model": _Reading(untrained, control["states"], control["parses"]["states"]),
            "shuffled states": _Reading(model, own["states"], own["parses"]["shuffled states"]),
        }

    def _graft(
        self, reading: _Reading, tokens: np.ndarray, layer: str, seed: int
    ) -> dict[str, list[float]]:
        """Graft a chunk's mean states, all but the last, onto the end of unrelated text.

        Returns, for the graft and its controls, the bits that each of the commonest chunks gains
        for tokens that really ended it in the held-out text.
        """
        rng, (learned, held_out) = np.random.default_rng(seed), reading.halves()
        # A window's first state is unlike all others, and belongs nowhere else.
        inner = {c: [(w, s) for w, s in at if s] for c, at in learned.items() if c in held_out}
        chunks = sorted(filter(inner.get, inner), key=lambda c: -len(inner[c]))[: self.grafts]
        if not chunks:
            return {}
        grafts, targets = [], []
        for chunk in chunks:
            last = len(chunk) - 1
            mean = np.mean([reading.states[w, s : s + last] for w, s in inner[chunk]], axis=0)
            grafts += [mean] * _CONTEXTS
            targets += [tokens[w, s + last] for w, s in rng.choice(held_out[chunk], _CONTEXTS)]
        contexts = rng.choice(tokens[len(tokens) // 2 :, :_CONTEXT], len(grafts))
        task = interpret.Task(contexts, None, interpret.log_probability(targets))
        nats = interpret.graft(reading.model, task, grafts, layer=layer, seed=seed)[
            "metric"
        ].details
        before = nats.pop("no graft")
        bits = {name: (after - before) / np.log(2) for name, after in nats.items()}
        return {name: each.reshape(-1, _CONTEXTS).mean(1).tolist() for name, each in bits.items()}


def _recurrence(reading: _Reading) -> dict[str, float]:
    learned, held_out = reading.halves()
    covered = sum(len(chunk) * len(places) for chunk, places in held_out.items())
    return {
        "chunks that recur": len(learned.keys() & held_out.keys()) / max(len(learned), 1),
        "new text covered": covered / (len(reading.parse) // 2 * WIDTH),
    }


def _commonest(reading: _Reading, pieces: np.ndarray) -> list[Shown]:
    """The commonest chunks in the held-out text: pairs, and then longer ones."""
    ranked = sorted(reading.halves()[1].items(), key=lambda entry: -len(entry[1]))
    pairs = [(chunk, places) for chunk, places in ranked if len(chunk) == 2]
    longer = [(chunk, places) for chunk, places in ranked if len(chunk) > 2]
    return [
        Shown(
            clusters=list(chunk),
            count=len(places),
            texts=Counter("".join(pieces[w, s : s + len(chunk)]) for w, s in places).most_common(5),
        )
        for chunk, places in pairs[:_SHOWN] + longer[:_SHOWN]
    ]
