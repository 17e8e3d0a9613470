"""A disk cache of compiled kernels that cannot go stale, and in which any damage is a miss.

Numba's own cache watches only the file that defines a function, and raises on a damaged entry.
Here an entry is one file, which is named by a hash of all that its code depends on, and starts
with a checksum.
"""

import hashlib
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np

from skevo.kernels.numba_private.hooks import users_cache_folder

_PACKAGE = Path(__file__).parent.parent
_TOOLS = sys.version, numba.__version__, llvmlite.__version__, np.__version__
_IMPORT = re.compile(r"^from (skevo[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
# Hexadecimal digits in a hash: 64 bits make a clash negligible, and keep paths short for Windows.
_DIGITS = 16


@dataclass(frozen=True)
class KernelFiles:
    """The cache's entries for one kernel, in a subfolder for each kind of processor."""

    folder: Path
    identity: str

    def read(self, processor: str, variant: str) -> bytes | None:
        """The code that was written, or None if it is missing or damaged."""
        try:
            content = self.path(processor, variant).read_bytes()
        except OSError:
            return None
        checksum, code = content[:_DIGITS], content[_DIGITS:]
        return code if checksum == _hash(code).encode() else None

    def write(self, processor: str, variant: str, code: bytes) -> None:
        """Keep the code if the disk allows. A half-written file fails its checksum."""
        path = self.path(processor, variant)
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_hash(code).encode() + code)

    def path(self, processor: str, variant: str) -> Path:
        name = _hash(f"{self.identity} {variant}".encode())
        return self.folder / _hash(processor.encode()) / f"{name}.nbc"


def files_of(function: Callable[..., Any]) -> KernelFiles | None:
    """Where a kernel is cached, or None if no folder can be written or no source identifies it."""
    source, folder = Path(function.__code__.co_filename), _cache_folder()
    if folder is None or function.__closure__ or not source.is_file():
        return None
    name = function.__module__, function.__qualname__, function.__code__.co_firstlineno
    return KernelFiles(folder, repr((name, _fingerprint(source), _TOOLS)))


@cache
def _cache_folder() -> Path | None:
    """The first place that can be written."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for parent in filter(None, (users_cache_folder(), str(_PACKAGE / "__pycache__"), home)):
        folder = Path(parent).absolute() / "skevo-kernels"
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return None


def _fingerprint(source: Path) -> str:
    """Hash a source file with all that it imports from skevo, directly or not."""
    reached = [source]
    for path in reached:
        reached.extend(_scan(path)[1].difference(reached))
    return _hash(" ".join(sorted(_scan(path)[0] for path in reached)).encode())


@cache
def _scan(source: Path) -> tuple[str, set[Path]]:
    """A file's hash, and the files that its unindented `from skevo... import` lines name."""
    content, imported = source.read_bytes(), set()
    for module, names in _IMPORT.findall(content.decode(errors="replace")):
        stems = [_PACKAGE.parent.joinpath(*module.split("."))]
        if stems[0].is_dir():
            stems += [stems[0] / name for name in re.findall(r"\w+", names)]
        for stem in stems:
            imported |= set(filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py")))
    return _hash(content), imported


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGITS]
