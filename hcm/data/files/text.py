"""Finding users' files, and reading them as text however they were saved."""

import glob
import hashlib
import re
import unicodedata
from pathlib import Path

from hcm.core.errors import InputError
from hcm.core.storage import StrPath
from hcm.data.files.doubts import doubt

MAX_FILE_BYTES = 1_000_000_000
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", *WORKBOOK_SUFFIXES)
# A few labels are too little to tell code pages apart, so only the commonest is on offer.
_WESTERN = "cp1252"
_DETECTED = [_WESTERN, "ascii", "utf-8", "utf-8-sig"] + [
    f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")
]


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


def read_bytes(path: StrPath) -> bytes:
    try:
        if (size := Path(path).stat().st_size) > MAX_FILE_BYTES:
            raise InputError(
                f"{path} has {size:,} bytes, more than the limit of {MAX_FILE_BYTES:,}"
            )
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def fingerprints(paths: list[Path]) -> dict[str, str]:
    """The SHA-256 of each file, by its absolute path: what a `Task` takes as `inputs`."""
    return {str(path.resolve()): hashlib.sha256(read_bytes(path)).hexdigest() for path in paths}


def _detected(raw: bytes, path: StrPath) -> str:
    import chardet

    found = chardet.detect(raw, include_encodings=_DETECTED, max_bytes=len(raw), compat_names=False)
    if found["encoding"] is None:
        raise InputError(f"{path} looks like binary data: if it is text, set data.encoding")
    return found["encoding"]


def read_text(path: StrPath, encoding: str | None = None) -> str:
    """The file's text, with Unix line ends and composed accents, and without byte order marks."""
    if not (raw := read_bytes(path)):
        return ""
    taken = str(encoding or _detected(raw, path))
    try:
        text = raw.decode(taken)
    except LookupError as error:
        raise InputError(f"data.encoding={taken} is not the name of an encoding") from error
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {taken} text: it is damaged or binary, or needs another data.encoding"
        ) from error
    if any(chr(control) in text for control in range(9)):
        raise InputError(f"{path} is not a text file: it holds binary data")
    if not encoding and taken == _WESTERN and not text.isascii():
        doubt(
            path,
            f"it is not Unicode, and was read as Western Windows text ({_WESTERN}); to confirm "
            "or correct that, set data.encoding to the code page in which it was saved",
        )
    text = text.rstrip("\x1a").replace("\ufeff", "")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text)
