"""Versioned JSON files that are written whole or not at all, and that notice damage."""

import base64
import hashlib
import json
import math
import os
import re
import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from hcm.core.errors import InputError, NewerFormatError

StrPath = str | os.PathLike[str]

_SCRATCH = re.compile(r"\.(?:(?P<machine>[0-9a-f]{8})-(?P<process>\d+)-)?[0-9a-f]{32}\.part")
_ABANDONED_AFTER = 3600  # seconds without a change


@cache
def _machine() -> str:
    return digest(socket.gethostname())[:8]


def _is_abandoned(path: Path) -> bool:
    """Whether this is a scratch file of `replacing` whose writer is gone."""
    import psutil

    if not (named := _SCRATCH.fullmatch(path.name)):
        return False
    has_ended = named["machine"] == _machine() and not psutil.pid_exists(int(named["process"]))
    return has_ended or time.time() - path.stat().st_mtime > _ABANDONED_AFTER


def remove_abandoned(root: Path, *folders: str) -> None:
    """Delete what killed writes left in `root`, or in the folders in it that match these globs."""
    for folder in folders or (".",):
        for path in root.glob(f"{folder}/.*.part"):
            with suppress(OSError):
                if _is_abandoned(path):
                    path.unlink()


_tidy_once = cache(remove_abandoned)


def _replace(scratch: Path, target: Path) -> None:
    """Windows refuses to replace a file while anybody reads it, so wait for them a little."""
    for seconds in (0.01, 0.03, 0.1, 0.3, 1):
        with suppress(PermissionError):
            scratch.replace(target)
            return
        time.sleep(seconds)
    scratch.replace(target)


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` if the block succeeds."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    _tidy_once(target.parent)
    scratch = target.with_name(f".{_machine()}-{os.getpid()}-{uuid.uuid4().hex}.part")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        _replace(scratch, target)
    finally:
        scratch.unlink(missing_ok=True)


def write_json(path: StrPath, content: Any) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(content, allow_nan=False), encoding="utf-8")


def read_json(path: StrPath) -> Any:
    try:
        return json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged, truncated or not a JSON file") from error


def plain(value: Any) -> Any:
    """Convert to JSON's types. NaN and the infinities, which JSON lacks, become None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [item if type(item) is int else plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def digest(content: Any) -> str:
    """A hash of JSON content that does not depend on the order of keys."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:24]


def seal(kind: str, version: int, body: dict[str, Any]) -> dict[str, Any]:
    """Put a format name, its version and a checksum on `body`."""
    body = plain(body)
    return {"format": kind, "version": version, "checksum": digest(body), **body}


def unseal(kind: str, version: int, document: Any, source: object) -> dict[str, Any]:
    """Return the body of a sealed document of at most `version`. `source` names it in errors."""
    if not isinstance(document, dict) or document.get("format") != kind:
        raise InputError(f"{source} is not an {kind} file, or is damaged")
    found = document.get("version")
    if isinstance(found, int) and found > version:
        raise NewerFormatError(
            f"{source} has format version {found}, newer than this release reads ({version}): "
            "upgrade hcm-bench"
        )
    body = {k: v for k, v in document.items() if k not in ("format", "version", "checksum")}
    if found not in range(1, version + 1) or document.get("checksum") != digest(body):
        raise InputError(f"{source} is damaged or was edited: its checksum does not match")
    return body


def pack_array(array: np.ndarray) -> dict[str, Any]:
    """An exact and compact JSON form, for arrays that nobody reads by eye."""
    data = base64.b64encode(array.tobytes()).decode()
    return {"dtype": array.dtype.str, "shape": list(array.shape), "base64": data}


def unpack_array(packed: dict[str, Any]) -> np.ndarray:
    flat = np.frombuffer(base64.b64decode(packed["base64"]), dtype=np.dtype(packed["dtype"]))
    return flat.reshape(packed["shape"]).copy()
