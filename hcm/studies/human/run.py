"""Figure 3: models that watch people's trials, set against the people's chunks and RTs."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, product
from typing import Any

import numpy as np

from hcm.bench.chunk_rule import inside_chunk
from hcm.bench.job import Job, Task
from hcm.core.alphabet import Symbol
from hcm.core.errors import InputError, check_int
from hcm.data.files.trials import Participant, Trials
from hcm.studies.human.regression import as_in_paper, rank_correlations, regress


class Human:
    """A new model watches each participant. The options are the keys of conf/study/human.yaml."""

    name, protocol = "human", 1
    not_settings = ()

    def __init__(self, *, block: int, folds: int, search: Mapping[str, Any] | None) -> None:
        self.block = check_int("study.block", block, 2)
        self.folds = check_int("study.folds", folds, 2)
        self.search = search or {}
        if not isinstance(self.search, Mapping) or not all(map(_is_grid, self.search.values())):
            raise InputError(
                "study.search must give each model lists of values, as in "
                "'study.search.bigram.decay=[0.9,0.95]'"
            )

    def tasks(self, job: Job) -> Iterator[Task]:
        if not hasattr(job.data, "trials"):
            raise InputError("study=human needs reaction times: use data=srt_wu or data=trials")
        trials = job.data.trials()
        if len(trials.participants) < 2:
            raise InputError(f"the regression needs 2 participants or more: {trials.summary()}")
        yield Task({}, partial(self._run, job, trials), trials.inputs)

    def _run(self, job: Job, trials: Trials, key: str) -> dict[str, Any]:
        job.require(job.new_model(), "observe")
        people = trials.participants
        watched = [self._watch(job, person.name, person.stimuli) for person in people]
        predictors = {"configured": [bits for bits, _ in watched]}
        chosen: list[str] = []
        if grid := self.search.get(job.model_name):
            predictors["tuned"], chosen = self._tuned(job, people, predictors["configured"], grid)
        ends = np.cumsum([len(person.stimuli) for person in people])[:-1]
        return {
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
            "growth": list(self._growth(job, trials, watched)),
            "chunks_given": bool(trials.chunked),
            "ledger": trials.rows,
            "notes": trials.notes,
        }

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
            sizes.append(len(block) / len(model.parse(block)) if hasattr(model, "parse") else None)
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
        self, job: Job, trials: Trials, watched: list[tuple[np.ndarray, list[float | None]]]
    ) -> Iterator[dict[str, Any]]:
        """People's chunks are those that came with the data, or else are read off their RTs."""
        first, stop = trials.training.start, trials.training.stop
        if trials.chunked:
            watched = [
                self._watch(job, name, list(chain.from_iterable(chunks))[:stop])
                for name, chunks in trials.chunked.items()
            ]
            theirs = {name: list(map(len, chunks)) for name, chunks in trials.chunked.items()}
        else:
            theirs = {person.name: _lengths(_quick(person.rt)) for person in trials.participants}
        for (name, lengths), (bits, own) in zip(theirs.items(), watched, strict=True):
            read = _lengths(inside_chunk(bits))
            for number, size in enumerate(own):
                start = number * self.block
                if first <= start <= len(bits) - self.block:
                    yield {
                        "participant": name,
                        "trial": start - first + self.block,
                        "people_size": _mean_length(lengths, start, start + self.block),
                        "size": _mean_length(read, start, start + self.block),
                        "own_size": size,
                    }


def held_out_choices(scores: np.ndarray, fold: np.ndarray) -> list[int]:
    """For each column, the row with the best mean over the columns outside its fold."""
    return [int(scores[:, fold != own].mean(axis=1).argmax()) for own in fold]


def _is_grid(grid: Any) -> bool:
    lists = isinstance(grid, Mapping) and all(isinstance(v, list) and v for v in grid.values())
    return grid is None or lists


def _quick(rt: np.ndarray) -> np.ndarray:
    """Whether each RT is in the quickest component. A trial that is not scored begins a chunk."""
    inside = np.zeros(len(rt), dtype=bool)
    inside[~np.isnan(rt)] = inside_chunk(rt[~np.isnan(rt)])
    return inside


def _lengths(inside: np.ndarray) -> list[int]:
    return np.diff([0, *np.flatnonzero(~inside[1:]) + 1, len(inside)]).tolist()


def _mean_length(lengths: Sequence[int], start: int, stop: int) -> float | None:
    """Of the chunks that begin from `start` to before `stop`."""
    begins = np.cumsum(lengths) - lengths
    within = np.compress((begins >= start) & (begins < stop), lengths)
    return float(within.mean()) if len(within) else None
