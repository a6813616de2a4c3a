"""Numba kernels that start without Numba.

Importing Numba costs about a second in every process, cache or no cache. So a kernel is compiled
once to portable machine code, and later processes load that with llvmlite alone.

A kernel takes contiguous arrays and integers, as annotated, and returns an integer. It sees an
array as a bare pointer, with no length and no bounds check. It cannot allocate or raise.
"""

import ctypes
import hashlib
import inspect
import os
import platform
import typing
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType
from typing import Any, ParamSpec, TypeVar

import numpy as np
import platformdirs

from pipeline.core.arrays.dtypes import ELEMENTS
from pipeline.core.arrays.locks import own_lock

Arguments = ParamSpec("Arguments")
Function = TypeVar("Function", bound=Callable[..., Any])

KERNELS: list[FunctionType] = []
_ENTRY = "entry"


def kernel(function: Callable[Arguments, int]) -> Callable[Arguments, int]:
    """Compile `function` on first use. Call it with positional arguments."""
    source = typing.cast(FunctionType, function)
    dtypes = parameter_dtypes(source)
    KERNELS.append(source)

    @wraps(function)
    def call(*arguments: Arguments.args, **_: Arguments.kwargs) -> int:
        return int(load(source)(*map(_raw, arguments, dtypes)))

    return call


def inline(function: Function) -> Function:
    """Mark a function that kernels call. It lives in their module, or in this package."""
    function.__dict__["inline"] = True
    return function


def parameter_dtypes(function: FunctionType) -> list[np.dtype[Any] | None]:
    """The element type of each array parameter, and None for each integer."""
    hints = [hint for name, hint in function.__annotations__.items() if name != "return"]
    return [None if hint is int else np.dtype(ELEMENTS[hint]) for hint in hints]


def _raw(argument: Any, dtype: np.dtype[Any] | None) -> int:
    if dtype is None:
        return int(argument)
    if argument.dtype != dtype or not argument.flags.c_contiguous:
        raise TypeError(f"a kernel needs a contiguous {dtype} array, not {argument.dtype}")
    return int(argument.ctypes.data)


@cache
def load(function: FunctionType) -> Callable[..., int]:
    with own_lock("kernels"):  # so that threads compile a kernel once between them
        return _load(function)


@cache
def _load(function: FunctionType) -> Callable[..., int]:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    # No CPU is named, so that one packed environment serves a cluster of mixed machines.
    machine = llvm.Target.from_default_triple().create_target_machine(opt=3, jit=True)
    code = _machine_code(function, machine)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    types = [ctypes.c_int64 if d is None else ctypes.c_void_p for d in parameter_dtypes(function)]
    native = ctypes.CFUNCTYPE(ctypes.c_int64, *types)(engine.get_function_address(_ENTRY))
    native.__dict__["engine"] = engine  # which owns the code's memory
    return native


def _machine_code(function: FunctionType, machine: Any) -> bytes:
    source = Path(inspect.getfile(function))
    digest = hashlib.sha256(platform.machine().encode())
    compilers = [Path(str(find_spec(name).origin)) for name in ("numba", "llvmlite")]  # type: ignore[union-attr]
    sources = sorted({*source.parent.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    for path in [*sources, *(path.with_name("_version.py") for path in compilers)]:
        digest.update(path.read_bytes())
    name = f"{function.__name__}-{digest.hexdigest()[:16]}.o"
    folders = [source.parent / "__pycache__", platformdirs.user_cache_path("tfidf-pipeline")]
    for folder in folders:
        with suppress(OSError):
            stored = (folder / name).read_bytes()
            if stored == _sealed(code := stored[: -digest.digest_size], name):
                return code

    from pipeline.core.arrays.compiler import compile_kernel

    code = compile_kernel(function, parameter_dtypes(function), _ENTRY, machine)
    for folder in folders:
        with suppress(OSError):  # With nowhere to write, each process compiles.
            folder.mkdir(parents=True, exist_ok=True)
            draft = folder / f"{name}.{os.getpid()}"
            draft.write_bytes(_sealed(code, name))
            draft.replace(folder / name)
            break
    return code


def _sealed(code: bytes, name: str) -> bytes:
    """Damaged machine code would crash every run."""
    return code + hashlib.sha256(name.encode() + code).digest()
