"""Arrays of labels, in NumPy and HDF5 files: one sequence, or one per row."""

import io
from typing import Any

import numpy as np

from hcm.core.alphabet import as_symbol
from hcm.core.errors import InputError, import_extra
from hcm.data.files.cells import check_labels
from hcm.data.files.events import Events
from hcm.data.files.formats import register
from hcm.data.files.options import Options
from hcm.data.files.text import File, check_bytes, natural_key


@register("npy", suffixes=[".npy"], signature=b"\x93NUMPY")
def read_npy(file: File, options: Options) -> list[Events]:
    try:
        array = np.lib.format.read_array(io.BytesIO(file.content), allow_pickle=False)
    except Exception as error:  # the header's parser raises many kinds
        raise InputError(f"{file} is damaged, or not a .npy file of numbers or text") from error
    return [_array_events(np.atleast_1d(array), str(file))]


@register("hdf5", suffixes=[".h5", ".hdf5"], signature=b"\x89HDF", options=["key"])
def read_hdf5(file: File, options: Options) -> list[Events]:
    """Each data set named `key` is a recording, such as keypoint-MoSeq's RECORDING/syllable."""
    h5py = import_extra("h5py", "hdf5")
    sets: dict[str, Any] = {}
    try:
        with h5py.File(io.BytesIO(file.content)) as root:
            root.visititems(
                lambda name, item: sets.update({name: item} if hasattr(item, "dtype") else {})
            )
            chosen = _data_sets(file, sets, options.key)
            check_bytes(
                f"{file}, unpacked,",
                sum(each.size * max(each.dtype.itemsize, 8) for each in chosen.values()),
            )
            if any(each.external or each.is_virtual for each in chosen.values()):
                raise InputError(f"{file} keeps its data in other files, which are not read")
            arrays = {name: np.atleast_1d(each[()]) for name, each in chosen.items()}
    except InputError:
        raise
    except Exception as error:  # h5py raises several kinds for a damaged file
        raise InputError(f"{file} is damaged, or not an HDF5 file") from error
    return [
        _array_events(
            array.astype(bytes) if array.dtype == object else array,
            f"{file}, {name}",
            name.rpartition("/")[0],
        )
        for name, array in arrays.items()
        if array.size
    ]


def _data_sets(file: File, sets: dict[str, Any], key: str | None) -> dict[str, Any]:
    """Those whose path ends in `key`. Without it, the labels must all have one name."""
    last = {name: name.rpartition("/")[2] for name in sets}
    of_labels = {last[n] for n, each in sets.items() if each.ndim == 1 and each.dtype.kind != "f"}
    if key is None and len(of_labels) == 1:
        key = of_labels.pop()
    ending = "/" + str(key).strip("/")
    if chosen := sorted((name for name in sets if f"/{name}".endswith(ending)), key=natural_key):
        return {name: sets[name] for name in chosen}
    raise InputError(
        f"{file} is an HDF5 file: set data.key= to the data sets with the symbols, one of "
        f"{', '.join(map(repr, list(dict.fromkeys(last.values()))[:20]))}"
    )


def _array_events(array: np.ndarray, source: str, group: str = "") -> Events:
    if array.ndim > 2 or array.dtype.kind not in "biufUS":
        raise InputError(
            f"{source} holds {array.dtype} of shape {array.shape}: expected integers or text, "
            "as one sequence or one sequence per row; for images and channels use data=grid"
        )
    rows = array.reshape(1, -1) if array.ndim == 1 or array.shape[1] == 1 else array
    distinct = np.unique(rows)
    if array.dtype.kind in "US":
        symbols = [
            s.decode(errors="replace") if isinstance(s, bytes) else s for s in distinct.tolist()
        ]
        check_labels(symbols, rows.size, source)
    else:
        try:
            symbols = [None if value != value else as_symbol(value) for value in distinct.tolist()]
        except InputError as error:
            raise InputError(f"{source}: {error}, or use data=grid") from error
    groups = (
        [f"{group} row {i + 1}".strip() for i in range(len(rows))] if len(rows) > 1 else [group]
    )
    codes = np.searchsorted(distinct, rows.ravel())
    return Events.coded("array values", symbols, codes, [rows.shape[1]] * len(rows), groups)
