"""A model's options, read and set as scikit-learn expects."""

import copy
import inspect
from typing import Any, Self

from hcm.core.errors import InputError
from hcm.core.locking import locked


class Estimator:
    """A model whose options are keyword arguments, each kept in an attribute of the same name."""

    _discarded = False  # whether `set_params` dropped something that had been learned

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The options, by name. `deep` changes nothing, as no option is itself a model."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    @locked
    def set_params(self, **params: Any) -> Self:
        """Change options, which are checked as the constructor checks them, and return the model.

        What was learned holds only for the options that it was learned with, so a model whose
        options changed must be fitted again. If an option is refused, nothing changes.
        """
        before = self.get_params()
        if unknown := sorted(params.keys() - before.keys()):
            raise InputError(
                f"{type(self).__name__} has no option {unknown[0]!r}: "
                f"it has {', '.join(before) or 'none'}"
            )
        fresh = type(self)(**before | params)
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
