"""Section 9: learn on the symbols themselves, or on their projection, and score on new symbols."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from hcm.bench.job import Job, Task
from hcm.chunking.motifs import LETTERS, letters_for, project, projected_surprisal
from hcm.core.capabilities import HasChunks, Parses, Predicts, can
from hcm.core.errors import InputError, check_int
from hcm.data.source import HasReading
from hcm.report.hierarchy import chunk_records
from hcm.studies.paper.motifs.result import Result, Row

Sequences = list[list[Any]]


class Motifs:
    """The options are the keys of conf/study/motifs.yaml. With data=file, only the file counts."""

    name, protocol = "motifs", 1
    not_settings = ("study.seeds",)

    def __init__(
        self, *, motifs: list[Any], symbols: int, trials: int, test_trials: int, seeds: int
    ) -> None:
        if not (isinstance(motifs, list) and motifs and all(map(str, motifs))):
            raise InputError(f"study.motifs must be a list such as [ABBA,ABAB], not {motifs!r}")
        projected = dict.fromkeys("".join(project(str(motif))) for motif in motifs)
        self.motifs = [LETTERS.encode(motif) for motif in projected]
        needed = max(int(motif.max()) for motif in self.motifs) + 1
        self.symbols = check_int("study.symbols", symbols, needed, 10_000)
        self.trials = check_int("study.trials", trials, 1)
        self.test_trials = check_int("study.test_trials", test_trials, 1)
        self.seeds = check_int("study.seeds", seeds, 1)

    def tasks(self, job: Job) -> Iterator[Task]:
        if job.data is None:
            for graph in range(self.seeds):
                yield Task({"graph": graph}, partial(self._generated, job, graph))
        elif isinstance(job.data, HasReading):
            yield Task({}, partial(self._file, job), job.data.reading.inputs)
        else:
            raise InputError("study=motifs takes data=none, to generate its own, or data=file")

    def _generated(self, job: Job, graph: int, key: str) -> Result:
        rng = np.random.default_rng(job.stream("motifs", graph))
        seen, new = np.arange(2 * self.symbols).reshape(2, -1)

        def draw(symbols: np.ndarray, n: int) -> Sequences:
            motifs = [self.motifs[i] for i in rng.integers(len(self.motifs), size=n)]
            return [rng.permutation(symbols)[motif].tolist() for motif in motifs]

        tests = {"seen symbols": draw(seen, self.test_trials)}
        tests["new symbols"] = draw(new, self.test_trials)
        tests["new symbols, shuffled"] = [rng.permutation(t).tolist() for t in tests["new symbols"]]
        return _compare(job, graph, draw(seen, self.trials), tests, range(2 * self.symbols))

    def _file(self, job: Job, key: str) -> Result:
        split = job.data.split({}, job.seed)
        if not split.test:
            raise InputError("study=motifs scores held-out sequences: set data.holdout above 0")
        rng = np.random.default_rng(job.stream("motifs"))
        shuffled = [[seq[i] for i in rng.permutation(len(seq))] for seq in split.test]
        tests = {"held out": split.test, "held out, shuffled": shuffled}
        return _compare(job, 0, split.train, tests, split.alphabet)


def _compare(
    job: Job, graph: int, train: Sequences, tests: dict[str, Sequences], alphabet: Sequence[Any]
) -> Result:
    plain, renamed = job.new_model("motifs", graph), job.new_model("motifs", graph)
    job.require(plain, Predicts, "predict_proba")
    letters = letters_for(train)
    job.fit(plain, train, alphabet=alphabet)
    job.fit(renamed, [project(seq) for seq in train], alphabet=letters)
    rows = []
    for name, test in tests.items():
        projected = [project(seq, len(letters)) for seq in test]
        for space, model, own, surprisal in (
            ("plain", plain, test, plain.surprisal),
            (
                "projected",
                renamed,
                projected,
                partial(projected_surprisal, renamed, size=len(alphabet)),
            ),
        ):
            bits = np.concatenate([np.asarray(surprisal(seq)) for seq in test])
            parsed = sum(len(model.parse(seq)) for seq in own) if can(model, Parses) else None
            size = len(bits) / parsed if parsed else None
            rows.append(Row(test=name, space=space, bits=bits.mean(), size=size))
    result = Result(rows=rows, uniform_bits=np.log2(len(alphabet)))
    if graph == 0 and can(renamed, HasChunks):
        result["motifs"] = chunk_records(renamed.chunks)
    return result
