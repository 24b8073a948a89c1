"""How numba kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from usagecheck.progress import tell_of_compiling

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything but the no-NaN and no-inf flags.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


class _Herald(event.Listener):
    def on_start(self, event: event.Event) -> None:
        tell_of_compiling()

    def on_end(self, event: event.Event) -> None:
        """The next task says so."""


event.register("numba:compile", _Herald())


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and keep the machine code where a folder is writable."""
    return _compile(function, fastmath=False)


def fast_kernel(function: Function) -> Function:
    """A `kernel` whose floating-point sums may be reordered, so that its loops vectorise."""
    return _compile(function, fastmath=_FAST_MATH)


def inner_kernel(function: Function) -> Function:
    """A part of kernels, which Python cannot call. It compiles sooner, and rounds as its caller does."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return cast(Function, numba.njit(**options)(function))


def _compile(function: Function, fastmath: Any) -> Function:
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # neither the install nor the home folder is writable
        return cast(Function, numba.njit(**options)(function))
