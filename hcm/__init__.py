"""Chunk learners for sequences and grids, a reader of sequences, and a generator.

Each name is imported on first use, so that the commands start quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

from hcm import _moved
from hcm.core.errors import InputError
from hcm.core.version import __version__

if TYPE_CHECKING:
    from hcm.chunking.chunk_model import Chunk
    from hcm.chunking.compressive.model import CompressiveHCM
    from hcm.chunking.motifs import MotifHCM
    from hcm.chunking.online.model import OnlineHCM
    from hcm.chunking.rational.model import RationalHCM
    from hcm.core.contract import check_model
    from hcm.core.model import SequenceModel
    from hcm.core.persistence import load
    from hcm.data.files.sequences import read
    from hcm.data.generators.hierarchy import Hierarchy
    from hcm.grid.batch import GridHCM
    from hcm.grid.chunk import GridChunk
    from hcm.grid.online import OnlineGridHCM

__all__ = [
    "Chunk",
    "CompressiveHCM",
    "GridChunk",
    "GridHCM",
    "Hierarchy",
    "InputError",
    "MotifHCM",
    "OnlineGridHCM",
    "OnlineHCM",
    "RationalHCM",
    "SequenceModel",
    "__version__",
    "check_model",
    "load",
    "read",
]

_HOMES = {
    "Chunk": "chunking.chunk_model",
    "CompressiveHCM": "chunking.compressive.model",
    "GridChunk": "grid.chunk",
    "GridHCM": "grid.batch",
    "Hierarchy": "data.generators.hierarchy",
    "MotifHCM": "chunking.motifs",
    "OnlineGridHCM": "grid.online",
    "OnlineHCM": "chunking.online.model",
    "RationalHCM": "chunking.rational.model",
    "SequenceModel": "core.model",
    "check_model": "core.contract",
    "load": "core.persistence",
    "read": "data.files.sequences",
}

_moved.install()


def __getattr__(name: str) -> Any:
    if name == "analysis":
        return importlib.import_module("hcm.analysis")
    if name not in _HOMES:
        raise AttributeError(f"module 'hcm' has no attribute {name!r}")
    return getattr(importlib.import_module(f"hcm.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
