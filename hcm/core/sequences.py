"""Which sequences a user's string, list, array, tensor or Dataset holds."""

import sys
import warnings
from collections.abc import Iterable, Mapping, Set
from typing import Any, Protocol, runtime_checkable

import numpy as np

from hcm.core.errors import InputError

Symbols = str | np.ndarray | list[Any]  # one sequence, in the form that is quickest to encode

LINES_ADVICE = (
    "a list of strings is one sequence, and each string one symbol. "
    "If they are lines, each a sequence of characters, pass [list(line) for line in lines]"
)
_LOOKED_AT = 2000  # the strings of a list that show whether they are lines


@runtime_checkable
class _ArrayLike(Protocol):
    def __array__(self) -> np.ndarray: ...


def read_sequences(data: Any) -> tuple[list[Symbols], bool]:
    """The sequences in `data`, and whether it is a collection of them rather than a bare one.

    A 2-D array has a sequence in each row, unless it is a single column.
    """
    data = _unwrap(data)
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return list(data), True
    if not (isinstance(data, list) and data and _is_nested(data[0])):
        return [_flat(data)], False
    if set(map(type, data)) == {list}:
        return list(data), True
    if not all(map(_is_nested, data)):
        raise InputError("the data mix symbols and sequences: make every sequence a list")
    return [_flat(_unwrap(item)) for item in data], True


def as_sequence(seq: Any) -> Symbols:
    """Read `seq` as exactly one sequence."""
    sequences, several = read_sequences(seq)
    if several:
        raise InputError("expected one sequence, not a list of sequences")
    return sequences[0]


def without_torch(data: Any) -> Any:
    """A tensor, on any device, as an array. Anything else is returned as it is."""
    return data.detach().cpu().numpy() if _is_a(data, "torch", "Tensor") else data


def warn_of_lines(seq: Symbols) -> None:
    """Warn if the symbols of a bare sequence are strings that were probably meant as sequences."""
    if isinstance(seq, list) and _look_like_lines(seq[:_LOOKED_AT]):
        warnings.warn(f"{LINES_ADVICE}. If they are labels, pass [labels]", stacklevel=_outside())


def _look_like_lines(items: list[Any]) -> bool:
    """Labels are short, come again, and seldom repeat a character. Lines lack one of these."""
    if not items or not all(isinstance(item, str) for item in items):
        return False
    length = np.mean([len(item) for item in items])
    characters = np.mean([len(set(item)) for item in items])
    unique = len(set(items)) / len(items)
    return bool(
        length >= 16
        or (length >= 6 and length >= 2 * characters)
        or (length > 1 and len(items) > 1 and unique > (0.5 if length >= 8 else 0.9))
    )


def _outside() -> int:
    """The `stacklevel` at which the caller's warning points to the user's own line."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("hcm.", "baselines.")):
        frame, level = frame.f_back, level + 1
    return level


def _is_a(value: Any, module: str, name: str) -> bool:
    """`isinstance` without an import: no value can be of a class that was never loaded."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _is_nested(item: Any) -> bool:
    return isinstance(item, list | tuple | range) or getattr(item, "ndim", 0) > 0


def _unwrap(data: Any) -> Symbols:
    """`data` as a string, a list, or an integer array of one or two dimensions."""
    if isinstance(data, str | list):
        return data
    if _is_a(data, "torch.utils.data", "Dataset"):
        return _items(data)
    if _is_a(data, "pandas", "DataFrame") and data.shape[1] > 1:
        raise InputError(
            f"the table has {data.shape[1]} columns: pass the one that holds the symbols, or "
            "table.to_numpy() if each row is a sequence"
        )
    if isinstance(data, np.ndarray | _ArrayLike):
        return _array(without_torch(data))
    if isinstance(data, Mapping | Set) or not isinstance(data, Iterable):
        raise InputError(f"expected a string, list, array or tensor, not {type(data).__name__}")
    return list(data)


def _array(data: Any) -> Symbols:
    array = data if np.ma.is_masked(data) else np.asarray(data)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim not in (1, 2):
        raise InputError(
            f"an array of symbols is 1-D, or 2-D with a sequence in each row, not of shape "
            f"{array.shape}. For images in time, the model is hcm.GridHCM"
        )
    plain = array.dtype.kind in "iu" and array.dtype != np.uint64 and type(array) is np.ndarray
    return array if plain else array.tolist()  # a masked value becomes None, which is refused


def _items(dataset: Any) -> list[Any]:
    """A Dataset's items are sequences, or the symbols of one. TensorDataset's are in tuples."""
    streamed = _is_a(dataset, "torch.utils.data", "IterableDataset")
    items = list(iter(dataset)) if streamed else [dataset[i] for i in range(len(dataset))]
    if items and isinstance(items[0], Mapping):
        raise InputError(
            f"the Dataset's items have the keys {list(items[0])}: "
            "pass [item[key] for item in dataset], with the key of the sequences"
        )
    if items and isinstance(items[0], tuple) and any(map(_is_field, items[0])):
        if len(items[0]) > 1:
            raise InputError(
                f"the Dataset's items have {len(items[0])} fields, such as inputs and targets: "
                "pass [item[0] for item in dataset] if the first is the sequence"
            )
        items = [item[0] for item in items]
    if items and all(getattr(item, "shape", None) == (1,) for item in items):  # one column
        return [item[0] for item in items]
    return items


def _is_field(value: Any) -> bool:
    return _is_nested(value) or _is_a(value, "torch", "Tensor")


def _flat(seq: Symbols) -> Symbols:
    """`seq`, which must hold symbols and no further sequences."""
    if len(seq) and _is_nested(seq[0]):
        raise InputError("the data are nested too deeply: a sequence holds symbols, not lists")
    if isinstance(seq, list) and seq and _is_a(seq[0], "torch", "Tensor"):
        return [without_torch(item).item() if _is_field(item) else item for item in seq]
    return seq
