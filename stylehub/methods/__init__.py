"""One file a method. A file that defines `METHOD` is found by itself.

These files import PyTorch only inside their functions, so that listing methods and parameters stays instant.
"""

import functools
import importlib
import pkgutil

from stylehub.core.method import Method
from stylehub.errors import ParameterError, suggest

DEFAULT = "wct"


@functools.cache
def available() -> dict[str, Method]:
    modules = (importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__))
    return {module.METHOD.name: module.METHOD for module in modules if hasattr(module, "METHOD")}


def get(name: object) -> Method:
    if not isinstance(name, str) or name not in available():
        raise ParameterError(f"There is no method {name!r}. {suggest(str(name), available())}")
    return available()[name]
