"""Compiles a numerical loop with numba, once for each installation.

Importing numba takes a fifth of a second, so import a module of compiled functions inside the
function that calls it. Three more rules keep the compiled code right and the wait short:

- A compiled function calls only those of its own file, since numba notices no change in another.
- Arrays go in through `contiguous`, since each layout and type would be compiled anew.
- Plain loops compile several times as quickly as array expressions and assignments to slices.

numba keeps the code beside the source or, where that is read-only, in the user's cache directory.
"""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event

_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS: dict[str, Any] = {
    "nogil": True,  # Folds run side by side on threads.
    "error_model": "numpy",  # Dividing by zero gives an infinity, and costs no check.
    "fastmath": {"reassoc", "contract"},  # Sums may use vector instructions. NaN keeps its meaning.
}
_unsaved: set[str] = set()  # The modules whose code has nowhere to be kept.


def compiled(function: _Function) -> _Function:
    """The function as machine code, which is made or loaded at its first call."""
    jit: Any = numba.njit
    try:
        return jit(function, cache=True, **_OPTIONS)
    except RuntimeError:  # No directory can be written. The notice says so.
        _unsaved.add(function.__module__)
        return jit(function, **_OPTIONS)


def contiguous(values: Any, dtype: Any = np.float64) -> Any:
    """The values as a writable array in C order, copied only if they are not one."""
    array = np.ascontiguousarray(values, dtype)
    return array if array.flags.writeable else array.copy()


class _Notice(event.Listener):
    """Hears of each compilation in the process. Loading saved code is not one."""

    def on_start(self, event: Any) -> None:
        if (module := event.data["dispatcher"].py_func.__module__ or "").startswith("evalspec."):
            _announce(is_saved=module not in _unsaved)

    def on_end(self, event: Any) -> None:
        pass


@cache
def _announce(is_saved: bool) -> None:
    when = (
        "This happens once for each installation."
        if is_saved
        else "To keep it for later runs, set NUMBA_CACHE_DIR to a directory that can be written."
    )
    print(f"evalspec: compiling a solver, which takes some seconds. {when}", file=sys.stderr)


event.register("numba:compile", _Notice())  # type: ignore[no-untyped-call]
