"""Fit a model on a problem's training strings, and score it as the competition did."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from hcm.bench.job import Job, Task
from hcm.bench.metrics import surprisals
from hcm.core.capabilities import HasSize, Predicts, can
from hcm.core.errors import InputError, check_int
from hcm.data.catalogue import pautomac
from hcm.studies.prediction.automata.result import Result
from hcm.studies.prediction.automata.score import best_possible, perplexity


class Automata:
    """The options are the keys of conf/study/automata.yaml."""

    name, protocol = "automata", 1
    not_settings = ("study.problems",)

    def __init__(
        self,
        *,
        problems: Sequence[int] | int | str = (1, 7, 14, 24, 26, 29, 38, 43),
        strings: int | None = None,
    ) -> None:
        if problems == "all":
            problems = pautomac.PROBLEMS
        chosen = problems if isinstance(problems, list | tuple) and problems else [problems]
        self.problems = sorted({pautomac.check_problem("study.problems", n) for n in chosen})
        self.strings = None if strings is None else check_int("study.strings", strings, 10)

    def tasks(self, job: Job) -> Iterator[Task]:
        if job.data is not None:
            raise InputError("study=automata brings its own data: add data=none")
        for number in self.problems:  # their hashes are pinned, so they need no fingerprints
            yield Task({"problem": number}, partial(self._run, job, number))

    def _run(self, job: Job, number: int, key: str) -> Result:
        problem, model = pautomac.problem(number), job.new_model("automata", number)
        job.require(model, Predicts)
        train = problem.split.train[: self.strings]
        fitting = job.fit(model, train, alphabet=problem.split.alphabet)
        bits = np.array([each.sum(dtype=float) for each in surprisals(model, problem.split.test)])
        if not np.isfinite(bits).all():
            raise FloatingPointError("the model gives a test string no finite surprisal")
        score, best = perplexity(problem.solution, bits), best_possible(problem.solution)
        return {
            "rows": [
                {
                    "score": score,
                    "best": best,
                    "gap": score - best,
                    "fit_cpu_seconds": fitting["fit_cpu_seconds"],
                    "validation_bits": fitting["validation_bits"],
                    "parameters": model.n_parameters if can(model, HasSize) else None,
                    "train_strings": len(train),
                }
            ]
        }
