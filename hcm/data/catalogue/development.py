"""The paper's fMRI data (Richardson et al. 2018) on the MSDL atlas, through nilearn."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from hcm.core.errors import InputError, import_extra
from hcm.core.storage import replacing
from hcm.data.catalogue.public import fetch

log = logging.getLogger(__name__)


def _write(path: Path, table: pd.DataFrame) -> None:
    with replacing(path) as scratch:
        table.to_csv(scratch, sep="\t", index=False, na_rep="n/a")


def downloaded_folder() -> Path:
    """A cached folder for `FmriData`. The first call downloads and extracts the series."""
    import pooch

    folder = pooch.os_cache("hcm-bench") / "fmri-msdl"
    if (folder / "timeseries.npy").exists():
        return folder
    datasets = import_extra("nilearn.datasets", "fmri")
    scenes = fetch("fmri/scenes.csv")
    try:
        atlas, scans = datasets.fetch_atlas_msdl(), datasets.fetch_development_fmri()
    except OSError as error:  # the errors of requests included
        raise InputError(f"nilearn could not download the data ({type(error).__name__})") from error
    masker = import_extra("nilearn.maskers", "fmri").NiftiMapsMasker(atlas.maps, detrend=True)
    masker.fit()
    ids, series, motion = [], [], []
    for image, path in zip(scans.func, scans.confounds, strict=True):
        ids.append(Path(image).name.partition("_")[0])
        log.info("Extracting the regions of %s", ids[-1])
        confounds = pd.read_table(path)
        series.append(masker.transform(image, confounds=confounds.fillna(0).to_numpy()))
        motion.append(confounds["framewise_displacement"].mean())
    people = pd.DataFrame(scans.phenotypic).set_index("participant_id").loc[ids].reset_index()
    _write(folder / "participants.tsv", people.assign(mean_fd=motion))
    regions = pd.DataFrame(list(atlas.region_coords), columns=["x", "y", "z"])
    _write(folder / "regions.tsv", regions.assign(name=atlas.labels))
    with replacing(folder / "scenes.csv") as scratch:
        scratch.write_bytes(scenes.read_bytes())
    # Written last, because it says that the folder is complete.
    with replacing(folder / "timeseries.npy") as scratch, scratch.open("wb") as file:
        np.save(file, np.array(series, np.float32))
    return folder
