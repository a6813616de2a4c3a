"""The keys that name stored work, each a hash of all that decides its content."""

import hashlib
import re
from dataclasses import fields
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import msgspec

_ROOT = Path(__file__).parents[2]
# These move work and files about, and decide no result.
_PLUMBING = re.compile(r"pipeline\.(errors|\w+\.tasks|core\.(keys|step|storage|arrays\.kernel))\b")
_TEMPLATES = (".html", ".css", ".js")
_IMPORT = re.compile(r"\n *(?:from (\S+) )?import (\([^)]*\)|.*)")
_DOCSTRING = re.compile(r'(\A|:\n) *"""(?s:.*?)"""')
_COMMENT = re.compile(r'\n *#.*|  # [^"\n]*(?=\n)')
_SETTINGS = re.compile(r"\nclass \w+\(Settings\):(?:\n(?: .*)?(?=\n))*")
_FIELD = re.compile(r"\n    \w+: .*")


class Settings:
    """The base of a dataclass whose fields count in a key only where they differ from the default.

    So a release may add a field, but must never change a default.
    """

    def changed(self) -> dict[str, Any]:
        values = ((field, getattr(self, field.name)) for field in fields(self))  # type: ignore[arg-type]
        return {field.name: value for field, value in values if value != field.default}


def digest(*values: object) -> str:
    return hashlib.sha256(msgspec.json.encode(values, enc_hook=str)).hexdigest()[:16]


def key_of(*ingredients: object) -> str:
    """A function stands for its module and all that this imports, and a Path for its bytes."""
    return digest(*map(_stand_in, ingredients))


def _stand_in(ingredient: object) -> object:
    if isinstance(ingredient, Settings):
        return sorted(ingredient.changed().items())
    if isinstance(ingredient, FunctionType):
        return code_key(ingredient.__module__)
    return _file_key(ingredient) if isinstance(ingredient, Path) else ingredient


def modules_behind(module: str) -> set[str]:
    found, unread = set[str](), [module]
    while unread:
        found.add(name := unread.pop())
        unread += set(_read_module(name)[1]) - found
    return found


@cache
def code_key(module: str) -> str:
    modules = modules_behind(module)
    packages = {name.rpartition(".")[0] for name in modules}
    templates = [key for package in packages for key in _templates(package)]
    return digest(sorted(_read_module(name)[0] for name in modules), sorted(templates))


@cache
def _read_module(name: str) -> tuple[str, list[str]]:
    """Its key, and the modules that it imports."""
    source = _path_of(name).with_suffix(".py").read_text("utf-8")
    imported: list[str] = []
    for module, names in _IMPORT.findall(source):
        if module.startswith("pipeline.") and not _PLUMBING.match(module):
            members = (f"{module}.{each.split()[0]}" for each in names.strip("(,\n)").split(","))
            imported += members if _path_of(module).is_dir() else [module]
    return digest(essence(source)), imported


def essence(source: str) -> str:
    """Without imports, comments, docstrings and settings. Parsing would slow every run."""
    source = _DOCSTRING.sub(r"\1", _COMMENT.sub("", source))
    source = _SETTINGS.sub(lambda found: _FIELD.sub("", found[0]), _IMPORT.sub("", source))
    return "\n".join(filter(None, source.split("\n")))


@cache
def _templates(package: str) -> list[str]:
    return [_file_key(file) for file in _path_of(package).iterdir() if file.suffix in _TEMPLATES]


@cache
def _file_key(file: Path) -> str:
    if file.is_dir():
        return digest([_file_key(each) for each in sorted(file.iterdir())])
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _path_of(module: str) -> Path:
    return _ROOT / module.replace(".", "/")
