"""The code behind a cell that is not ours: the user's own modules, and installed libraries.

A user's module counts by its source, and brings in all that it imports. A library counts by its
version, and so do the classes of ours that a user's module names. The standard library is ignored.
"""

import ast
import hashlib
import importlib.metadata
import importlib.util
import pkgutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from hcm.results.parts import current_version, is_ours, short_name, versioned

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


def class_names(config: Any) -> Iterator[str]:
    """Every `_target_` inside a config."""
    if isinstance(config, dict) and isinstance(config.get("_target_"), str):
        yield config["_target_"]
    if isinstance(config, dict | list):
        for value in config.values() if isinstance(config, dict) else config:
            yield from class_names(value)


def version_now(name: str) -> str | None:
    """What a key of `Code.uses` has here, or None for a library that is not installed."""
    if name in versioned():
        return str(current_version(name))
    try:
        return importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return None


@dataclass
class Code:
    files: dict[str, str] = field(default_factory=dict)  # the SHA-256 of each, by path
    uses: dict[str, str] = field(default_factory=dict)  # versions, by library or class of ours
    _seen: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, names: Iterable[str]) -> "Code":
        """The code that these dotted names of classes and functions stand for."""
        code = cls()
        for name in names:
            if is_ours(name):
                code._add_ours([short_name(name)])
                continue
            # A name that cannot be loaded is refused, with its cause, by whatever builds it.
            with suppress(ImportError, AttributeError, ValueError):
                code._add_module(getattr(pkgutil.resolve_name(name), "__module__", ""))
            code._add_module(name.replace(":", "."))
        return code

    def _add_ours(self, names: Iterable[str]) -> None:
        self.uses |= {name: str(current_version(name)) for name in names if name in versioned()}

    def _add_module(self, name: str) -> None:
        """Add the module, and the packages that hold it. `name` may go on to a member of it."""
        parts, spec = name.split("."), None
        if is_ours(f"{parts[0]}.") or parts[0] in sys.stdlib_module_names:
            return
        for end in range(1, len(parts) + 1):
            if not (spec := _find(".".join(parts[:end]), spec)):
                return
            place = spec.origin or next(iter(spec.submodule_search_locations or ()), "")
            if _LIBRARY_FOLDERS & set(Path(place).parts) and (owners := _owners().get(parts[0])):
                self.uses |= {owner: importlib.metadata.version(owner) for owner in owners}
                return
            if spec.has_location and spec.name not in self._seen:
                self._seen.add(spec.name)
                self._add_file(spec)

    def _add_file(self, spec: ModuleSpec) -> None:
        path = Path(str(spec.origin)).resolve()
        # A worker keeps running the code that it has loaded, also if its file is edited meanwhile.
        source = vars(spec).setdefault("source_when_first_seen", path.read_bytes())
        self.files[str(path)] = hashlib.sha256(source).hexdigest()
        nodes: list[ast.AST] = []
        with suppress(SyntaxError, ValueError):  # a compiled module
            nodes = list(ast.walk(ast.parse(source)))
        self._add_ours(node.attr for node in nodes if isinstance(node, ast.Attribute))
        self._add_ours(node.name for node in nodes if isinstance(node, ast.alias))
        for name in _imports(nodes, spec):
            self._add_module(name)


_owners = cache(importlib.metadata.packages_distributions)


def _find(name: str, parent: ModuleSpec | None) -> ModuleSpec | None:
    """Without running the module or its package."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    if parent is None:
        return importlib.util.find_spec(name) if name else None
    folders = parent.submodule_search_locations
    return PathFinder.find_spec(name, folders) if folders else None


def _imports(nodes: list[ast.AST], spec: ModuleSpec) -> Iterator[str]:
    """What a module imports: by statements, also within functions, and by `import_module`."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # a relative import outside a package
                relative = "." * node.level + (node.module or "")
                module = importlib.util.resolve_name(relative, spec.parent)
                yield from (f"{module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
            yield from (str(a.value) for a in node.args[:1] if isinstance(a, ast.Constant))
    if not spec.submodule_search_locations:  # a package gains its modules as others import them
        members = vars(sys.modules[spec.name]).values() if spec.name in sys.modules else ()
        yield from [member.__name__ for member in members if isinstance(member, ModuleType)]
