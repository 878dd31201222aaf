"""Keys: short hashes of whatever a result depends on. They are part of the intermediate files' names."""

import ast
import hashlib
import importlib.util
import json
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from fuzzyseg.storage.cache import content_hash, remembered

#: It imports every algorithm, and each counts only where it is used.
_REGISTRY = Path(__file__).parents[1] / "registry.py"


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=repr).encode()).hexdigest()[:16]


def file_digest(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_key(target: str) -> str:
    """Hash a module's code, and that of every module of its own package or folder that it imports.

    Comments, layout and the place of the install do not count.
    """
    module, _, function = target.rpartition(":") if ":" in target else (target, "", "")
    if module.endswith(".py"):
        start, root = Path(module), Path(module).parent
    else:
        spec = importlib.util.find_spec(module)
        start = Path(spec.origin if spec and spec.origin else "")
        root = start.parents[module.count(".") + (start.name == "__init__.py")]
    package = "" if module.endswith(".py") else module.partition(".")[0]
    # Importing a module runs the __init__.py of each package above it. Ours only offer names.
    found, waiting = {}, [start, *(_files_of([(0, module)], start, root, package) if package else ())]
    while waiting:
        if (path := waiting.pop()) not in found and path != _REGISTRY:
            found[path], imports = _outline(path, path.read_bytes())
            waiting += _imported(tuple(map(tuple, imports)), path, root, package)
    return digest(function, sorted(found.values()))


@cache
def _outline(path: Path, source: bytes) -> tuple[str, list[tuple[int, str]]]:
    """A file's hash, and the modules that it may import, each with its count of leading dots."""
    if path.suffix != ".py":
        return hashlib.sha256(source).hexdigest(), []
    # Parsing the package would be a tenth of a run that has nothing to do.
    version = content_hash(source), content_hash(Path(__file__).read_bytes()), sys.version
    return remembered("code", path, version, lambda: _parse(source))


def _parse(source: bytes) -> tuple[str, list[tuple[int, str]]]:
    tree = ast.parse(source)
    imports = []
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            imports += [(0, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = node.module or ""
            imports += [
                (node.level, module),
                *((node.level, f"{module}.{alias.name}") for alias in node.names),
            ]
    return digest(ast.dump(tree)), imports


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    for block in ("body", "orelse", "handlers", "finalbody", "cases"):
        for statement in getattr(node, block, ()):
            yield statement
            yield from _statements(statement)


@cache
def _imported(imports: tuple[Any, ...], importer: Path, root: Path, package: str) -> set[Path]:
    """Most stages import the same modules, and each is looked for on disk."""
    return set(_files_of(imports, importer, root, package))


def _files_of(imports: Iterable[tuple[int, str]], importer: Path, root: Path, package: str) -> Iterator[Path]:
    for level, name in imports:
        parts = [part for part in name.split(".") if part]
        if level or not package or parts[0] == package:
            base = importer.parents[level - 1] if level else root
            for depth in range(len(parts) if package == "fuzzyseg" else min(1, len(parts)), len(parts) + 1):
                place = base.joinpath(*parts[:depth])
                yield from (
                    path for path in (place.with_suffix(".py"), place / "__init__.py") if path.is_file()
                )
