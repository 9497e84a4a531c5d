"""Importing a package's public names on first use, so that importing the package itself stays cheap."""

import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

from lm.forking import delaying_forks


def lazy_exports(
    package: str, subpackages: tuple[str, ...] = ()
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The `__getattr__` and `__dir__` for a package that lists its names in `__all__`.

    Each name comes from where the package's own `if TYPE_CHECKING:` block imports it, so the two cannot disagree.
    The `subpackages` need no import either, but `import *` leaves them out.
    """
    module = sys.modules[package]

    def get(name: str) -> Any:
        if name not in (*module.__all__, *subpackages):
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        with delaying_forks():
            if name in subpackages:
                return importlib.import_module(f"{package}.{name}")
            return getattr(importlib.import_module(_homes(package)[name]), name)

    return get, lambda: sorted({*vars(module), *module.__all__})


@functools.cache
def _homes(package: str) -> dict[str, str]:
    """The module of each name in the package's `from module import name` statements."""
    import ast
    import inspect

    nodes = ast.walk(ast.parse(inspect.getsource(sys.modules[package])))
    return {alias.name: str(node.module) for node in nodes if isinstance(node, ast.ImportFrom) for alias in node.names}
