"""The command line, apart from Hydra: the words that it is given, their check, and the help."""

import re
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from hcm.core.errors import InputError, did_you_mean

# The last word of the keys whose values are names: of files, columns and projects.
_NAMES = {
    *("results", "published", "checkpoint", "dashboard", "project", "entity", "group"),
    *("path", "table", "participants", "motion", "regions", "events", "scenes"),
    *("column", "sheet", "tier", "key", "time", "participant", "stimulus", "rt", "trial"),
    *("file", "subject", "age_column", "motion_column", "scene_column"),
}
# The class, not Hydra, checks these: in a sweep, Hydra would look at the default class's options.
_OPEN_GROUPS = ("model.", "study.", "trainer.")


def _as_text(value: str) -> str:
    """Quote a name that Hydra would read as a number, and so change: 2024_01, 1.10, 1e3."""
    is_number = re.fullmatch(r"[+-]?[\d_.]*\d[\d_.]*([eE][+-]?[\d_]+)?|(?i:inf|nan)", value)
    return f"'{value}'" if is_number and not re.fullmatch(r"0|-?[1-9]\d*", value) else value


def _override(word: str) -> str:
    key, equals, value = word.partition("=")
    if not equals:
        return word
    if key.lstrip("+").rpartition(".")[2] in _NAMES and not value.startswith(("'", '"')):
        value = ",".join(map(_as_text, value.split(",")))
    if key == "results" and value.lower() in ("true", "false", "null"):
        value = f"'{value}'"
    if key == "track" and re.fullmatch(r"\w+(,\w+)+", value):
        value = f"[{value}]"  # one job, in which a fit can serve both tracks
    return f"++{key}={value}" if key.startswith(_OPEN_GROUPS) else f"{key}={value}"


def prepare(words: list[str]) -> list[str]:
    """Accept -m anywhere, keep names as they were typed, and open the groups of options."""
    return list(map(_override, sorted(words, key=lambda word: word not in ("-m", "--multirun"))))


def check_keys(config: dict[str, Any], known: Sequence[str], referred_to: Sequence[str]) -> None:
    """Refuse a key that is neither known nor used by an interpolation. Classes check their own."""
    for key, value in config.items():
        if key == "short_term_memory":
            raise InputError(
                f"{key} is now the track: use track={'adaptive' if value else 'frozen'}"
            )
        if key in referred_to:
            continue
        if key not in known:
            raise InputError(f"nothing reads the key {key}: {did_you_mean(key, known)}")
        if key in ("study", "data", "logger") and value and "_target_" not in value:
            raise InputError(f"nothing reads {key}.{next(iter(value))}: choose another {key}=")


def check_not_hidden(name: str, folders: Iterable[Path]) -> None:
    """Refuse a user's config, such as model/rnn.yaml, that differs from ours of the same name."""
    ours = files("hcm.conf") / name
    for theirs in (folder / name for folder in folders):
        if theirs.is_file() and ours.is_file() and theirs.read_bytes() != ours.read_bytes():
            raise InputError(
                f"{theirs} has the name of one of our configs, which would be used in its place: "
                f"rename yours, as to my_{theirs.name}"
            )


def _options(group: str) -> list[str]:
    names = (file.name for file in (files("hcm.conf") / group).iterdir())
    return sorted(name.removesuffix(".yaml") for name in names if name.endswith(".yaml"))


def groups(data_sets: Iterable[str]) -> str:
    """A line for each config group, with its options. The public `data_sets` have no files."""
    folders = sorted(each.name for each in files("hcm.conf").iterdir() if each.is_dir())
    options = {name: _options(name) for name in folders}
    options["data"] = sorted({*options["data"], *data_sets})
    return "".join(f"{name}: {', '.join(each)}\n" for name, each in options.items() if each)


def experiments() -> str:
    """Each experiment, with the first sentence of its file's comment."""
    lines = []
    for name in _options("experiment"):
        text = (files("hcm.conf") / "experiment" / f"{name}.yaml").read_text(encoding="utf-8")
        about = re.search(r"(?m)^# (?!@)(.*?[.?])(?: |$)", text)
        lines.append(f"  {name:14}{about[1] if about else ''}")
    return "\n".join(lines)
