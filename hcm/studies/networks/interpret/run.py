"""Do the networks chunk? Train one on a known hierarchy, or load one, and look inside."""

import copy
import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, TypedDict

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from hcm.bench import Job, Task, held_out
from hcm.core.capabilities import HasModule, can
from hcm.core.errors import InputError, as_list, check_choice, check_int, import_extra
from hcm.data.files.text import fingerprints
from hcm.data.generators.hierarchy import Hierarchy
from hcm.data.generators.source import GeneratorData
from hcm.data.source import Split, stream
from hcm.interpret import Finding, Labelled, TooFewCases
from hcm.results.cell import Cell
from hcm.results.store import Store
from hcm.studies.networks.interpret.ceiling import ideal_accuracy
from hcm.studies.networks.interpret.methods import (
    METHODS,
    OF_THE_OUTPUT,
    WITH_UNTRAINED,
    Analysis,
    Layers,
    analyses,
)
from hcm.training import load_checkpoint

log = logging.getLogger(__name__)

_SHORTEST_TEST = 128  # two sequences, one to fit on and one to score on
_TRAINING_ROW = 65  # symbols: eight of influence's windows
_PICTURED = 800  # steps in a PCA picture


class Named(TypedDict, total=False):
    """A checkpoint goes by the name of the model that it was trained as."""

    model: str
    variant: str


class Row(Named):
    """One measure at one layer, beside one of its controls."""

    method: str
    measure: str
    layer: str
    score: float
    control: float
    control_name: str
    is_output: bool
    circuit_parts: int | None
    all_parts: int | None
    ceiling: float | None  # of a probe: the accuracy of an ideal observer


class Skipped(Named):
    method: str
    reason: str


class Bits(Named):
    bits: float
    oracle_bits: float
    unigram_bits: float


class Picture(TypedDict):
    points: Any  # steps × principal components
    chunks: Any  # the true chunk of each step


class TrueChunk(TypedDict):
    name: str
    length: int


class Result(TypedDict):
    rows: list[Row]
    skipped: list[Skipped]
    bits: list[Bits]
    pictures: dict[str, Picture]  # by layer
    true_chunks: list[TrueChunk]


class Interpret:
    """The options are the keys of conf/study/interpret.yaml."""

    name, protocol = "interpret", 1
    paths = ("checkpoint",)
    not_settings: ClassVar[tuple[str, ...]] = (
        "data.depth",
        "data.length",
        "data.graphs",
        "study.graph",
    )

    def __init__(
        self,
        *,
        methods: list[str] | str,
        checkpoint: str | None,
        graph: int,
        layers: list[str] | str | None,
        readout: list[str] | str,
        cases: int,
        das_steps: int,
        sae_steps: int,
    ) -> None:
        self.methods = [check_choice("study.methods", m, METHODS) for m in as_list(methods) or [""]]
        if "attribution" in self.methods:
            import_extra("captum", "interpret")
        self.checkpoint = None if checkpoint is None else Path(str(checkpoint))
        self.graph = check_int("study.graph", graph, 0)
        self.layers = list(map(str, as_list(layers))) or None
        self.options: dict[str, Any] = {
            "readout": list(map(str, as_list(readout))),
            "cases": check_int("study.cases", cases, 16, 100_000),
            "das_steps": check_int("study.das_steps", das_steps, 1),
            "sae_steps": check_int("study.sae_steps", sae_steps, 1),
        }

    def tasks(self, job: Job) -> Iterator[Task]:
        if not isinstance(job.data, GeneratorData):
            raise InputError("study=interpret needs data=generator, whose true chunks are known")
        check_int("data.test_length", job.data.test_length, _SHORTEST_TEST)
        job.require(job.new_model(), HasModule, "build")
        if self.checkpoint is not None:
            yield from self._checkpoint_task(job, self.checkpoint)
        else:
            for axes in job.data.replicates():
                yield Task(axes, partial(self._train_and_inspect, job, axes))

    def _train_and_inspect(self, job: Job, axes: dict[str, Any], key: str) -> Result:
        split, model = job.data.split(axes, job.seed), job.new_model(*axes.values())
        job.fit(model, split.train, alphabet=split.alphabet)
        return self._inspect(job, model, split, job.seed, Named())

    def _checkpoint_task(self, job: Job, path: Path) -> Iterator[Task]:
        """Of a sweep's models, the one of the checkpoint's class takes it."""
        model, cell = load_checkpoint(path), _cell_of(path)
        kind = type(model).__name__
        if not can(model, HasModule):
            raise InputError(f"{path} holds no network, but the class {kind}")
        if type(model) is not job.model_factory.func:
            log.warning(
                "model=%s is skipped: %s is inspected only by a model= of its class, %s",
                *(job.model_name, path, kind),
            )
            return
        data, seed = job.data, job.seed
        if cell is None:
            axes = {"depth": data.depths[0], "length": data.lengths[0], "graph": self.graph}
        elif "graph" not in cell.axes:
            raise InputError(f"{path} was trained on a file, whose true chunks are not known")
        else:
            axes, seed = cell.axes, cell.settings["seed"]
            shape = {k: cell.settings.get(f"data.{k}") for k in ("atoms", "joins")}
            given = {name: value for name, value in shape.items() if value is not None}
            data = GeneratorData(**given, test_length=data.test_length)

        def run(key: str) -> Result:
            split = data.split(axes, seed)
            if cell is None:
                _check_trained_on(model, split, path)
            name = job.model_name if cell is None else cell.model
            return self._inspect(job, model, split, seed, Named(model=name, variant=name))

        yield Task(axes, run, fingerprints([path]))

    def _inspect(self, job: Job, network: Any, split: Split, seed: int, label: Named) -> Result:
        truth, axes = split.truth, split.axes
        if not isinstance(truth, Hierarchy):
            raise InputError("study=interpret needs data=generator, whose true chunks are known")
        data = Labelled.sample(truth, len(split.test[0]), seed=split.seeds["test"])

        def training() -> Labelled:
            if axes["length"] < 2 * _TRAINING_ROW:
                raise TooFewCases(f"influence needs {2 * _TRAINING_ROW} training symbols")
            again = split.seeds["train"]
            return Labelled.sample(truth, axes["length"], width=_TRAINING_ROW, seed=again)

        layers = Layers.of(network.module, self.layers)
        top = layers.stack[-1]
        untrained = copy.deepcopy(network).build(network.alphabet).module
        draws = stream(seed, "interpret", axes["depth"], axes["graph"])
        scored = (np.array_split(each, 2)[1] for each in (data.symbols, data.chunks, data.offsets))
        ceilings = ideal_accuracy(truth, *scored)
        rows: list[Row] = []
        skipped: list[Skipped] = []
        pictures = {}
        torch.set_num_threads(job.threads)
        for analysis in analyses(layers, data, training, seed=draws, **self.options):
            if analysis.method not in self.methods:
                continue
            try:
                with threadpool_limits(job.threads):
                    found = analysis.run(network.module)
                    before = analysis.run(untrained) if analysis.method in WITH_UNTRAINED else {}
            except TooFewCases as error:
                skipped.append({**label, "method": analysis.method, "reason": str(error)})
                continue
            rows += [{**label, **row} for row in _rows(analysis, found, before, top, ceilings)]
            if analysis.method == "probe" and (self.checkpoint or axes["graph"] == 0):
                pictures[analysis.layer] = _picture(found["chunk"])
                if analysis.layer == top:
                    pictures[f"{top}, untrained"] = _picture(before["chunk"])
        return {
            "rows": rows,
            "skipped": skipped,
            "bits": [{**label, **_bits(network, split)}],
            "pictures": pictures,
            "true_chunks": [{"name": str(chunk), "length": len(chunk)} for chunk in truth.chunks],
        }


def _rows(
    analysis: Analysis,
    found: dict[str, Finding],
    untrained: dict[str, Finding],
    top: str,
    ceilings: dict[str, float],
) -> Iterator[Row]:
    """A row for each measure and control."""
    for measure, finding in found.items():
        if analysis.measures is not None and measure not in analysis.measures:
            continue
        before = {"untrained network": untrained[measure].score} if untrained else {}
        for control_name, control in (before | finding.controls).items():
            yield {
                "method": analysis.method,
                "measure": (analysis.measures or {}).get(measure, measure),
                "layer": analysis.layer,
                "score": finding.score,
                "control": control,
                "control_name": control_name,
                "is_output": analysis.layer == top and (analysis.method, measure) in OF_THE_OUTPUT,
                "circuit_parts": finding.details.get("size"),
                "all_parts": finding.details.get("total"),
                "ceiling": ceilings[measure] if analysis.method == "probe" else None,
            }


def _picture(finding: Finding) -> Picture:
    points = finding.details["pca"][:_PICTURED].astype(float).round(3)
    return {"points": points, "chunks": finding.details["labels"][:_PICTURED]}


def _bits(model: Any, split: Split) -> Bits:
    """Held-out surprisal of the model, of the truth, and of the symbols' frequencies alone."""
    assert split.truth is not None
    test = split.test[0]
    shares = np.unique(test, return_counts=True)[1] / len(test)
    bits, oracle_bits = (held_out(each, [test]).bits for each in (model, split.truth))
    assert bits is not None and oracle_bits is not None
    unigram_bits = float(-shares @ np.log2(shares))
    return {"bits": bits, "oracle_bits": oracle_bits, "unigram_bits": unigram_bits}


def _cell_of(checkpoint: Path) -> Cell | None:
    """The benchmark's cell that wrote a checkpoint, if it still lies in its results folder."""
    store, words = Store(checkpoint.resolve().parent.parent), checkpoint.stem.split("-")
    keys = ("-".join(words[i:]) for i in range(1, len(words)))  # the file is MODEL-KEY.ckpt
    return next((store.read(key) for key in keys if store.path(key).exists()), None)


def _check_trained_on(model: Any, split: Split, path: Path) -> None:
    fits = tuple(model.alphabet) == tuple(split.alphabet)
    if not (fits and (bits := _bits(model, split))["bits"] < bits["unigram_bits"]):
        raise InputError(
            f"{path} does not predict hierarchy {split.axes['graph']} of depth "
            f"{split.axes['depth']} better than the symbols' frequencies do: set data.depth, "
            "data.length, data.atoms, study.graph and seed as they were in training"
        )
