"""The classes that a config names: their options, and names that outlive a move of their code."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from hcm.core.errors import InputError, did_you_mean
from hcm.core.storage import plain
from hcm.results import versions


def flatten(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested settings under dotted keys."""
    for key, value in config.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def full_name(target: Any) -> str:
    """Of a class or a function, with its module."""
    return f"{target.__module__}.{target.__qualname__}"


def is_ours(name: str) -> bool:
    return name.startswith(("hcm.", "baselines."))


def short_name(target: str) -> str:
    """Our own classes go by their names alone. Those of others may share one, so keep the path."""
    return target.rpartition(".")[2] if is_ours(target) else target


def versioned() -> dict[str, int]:
    """Our models and sources whose version has been raised."""
    return versions.MODELS | versions.SOURCES


def current_version(name: str) -> int:
    return versioned().get(name, 1)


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
        names = list(map(full_name, lineage))
        ours = next((short_name(name) for name in names if is_ours(name)), "")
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


def construct(factory: partial[Any], **extra: Any) -> Any:
    """Call a configured class. An option that it lacks is the user's mistake, not a crash."""
    name, given, options = factory.func.__name__, factory.keywords | extra, options_of(factory.func)
    if not any(each.kind is each.VAR_KEYWORD for each in options.values()):
        for option in given:
            if option not in options:
                raise InputError(f"{name} has no option {option}: {did_you_mean(option, options)}")
    try:
        inspect.signature(factory.func).bind(**given)
    except TypeError as error:
        raise InputError(f"{name} {error}; its options are {', '.join(options)}") from error
    return factory(**extra)


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | dict):
        return all(map(_is_plain, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str | int | float | None)
