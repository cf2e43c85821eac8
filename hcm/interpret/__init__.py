"""Look inside a network: a small one whose input has known chunks, or a language model.

Each method takes an `nn.Module` from (batch, time) indices to next-symbol logits, or a
`LanguageModel`. It returns its measures by name, each as a `Finding`: a score beside its controls.
The module is left as it was.
"""

from hcm.interpret._adapters import ADAPTERS, Adapter
from hcm.interpret._attention import attention
from hcm.interpret._attribution import attribution
from hcm.interpret._autoencoder import Autoencoder
from hcm.interpret._behaviour import Pairs, behaviour, minimal_pairs
from hcm.interpret._circuit import circuit, faithfulness
from hcm.interpret._das import das
from hcm.interpret._editing import Editor
from hcm.interpret._effects import effects
from hcm.interpret._finding import Finding, TooFewCases
from hcm.interpret._influence import influence
from hcm.interpret._labelled import Labelled
from hcm.interpret._language_model import LanguageModel
from hcm.interpret._lens import lens
from hcm.interpret._metrics import log_probability, probability_difference
from hcm.interpret._patching import attribution_patching, patching
from hcm.interpret._probe import probe
from hcm.interpret._reading import activations
from hcm.interpret._sae import sae
from hcm.interpret._state_chunks import state_chunks
from hcm.interpret._steering import graft, steer
from hcm.interpret._task import Task
from hcm.interpret._tracing import Fact, trace

__all__ = [
    "ADAPTERS",
    "Adapter",
    "Autoencoder",
    "Editor",
    "Fact",
    "Finding",
    "Labelled",
    "LanguageModel",
    "Pairs",
    "Task",
    "TooFewCases",
    "activations",
    "attention",
    "attribution",
    "attribution_patching",
    "behaviour",
    "circuit",
    "das",
    "effects",
    "faithfulness",
    "graft",
    "influence",
    "lens",
    "log_probability",
    "minimal_pairs",
    "patching",
    "probability_difference",
    "probe",
    "sae",
    "state_chunks",
    "steer",
    "trace",
]
