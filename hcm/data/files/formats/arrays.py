"""NumPy files: one sequence, or one per row."""

import io
from pathlib import Path

import numpy as np

from hcm.core.alphabet import as_symbol
from hcm.core.errors import InputError
from hcm.data.files.cells import check_labels
from hcm.data.files.events import Events
from hcm.data.files.text import read_bytes


def read_npy(path: Path) -> Events:
    content = io.BytesIO(read_bytes(path))
    try:
        array = np.atleast_1d(np.lib.format.read_array(content, allow_pickle=False))
    except Exception as error:  # the header's parser raises many kinds
        raise InputError(f"{path} is damaged, or not a .npy file of numbers or text") from error
    if array.ndim > 2 or array.dtype.kind not in "biufUS":
        raise InputError(
            f"{path} holds {array.dtype} of shape {array.shape}: expected integers or text, "
            "as one sequence or one sequence per row; for images and channels use data=grid"
        )
    rows = array.reshape(1, -1) if array.ndim == 1 or array.shape[1] == 1 else array
    distinct = np.unique(rows)
    if array.dtype.kind in "US":
        symbols = [
            s.decode(errors="replace") if isinstance(s, bytes) else s for s in distinct.tolist()
        ]
        check_labels(symbols, rows.size, str(path))
    else:
        try:
            symbols = [None if value != value else as_symbol(value) for value in distinct.tolist()]
        except InputError as error:
            raise InputError(f"{path}: {error}, or use data=grid") from error
    groups = [f"row {number + 1}" for number in range(len(rows))] if len(rows) > 1 else None
    codes = np.searchsorted(distinct, rows.ravel())
    return Events.coded("array values", symbols, codes, [rows.shape[1]] * len(rows), groups)
