"""Finding users' files, and reading them as text however they were saved."""

import codecs
import glob
import hashlib
import re
import unicodedata
from pathlib import Path

from hcm.core.errors import InputError
from hcm.core.storage import StrPath

MAX_FILE_BYTES = 1_000_000_000
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def _natural(path: Path) -> list[str | int]:
    return [int(p) if i % 2 else p for i, p in enumerate(re.split(r"(\d+)", str(path)))]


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
    return sorted(files, key=_natural)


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


def _encoding(raw: bytes) -> str:
    for mark, encoding in _MARKS:
        if raw.startswith(mark):
            return encoding
    even, odd = raw[:4096:2].count(0), raw[1:4096:2].count(0)
    if max(even, odd) > len(raw[:4096]) / 8 and min(even, odd) <= max(even, odd) / 8:
        return "utf-16-le" if odd > even else "utf-16-be"
    try:
        raw.decode("utf-8")
        return "utf-8"
    except UnicodeDecodeError:
        pass
    # Western text has its accents among plain letters. Detectors often miss it in short files.
    runs = re.findall(rb"[\x80-\xff]+", raw)
    if sum(map(len, runs)) < 1.8 * len(runs) and not re.search(rb"[\x81\x8d\x8f\x90\x9d]", raw):
        return "cp1252"
    from charset_normalizer import from_bytes

    match = from_bytes(raw).best()
    return match.encoding if match else "cp1252"


def read_text(path: StrPath, encoding: str | None = None) -> str:
    """The file's text, with Unix line ends and composed accents, and without byte order marks."""
    raw = read_bytes(path)
    encoding = encoding or _encoding(raw)
    try:
        text = raw.decode(encoding)
    except LookupError as error:
        raise InputError(f"{encoding!r} is not the name of an encoding") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not {encoding} text: is it damaged, or binary?") from error
    text = text.rstrip("\x1a").replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")
    if re.search(r"[\x00-\x08]", text):
        raise InputError(f"{path} is not a text file: it holds binary data")
    return unicodedata.normalize("NFC", text)
