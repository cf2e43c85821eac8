"""What is done to the command line before Hydra reads it."""

import re

# The last word of the keys whose values are names: of files, columns and projects.
_NAMES = {
    *("results", "published", "checkpoint", "dashboard", "project", "entity", "group"),
    *("path", "table", "participants", "motion", "regions", "events", "scenes"),
    *("column", "sheet", "tier", "key", "time", "participant", "stimulus", "rt", "trial"),
    *("file", "subject", "age_column", "motion_column", "scene_column"),
}
# The class, not Hydra, checks these: in a sweep, Hydra would look at the default class's options.
_OPEN_GROUPS = ("model.", "trainer.")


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
    return f"++{key}={value}" if key.startswith(_OPEN_GROUPS) else f"{key}={value}"


def prepare(words: list[str]) -> list[str]:
    """Accept -m anywhere, keep names as they were typed, and open the groups of options."""
    return list(map(_override, sorted(words, key=lambda word: word not in ("-m", "--multirun"))))
