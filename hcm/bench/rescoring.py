"""Scoring a stored model on other data."""

import dataclasses
from typing import Any

import pandas as pd

from hcm.bench.metrics import score
from hcm.core.errors import InputError
from hcm.data.source import stream


def rescore(model: Any, data: Any, seed: int) -> pd.DataFrame:
    """A row of metrics per replicate of `data`. A file is scored whole."""
    if not (hasattr(data, "unseen") and hasattr(model, "predict_proba")):
        raise InputError(
            "only a sequence model can be scored here, on data=file or data=generator; colours and "
            "z-scores are numbered per file, so score frames with model.surprisal in Python"
        )
    known = {str(symbol): symbol for symbol in model.alphabet}  # a file's "1" is a model's 1
    rows = []
    for split in data.unseen(seed):
        if unknown := [symbol for symbol in split.alphabet if str(symbol) not in known]:
            raise InputError(
                f"the data hold symbols that the model's alphabet lacks: "
                f"{', '.join(map(repr, unknown[:12]))}{', ...' if len(unknown) > 12 else ''}"
            )
        if split.truth is None:
            test = [[known[str(symbol)] for symbol in seq] for seq in split.test]
            split = dataclasses.replace(split, test=test)
        evaluation = stream(seed, "evaluation", split.axes.get("depth"), split.axes.get("graph", 0))
        scores = score(model, split, evaluation)
        del scores["length"]
        rows.append({**split.axes, "symbols": sum(map(len, split.test)), **scores})
    return pd.DataFrame(rows).dropna(axis=1, how="all")
