"""numba's compiler, less the work that kernels do not need. Compiling is most of a first run.

Only a kernel that Python calls becomes machine code. It links in the kernels that it calls, and all
are optimised together, once. The twin of this file is numba's own compiler, in
tests/core/test_kernel_compiler.py.
"""

from functools import cache
from typing import Any

from llvmlite import binding as llvm
from numba.core import typed_passes, types, typing, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.datamodel import models, register_default
from numba.core.errors import TypingError

from hcm.core.kernel_lowering import DATA_MODELS, KernelLower

# These serve closures, comprehensions, array expressions and arguments that may be None.
_NOT_FOR_LEAN_KERNELS = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.RewriteSemanticConstants,
    untyped_passes.DeadBranchPrune,
    untyped_passes.MakeFunctionToJitFunction,
    untyped_passes.InlineInlinables,
    untyped_passes.FindLiterallyCalls,
    untyped_passes.LiteralUnroll,
    untyped_passes.LiteralPropagationSubPipelinePass,
    typed_passes.NopythonRewrites,
)


class _LeanLibrary(JITCodeLibrary):
    """Code without reference counts. numba optimises three times over, to be rid of those."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = "internal"  # a callee, which nothing else will look for
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _CalleeLibrary(_LeanLibrary):
    """The code of a callee. Each caller links it in and optimises it, so that is not done here."""

    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()
        for own, shared in zip(
            self._final_module.functions, self._shared_module.functions, strict=True
        ):
            if not own.is_declaration:
                own.linkage = "available_externally"  # gets no machine code
                if shared.linkage == llvm.Linkage.external:
                    shared.linkage = "linkonce_odr"  # may be linked in along several paths


class _Operator(types.Function):
    """A function such as `+` or `min` that tries its dozens of overloads once for given types.

    What it finds may depend on the caller's `options`.
    """

    def __init__(self, templates: Any, options: str) -> None:
        self._options = options
        self._found: dict[tuple[Any, ...], Any] = {}
        super().__init__(templates)

    @property
    def key(self) -> tuple[Any, ...]:
        return *self.templates, self._options

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        call = *args, *dict(kws).items()
        if call not in self._found:
            try:
                self._found[call] = super().get_call_type(context, args, kws)
            except TypingError as error:
                self._found[call] = str(error)
        if isinstance(self._found[call], str):
            raise TypingError(self._found[call])
        return self._found[call]


register_default(_Operator)(models.OpaqueModel)
_operator = cache(_Operator)


class _Typing(typing.Context):
    """A view of numba's typing context, in which every function is an `_Operator`."""

    def __init__(self, shared: typing.Context, options: str) -> None:
        vars(self).update(vars(shared))
        self._options = options

    def _lookup_global(self, value: Any) -> Any:
        kind = super()._lookup_global(value)
        return _operator(kind.templates, self._options) if type(kind) is types.Function else kind


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "hcm_kernel_lowering"
    lowering_class = KernelLower


class KernelCompiler(Compiler):
    def compile_extra(self, func: Any) -> Any:
        state, flags = self.state, self.state.flags
        state.typingctx = _Typing(state.typingctx, f"{flags.nrt} {flags.fastmath}")
        state.targetctx = state.targetctx.subtarget(
            typing_context=state.typingctx, data_model_manager=DATA_MODELS
        )
        if flags.no_cpython_wrapper or not flags.nrt:
            library = _CalleeLibrary if flags.no_cpython_wrapper else _LeanLibrary
            state.library = library(state.targetctx.codegen(), func.__qualname__)
            state.library.enable_object_caching()
        return super().compile_extra(func)

    def define_pipelines(self) -> list[Any]:
        [pipeline] = super().define_pipelines()
        pipeline.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, description)
            for step, description in pipeline.passes
            if self.state.flags.nrt or step not in _NOT_FOR_LEAN_KERNELS
        ]
        pipeline.finalize()
        return [pipeline]
