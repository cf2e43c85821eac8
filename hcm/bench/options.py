"""Checking that something reads every key of a config, and calling the classes that it names."""

import inspect
from collections.abc import Sequence
from functools import partial
from typing import Any

from hcm.core.errors import InputError, did_you_mean
from hcm.results.parts import options_of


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


def check_keys(config: dict[str, Any], known: Sequence[str], referred_to: Sequence[str]) -> None:
    """Refuse a key that is neither known nor used by an interpolation. Classes check their own."""
    for key, value in config.items():
        if key in referred_to:
            continue
        if key not in known:
            raise InputError(f"nothing reads the key {key}: {did_you_mean(key, known)}")
        if key in ("study", "data", "logger") and value and "_target_" not in value:
            raise InputError(f"nothing reads {key}.{next(iter(value))}: choose another {key}=")
