"""The serial reaction-time data of Wu, Éltető, Dasgupta and Schulz (2022)."""

import io
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from hcm.core.errors import InputError, check_float
from hcm.data.catalogue.public import fetch
from hcm.data.files.text import fingerprints, read_bytes
from hcm.data.files.trials import SCORED, Participant, Trials

_TRAINING = slice(200, 800)


def _scalar(dtype: np.dtype, raw: bytes) -> Any:
    return np.frombuffer(raw, dtype)[0].item()


class _NumbersOnly(pickle.Unpickler):
    """Builds containers, strings and NumPy's numbers, and nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        allowed = {("numpy", "dtype"): np.dtype, ("numpy.core.multiarray", "scalar"): _scalar}
        if (module, name) not in allowed:
            raise InputError(f"the pickle asks for {module}.{name}, which is not allowed")
        return allowed[module, name]


def read_pickle(path: Path) -> Any:
    return _NumbersOnly(io.BytesIO(read_bytes(path))).load()


class WuTrials:
    """47 participants with RTs, who saw AB, C and D, and 50 with chunks, who saw ABC and D."""

    def __init__(self, *, max_rt: float | None = 1000) -> None:
        self.max_rt = np.inf if max_rt is None else check_float("data.max_rt", max_rt, 0)

    def trials(self) -> Trials:
        files = [fetch("srt_wu/hcm_rnn_rt_p.pkl"), fetch("srt_wu/c3_chunks.pkl")]
        table = {name: np.array(values) for name, values in read_pickle(files[0]).items()}
        table = {name: v[np.argsort(table["id"], kind="stable")] for name, v in table.items()}
        who, slow = table["id"], table["rt"] > self.max_rt
        rt = np.where(slow, np.nan, table["rt"])
        rows = {SCORED: int((~slow).sum()), f"slower than {self.max_rt:,g} ms": int(slow.sum())}
        return Trials(
            participants=[
                Participant(str(name), table["seq"][who == name].tolist(), rt[who == name])
                for name in np.unique(who)
            ],
            rows={reason: n for reason, n in rows.items() if n},
            inputs=fingerprints(files),
            stored={"hcm": table["p_hcm"], "rnn": table["p_rnn"]},
            chunked=read_pickle(files[1]),
            training=_TRAINING,
        )
