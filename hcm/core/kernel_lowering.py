"""Shorter LLVM code for the commonest steps of a kernel, so that there is less to optimise.

For each `array[i]`, numba copies the array's header to the stack and reads it back. For each call,
it takes every tuple of arrays apart into hundreds of arguments. LLVM undoes all that, but slowly.
The twin of this file is numba itself, in tests/core/test_kernel_compiler.py.
"""

from typing import Any

from numba.core import cgutils, datamodel, types
from numba.core.datamodel import models
from numba.core.lowering import Lower


class KernelLower(Lower):
    """Reaches the items and the length of an array directly."""

    def _address(self, array: Any, index: Any) -> Any:
        """Of the one item that `index` names in a contiguous array. None for anything else."""
        kind, index_kind = self.typeof(array.name), self.typeof(index.name)
        is_tuple = isinstance(index_kind, types.BaseTuple)
        kinds = list(index_kind) if is_tuple else [index_kind]
        if (
            type(kind) is not types.Array
            or (kind.layout, kind.ndim) != ("C", len(kinds))
            or not all(isinstance(each, types.Integer) for each in kinds)
            or self.context.enable_boundscheck
        ):
            return None
        build, given = self.builder, self.loadvar(index.name)
        indices = cgutils.unpack_tuple(build, given) if is_tuple else [given]
        sizes, offset = cgutils.unpack_tuple(build, self._field(array, "shape")), cgutils.intp_t(0)
        for at, own_kind, size in zip(indices, kinds, sizes, strict=True):
            at = self.context.cast(build, at, own_kind, types.intp)
            if own_kind.signed:  # a negative index counts from the end
                at = build.select(cgutils.is_neg_int(build, at), build.add(at, size), at)
            offset = build.add(build.mul(offset, size), at)
        return build.gep(self._field(array, "data"), [offset])

    def _field(self, array: Any, name: str) -> Any:
        model = self.context.data_model_manager[self.typeof(array.name)]
        return model.get(self.builder, self.loadvar(array.name), name)

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        if (address := self._address(value, index)) is None:
            return super().lower_getitem(resty, expr, value, index, signature)
        kind, build = self.typeof(value.name), self.builder
        item = self.context.unpack_value(build, kind.dtype, address, None if kind.aligned else 1)
        return self.context.cast(build, item, kind.dtype, resty)

    def lower_setitem(self, target: Any, index: Any, value: Any, signature: Any) -> Any:
        if (address := self._address(target, index)) is None:
            return super().lower_setitem(target, index, value, signature)
        kind, build = self.typeof(target.name), self.builder
        given, given_kind = self._cast_var(value, signature.args[2]), signature.args[2]
        item = self.context.cast(build, given, given_kind, kind.dtype)
        self.context.pack_value(build, kind.dtype, item, address, None if kind.aligned else 1)

    def lower_call(self, resty: Any, expr: Any) -> Any:
        is_len = getattr(self.typeof(expr.func.name), "typing_key", None) is len
        if not (is_len and expr.args and type(self.typeof(expr.args[0].name)) is types.Array):
            return super().lower_call(resty, expr)
        length = self.builder.extract_value(self._field(expr.args[0], "shape"), 0)
        return self.context.cast(self.builder, length, types.intp, resty)

    def delvar(self, name: str) -> None:
        """Without reference counts, there is nothing to release."""
        if self.context.enable_nrt:
            super().delvar(name)


class _OneArgument(models.DataModel):
    """A value that is passed whole."""

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    from_argument = as_argument


class _Mixed(_OneArgument, models.TupleModel):
    pass


class _Uniform(_OneArgument, models.UniTupleModel):
    pass


DATA_MODELS = datamodel.DataModelManager().chain(datamodel.default_manager)
DATA_MODELS.register(types.NamedTuple, _Mixed)
DATA_MODELS.register(types.NamedUniTuple, _Uniform)
