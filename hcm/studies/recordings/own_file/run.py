"""Fit a model to a lab's file, score it on the file's end, and test the chunks that it found."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from hcm.analysis.annotations import recordings_of
from hcm.analysis.bouts import MIN_BOUT
from hcm.analysis.markov import MAX_ORDER, against_markov, markov_test
from hcm.analysis.parses import parse_by_surprisal, stored_parse
from hcm.analysis.repertoire import Learner, Repertoire, parse_of
from hcm.analysis.resampling import stability
from hcm.analysis.timeline import Timeline
from hcm.bench import Job, Task, measure, reference_bits, unigram_bits
from hcm.bench.console import if_slow
from hcm.chunking.chunk_model import Chunk, Spelling
from hcm.chunking.flexible.model import FlexibleHCM
from hcm.chunking.occurrences import Spans
from hcm.core.alphabet import Symbol
from hcm.core.capabilities import HasChunks, can
from hcm.core.errors import InputError, check_int
from hcm.data.files.source import training_lengths
from hcm.data.source import Sequences, SequenceSource, Split, split_of
from hcm.report.hierarchy import chunk_records
from hcm.studies.recordings.own_file.result import MarkovTest, Result, Stability

log = logging.getLogger(__name__)

_NO_COINCIDENCE = 30  # a held-out sequence this long that training also has is probably a copy
_RESAMPLED, _PAIRS = 50_000, (2, 5)  # symbols to learn for stability; the fewest and most passes
_NOTICEABLE = 3  # seconds of waiting that get a word of explanation


def learner(job: Job, *names: object, **options: Any) -> Learner:
    """Fits a new model of the job's, for the analyses that need further fits."""

    def learn(sequences: Sequences, alphabet: Sequence[Symbol]) -> Any:
        model = job.new_model(*names, **options)
        job.fit(model, sequences, alphabet=list(alphabet))
        return model

    return learn


def _chunks_only(model: Any) -> dict[str, Any]:
    """Options that leave out a predictor which takes most of a fit, and changes no chunk."""
    return {"context": False} if isinstance(model, FlexibleHCM) else {}


@dataclass
class ChunkChecks:
    """Whether chunks are real: the options and steps that a file and a cohort share."""

    markov_order: int
    min_bout: int
    resamples: int | None

    def __post_init__(self) -> None:
        self.markov_order = check_int("study.markov_order", self.markov_order, 0, MAX_ORDER)
        self.min_bout = check_int("study.min_bout", self.min_bout, 1)
        if self.resamples is not None:
            self.resamples = check_int("study.resamples", self.resamples, 0)

    def options(self, job: Job) -> dict[str, Any]:
        """Of `markov_test` and `against_markov`."""
        return {"order": self.markov_order, "min_bout": self.min_bout, "seed": job.stream("markov")}

    def record(self, tested: pd.DataFrame, *, relearned: bool) -> MarkovTest:
        """Of the table that those give."""
        chunks = tested.assign(chunk=list(map(list, tested["chunk"]))).to_dict("records")
        return MarkovTest(
            order=self.markov_order, relearned=relearned, chunks=chunks, notes=tested.attrs["notes"]
        )

    def stability(
        self, job: Job, model: Any, timeline: Timeline, fit_seconds: float
    ) -> Stability | None:
        """Of the chunks of `model`, whose own fit took `fit_seconds`."""
        count = self.resamples
        if count is None:  # in pairs, as the halves are drawn
            count = 2 * int(np.clip(_RESAMPLED // len(timeline.text), *_PAIRS))
        if not count or all(len(chunk.symbols) < 2 for chunk in model.chunks):
            return None
        if fit_seconds * count / 2 > _NOTICEABLE:
            log.info(
                "Learning %d halves of the data anew, to see which chunks are stable. "
                "study.resamples=0 skips this.",
                count,
            )
        refit, seed = learner(job, "half", **_chunks_only(model)), job.stream("stability")
        table = stability(timeline, model, seed=seed, resamples=count, learner=refit)
        known = dict(zip(table["chunk"], table["stability"], strict=True))
        return Stability(
            resamples=count,
            unit="subjects" if len(set(timeline.subjects)) > 1 else "data",
            chunks=[known.get(tuple(chunk.symbols)) for chunk in model.chunks],
        )


class OwnFile:
    """The options are the keys of conf/study/own_file.yaml."""

    name, protocol = "own_file", 2
    not_settings = ("study.checkpoints",)
    tracks, references = ("frozen", "adaptive"), ("ngram",)

    def __init__(
        self,
        *,
        markov_order: int = 1,
        min_bout: int = MIN_BOUT,
        resamples: int | None = None,
        checkpoints: int = 1,
    ) -> None:
        self.checks = ChunkChecks(markov_order, min_bout, resamples)
        self.keep = check_int("study.checkpoints", checkpoints, 0) > 0

    def tasks(self, job: Job) -> Iterator[Task]:
        if not isinstance(job.data, SequenceSource) or job.data.replicates() != [{}]:
            raise InputError("study=own_file needs one set of recordings: use data=file")
        holds = partial(job.still_holds, self.keep)
        yield Task({}, partial(self._run, job), job.data.inputs(), is_complete=holds)

    def _run(self, job: Job, key: str) -> Result:
        split = split_of(job.data, {}, job.seed)
        if split.reading is None:
            raise InputError("study=own_file needs a source whose Split has a reading")
        kept = key if self.keep else None
        with if_slow(f"Learning from {sum(map(len, split.train)):,} symbols."):
            model, fitting = job.fitted(split, checkpoint=kept, validate=job.is_searched)
        with if_slow("Scoring the model, and simpler ones beside it."):
            metrics = measure(model, split, job.stream("evaluation", None, 0), track=job.track)
            yardsticks = reference_bits(job, model, split)
        timeline, trained = Timeline.of(split.reading), training_lengths(split)
        has_chunks = can(model, HasChunks)
        chunks, spans = (parse_of if has_chunks else parse_by_surprisal)(model, timeline)
        build = partial(Repertoire.of, model) if has_chunks else partial(Repertoire.exact, chunks)
        seen = {tuple(seq) for seq in split.train if len(seq) >= _NO_COINCIDENCE}
        result = Result(
            rows=[{**metrics, **fitting}],
            reading=split.reading.summary(),
            copied=sum(len(seq) for seq in split.test if tuple(seq) in seen),
            held_out=sum(map(len, split.test)),
            unigram_bits=unigram_bits(split),
            yardsticks=yardsticks,
            parse=stored_parse(chunks, spans, timeline),
            trained=trained,
            recordings=recordings_of(timeline),
            occurrences=build(timeline.alphabet).totals(timeline.text)[0].tolist(),
        )
        held_out = timeline.positions() >= timeline.spread(trained)
        learned = model if has_chunks else _met_twice(chunks, spans.take(~held_out[spans.first]))
        with if_slow("Testing the chunks against a Markov chain."):
            result["markov"] = self._markov(job, learned, split, timeline, held_out)
        if not has_chunks:
            result["read_chunks"] = chunk_records(chunks)
            return result
        result["chunks"] = chunk_records(chunks)
        if stable := self.checks.stability(job, model, timeline, fitting["fit_seconds"]):
            result["stability"] = stable
        return result

    def _markov(
        self, job: Job, learned: Any, split: Split, timeline: Timeline, held_out: np.ndarray
    ) -> MarkovTest:
        """Of the `learned` model or spellings; or, if nothing is held out, of new ones."""
        options = self.checks.options(job)
        if split.test:
            tested = against_markov(learned, timeline.where(held_out), **options)
        else:
            learn = learner(job, "markov", **_chunks_only(learned))
            if not can(learned, HasChunks):
                learn = partial(_read_off, learn)
            tested = markov_test(timeline, model=learn, **options).chunks
        return self.checks.record(tested, relearned=not split.test)


def _met_twice(chunks: Sequence[Chunk], spans: Spans) -> list[Spelling]:
    return [chunks[i].symbols for i in np.flatnonzero(np.bincount(spans.chunk) > 1).tolist()]


def _read_off(learn: Learner, sequences: Sequences, alphabet: Sequence[Symbol]) -> list[Spelling]:
    """The chunks in the surprisal of a model that has none of its own."""
    return _met_twice(*parse_by_surprisal(learn(sequences, alphabet), Timeline.of(sequences)))
