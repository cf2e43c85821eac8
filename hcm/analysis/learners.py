"""What the analyses ask of the model that they are given."""

import copy
from typing import Any

from hcm.analysis.finder import Spelling
from hcm.chunking.compressive.model import CompressiveHCM
from hcm.core.alphabet import Alphabet
from hcm.core.capabilities import HasChunks, can
from hcm.core.errors import InputError
from hcm.grid.model import FrameModel


def check_has_chunks(model: Any) -> None:
    if not can(model, HasChunks) or isinstance(model, FrameModel):
        raise InputError(
            "this analysis needs a model with chunks of symbols, such as hcm.CompressiveHCM(), "
            f"not a {type(model).__name__}"
        )


def chunks_of(model: Any, alphabet: Alphabet) -> list[Spelling]:
    """Those of a fitted model, which must know some of the data's `alphabet`."""
    check_has_chunks(model)
    chunks = [tuple(chunk.symbols) for chunk in model.chunks]
    if not any(symbol in alphabet.codes for chunk in chunks for symbol in chunk):
        raise InputError(
            f"the model knows none of the data's symbols: it has {chunks[0][0]!r} and so on, "
            f"and the data have {alphabet.symbols[0]!r}"
        )
    return chunks


def fitted_afresh(model: Any, sequences: Any) -> Any:
    """A copy of `model`, or a new CompressiveHCM, whose chunks come from `sequences` alone."""
    if model is None:
        return CompressiveHCM(context=False).fit(sequences)  # context serves prediction only
    check_has_chunks(model)
    model = copy.deepcopy(model)
    model.fit(sequences)
    return model


def fitted(model: Any, sequences: Any) -> Any:
    """`model` itself if it has learned already, and otherwise as `fitted_afresh`."""
    try:
        has_learned = can(model, HasChunks) and len(model.chunks) > 0
    except InputError:
        has_learned = False
    return model if has_learned else fitted_afresh(model, sequences)
