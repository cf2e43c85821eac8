"""Keeps the module paths of release 0.1 alive, for imports, `_target_` strings and pickles."""

import importlib
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

# An old module, and the modules that now hold its names.
MOVED = {
    "hcm._version": "hcm.core.version",
    "hcm.chunking.alphabet": "hcm.core.alphabet",
    "hcm.chunking.compressive": "hcm.chunking.compressive.model",
    "hcm.chunking.contract": "hcm.core.contract",
    "hcm.chunking.model": "hcm.core.model",
    "hcm.chunking.online": "hcm.chunking.online.model",
    "hcm.chunking.persistence": "hcm.core.persistence",
    "hcm.chunking.rational": "hcm.chunking.rational.model",
    "hcm.chunking.streaming": "hcm.core.streaming",
    "hcm.data.fmri": "hcm.data.files.fmri",
    "hcm.data.grids": "hcm.data.files.grids",
    "hcm.data.hierarchy": "hcm.data.generators.hierarchy",
    "hcm.data.image_hierarchy": "hcm.data.generators.image_hierarchy",
    "hcm.data.public": "hcm.data.catalogue.public",
    "hcm.data.sequences": "hcm.data.files.sequences",
    "hcm.data.sources": "hcm.data.source hcm.data.generators.source hcm.data.files.source",
    "hcm.data.srt_wu": "hcm.data.catalogue.srt_wu",
    "hcm.data.text": "hcm.data.files.text",
    "hcm.data.trials": "hcm.data.files.trials",
    "hcm.errors": "hcm.core.errors",
    "hcm.report.curves": "hcm.stats.intervals",
    "hcm.report.dashboard": "hcm.studies.dashboard",
    "hcm.report.page": "hcm.studies.report",
    "hcm.report.runs": "hcm.results.runs",
    "hcm.report.store": "hcm.results.store hcm.results.cell",
    "hcm.storage": "hcm.core.storage",
    "hcm.studies.additive_bigram": "hcm.studies.human.additive_bigram",
    "hcm.studies.benchmark": "hcm.studies.benchmark.run",
    "hcm.studies.chunk_growth": "hcm.studies.chunk_growth.run",
    "hcm.studies.chunk_rule": "hcm.stats.mixture hcm.studies.chunk_growth.run",
    "hcm.studies.fmri": "hcm.studies.fmri.run",
    "hcm.studies.human": "hcm.studies.human.run",
    "hcm.studies.interpret": "hcm.studies.interpret.run",
    "hcm.studies.job": "hcm.bench.job",
    "hcm.studies.metrics": "hcm.bench.metrics",
    "hcm.studies.motifs": "hcm.studies.motifs.run",
    "hcm.studies.noise": "hcm.studies.noise.run",
    "hcm.studies.real": "hcm.studies.real.run",
    "hcm.studies.runner": "hcm.bench.runner",
    "hcm.studies.transfer": "hcm.studies.transfer.run",
    "hcm.studies.video": "hcm.studies.video.run",
    "hcm.studies.visual": "hcm.studies.visual.run",
    "hcm.studies.words": "hcm.studies.words.run",
}


def _forward(module: ModuleType) -> None:
    """Look for the names that `module` lacks in their new homes."""

    def find(name: str) -> Any:
        if name == "__version__" or not name.startswith("_"):
            for home in map(importlib.import_module, MOVED[module.__name__].split()):
                if name in vars(home):
                    return vars(home)[name]
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    vars(module)["__getattr__"] = find


class _StillThere(SourceFileLoader):
    """Loads a module or package that has kept its path, but not all of its names."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _forward(module)


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in MOVED:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None:
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        spec.loader = _StillThere(name, spec.origin)
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        _forward(module)


def install() -> None:
    sys.meta_path.insert(0, _Finder())
