"""An archive of this package and all that it needs, for nodes that have only Python."""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from contextlib import suppress
from importlib.metadata import Distribution, PackageNotFoundError, distribution
from pathlib import Path

from packaging.requirements import Requirement

from pipeline.core.storage.location import Location
from pipeline.errors import PipelineError, UsageError

_PACKAGE = Path(__file__).parents[3]
# A node's copy is read-only, so whatever is not compiled now, every task would compile again.
_COMPILE = """
import importlib, pkgutil, hdfs_native, pipeline
from pipeline.core.arrays.kernel import KERNELS, load
for module in pkgutil.walk_packages(pipeline.__path__, "pipeline."):
    importlib.import_module(module.name)
for kernel in KERNELS:
    load(kernel)
"""


def pack(archive: Location) -> None:
    with tempfile.TemporaryDirectory(prefix="tfidf-") as temporary:
        folder = Path(temporary, "packages")
        shutil.copytree(_PACKAGE, folder / _PACKAGE.name)
        for dependency in _dependencies():
            _copy(dependency, folder)
        _compile(folder, cache=Path(temporary, "cache"))
        _write(folder, archive)


def _dependencies() -> list[Distribution]:
    """With the readers of documents, if they are installed."""
    with suppress(UsageError):
        return _needed_by(Requirement("tfidf-pipeline[hadoop,documents]"))
    return _needed_by(Requirement("tfidf-pipeline[hadoop]"))


def _needed_by(root: Requirement) -> list[Distribution]:
    found: dict[str, Distribution] = {}
    wanted, seen = [root], {root}
    while wanted:
        requirement = wanted.pop()
        try:
            installed = distribution(requirement.name)
        except PackageNotFoundError:
            raise UsageError(
                f"{requirement.name} is not installed. In the project's folder, run: "
                'pip install ".[hadoop]"'
            ) from None
        found[installed.name] = installed
        extras = [{"extra": extra} for extra in ("", *requirement.extras)]
        for need in map(Requirement, installed.requires or ()):
            if need not in seen and (not need.marker or any(map(need.marker.evaluate, extras))):
                seen.add(need)
                wanted.append(need)
    return [installed for name, installed in found.items() if name != root.name]


def _copy(dependency: Distribution, folder: Path) -> None:
    for file in dependency.files or ():
        source = Path(file.locate())
        if ".." not in file.parts and source.is_file():  # Its commands are outside.
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, folder / file)


def _compile(folder: Path, cache: Path) -> None:
    """With nothing else on the path, which also shows that the archive is complete."""
    environment = {**os.environ, "XDG_CACHE_HOME": str(cache)}
    for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX"):
        environment.pop(name, None)
    command = [sys.executable, "-S", "-c", _COMPILE]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        reason = done.stderr.strip().rpartition("\n")[2]
        raise PipelineError(f"the packed copy does not start: {reason}. Reinstall with pip.")


def _write(folder: Path, archive: Location) -> None:
    draft = archive.parent / f".{archive.name}.{os.getpid()}"
    try:
        with (
            draft.create() as file,
            tarfile.open(fileobj=file, mode="w")
            if archive.name.endswith(".tar")
            else tarfile.open(fileobj=file, mode="w:gz", compresslevel=1) as tar,
        ):
            for path in sorted(folder.iterdir()):
                tar.add(path, path.name)
        draft.move_to(archive)
    finally:
        draft.remove()
