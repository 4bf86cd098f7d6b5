"""The endpoints. Importing a module registers its routes."""

import importlib
import pkgutil

from ..router import Route, resolve

__all__ = ["Route", "resolve"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
