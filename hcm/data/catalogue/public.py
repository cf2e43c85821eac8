"""Public data sets: from the folder that HCM_DATA names, or else downloaded once into a cache."""

import hashlib
import logging
import os
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from hcm.core.errors import InputError, check_choice
from hcm.data.catalogue.entries import ORIGINS

HOST = "https://raw.githubusercontent.com"
_TIMEOUT_SECONDS = (5, 30)  # to connect, and to wait for more bytes
_RETRIES = 4
_BACKOFF_SECONDS = 1.0  # doubles with each retry, unless the server asks for a wait of its own
_LONGEST_WAIT_SECONDS = 60

log = logging.getLogger(__name__)


class Pin(NamedTuple):
    sha256: str
    location: str  # owner/repository/commit/path under HOST
    notice: str  # credit and terms


FILES = {
    origin.name(file): Pin(
        sha256, f"{origin.remote}/{file}", f"Credit: {origin.credit}. Terms: {origin.terms}."
    )
    for origin in ORIGINS.values()
    for file, sha256 in origin.sha256.items()
}


def fetch(name: str) -> Path:
    """The path of a file in `FILES`, whose SHA-256 has been checked.

    While HCM_DATA is set, nothing is downloaded.
    """
    pin = FILES[check_choice("the public file", name, FILES)]
    folder = os.environ.get("HCM_DATA")
    if not folder:
        return _download(name, pin)
    path = Path(folder).expanduser() / name
    origin = f"{HOST}/{pin.location}"
    try:
        found = hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        raise InputError(
            f"cannot read {name} in HCM_DATA ({error.strerror}): save {origin} as {path}"
        ) from error
    if found != pin.sha256:
        raise InputError(
            f"{path} is damaged or was edited, as its SHA-256 is not the pinned one: "
            f"replace it with {origin}"
        )
    return path


def fetch_all(name: str) -> list[Path]:
    """The files of one table in `sets/`, in the order of their pins."""
    origin = ORIGINS[name]
    return [fetch(origin.name(file)) for file in origin.sha256]


@cache
def _announce(data_set: str, notice: str) -> None:
    """Once for all the files of a data set. It is a warning, so that Python shows it unasked."""
    log.warning("Downloading %s. %s", data_set, notice)


def _get(url: str, target: str, _: Any) -> None:
    """A downloader for pooch. It asks again while the server is busy (429) or failing (5xx)."""
    import requests
    from urllib3.util import Retry

    retry = Retry(
        total=_RETRIES,
        connect=0,  # without a network, say so at once
        status_forcelist=[429, *range(500, 600)],
        backoff_factor=_BACKOFF_SECONDS,
        retry_after_max=_LONGEST_WAIT_SECONDS,
        raise_on_status=False,
    )
    with requests.Session() as session:
        session.mount(HOST, requests.adapters.HTTPAdapter(max_retries=retry))
        response = session.get(url, timeout=_TIMEOUT_SECONDS)
    response.raise_for_status()
    Path(target).write_bytes(response.content)


def _cause(error: OSError) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"HTTP {response.status_code} {response.reason}"
    return error.strerror if isinstance(error.strerror, str) else type(error).__name__


def _download(name: str, pin: Pin) -> Path:
    import pooch

    advice = f"as DIR/{name}, and set HCM_DATA=DIR"
    url, path = f"{HOST}/{pin.location}", pooch.os_cache("hcm-bench") / name
    if not path.exists():
        _announce(name.partition("/")[0], pin.notice)
    try:
        return Path(pooch.retrieve(url, pin.sha256, path.name, path.parent, downloader=_get))
    except OSError as error:  # the errors of requests included
        raise InputError(
            f"cannot download {name} ({_cause(error)}): save {url} {advice}"
        ) from error
    except ValueError as error:
        raise InputError(
            f"the download of {name} does not have the pinned SHA-256: save {url} {advice}"
        ) from error
