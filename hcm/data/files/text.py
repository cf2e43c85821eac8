"""Finding users' files, and getting at their bytes and their text however they were saved."""

import bz2
import glob
import gzip
import hashlib
import io
import lzma
import os
import re
import sys
import unicodedata
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from hcm.core.errors import InputError
from hcm.core.storage import StrPath

MAX_FILE_BYTES = 1_000_000_000
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls")
PARQUET_SUFFIXES = (".parquet", ".pq")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", *WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES)
_PACKERS: dict[str, tuple[bytes, Any]] = {  # by suffix: the first bytes, and what opens it
    ".gz": (b"\x1f\x8b", gzip.open),
    ".bz2": (b"BZh9", bz2.open),
    ".xz": (b"\xfd7zXZ", lzma.open),
}
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig"),
    *(f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")),
    *("cp1252", "cp1250", "cp1251", "koi8-r"),
    *("gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949"),
]
_START = 20_000  # characters by which a text is recognised


class EmptyFileError(InputError):
    """The file holds no data. A reader of many files may count it and go on."""


def natural_key(name: str) -> list[str | int]:
    """A key that sorts 2.csv before 10.csv."""
    return [int(piece) if i % 2 else piece for i, piece in enumerate(re.split(r"(\d+)", name))]


def find_files(pattern: StrPath) -> list[Path]:
    """The file of that name, or those that a glob matches, with 2.csv before 10.csv."""
    path = Path(str(pattern)).expanduser()
    if path.is_dir():
        raise InputError(f"{pattern} is a folder: name a file, or a glob such as {path / '*.csv'}")
    if path.exists():
        return [path]
    found = [Path(name) for name in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    files = [file for file in found if file.is_file() and not file.name.startswith("~$")]
    if not files:
        wild = glob.escape(str(path)) != str(path)
        raise InputError(f"no file matches {pattern}" if wild else f"{pattern} does not exist")
    return sorted(files, key=lambda file: natural_key(str(file)))


def check_bytes(source: object, size: int) -> None:
    """Refuse a file that is too large, as it is or once it is unpacked."""
    if size > MAX_FILE_BYTES:
        raise InputError(f"{source} holds more than the limit of {MAX_FILE_BYTES:,} bytes")


def read_bytes(path: StrPath) -> bytes:
    try:
        check_bytes(path, Path(path).stat().st_size)
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def fingerprints(paths: list[Path]) -> dict[str, str]:
    """The SHA-256 of each file, by its absolute path: what a `Task` takes as `inputs`."""
    return {str(path.resolve()): hashlib.sha256(read_bytes(path)).hexdigest() for path in paths}


@dataclass(eq=False)
class File:
    """A user's file, which is read when it is first needed; or a DataFrame in its place."""

    path: Path
    encoding: str | None = None
    frame: Any = None

    def __str__(self) -> str:
        return str(self.path)

    @property
    def name(self) -> str:
        """In small letters, and without a last suffix such as .gz."""
        packed = self.path.suffix.lower() in _PACKERS
        return (self.path.stem if packed else self.path.name).lower()

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix

    @cached_property
    def content(self) -> bytes:
        """The bytes, unpacked. Their size is counted first, so a file that explodes is not held."""
        raw = read_bytes(self.path)
        for suffix, (signature, unpack) in _PACKERS.items():
            if raw.startswith(signature):
                try:
                    with unpack(io.BytesIO(raw)) as stream:
                        while stream.read(1 << 22):
                            check_bytes(f"{self}, unpacked,", stream.tell())
                        stream.seek(0)
                        return stream.read()
                except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
                    raise InputError(f"{self} is a damaged or truncated {suffix} file") from error
        return raw

    @cached_property
    def text(self) -> str:
        """With Unix line ends and composed accents, and without byte order marks."""
        import chardet

        raw = self.content
        encoding = (
            self.encoding
            or chardet.detect(
                raw, include_encodings=_ENCODINGS, max_bytes=len(raw) + 1, compat_names=False
            )["encoding"]
        )
        try:
            text = raw.decode(str(encoding or "utf-8"))
        except LookupError as error:
            raise InputError(f"data.encoding={encoding} is not the name of an encoding") from error
        except UnicodeError as error:
            raise InputError(
                f"{self} is not text: it is damaged or binary, or needs another data.encoding"
            ) from error
        if "\0" in text:
            raise InputError(f"{self} is not a text file: it holds binary data")
        text = text.rstrip("\x1a").replace("\ufeff", "")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        return unicodedata.normalize("NFC", text)

    @property
    def start(self) -> str:
        """The first whole lines of the text."""
        start = self.text[:_START]
        return (start.rpartition("\n")[0] or start) if len(start) == _START else start

    def forget(self) -> None:
        """Free the memory that the content takes."""
        for name in ("content", "text"):
            vars(self).pop(name, None)


def open_files(source: Any, encoding: str | None = None) -> list[File]:
    """The files of a path or a glob, or one that stands for a DataFrame or a Series."""
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(source, pandas.DataFrame | pandas.Series):
        return [File(Path("DataFrame"), frame=pandas.DataFrame(source))]
    if not isinstance(source, str | int | os.PathLike):
        raise InputError(f"expected a path or a pandas DataFrame, not {type(source).__name__}")
    return [File(path, encoding) for path in find_files(str(source))]


def read_text(path: StrPath, encoding: str | None = None) -> str:
    return File(Path(path), encoding).text
