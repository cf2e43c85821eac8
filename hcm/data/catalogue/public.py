"""Public data sets: from the folder that HCM_DATA names, or else downloaded once into a cache."""

import hashlib
import logging
import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

from hcm.core.errors import InputError, check_choice
from hcm.data.catalogue.entries import ENTRIES
from hcm.data.catalogue.study_files import STUDY_FILES

HOST = "https://raw.githubusercontent.com"
_TIMEOUT_SECONDS = (5, 30)  # to connect, and to wait for more bytes

log = logging.getLogger(__name__)


class Source(NamedTuple):
    sha256: str
    location: str | None = None  # repository/commit/path under HOST; None if there is no download
    notice: str = ""  # credit and terms


FILES = {
    origin.name(file): Source(
        sha256, f"{origin.remote}/{file}", f"Credit: {origin.credit}. Terms: {origin.terms}."
    )
    for origin in [*ENTRIES.values(), *STUDY_FILES]
    for file, sha256 in origin.sha256.items()
}


def fetch(name: str) -> Path:
    """The path of a file in `FILES`, whose SHA-256 has been checked.

    While HCM_DATA is set, nothing is downloaded.
    """
    source = FILES[check_choice("the public file", name, FILES)]
    folder = os.environ.get("HCM_DATA")
    if not folder:
        return _download(name, source)
    path = Path(folder).expanduser() / name
    origin = f"{HOST}/{source.location}" if source.location else "the file (see docs/data.md)"
    try:
        found = hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        raise InputError(
            f"cannot read {name} in HCM_DATA ({error.strerror}): save {origin} as {path}"
        ) from error
    if found != source.sha256:
        raise InputError(
            f"{path} is damaged or was edited, as its SHA-256 is not the pinned one: "
            f"replace it with {origin}"
        )
    return path


@cache
def _announce(data_set: str, notice: str) -> None:
    """Once for all the files of a data set. It is a warning, so that Python shows it unasked."""
    log.warning("Downloading %s. %s", data_set, notice)


def _download(name: str, source: Source) -> Path:
    import pooch

    advice = f"as DIR/{name}, and set HCM_DATA=DIR"
    if source.location is None:
        raise InputError(f"{name} has no download (see docs/data.md): save it {advice}")
    url, path = f"{HOST}/{source.location}", pooch.os_cache("hcm-bench") / name
    if not path.exists():
        _announce(name.partition("/")[0], source.notice)
    downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
    try:
        return Path(pooch.retrieve(url, source.sha256, path.name, path.parent, None, downloader))
    except OSError as error:  # the errors of requests included
        cause = error.strerror if isinstance(error.strerror, str) else type(error).__name__
        raise InputError(f"cannot download {name} ({cause}): save {url} {advice}") from error
    except ValueError as error:
        raise InputError(
            f"the download of {name} does not have the pinned SHA-256: save {url} {advice}"
        ) from error
