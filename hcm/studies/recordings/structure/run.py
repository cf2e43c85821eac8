"""Fits a model, and scores its parse against whatever is known of the data."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from statistics import fmean
from typing import Any, TypedDict

from hcm.bench import Job, Task
from hcm.core.alphabet import Symbol
from hcm.core.capabilities import HasChunks, Parses, Segments, can
from hcm.core.errors import InputError, as_list, check_choice, check_int
from hcm.data.catalogue import ENTRIES
from hcm.data.catalogue.formats import bass_dictionary
from hcm.data.catalogue.public import fetch_all
from hcm.data.catalogue.source import PublicData, known_types, known_units, revision
from hcm.data.generators.planted import PlantedData
from hcm.data.source import KnownSpan, Sequences, SequenceSource, Split, split_of
from hcm.studies.recordings.structure.datasets import DATASETS, PLANTED, ZEBRAFISH
from hcm.studies.recordings.structure.scoring import score_spans, span_f, spans_of_units
from hcm.studies.recordings.words.run import check_spelling, is_installed

_COMMONEST = 8  # chunks that the report shows


class Row(TypedDict, total=False):
    """Each data set has the scores that what is known of it allows."""

    # Where the units are known. `Recovery` explains the first four.
    span_f: float
    loose_f: float
    recovered: int | None  # None where the units have no types
    surplus: int | None
    types: int | None
    token_f: float  # where the units leave no background
    # Where they are not.
    agreement: float
    covered: float
    # On the zebrafish.
    overlap: float  # the F score of the chunks against the motifs
    motifs: int
    shared_motifs: int
    # Of the model.
    chunks: int  # learned
    chunks_used: float  # in the parse
    fit_cpu_seconds: float


class Result(TypedDict):
    rows: list[Row]
    commonest: list[str]  # chunks, as a person would write them


class Structure:
    """The options are the keys of conf/study/structure.yaml."""

    name, protocol = "structure", 1
    not_settings = ("study.datasets", "study.graphs")

    def __init__(
        self, *, datasets: Sequence[str] | None, graphs: int, sequences: int | None
    ) -> None:
        names = [check_choice("study.datasets", name, DATASETS) for name in as_list(datasets)]
        self.datasets = names or list(DATASETS)
        self.graphs = check_int("study.graphs", graphs, 1)
        self.sequences = None if sequences is None else check_int("study.sequences", sequences, 2)

    def tasks(self, job: Job) -> Iterator[Task]:
        if not is_installed(job):
            return
        if job.data is None:
            for name in self.datasets:
                if name in PLANTED:
                    planted = PlantedData(
                        **PLANTED[name].options, graphs=self.graphs, test_length=1
                    )
                    yield from self._replicates(job, name, planted)
                else:
                    yield self._public(job, name)
        elif isinstance(job.data, PublicData):
            yield self._public(job, job.data.name)
        elif isinstance(job.data, SequenceSource):
            name = "planted" if isinstance(job.data, PlantedData) else "given"
            yield from self._replicates(job, name, job.data)
        else:
            raise InputError("study=structure takes no data, or sequences such as data=planted")

    def _replicates(self, job: Job, name: str, source: SequenceSource) -> Iterator[Task]:
        for axes in source.replicates():
            read = partial(split_of, source, axes, job.seed)
            run = partial(self._run, job, name, read)
            yield Task({"dataset": name, **axes}, run, source.inputs())

    def _public(self, job: Job, name: str) -> Task:
        run = partial(self._run, job, name, partial(_public_split, name))
        return Task({"dataset": name}, run, revision(name), seeded_data=False)

    def _run(self, job: Job, name: str, read: Callable[[], Split], key: str) -> Result:
        split = read()
        fit = partial(_Fit, job, (name, *split.axes.values()), split.alphabet)
        if split.spans is not None:
            train = split.train[: self.sequences]
            return _recovery(fit(train), train, [s for s in split.spans if s[0] < len(train)])
        sequences = [*split.train, *split.test][: self.sequences]
        if name == ZEBRAFISH:
            return _overlap_with_bass(fit(sequences), sequences)
        if len(sequences) < 4:
            raise InputError(
                "without known units, study=structure compares fits on the odd and the even "
                f"sequences, so it needs at least 4 of them, not {len(sequences)}"
            )
        return _agreement([fit(sequences[first::2]) for first in (0, 1)], sequences)


def _public_split(name: str) -> Split:
    """Of a data set with known units, four fifths: each fifth sequence is left out."""
    if ENTRIES[name].units is None:
        return PublicData(name=name).split({}, seed=0)
    units, types = known_units(name), known_types(name)
    kept = [i for i in range(len(units)) if i % 5 < 4]
    spans = spans_of_units([units[i] for i in kept], types and [types[i] for i in kept])
    return Split(train=[list(chain(*units[i])) for i in kept], test=[], spans=spans)


class _Fit:
    """A fitted model, whose cuts it gives as spans that are labelled by their chunk's symbols."""

    def __init__(
        self, job: Job, names: Sequence[object], alphabet: Sequence[Symbol], train: Sequences
    ) -> None:
        self.job, self.model = job, job.new_model("structure", *names)
        if not can(self.model, Segments):
            job.require(self.model, Parses)
        self.cpu_seconds = job.fit(self.model, train, alphabet=alphabet)["fit_cpu_seconds"]
        self._patterns: dict[Any, str] = {}

    def parse(self, sequences: Sequences) -> list[KnownSpan]:
        """A model without a parse has the units of `segment` for its chunks."""
        if not can(self.model, Parses):
            return self.segment(sequences)
        parses = [self.model.parse(seq) for seq in sequences]
        forms = [[getattr(chunk, "form", chunk.symbols) for chunk in own] for own in parses]
        check_spelling(self.job, forms, sequences)
        for own in parses:
            self._patterns |= {tuple(c.symbols): c.pattern for c in own if hasattr(c, "pattern")}
        return spans_of_units(forms, [[tuple(chunk.symbols) for chunk in own] for own in parses])

    def segment(self, sequences: Sequences) -> list[KnownSpan]:
        """A model without `segment` has its parse for its word-like units."""
        if not can(self.model, Segments):
            return self.parse(sequences)
        units = [list(map(tuple, self.model.segment(seq))) for seq in sequences]
        check_spelling(self.job, units, sequences)
        return spans_of_units(units, units)

    def chunks(self, found: Sequence[KnownSpan]) -> set[Any]:
        """Those of two or more symbols: in the model's list if it has one, and else in `found`."""
        if not can(self.model, HasChunks):
            return _distinct(found)
        return {tuple(chunk.symbols) for chunk in self.model.chunks if len(chunk.symbols) > 1}

    def sizes(self, found: Sequence[KnownSpan]) -> Row:
        return {
            "chunks": len(self.chunks(found)),
            "chunks_used": len(_distinct(found)),
            "fit_cpu_seconds": self.cpu_seconds,
        }

    def commonest(self, spans: Sequence[KnownSpan]) -> list[str]:
        chunks: Any = Counter(span[3] for span in spans).most_common(_COMMONEST)
        return [self._patterns.get(chunk) or " ".join(map(str, chunk)) for chunk, _ in chunks]


def _chunks_in(spans: Sequence[Any]) -> list[KnownSpan]:
    """Without the background, which a parse gives as single symbols."""
    return [span for span in spans if len(span[3]) > 1]


def _distinct(spans: Sequence[KnownSpan]) -> set[Any]:
    return {span[3] for span in spans} - {None}


def _share(spans: Sequence[KnownSpan], sequences: Sequences) -> float:
    return sum(stop - start for _, start, stop, _ in spans) / sum(map(len, sequences))


def _recovery(fit: _Fit, train: Sequences, true: Sequence[KnownSpan]) -> Result:
    found = _chunks_in(fit.parse(train))
    row: Row = {**score_spans(found, true), "types": len(_distinct(true))}
    if true and not row["types"]:
        row |= {"recovered": None, "surplus": None, "types": None}
    if _share(true, train) == 1:
        row["token_f"] = span_f(fit.segment(train), true)
    return {"rows": [row | fit.sizes(found)], "commonest": fit.commonest(found)}


def _agreement(fits: Sequence[_Fit], sequences: Sequences) -> Result:
    """Both fits parse all sequences. Runs of one symbol are left out: any two models share them."""
    parses: Any = [fit.parse(sequences) for fit in fits]
    found = [[span for span in spans if len(set(span[3])) > 1] for spans in parses]
    row: Row = {
        "agreement": span_f(*found),
        "covered": fmean(_share(spans, sequences) for spans in found),
        "chunks_used": fmean(len(_distinct(spans)) for spans in found),
        "fit_cpu_seconds": fmean(fit.cpu_seconds for fit in fits),
    }
    return {"rows": [row], "commonest": fits[0].commonest(found[0])}


def _overlap_with_bass(fit: _Fit, sequences: Sequences) -> Result:
    """A motif is one that BASS found in all of its published runs."""
    motifs = set.intersection(*map(bass_dictionary, fetch_all("bass_motifs")))
    found = _chunks_in(fit.parse(sequences))
    chunks = fit.chunks(found)
    shared = len(motifs & chunks)
    overlap = 2 * shared / (len(motifs) + len(chunks))
    row: Row = {"overlap": overlap, "motifs": len(motifs), "shared_motifs": shared}
    return {"rows": [row | fit.sizes(found)], "commonest": fit.commonest(found)}
