"""How a model's training data were read. Its checkpoint keeps that, to read new files alike."""

import inspect
import json
import shutil
import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hcm.core.errors import InputError
from hcm.core.storage import plain, replacing

VERSION = 1
_MEMBER = "hcm_recipe.json"


@dataclass(kw_only=True)
class Recipe:
    """What turns a file into symbols. It holds no path, and none of the sequences or frames."""

    source: str  # the class that read the data, such as "FileData"
    options: dict[str, Any]  # those of its options that differ from their defaults
    suffix: str = ""  # of the files, such as ".csv"
    coding: dict[str, Any] | None = None  # of frames: the palette, or the scale of each channel


def changed_options(reader: type, options: dict[str, Any]) -> dict[str, Any]:
    """Those of `options` that the class `reader` takes, and that differ from its defaults."""
    known = inspect.signature(reader).parameters
    return {
        name: plain(value)
        for name, value in options.items()
        if name in known and plain(value) != plain(known[name].default)
    }


def keep_recipe(checkpoint: Path, source: object) -> None:
    """Add the recipe of a source of users' files to a checkpoint, which is a zip archive."""
    if not isinstance(recipe := getattr(source, "recipe", None), Recipe):
        return
    with replacing(checkpoint) as scratch:
        shutil.copyfile(checkpoint, scratch)
        with zipfile.ZipFile(scratch, "a") as archive:
            folder = archive.namelist()[0].partition("/")[0]  # torch wants all members in one
            document = {"version": VERSION, **plain(asdict(recipe))}
            archive.writestr(zipfile.ZipInfo(f"{folder}/{_MEMBER}"), json.dumps(document))


def kept_recipe(checkpoint: Path) -> Recipe | None:
    """None for a saved model, and for a checkpoint that was not trained on a user's files."""
    if not zipfile.is_zipfile(checkpoint):
        return None
    try:
        with zipfile.ZipFile(checkpoint) as archive:
            names = [name for name in archive.namelist() if name.endswith(f"/{_MEMBER}")]
            if not names:
                return None
            document = json.loads(archive.read(names[0]))
        if document.pop("version") <= VERSION:
            return Recipe(**document)
    except Exception as error:  # zipfile and json raise many kinds for a damaged archive
        raise InputError(f"{checkpoint} is damaged or truncated") from error
    raise InputError(f"{checkpoint} was written by a later version of hcm-bench: upgrade it")
