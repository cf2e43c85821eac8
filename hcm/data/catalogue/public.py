"""Public data sets: from the folder that HCM_DATA names, or else downloaded once into a cache."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from hcm.core.errors import InputError, check_choice

HOST = "https://raw.githubusercontent.com"
_TIMEOUT_SECONDS = 30
_WU = "swu32/HCM/c6544f83a4fdb815d8f4545bfc2ee19ad415d441"


class Source(NamedTuple):
    sha256: str
    location: str | None = None  # repository/commit/path under HOST; None if there is no download


FILES = {
    "birdsong/bl26lb16_sequences.txt": Source(
        "e7312622df614756490623789c005de40e04f553c81c645044ee2c1043025b0a",
        "NickleDave/pomma/e41dc4b354edb0c3a52685365fd79653e1930d43"
        "/pomma/datasets/data/bl26lb16_sequences.txt",
    ),
    "brent/br-phono.txt": Source(
        "b76e44c4270cb80e4c1a509fbb9781f077af4a47fec9f2d014b51b044d6c7c99",
        "coltekin/seg/ff3fffa07a92bc2791ac89101d1c1ab4a50d513d/data/br-phono.txt",
    ),
    "fmri/participants.tsv": Source(
        "4631ad64f54bea355253482471cafa258fc46a549cf98f92760c8f5df19d6a4d",
        "OpenNeuroDatasets/ds000228/dafa3a5237adc54de843ef584ab2261fcd901378/participants.tsv",
    ),
    "fmri/scenes.csv": Source(
        "2ddc1464d6ba8eb75b09b2f7182b17da9795c92e43fd0696e005eba6f2f31b45",
        "BorgwardtLab/fMRI_Cubical_Persistence/5a4773333a33f86c17bbd0604cc48a361fc9a35f"
        "/data/annotations.csv",
    ),
    "moby_dick/2701.txt": Source(
        "f17ab08e0ad8c6e43d1e85e3cdae4e1b617ae35069cee7db8dcd457c87b1ec76",
        "GITenberg/Moby-Dick--Or-The-Whale_2701/bdf1948e6cd00963730971e5624e764a35f238c3/2701.txt",
    ),
    "squid/octo_25.gif": Source(
        "5eb4af333ce2be18f9a08bb9fb99b605b9306e175e502ac58318d8cf15529d18",
        f"{_WU}/InputData/gif_data/octo_25.gif",
    ),
    "srt_wu/c3_chunks.pkl": Source(
        "746a05200ae4cbf6f45c58155d70a49b42ae9b1674d1174c0c5b88fac2595aca",
        f"{_WU}/InputData/human_data/c3_chunks.pkl",
    ),
    "srt_wu/hcm_rnn_rt_p.pkl": Source(
        "cd85b02590f167cb4c7efdacca7fee8f7d9511b9d7bfe8fe310bf77c476f0ebb",
        f"{_WU}/OutputData/hcm_rnn_rt_p.pkl",
    ),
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


def _download(name: str, source: Source) -> Path:
    import pooch

    advice = f"as DIR/{name}, and set HCM_DATA=DIR"
    if source.location is None:
        raise InputError(f"{name} has no download (see docs/data.md): save it {advice}")
    url, path = f"{HOST}/{source.location}", pooch.os_cache("hcm-bench") / name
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
