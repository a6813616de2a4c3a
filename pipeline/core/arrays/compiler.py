"""Turns a kernel into machine code. The only module that imports Numba."""

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from pipeline.core.arrays import bits
from pipeline.core.arrays.dtypes import ELEMENTS

_WORD = ir.IntType(64)
_WINDOW = ir.VectorType(ir.IntType(8), 64)
_OPTIONS = {"error_model": "numpy", "_nrt": False}


def compile_kernel(function: FunctionType, dtypes: list[Any], entry: str, machine: Any) -> bytes:
    parameters = [numba.int64 if dtype is None else _pointer_to(dtype) for dtype in dtypes]
    compiled = numba.cfunc(numba.int64(*parameters), **_OPTIONS)(_linked(function))
    module = llvm.parse_assembly(compiled.inspect_llvm())
    module.get_function(compiled.native_name).name = entry
    for symbol in [*module.functions, *module.global_variables]:
        if symbol.name != entry and not symbol.is_declaration:
            symbol.linkage = "internal"
    # With all else private, the optimiser sees that nothing raises, and drops the calls to Python.
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    passes.getModulePassManager().run(module, passes)
    needed = [symbol.name for symbol in module.functions if symbol.is_declaration]
    if runtime := [name for name in needed if not name.startswith("llvm.")]:
        raise TypeError(f"kernel {function.__name__} allocates or raises: it needs {runtime}")
    return bytes(machine.emit_object(module))


def _pointer_to(dtype: Any) -> Any:
    # Numba cannot load a bool through a pointer.
    return numba.types.CPointer(numba.uint8 if dtype.kind == "b" else numba.from_dtype(dtype))


def _linked(function: FunctionType) -> FunctionType:
    """A copy of `function` that calls the compiled forms of what it names."""
    names = dict(function.__globals__)
    for name in function.__code__.co_names:
        if isinstance(names.get(name), FunctionType):
            names[name] = _compiled(names[name])
    return FunctionType(function.__code__, names)


@cache
def _compiled(function: FunctionType) -> Any:
    if function in _INSTRUCTIONS:
        return _instruction(_INSTRUCTIONS[function])
    if not function.__dict__.get("inline"):
        raise TypeError(f"{function.__name__} is called by a kernel, so it needs @inline")
    # With no signature, it would be compiled again for each constant that it is called with.
    hints = [hint for name, hint in function.__annotations__.items() if name != "return"]
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(tuple(map(_type_of, hints)), **options, **_OPTIONS)(_linked(function))


def _type_of(hint: Any) -> Any:
    if hint in (int, float, bool):
        return numba.from_dtype(np.dtype(hint))
    return _pointer_to(np.dtype(ELEMENTS[hint]))


def _instruction(emit: Callable[..., Any]) -> Any:
    def typer(_context: Any, *types: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            values = numba.core.cgutils.unpack_tuple(builder, packed[0])
            widened = [
                context.cast(builder, value, kind, numba.int64)
                if isinstance(kind, numba.types.Integer)
                else value
                for value, kind in zip(values, signature.args[0], strict=True)
            ]
            return emit(builder, *widened)

        return numba.int64(numba.types.StarArgTuple.from_types(types)), generate

    return intrinsic(typer)


def _address(builder: Any, data: Any, position: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(data, [position]), kind.as_pointer())


def _load(builder: Any, data: Any, position: Any, kind: Any = _WORD) -> Any:
    return builder.load(_address(builder, data, position, kind), align=1)


def _store(builder: Any, data: Any, position: Any, word: Any) -> Any:
    builder.store(word, _address(builder, data, position, _WORD), align=1)
    return word


def _bytes_between(builder: Any, data: Any, position: Any, low: Any, high: Any) -> Any:
    def repeated(value: Any) -> Any:
        first = builder.insert_element(_WINDOW(None), builder.trunc(value, ir.IntType(8)), _WORD(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), 64)(None))

    above_low = builder.sub(_load(builder, data, position, _WINDOW), repeated(low))
    inside = builder.icmp_unsigned("<=", above_low, repeated(builder.sub(high, low)))
    return builder.bitcast(inside, _WORD)


def _low_bits(builder: Any, value: Any, count: Any) -> Any:
    some = builder.select(builder.icmp_signed("<", count, _WORD(0)), _WORD(0), count)
    # Arithmetic, not a choice: a branch on a word's length is mispredicted half the time.
    everything = builder.sext(builder.icmp_signed(">", count, _WORD(63)), _WORD)
    mask = builder.not_(builder.shl(_WORD(-1), builder.and_(some, _WORD(63))))
    return builder.and_(value, builder.or_(mask, everything))


def _mix(builder: Any, left: Any, right: Any) -> Any:
    wide = ir.IntType(128)
    product = builder.mul(builder.zext(left, wide), builder.zext(right, wide))
    return builder.trunc(builder.xor(product, builder.lshr(product, wide(64))), _WORD)


_INSTRUCTIONS: dict[Callable[..., int], Callable[..., Any]] = {
    bits.load_word: _load,
    bits.store_word: _store,
    bits.bytes_between: _bytes_between,
    bits.trailing_zeros: lambda builder, value: builder.cttz(value, ir.IntType(1)(0)),
    bits.without_lowest_bit: lambda builder, x: builder.and_(x, builder.sub(x, _WORD(1))),
    bits.low_bits: _low_bits,
    bits.mix: _mix,
}
