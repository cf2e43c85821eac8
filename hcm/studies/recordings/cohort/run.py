"""One lexicon for all subjects, by which their groups are compared; or one for each subject."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from hcm.analysis.ethogram import COLOURS, ethogram_spans
from hcm.analysis.finder import Spelling
from hcm.analysis.groups import compare_groups
from hcm.analysis.learners import chunks_of
from hcm.analysis.markov import MAX_ORDER, against_markov, halves
from hcm.analysis.subjects import NoTestError, Subjects, arrange
from hcm.analysis.tables import covering, parse_table
from hcm.analysis.timeline import Timeline
from hcm.bench.fitting import is_intact
from hcm.bench.job import Job, Task
from hcm.bench.metrics import longer_chunks, mean_bits
from hcm.core.capabilities import HasChunks, Predicts, can
from hcm.core.errors import InputError, check_choice, check_flag, check_int
from hcm.data.files.text import fingerprints
from hcm.data.source import HasReading, Split, hold_out
from hcm.report.hierarchy import chunk_records, name, symbol_gap
from hcm.studies.recordings.cohort.result import Comparison, Lexicon, Result
from hcm.studies.recordings.cohort.roster import Roster, match, read_entries, without_table
from hcm.studies.recordings.own_file.result import MarkovTest
from hcm.studies.recordings.own_file.run import markov_record, yardsticks

log = logging.getLogger(__name__)


class Cohort:
    """The options are the keys of conf/study/cohort.yaml."""

    name, protocol = "cohort", 1
    not_settings = ()
    paths = ("table",)

    def __init__(
        self,
        *,
        table: str | None = None,
        file: str | None = None,
        subject: str | None = None,
        group: str | None = None,
        reference: str | None = None,
        paired: bool = False,
        lexicon: str = "shared",
        markov_order: int = 1,
    ) -> None:
        if table is None and (file, subject, group) != (None, None, None):
            raise InputError("study.file, study.subject and study.group need study.table=FILE")
        self.table = None if table is None else Path(str(table)).expanduser()
        self.file, self.subject, self.group = file, subject, group
        self.reference = None if reference is None else str(reference)
        self.paired = check_flag("study.paired", paired)
        self.lexicon = check_choice("study.lexicon", lexicon, ("shared", "subject"))
        self.markov_order = check_int("study.markov_order", markov_order, 0, MAX_ORDER)

    def tasks(self, job: Job) -> Iterator[Task]:
        if not isinstance(job.data, HasReading):
            raise InputError("study=cohort needs recordings: use data=file data.path='DIR/*.csv'")
        roster, inputs = self._roster(job), job.data.reading.inputs
        if self.table is not None:
            inputs = inputs | fingerprints([self.table])
        task = partial(Task, inputs=inputs, is_complete=partial(_has_checkpoint, job))
        job.require(job.new_model(), Predicts)
        if self.lexicon == "shared":
            if not can(job.new_model(), HasChunks):
                raise InputError(
                    f"model={job.model_name} has no chunks to share: use one such as "
                    "hcm_compressive, or compare predictions with study.lexicon=subject"
                )
            yield task({}, partial(self._shared, job, roster))
        elif not job.data.holdout:
            raise InputError("study.lexicon=subject scores held-out data: set data.holdout above 0")
        else:
            for subject in dict.fromkeys(roster.subjects):
                yield task({"subject": subject}, partial(self._own, job, roster, subject))

    def _roster(self, job: Job) -> Roster:
        """Refuses a faulty design before anything is fitted."""
        if self.table is None:
            roster = without_table(job.data.reading)
        else:
            entries, notes = read_entries(self.table, self.file, self.subject, self.group)
            roster = match(job.data.reading, entries)
            roster.notes += notes
        for note in roster.notes:
            log.warning("%s", note)
        members = pd.DataFrame({"subject": roster.subjects, "group": roster.groups})
        with suppress(NoTestError):
            arrange(members.drop_duplicates(), self.paired, self.reference)
        return roster

    def _shared(self, job: Job, roster: Roster, key: str) -> Result:
        cohort = Subjects.of(Timeline.of(roster.reading), roster.groups, roster.subjects)
        model, seed = job.new_model(), job.stream("order")
        fitting = job.fit(model, cohort.timeline.drawn(seed), checkpoint=key)
        # No data are new to that model, so a second one learns from half and meets the rest.
        split, whose = halves(cohort.timeline, cohort.row_of, seed)
        second = job.new_model("half")
        job.fit(second, split.train, alphabet=split.alphabet)
        result = self._scored(job, roster, cohort, second, split)
        result["rows"][0].update(fitting)
        result["rows"][0]["chunks"] = len(longer_chunks(model.chunks))
        strongest = []
        try:
            result["comparison"] = found = self._compare(job, roster, model)
            result["rows"][0]["p"] = found["p"]
            strongest = [tuple(chunk) for chunk in found["effects"]["chunk"] if len(chunk) > 1]
        except NoTestError as error:
            result["refusal"] = str(error) if self.group else "study.group names no column"
            log.warning("No groups were compared: %s", result["refusal"])
        markov = self._markov(job, second, split, whose, relearned=True)
        result["lexicon"] = _lexicon(model, roster, cohort, markov, strongest)
        return result

    def _own(self, job: Job, everyone: Roster, subject: str, key: str) -> Result:
        """The end of each of the subject's groups is held out, so that all share in training."""
        roster = everyone.of_subject(subject)
        cohort = Subjects.of(Timeline.of(roster.reading), roster.groups, roster.subjects)
        parts = [hold_out(own, job.data.holdout) for own in cohort.sequences()]
        split = Split(
            train=[seq for train, _ in parts for seq in train],
            test=[seq for _, test in parts for seq in test],
        )
        model = job.new_model(subject)
        fitting = job.fit(model, split.train, alphabet=split.alphabet, checkpoint=key)
        result = self._scored(job, roster, cohort, model, split)
        result["rows"][0].update(fitting)
        for member, (_, test) in zip(result["members"], parts, strict=True):
            member["bits"] = _bits(model, test)
            if can(model, HasChunks):
                member["chunk_length"] = parse_table(model, test)["length"].mean()
        if can(model, HasChunks):
            whose = [group for group, (_, test) in enumerate(parts) for _ in test]
            markov = self._markov(job, model, split, whose, relearned=False)
            result["lexicon"] = _lexicon(model, roster, cohort, markov, [])
        return result

    def _scored(
        self, job: Job, roster: Roster, cohort: Subjects, model: Any, split: Split
    ) -> Result:
        """What every cell has. `model` has learned `split.train`."""
        row: Any = {
            "symbols": sum(map(len, roster.reading)),
            "bits": _bits(model, split.test),
            "chunks": len(longer_chunks(model.chunks)) if can(model, HasChunks) else None,
        }
        return Result(
            rows=[row],
            reading=job.data.reading.summary(),
            notes=roster.notes,
            time_unit=roster.reading.time_unit,
            reference=self.reference or roster.first_group,
            members=cohort.rows.to_dict("records"),
            yardsticks=yardsticks(job, model, split),
        )

    def _markov(
        self, job: Job, model: Any, split: Split, whose: list[int], *, relearned: bool
    ) -> MarkovTest:
        chunks, order = [chunk.symbols for chunk in model.chunks], self.markov_order
        seed = job.stream("markov")
        tested = against_markov(chunks, split.test, order=order, seed=seed, subjects=whose)
        return markov_record(tested, order, relearned=relearned)

    def _compare(self, job: Job, roster: Roster, model: Any) -> Comparison:
        found = compare_groups(
            roster.reading,
            roster.groups,
            subjects=roster.subjects,
            paired=self.paired,
            model=model,
            seed=job.stream("groups"),
            reference=self.reference or roster.first_group,
        )
        return Comparison(
            p=found.p,
            effects=found.chunks.to_dict("list"),
            classification=found.classification.to_dict("list"),
            notes=found.notes,
        )


def _has_checkpoint(job: Job, stored: Result) -> bool:
    kept = stored["rows"][0]["checkpoint"]
    return kept is None or is_intact(job.results / kept)


def _bits(model: Any, sequences: Sequence[Any]) -> float:
    bits = mean_bits(model, sequences)
    assert bits is not None  # `hold_out` leaves a symbol at least
    return bits


def _lexicon(
    model: Any, roster: Roster, cohort: Subjects, markov: MarkovTest, strongest: list[Spelling]
) -> Lexicon:
    """The ethogram shows the `strongest` chunks or, failing those, the ones that cover most."""
    chunks = chunks_of(model, cohort.timeline.alphabet)
    shown, gap = strongest or covering(model, roster.reading), symbol_gap(chunks)
    named = {chunk: name(chunk, gap, short=True) for chunk in shown[: len(COLOURS) - 1]}
    labels = zip(roster.groups, roster.subjects, strict=True)
    rows = [f"{group}: {subject}" if group else subject for group, subject in labels]
    spans = ethogram_spans(cohort.timeline, named, rows)
    order = dict(zip(rows, roster.groups, strict=True))
    spans = spans.sort_values("row", key=lambda row: row.map(order), kind="stable")
    return Lexicon(
        chunks=chunk_records(model.chunks),
        counts=cohort.counts(chunks).tolist(),
        markov=markov,
        ethogram=spans.to_dict("list"),
    )
