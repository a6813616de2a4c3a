"""The layout that docs/architecture.md describes."""

import ast
import re
from graphlib import TopologicalSorter

import pytest

from tests.support.jobs import REPOSITORY

MANUAL = (REPOSITORY / "docs" / "architecture.md").read_text()
MODULES = {
    ".".join(file.relative_to(REPOSITORY).with_suffix("").parts).removesuffix(".__init__"): file
    for file in (REPOSITORY / "pipeline").rglob("*.py")
}
PURE = r"pipeline\.(core\.arrays|tfidf\.text|tfidf\.scoring|services\.routes)\b"


def imports_of(module):
    """Wherever they stand: at the top, in a function, or only for the type checker."""
    found = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{module} has a relative import"
            members = {f"{node.module}.{alias.name}" for alias in node.names}
            found |= {name if name in MODULES else node.module for name in members}
    return found


IMPORTS = {module: imports_of(module) for module in MODULES}


def test_no_files_import_each_other_in_a_circle():
    assert list(TopologicalSorter(IMPORTS).static_order())


def test_each_folder_imports_only_what_the_manual_allows():
    rows = re.findall(r"^\| `(\w+)/` \|.*\|(.*)\|$", MANUAL, re.MULTILINE)
    allowed = {name: {name, "errors", *re.findall(r"`(\w+)", cell)} for name, cell in rows}
    folders = {file.parent.name for file in REPOSITORY.glob("pipeline/*/__init__.py")}
    assert allowed.keys() == folders
    assert folders <= {folder.name for folder in (REPOSITORY / "tests").iterdir()}
    for module, imported in IMPORTS.items():
        if (folder := [*module.split("."), ""][1]) in folders:
            ours = {[*n.split("."), n][1] for n in imported if n.partition(".")[0] == "pipeline"}
            assert ours <= allowed[folder], module


@pytest.mark.parametrize(
    ("importer", "forbidden"),
    [
        (PURE, rf"luigi|mrjob|(?!{PURE}|pipeline\.(errors|core\.keys))pipeline"),
        (r"pipeline\.(inputs|\w+\.steps)\b", r"luigi|mrjob|pipeline\.(\w+\.tasks|core\.engines)"),
    ],
    ids=["pure functions", "steps"],
)
def test_imports_go_from_tasks_to_steps_to_pure_functions(importer, forbidden):
    checked = [module for module in MODULES if re.match(importer, module)]
    assert checked
    assert [(m, n) for m in checked for n in IMPORTS[m] if re.match(forbidden, n)] == []


def test_a_task_is_requires_output_and_run():
    for file in REPOSITORY.glob("pipeline/*/tasks/iterations.py"):
        tasks = [
            node for node in ast.parse(file.read_text()).body if isinstance(node, ast.ClassDef)
        ]
        methods = [[n.name for n in t.body if isinstance(n, ast.FunctionDef)] for t in tasks]
        assert methods == [["requires", "output", "run"]] * max(len(tasks), 4)
