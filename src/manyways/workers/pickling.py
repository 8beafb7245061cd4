"""Pickles that carry a user's code, as it is now, to any worker."""

import pickle
import sys
import threading
from contextlib import ExitStack
from types import ModuleType
from typing import Any

import cloudpickle

from manyways.base.errors import is_library

_BY_VALUE = threading.Lock()


def portable(value: Any) -> bytes:
    """A worker that imported the user's modules would miss a changed global."""
    modules = [
        module
        for name, module in sys.modules.copy().items()
        if (path := str(vars(module).get("__file__") if isinstance(module, ModuleType) else ""))
        and path.endswith(".py")
        and not is_library(path)
        and name == module.__name__
        and name.partition(".")[0] != "manyways"
        and name not in cloudpickle.list_registry_pickle_by_value()
    ]
    with _BY_VALUE, ExitStack() as registered:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
            registered.callback(cloudpickle.unregister_pickle_by_value, module)
        return cloudpickle.dumps(value)


def restored(data: bytes) -> Any:
    """The value that `portable` was given."""
    return pickle.loads(data)
