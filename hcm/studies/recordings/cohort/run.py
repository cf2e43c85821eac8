"""One lexicon for all subjects, by which their groups are compared; or one for each subject."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from hcm.analysis.annotations import recordings_of
from hcm.analysis.bouts import MIN_BOUT
from hcm.analysis.change import own_change
from hcm.analysis.ethogram import MOST_CHUNKS, ethogram_spans
from hcm.analysis.groups import compare_groups
from hcm.analysis.layout import NoTestError
from hcm.analysis.markov import against_markov, markov_test
from hcm.analysis.parses import stored_parse
from hcm.analysis.repertoire import Repertoire, parse_of
from hcm.analysis.subjects import Subjects
from hcm.analysis.tables import covering, parse_table
from hcm.analysis.timeline import Timeline
from hcm.bench import Job, Task, longer_chunks, reference_bits
from hcm.chunking.chunk_model import Spelling
from hcm.core.capabilities import HasChunks, Predicts, can
from hcm.core.errors import InputError, as_list, check_choice, check_flag
from hcm.data import fingerprints
from hcm.data.source import HasReading, Split, hold_out
from hcm.report.hierarchy import chunk_records, names
from hcm.stats.permutation import LEVEL
from hcm.studies.recordings.cohort.design import arguments, resolve
from hcm.studies.recordings.cohort.result import Change, Design, GroupTests, Lexicon, Result
from hcm.studies.recordings.cohort.roster import Roster, match, read_entries, without_table
from hcm.studies.recordings.own_file.result import STABLE, MarkovTest
from hcm.studies.recordings.own_file.run import ChunkChecks, learner

log = logging.getLogger(__name__)


class Cohort:
    """The options are the keys of conf/study/cohort.yaml."""

    name, protocol = "cohort", 2
    not_settings = ()
    paths = ("table",)
    tracks, references = ("frozen", "adaptive"), ("ngram",)

    def __init__(
        self,
        *,
        table: str | None = None,
        file: str | None = None,
        subject: str | None = None,
        group: str | list[str] | None = None,
        reference: str | list[str] | None = None,
        paired: bool = False,
        covariates: str | list[str] | None = None,
        trend: bool | list[str] = False,
        lexicon: str = "shared",
        markov_order: int = 1,
        min_bout: int = MIN_BOUT,
        resamples: int | None = None,
    ) -> None:
        if table is None and (file, subject, group) != (None, None, None):
            raise InputError("study.file, study.subject and study.group need study.table=FILE")
        self.table = None if table is None else Path(str(table)).expanduser()
        self.columns = file, subject, as_list(group), as_list(covariates)
        self.asked = Design(
            factors=_texts(group),
            references=_texts(reference),
            groups=[],
            covariates=_texts(covariates),
            paired=check_flag("study.paired", paired),
            trend=_texts(trend) if isinstance(trend, list) else check_flag("study.trend", trend),
        )
        named = [*self.asked["factors"], *self.asked["covariates"]]
        if not self.asked["factors"] and (named or trend):
            raise InputError("study.covariates and study.trend need study.group=COLUMN")
        if len(self.asked["factors"]) > 2 or len(set(named)) < len(named):
            raise InputError(
                "study.group takes one column or two, and study.covariates any others, each once"
            )
        self.lexicon = check_choice("study.lexicon", lexicon, ("shared", "subject"))
        self.checks = ChunkChecks(markov_order, min_bout, resamples)

    def tasks(self, job: Job) -> Iterator[Task]:
        if not isinstance(job.data, HasReading):
            raise InputError("study=cohort needs recordings: use data=file data.path='DIR/*.csv'")
        roster, inputs = self._roster(job), job.data.reading.inputs
        design = resolve(self.asked, roster.entries)
        if self.table is not None:
            inputs = inputs | fingerprints([self.table])
        task = partial(Task, inputs=inputs, is_complete=partial(job.still_holds, True))
        job.require(job.new_model(), Predicts)
        if self.lexicon == "shared":
            if not can(job.new_model(), HasChunks):
                raise InputError(
                    f"model={job.model_name} has no chunks to share: use one such as "
                    "hcm_flexible, or compare predictions with study.lexicon=subject"
                )
            yield task({}, partial(self._shared, job, roster, design))
        elif not job.data.holdout:
            raise InputError("study.lexicon=subject scores held-out data: set data.holdout above 0")
        else:
            for subject in dict.fromkeys(roster.subjects):
                yield task({"subject": subject}, partial(self._own, job, roster, design, subject))

    def _roster(self, job: Job) -> Roster:
        if self.table is None:
            return without_table(job.data.reading)
        entries, notes = read_entries(self.table, *self.columns)
        roster = match(job.data.reading, entries)
        roster.notes += notes
        for note in roster.notes:
            log.warning("%s", note)
        return roster

    def _shared(self, job: Job, roster: Roster, design: Design, key: str) -> Result:
        timeline = Timeline.of(roster.reading, roster.subjects)
        cohort = Subjects.of(timeline, roster.groups, roster.subjects)
        model, once = job.new_model(), timeline.without_copies()[0]
        log.info("Learning one lexicon from %d subjects", len(set(roster.subjects)))
        fitting = job.fit(model, once.drawn(job.stream("order")), checkpoint=key)
        # No data are new to that model, so a second one learns from half and meets the rest.
        log.info("Testing the chunks against a Markov chain")
        half = markov_test(timeline, model=learner(job, "half"), **self.checks.options(job))
        result = _scored(job, roster, design, cohort, half.model, half.split)
        result["rows"][0].update(fitting)
        result["rows"][0]["chunks"] = len(longer_chunks(model.chunks))
        differing = []
        try:
            result["comparison"] = found = _compare(job, roster, design, model)
            result["rows"][0]["p"] = found["p"]
            effects = zip(found["effects"]["chunk"], found["effects"]["q"], strict=True)
            differing = [chunk for chunk, q in effects if len(chunk) > 1 and q < LEVEL]
        except NoTestError as error:
            result["refusal"] = str(error)
            log.warning("No groups were compared: %s", error)
        markov = self.checks.record(half.chunks, relearned=True)
        result["lexicon"] = self._lexicon(job, model, result, cohort, markov, differing)
        return result

    def _own(self, job: Job, everyone: Roster, design: Design, subject: str, key: str) -> Result:
        """The end of each of the subject's groups is held out, so that all share in training."""
        roster = everyone.of_subject(subject)
        # Its groups may each have a chain of their own, as subjects do.
        timeline = Timeline.of(roster.reading, roster.groups)
        cohort = Subjects.of(timeline, roster.groups, roster.subjects)
        parts = [hold_out(own, job.data.holdout) for own in cohort.sequences()]
        split = Split(
            train=[seq for train, _ in parts for seq in train],
            test=[seq for _, test in parts for seq in test],
        )
        model, fitting = job.fitted(split, subject, checkpoint=key)
        result = _scored(job, roster, design, cohort, model, split)
        result["rows"][0].update(fitting)
        for member, (_, test) in zip(result["members"], parts, strict=True):
            bits = job.held_out(model, replace(split, test=test)).bits
            member["bits"] = float("nan") if bits is None else bits
            if can(model, HasChunks):
                member["chunk_length"] = parse_table(model, test)["length"].mean()
        if can(model, HasChunks):
            held_out = _ends(cohort, [sum(map(len, train)) for train, _ in parts])
            tested = against_markov(model, held_out, **self.checks.options(job))
            markov = self.checks.record(tested, relearned=False)
            alone = replace(cohort, timeline=Timeline.of(roster.reading, roster.subjects))
            result["lexicon"] = self._lexicon(job, model, result, alone, markov, [])
            if len(parts) > 1:
                result["change"] = _change(job, roster, design)
        return result

    def _lexicon(
        self,
        job: Job,
        model: Any,
        result: Result,
        cohort: Subjects,
        markov: MarkovTest,
        differing: list[Spelling],
    ) -> Lexicon:
        """The ethogram shows the `differing` chunks, or those that cover most; stable first."""
        timeline, order = cohort.timeline, result["design"]["groups"]
        repertoire, (chunks, spans) = (
            Repertoire.of(model, timeline.alphabet),
            parse_of(model, timeline),
        )
        records = chunk_records(chunks)
        named = dict(zip(repertoire.spellings, names(records, short=True), strict=False))
        stability = self.checks.stability(job, model, timeline, result["rows"][0]["fit_seconds"])
        values = stability["chunks"] if stability else []
        stable = {s for s, value in zip(named, values, strict=False) if (value or 0) >= STABLE}
        candidates = dict.fromkeys(differing or covering(model, timeline))
        shown = sorted(candidates, key=lambda chunk: chunk not in stable)[: MOST_CHUNKS - 1]
        members = cohort.rows.sort_values("group", key=lambda g: g.map(order.index), kind="stable")
        titles = (members["group"] + ": " + members["subject"]).str.removeprefix(": ")
        if len(members) > 1 == members["subject"].nunique():
            titles = members["group"]
        rows = titles[cohort.row_of].tolist()
        ethogram = ethogram_spans(timeline, repertoire, {c: named[c] for c in shown}, rows)
        place = {title: number for number, title in enumerate(titles)}
        ethogram = ethogram.sort_values("row", key=lambda row: row.map(place), kind="stable")
        lexicon = Lexicon(
            chunks=records,
            counts=cohort.counts(repertoire).tolist(),
            markov=markov,
            ethogram=ethogram.to_dict("list"),
            parse=stored_parse(chunks, spans, timeline),
            recordings=recordings_of(timeline),
        )
        if stability:
            lexicon["stability"] = stability
        return lexicon


def _texts(values: Any) -> list[str]:
    return list(map(str, as_list(values)))


def _ends(cohort: Subjects, trained: list[int]) -> Timeline:
    """What is left of each row's sequences after its `trained` first symbols, without copies."""
    once = cohort.timeline.without_copies(cohort.row_of)[0]
    lengths = pd.Series(once.lengths)
    before = lengths.groupby(cohort.row_of).cumsum() - lengths
    first = pd.Series(trained)[cohort.row_of].to_numpy() - before.to_numpy()
    return once.where(once.positions() >= once.spread(first))


def _scored(
    job: Job, roster: Roster, design: Design, cohort: Subjects, model: Any, split: Split
) -> Result:
    """What every cell has. `model` has learned `split.train`."""
    row: Any = {
        "symbols": sum(map(len, roster.reading)),
        "bits": job.held_out(model, split).bits,
        "chunks": len(longer_chunks(model.chunks)) if can(model, HasChunks) else None,
    }
    members, entries = (
        cohort.rows.to_dict("records"),
        dict(zip(cohort.row_of, roster.entries, strict=True)),
    )
    for number, member in enumerate(members):
        member.update(levels=entries[number].levels, covariates=entries[number].covariates)
    return Result(
        rows=[row],
        reading=job.data.reading.summary(),
        notes=roster.notes,
        left_out=roster.left_out,
        time_unit=cohort.timeline.time_unit,
        design=design,
        members=members,
        yardsticks=reference_bits(job, model, split),
    )


def _compare(job: Job, roster: Roster, design: Design, model: Any) -> GroupTests:
    if not design["factors"]:
        raise NoTestError("study.group names no column")
    log.info("Comparing the groups")
    options = arguments(design, [entry._asdict() for entry in roster.entries])
    found = compare_groups(roster.reading, model=model, seed=job.stream("groups"), **options)
    return GroupTests(
        p=found.p,
        differs=found.differs,
        terms=found.terms.to_dict("list"),
        effects=found.chunks.to_dict("list"),
        contrasts=found.contrasts.to_dict("list"),
        order=found.order.to_dict("list"),
        durations=found.durations.to_dict("list"),
        classification=found.classification.to_dict("list"),
        notes=found.notes,
    )


def _change(job: Job, roster: Roster, design: Design) -> Change:
    """Of one subject, from the first of its groups."""
    try:
        found = own_change(
            roster.reading,
            roster.groups,
            subjects=roster.subjects,
            model=learner(job, "change"),
            reference=min(roster.groups, key=design["groups"].index),
            seed=job.stream("change"),
        )
    except NoTestError as error:
        log.warning("%s was not tested for a change: %s", roster.subjects[0], error)
        return Change(changes={}, bits={}, notes=[f"Not tested: {error}."])
    tables = {name: getattr(found, name).to_dict("list") for name in ("changes", "bits")}
    return Change(changes=tables["changes"], bits=tables["bits"], notes=found.notes)
