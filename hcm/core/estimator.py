"""A model's options, read and set as scikit-learn expects."""

import copy
import inspect
from collections.abc import Mapping
from typing import Any, Self

from hcm.core.errors import InputError
from hcm.core.locking import locked


class Estimator:
    """A model whose options are keyword arguments, each kept in an attribute of the same name."""

    _discarded = False  # whether `set_params` dropped something that had been learned

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's options, by name, whatever `deep` is."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    @locked
    def set_params(self, **params: Any) -> Self:
        """Change options, which are checked as the constructor checks them, and return the model.

        A double underscore reaches inside an option that is a dict, a list or a model, as in
        `options__units=4` or `models__0__order=3`.

        What was learned holds only for the options that it was learned with, so a model whose
        options changed must be fitted again. If an option is refused, nothing changes.
        """
        before = self.get_params()
        if unknown := sorted({name.partition("__")[0] for name in params} - before.keys()):
            raise InputError(
                f"{type(self).__name__} has no option {unknown[0]!r}: "
                f"it has {', '.join(before) or 'none'}"
            )
        fresh = type(self)(**_changed(before, params))
        if fresh.get_params() != before:
            discarded = self._discarded or self.__sklearn_is_fitted__()
            self.__dict__ = vars(fresh) | {"_lock": vars(self)["_lock"], "_discarded": discarded}
        return self

    def _not_fitted(self) -> InputError:
        """The error for a model that has learned nothing."""
        since = " since set_params changed its options" if self._discarded else ""
        return InputError(f"this {type(self).__name__} is not fitted{since}: call fit first")

    def __sklearn_is_fitted__(self) -> bool:
        raise NotImplementedError

    def __sklearn_clone__(self) -> Self:
        """scikit-learn's own way would refuse a constructor that converts what it is given."""
        return type(self)(**copy.deepcopy(self.get_params()))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags(
            estimator_type="density_estimator",
            target_tags=TargetTags(required=False),
            input_tags=InputTags(one_d_array=True, categorical=True, string=True),
        )


def _changed(value: Any, changes: dict[str, Any]) -> Any:
    """A copy of a dict, a list or a model with these changes. None counts as an empty dict."""
    if hasattr(value, "set_params"):
        return copy.deepcopy(value).set_params(**changes)
    is_list = isinstance(value, list | tuple)
    if not (is_list or isinstance(value, Mapping | None)):
        raise InputError(f"{value!r} has no options, so {min(changes)} cannot be set in it")
    items = {str(i): item for i, item in enumerate(value)} if is_list else dict(value or {})
    inner: dict[str, dict[str, Any]] = {}
    for key, change in changes.items():
        name, nested, rest = key.partition("__")
        if is_list and name not in items:
            raise InputError(f"a list of {len(items)} has no item {name!r}: count from 0")
        if nested:
            inner.setdefault(name, {})[rest] = change
        else:
            items[name] = change
    items |= {name: _changed(items.get(name), each) for name, each in inner.items()}
    return list(items.values()) if is_list else items
