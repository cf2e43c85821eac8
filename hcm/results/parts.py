"""The study, source and model behind a cell, by names that outlive a move of their code."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from hcm.core.storage import plain
from hcm.results import versions

_OURS = ("hcm.", "baselines.")


def flatten(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested settings under dotted keys."""
    for key, value in config.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def short_name(target: str) -> str:
    """Our own classes go by their names alone. Those of others may share one, so keep the path."""
    return target.rpartition(".")[2] if target.startswith(_OURS) else target


def current_version(name: str) -> int:
    return (versions.MODELS | versions.SOURCES).get(name, 1)


@dataclass(kw_only=True)
class Part:
    name: str
    version: int = 1
    defaults: dict[str, Any] = field(default_factory=dict)  # by dotted key, as a cell's settings

    @classmethod
    def of(cls, group: str, target: Any) -> "Part":
        """Describe the class or function that the config group `group` names.

        A class from elsewhere may declare a `version`, and a `stable_name` to go by.
        """
        lineage = inspect.getmro(target) if isinstance(target, type) else (target,)
        names = [f"{each.__module__}.{each.__qualname__}" for each in lineage]
        ours = next((short_name(name) for name in names if name.startswith(_OURS)), "")
        defaults = {name: plain(each.default) for name, each in options_of(target).items()}
        declared = getattr(target, "version", 1)
        return cls(
            name=vars(target).get("stable_name", short_name(names[0])),
            # A subclass of one of our models changes whenever that one does.
            version=current_version(ours) + (declared - 1 if type(declared) is int else 0),
            defaults=dict(flatten({group: {k: v for k, v in defaults.items() if _is_plain(v)}})),
        )


def options_of(target: Any) -> dict[str, inspect.Parameter]:
    """A constructor's options. Its `**rest` are those of `forwards_to`, or of its base class."""
    options = dict(inspect.signature(target).parameters)
    for name, each in list(options.items()):
        if each.kind is each.VAR_KEYWORD and isinstance(target, type):
            receiver = getattr(target, "forwards_to", target.__mro__[1])
            if inherited := options_of(receiver):
                del options[name]
                options = inherited | options
    return options


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | dict):
        return all(map(_is_plain, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str | int | float | None)
