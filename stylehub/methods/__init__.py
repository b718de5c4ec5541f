"""A file or a folder for each method. One that defines `METHOD` is registered by itself.

They import PyTorch only inside their functions, so that listing methods and parameters stays instant.
"""

import importlib
import pkgutil

from stylehub.core.registry import DEFAULT, available, get, of_model, ranked, register

__all__ = ["DEFAULT", "available", "get", "of_model", "ranked", "register"]

for _found in pkgutil.iter_modules(__path__):
    if _method := getattr(importlib.import_module(f"{__name__}.{_found.name}"), "METHOD", None):
        register(_method)
