"""A pandas DataFrame or a Parquet file, in the place of a table's sheet."""

import io
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from hcm.core.errors import InputError, import_extra
from hcm.data.files.sheets import CELL_BYTES, HEAD, Columns, cell_text, filled_head
from hcm.data.files.text import File, check_bytes

WITHIN_CELL = "\t"  # follows each item of a cell that held a list


class FrameSheet:
    """A DataFrame, read as its CSV file would be. Its names are line 0; rows count from 1."""

    name = ""

    def __init__(self, frame: pd.DataFrame) -> None:
        named = [n for n in frame.index.names if n is not None and n not in frame.columns]
        self.frame = frame.reset_index(named) if named else frame
        titles = (title if isinstance(title, tuple) else (title,) for title in self.frame.columns)
        self.names = [" ".join(map(cell_text, title)).strip() for title in titles]
        rows = zip(*(_texts(cells) for _, cells in self.frame[:HEAD].items()), strict=True)
        self.head = [(0, self.names), *filled_head(enumerate(map(list, rows), start=1))]

    def columns(self, first: int, only: Collection[int] | None, floats: Collection[int]) -> Columns:
        found = []
        for place, (_, cells) in enumerate(self.frame.items()):
            unneeded = only is not None and (place in floats or place not in only)
            as_floats = unneeded and cells.dtype.kind in "iuf"
            found.append(cells.to_numpy(float, na_value=np.nan) if as_floats else _texts(cells))
        return np.arange(1, len(self.frame) + 1), found


def _texts(cells: pd.Series) -> pd.Categorical:
    def text(value: Any) -> Any:
        if isinstance(value, list | tuple | np.ndarray):
            return "".join(("" if pd.isna(each) else str(each)) + WITHIN_CELL for each in value)
        return None if pd.isna(value) else cell_text(value)

    mixed = cells.dtype == object  # in which True would equal 1, and a list cannot be hashed
    codes, values = pd.factorize(cells.map(text) if mixed else cells)
    merged, texts = pd.factorize(np.array([*(values if mixed else map(text, values)), ""], object))
    return pd.Categorical.from_codes(merged[codes], pd.Index(texts, object))


def parquet_sheet(file: File) -> FrameSheet:
    parquet = import_extra("pyarrow.parquet", "parquet")
    try:
        about = parquet.read_metadata(io.BytesIO(file.content))
        unpacked = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        cells = CELL_BYTES * about.num_rows * about.num_columns
        check_bytes(f"{file}, unpacked,", max(unpacked, cells))
        # As categories, a long text that many rows repeat is held once.
        flat = [each.path for each in about.schema if each.path == each.name]
        table = parquet.ParquetFile(io.BytesIO(file.content), read_dictionary=flat)
        return FrameSheet(table.read().to_pandas())
    except InputError:
        raise
    except Exception as error:  # pyarrow raises several kinds for a damaged file
        raise InputError(f"{file} is damaged, or not a Parquet file") from error
