"""Imports the libraries that only user-data needs, on first use, so that nothing else fails without them."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from ...._model.errors import Refusal


def library(module: str, package: str) -> Any:
    """Import and return the module. If it is missing, refuse and name the pip package to install."""
    try:
        return import_module(module)
    except ImportError:
        raise Refusal(
            f"needs the Python package {package}. Install it in the Python that runs Ansible: pip install {package}"
        ) from None
