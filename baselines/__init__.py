"""Sequence models to compare chunk learners with, behind the same interface as `hcm`'s.

Each is imported on first use, so only the networks load torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

from hcm.core.persistence import load

if TYPE_CHECKING:
    from baselines.bpe import BPE
    from baselines.frames import FrameLSTM
    from baselines.hmm import HMM
    from baselines.ngram import NGram
    from baselines.parser import PARSER
    from baselines.ppm import PPM
    from baselines.recurrent import GRU, LSTM, ElmanRNN
    from baselines.state_space import StateSpace
    from baselines.torch_model import TorchModel
    from baselines.transformer import Transformer

__all__ = [
    "BPE",
    "GRU",
    "HMM",
    "LSTM",
    "PARSER",
    "PPM",
    "ElmanRNN",
    "FrameLSTM",
    "NGram",
    "StateSpace",
    "TorchModel",
    "Transformer",
    "load",
]

_HOMES = {
    "BPE": "bpe",
    "ElmanRNN": "recurrent",
    "FrameLSTM": "frames",
    "GRU": "recurrent",
    "HMM": "hmm",
    "LSTM": "recurrent",
    "NGram": "ngram",
    "PARSER": "parser",
    "PPM": "ppm",
    "StateSpace": "state_space",
    "TorchModel": "torch_model",
    "Transformer": "transformer",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'baselines' has no attribute {name!r}")
    return getattr(importlib.import_module(f"baselines.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
