"""Figure 3: models that watch people's trials, set against the people's chunks and RTs."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, product
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from hcm.analysis.practice import quick_trials, sizes_beyond_practice
from hcm.analysis.reaction_times import chunk_lengths, formed_chunks, measures_of
from hcm.analysis.time_regression import as_in_paper, rank_correlations, regress
from hcm.bench import Job, Task
from hcm.core.alphabet import Symbol
from hcm.core.capabilities import Parses, Streams, can
from hcm.core.errors import InputError, check_choice, check_int
from hcm.data import fingerprints
from hcm.data.files.trials import Participant, Trials, TrialTables
from hcm.report.wording import listed
from hcm.stats.mixture import inside_chunk
from hcm.studies.recordings.cohort.roster import groups_by_name
from hcm.studies.recordings.human.result import Groups, Growth, Person, Result


@runtime_checkable
class HasTrials(Protocol):
    def trials(self) -> Trials: ...


class Human:
    """A new model watches each participant. The options are the keys of conf/study/human.yaml."""

    name, protocol = "human", 3
    not_settings = ()
    paths = ("table",)

    def __init__(
        self,
        *,
        block: int,
        folds: int,
        search: Mapping[str, Any] | None,
        group: str | None = None,
        reference: str | None = None,
        table: str | None = None,
        subject: str | None = None,
    ) -> None:
        if (table, subject) != (None, None) and None in (table, subject, group):
            raise InputError(
                "a table of participants needs study.table=FILE, and its columns as study.subject= "
                "and study.group="
            )
        self.group, self.subject = group, subject
        self.reference = None if reference is None else str(reference)
        self.table = None if table is None else Path(str(table)).expanduser()
        self.block = check_int("study.block", block, 2)
        self.folds = check_int("study.folds", folds, 2)
        self.search = search or {}
        if not isinstance(self.search, Mapping) or not all(map(_is_grid, self.search.values())):
            raise InputError(
                "study.search must give each model lists of values, as in "
                "'study.search.bigram.decay=[0.9,0.95]'"
            )

    def tasks(self, job: Job) -> Iterator[Task]:
        if not isinstance(job.data, HasTrials):
            raise InputError("study=human needs reaction times: use data=srt_wu or data=trials")
        trials = self._trials(job.data)
        if not trials.participants:
            raise InputError(f"no participant is left to score: {trials.summary()}")
        inputs = trials.inputs | (fingerprints([self.table]) if self.table else {})
        yield Task({}, partial(self._run, job, trials), inputs)

    def _trials(self, data: HasTrials) -> Trials:
        """With `study.group`, each trial's group is among its participant's `labels`."""
        if self.group is None:
            return data.trials()
        if self.table is not None:
            trials = data.trials()
            names = [person.name for person in trials.participants]
            known = groups_by_name(self.table, self.subject, self.group, names)
            for person in trials.participants:
                person.labels[self.group] = [known.get(person.name)] * len(person.rt)
        elif isinstance(data, TrialTables):
            trials = data.trials([self.group])
        else:
            raise InputError("study.group names a column of data=trials, or of study.table=FILE")
        if lacking := [p.name for p in trials.participants if not any(p.labels[self.group])]:
            trials.notes.append(f"Participants without a group: {listed(lacking)}.")
        if self.reference is not None:
            labels = chain.from_iterable(p.labels[self.group] for p in trials.participants)
            check_choice(
                "study.reference", self.reference, list(filter(None, dict.fromkeys(labels)))
            )
        return trials

    def _run(self, job: Job, trials: Trials, key: str) -> Result:
        job.require(job.new_model(), Streams)
        people = trials.participants
        watched = [self._watch(job, person.name, person.stimuli) for person in people]
        predictors = {"configured": [bits for bits, _ in watched]}
        chosen: list[str] = []
        if len(people) > 1 and (grid := self.search.get(job.model_name)):
            predictors["tuned"], chosen = self._tuned(job, people, predictors["configured"], grid)
        inside = quick_trials(people)
        ends = np.cumsum([len(person.stimuli) for person in people])[:-1]
        result: Result = {
            "rows": [{"settings": k, **regress(people, bits)} for k, bits in predictors.items()],
            "participants": [
                {"settings": settings, "participant": person.name, "rho": rho}
                for settings, bits in predictors.items()
                for person, rho in zip(people, rank_correlations(people, bits), strict=True)
            ],
            "chosen": dict(Counter(chosen)),
            "stored": [
                {"source": name, **as_in_paper(people, np.split(-np.log2(chances), ends))}
                for name, chances in trials.stored.items()
            ],
            "growth": list(self._growth(job, trials, watched, inside)),
            "chunks_given": bool(trials.chunked),
            "ledger": trials.rows,
            "notes": trials.notes,
            "people": [
                _person(person, inside[i], {name: bits[i] for name, bits in predictors.items()})
                for i, person in enumerate(people)
            ],
        }
        if self.group is not None:
            result["groups"] = self._groups(self.group, people, predictors["configured"], inside)
        return result

    def _groups(
        self,
        column: str,
        people: list[Participant],
        bits: list[np.ndarray],
        inside: list[np.ndarray],
    ) -> Groups:
        """The design is paired if anyone's trials lie in several groups."""
        members: list[Any] = []
        for person, own_bits, goes_on in zip(people, bits, inside, strict=True):
            labels = np.array(person.labels[column], dtype=object)
            for group in filter(None, dict.fromkeys(labels)):
                measures = measures_of(person, own_bits, goes_on, labels == group)
                if not np.isnan(measures["rt"]):
                    members.append({"participant": person.name, "group": group, **measures})
        paired = len({member["participant"] for member in members}) < len(members)
        return Groups(members=members, paired=paired, reference=self.reference)

    def _watch(
        self, job: Job, name: str, stimuli: list[Symbol], **options: Any
    ) -> tuple[np.ndarray, list[float | None]]:
        """Each stimulus's surprisal, and the mean size of the model's own chunks in each block.

        The model is told which stimuli there are, as people see the keys before they start.
        """
        model, alphabet = job.new_model("human", name, **options), sorted(set(stimuli))
        bits, sizes = [], []
        for start in range(0, len(stimuli), self.block):
            block = stimuli[start : start + self.block]
            bits.append(np.asarray(model.observe(block, alphabet=alphabet), dtype=float))
            sizes.append(len(block) / len(model.parse(block)) if can(model, Parses) else None)
        return np.concatenate(bits), sizes

    def _tuned(
        self, job: Job, people: list[Participant], configured: list[np.ndarray], grid: Any
    ) -> tuple[list[np.ndarray], list[str]]:
        """Each participant's surprisal, under the settings with the best ρ in the other folds."""
        candidates = {"as configured": configured}
        for values in product(*grid.values()):
            options = dict(zip(grid, values, strict=True))
            candidates[", ".join(f"{name}={value}" for name, value in options.items())] = [
                self._watch(job, person.name, person.stimuli, **options)[0] for person in people
            ]
        rhos = np.array([rank_correlations(people, bits) for bits in candidates.values()])
        fold = np.random.default_rng(job.stream("folds")).permutation(len(people)) % self.folds
        chosen = [list(candidates)[best] for best in held_out_choices(rhos, fold)]
        return [candidates[name][i] for i, name in enumerate(chosen)], chosen

    def _growth(
        self,
        job: Job,
        trials: Trials,
        watched: list[tuple[np.ndarray, list[float | None]]],
        inside: list[np.ndarray],
    ) -> Iterator[Growth]:
        """People's chunks are those that came with the data, or else are read off their RTs."""
        first, stop = trials.training.start, trials.training.stop
        if trials.chunked:
            watched = [
                self._watch(job, name, list(chain.from_iterable(chunks))[:stop])
                for name, chunks in trials.chunked.items()
            ]
            theirs = {name: list(map(len, chunks)) for name, chunks in trials.chunked.items()}
        else:
            names = [person.name for person in trials.participants]
            theirs = dict(zip(names, map(chunk_lengths, inside), strict=True))
        for (name, lengths), (bits, own) in zip(theirs.items(), watched, strict=True):
            read = chunk_lengths(inside_chunk(bits))
            corrected = iter(self._beyond_practice(trials, name) if trials.chunked else [])
            for number, size in enumerate(own):
                start = number * self.block
                if first <= start <= len(bits) - self.block:
                    point = Growth(
                        participant=name,
                        trial=start - first + self.block,
                        people_size=_mean_length(lengths, start, start + self.block),
                        size=_mean_length(read, start, start + self.block),
                        own_size=size,
                    )
                    if trials.chunked:
                        point["beyond_practice"] = next(corrected, None)
                    yield point

    def _beyond_practice(self, trials: Trials, name: str) -> list[float | None]:
        """The size of chunks that came with the data, in each block of the training trials."""
        chunks = trials.chunked[name]
        first = -(-trials.training.start // self.block) * self.block
        blocks = slice(first, trials.training.stop)
        stimuli = list(chain.from_iterable(chunks))[blocks]
        inside = np.concatenate([np.arange(len(chunk)) > 0 for chunk in chunks])[blocks]
        sizes = sizes_beyond_practice(stimuli, inside, self.block)
        return [None if np.isnan(size) else size for size in sizes.tolist()]


def held_out_choices(scores: np.ndarray, fold: np.ndarray) -> list[int]:
    """For each column, the row with the best mean over the columns outside its fold."""
    return [int(scores[:, fold != own].mean(axis=1).argmax()) for own in fold]


def _is_grid(grid: Any) -> bool:
    lists = isinstance(grid, Mapping) and all(isinstance(v, list) and v for v in grid.values())
    return grid is None or lists


def _person(person: Participant, inside: np.ndarray, bits: dict[str, np.ndarray]) -> Person:
    formed = formed_chunks(person, inside)
    return {
        "name": person.name,
        "stimuli": person.stimuli,
        "rt": [None if np.isnan(rt) else rt for rt in person.rt.tolist()],
        "continues": inside.tolist(),
        "surprisal": {settings: own.tolist() for settings, own in bits.items()},
        "chunks": formed.assign(chunk=list(map(list, formed["chunk"]))).to_dict("records"),
    }


def _mean_length(lengths: Sequence[int], start: int, stop: int) -> float | None:
    """Of the chunks that begin from `start` to before `stop`."""
    begins = np.cumsum(lengths) - lengths
    within = np.compress((begins >= start) & (begins < stop), lengths)
    return float(within.mean()) if len(within) else None
