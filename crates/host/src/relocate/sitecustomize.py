"""Turns imports from the user's checkout into imports from tackroom's workspace.

Python runs this at start-up, after the .pth files through which editable installs take effect.
"""

from __future__ import annotations

import os
import sys
from importlib import machinery

# Importing `typing` would slow every start of Python.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CHECKOUT = os.environ.get("TACKROOM_CHECKOUT", "")
WORKSPACE = os.environ.get("TACKROOM_WORKSPACE", "")
HERE = os.path.dirname(__file__)


def within(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def twin(path: Any) -> Any:
    """The same place in the workspace, if the path is project code in the checkout."""
    if not isinstance(path, str) or not os.path.isabs(path):
        return path
    real = os.path.realpath(path)
    if not within(real, CHECKOUT) or any(within(real, folder) for folder in EXEMPT):
        return path
    if "site-packages" in real[len(CHECKOUT) :].split(os.sep):
        return path
    return WORKSPACE + real[len(CHECKOUT) :]


def search_twin(folder: str) -> machinery.FileFinder:
    """A path hook, for folders that join sys.path later or belong to a namespace package."""
    if twin(folder) == folder:
        raise ImportError("not in the checkout")
    return machinery.FileFinder(
        twin(folder),
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
    )


class Redirected:
    """Wraps an installer's own finder, which maps module names straight to files."""

    def __init__(self, finder: Any) -> None:
        self._finder = finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec = self._finder.find_spec(name, path, target)
        if spec is None or twin(spec.origin) == spec.origin:
            return spec
        from importlib.util import spec_from_file_location

        moved = twin(spec.origin)
        return spec_from_file_location(name, moved) if os.path.exists(moved) else None


def is_installers(finder: object) -> bool:
    # setuptools removes its distutils finder by identity, so that one must stay as it is.
    builtin = ("_frozen_importlib", "_distutils_hack")
    return hasattr(finder, "find_spec") and not finder.__module__.startswith(builtin)


def run_shadowed() -> None:
    """Runs the sitecustomize module that this one hides, if there is one."""
    elsewhere = [folder for folder in sys.path if folder != HERE]
    spec = machinery.PathFinder.find_spec("sitecustomize", elsewhere)
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


if CHECKOUT and WORKSPACE and CHECKOUT != WORKSPACE:
    # An interpreter may be installed in the checkout, as a .venv is.
    PREFIXES = map(os.path.realpath, (sys.prefix, sys.base_prefix, HERE))
    EXEMPT = [WORKSPACE] + [prefix for prefix in PREFIXES if not within(CHECKOUT, prefix)]
    sys.path[:] = map(twin, sys.path)
    sys.path_hooks.insert(0, search_twin)
    sys.path_importer_cache.clear()
    sys.meta_path[:] = [Redirected(one) if is_installers(one) else one for one in sys.meta_path]
run_shadowed()
