"""Saving and loading any model as one JSON document."""

import importlib
import inspect
import sys
from abc import ABC, abstractmethod
from typing import Any, Self, TypeVar

import numpy as np

from hcm.core.errors import InputError, NewerFormatError
from hcm.core.estimator import Estimator
from hcm.core.locking import locked
from hcm.core.storage import StrPath, read_json, seal, unseal, write_json
from hcm.core.version import __version__

FORMAT, VERSION = "hcm-bench model", 1
_MOST_COUNTED = 2.0**62
_OWN_PACKAGES = ("hcm", "baselines")


class NeedsCodeError(InputError):
    """The file is sound, but its model needs a class of the user's, which no file may import."""


class Persistent(Estimator, ABC):
    """A model that is saved as its options and what it has learned."""

    @abstractmethod
    def _state(self) -> dict[str, Any]:
        """What was learned, as JSON's types or NumPy arrays."""

    @abstractmethod
    def _restore(self, state: dict[str, Any]) -> None:
        """Take up what `_state` returned. Kernels check no bounds, so check `state` here."""

    def _settings(self) -> dict[str, Any]:
        """The options that are saved."""
        return self.get_params()

    @locked
    def _document(self) -> dict[str, Any]:
        package = type(self).__module__.partition(".")[0]
        module = package if package in _OWN_PACKAGES else type(self).__module__
        body = {
            "class": f"{module}.{type(self).__name__}",
            "package_version": __version__,
            **to_body(self),
        }
        return seal(FORMAT, VERSION, body)

    def _content(self) -> dict[str, Any]:
        return {"state": self._state()}

    def _take_content(self, body: dict[str, Any]) -> None:
        self._restore(body["state"])

    @classmethod
    def _from_body(cls, body: dict[str, Any]) -> Self:
        model = cls(**body["settings"])
        model._take_content(body)
        return model

    def save(self, path: StrPath) -> None:
        """Write the model as JSON. An existing file is replaced only by a complete one."""
        write_json(path, self._document())

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = [f"{k}={v!r}" for k, v in self._settings().items() if v != defaults[k].default]
        return f"{type(self).__name__}({', '.join(changed)})"


Model = TypeVar("Model", bound=Persistent)


def to_document(model: Persistent) -> dict[str, Any]:
    """What `save` writes, in JSON's types alone. `from_document` reads it."""
    return model._document()


def to_body(model: Persistent) -> dict[str, Any]:
    """The options and the state alone, for a model that is stored inside another."""
    return {"settings": model._settings(), **model._content()}


def from_body(model_class: type[Model], body: dict[str, Any]) -> Model:
    """The inverse of `to_body`."""
    return model_class._from_body(body)


def check_counts(counts: np.ndarray) -> np.ndarray:
    """Return counts that were read from a file, if they are possible."""
    if not ((counts >= 0) & (counts < _MOST_COUNTED)).all():
        raise ValueError("a count is negative, too large or not a number")
    return counts


def _model_class(name: str, source: object) -> type[Persistent]:
    """Find a class without importing a module of the file's choosing."""
    module, _, attribute = name.rpartition(".")
    if module in _OWN_PACKAGES:
        importlib.import_module(module)
    found = getattr(sys.modules.get(module), attribute, None)
    if not (isinstance(found, type) and issubclass(found, Persistent)):
        raise InputError(f"{source} holds a {name}, which is not a known model: import it first")
    return found


def from_document(document: Any, source: object, **settings: Any) -> Any:
    """The model in a document that `save` wrote. `source` names it in errors.

    `settings` take the place of stored ones, for those that a file cannot hold, such as a class.
    """
    body = unseal(FORMAT, VERSION, document, source)
    model_class = _model_class(str(body.get("class")), source)
    if unknown := settings.keys() - inspect.signature(model_class).parameters.keys():
        raise InputError(f"{source} holds a {model_class.__name__}, which takes no {min(unknown)}")
    try:
        return model_class._from_body(body | {"settings": body["settings"] | settings})
    except (NeedsCodeError, NewerFormatError):
        raise
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise InputError(f"{source} is damaged: {error!r}") from error


def load(path: StrPath, **settings: Any) -> Any:
    """Read a model that `save` wrote. No code from the file is run.

    A `TorchModel` needs its class again, as `architecture=`.
    """
    return from_document(read_json(path), path, **settings)
