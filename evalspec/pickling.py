"""Lets the standard `pickle` save an object that holds closures and lambdas."""

import pickle
from contextvars import ContextVar
from typing import Any

from evalspec.host import room_to_recurse

_IS_WITHIN = ContextVar("is_within", default=False)


class Portable:
    """Its state travels as cloudpickle's bytes, so it may hold whatever a worker can be sent.

    Only the outermost one is packed, so that the results of a report share one copy of a table.
    """

    def __getstate__(self) -> bytes | dict[str, Any]:
        if _IS_WITHIN.get():
            return vars(self)
        import cloudpickle

        token = _IS_WITHIN.set(True)
        try:
            with room_to_recurse():
                return cloudpickle.dumps(vars(self))
        finally:
            _IS_WITHIN.reset(token)

    def __setstate__(self, state: bytes | dict[str, Any]) -> None:
        vars(self).update(pickle.loads(state) if isinstance(state, bytes) else state)
