"""The manual's main commands, run as they are printed."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.jobs import BIN, REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (REPOSITORY / page).read_text(), re.M | re.S)


def run(folder, *command):
    environment = {**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}"}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_readme(tmp_path):
    shutil.copytree(REPOSITORY / "data", tmp_path / "data")
    _, _, *examples = blocks("README.md", "sh")  # The first two install, and run these tests.
    printed = run(tmp_path, "sh", "-ec", "".join(examples))
    for expected in ("glaciers.txt", "dough", "/cart/add/{item_id}", *blocks("README.md", "text")):
        assert expected in printed
    program = blocks("README.md", "python")[0] + "print(matrix.shape[0], features.shape[0])"
    assert run(tmp_path, sys.executable, "-c", program) == "6 1\n"


def test_using_the_results(tmp_path):
    run(tmp_path, "sh", "-ec", blocks("docs/results.md", "sh")[0])
    command, _, shown = blocks("docs/results.md", "console")[0].removeprefix("$ ").partition("\n")
    assert run(tmp_path, "sh", "-c", command).rstrip() == shown.rstrip()
    assert (tmp_path / "scores.csv").read_text().startswith("doc,term,count,score")


def test_a_graph_of_ones_own(tmp_path):
    (tmp_path / "news.py").write_text("\n".join(blocks("docs/graphs.md", "python")))
    for session in blocks("docs/graphs.md", "console"):
        lines = session.splitlines(keepends=True)
        commands = "".join(line.removeprefix("$ ") for line in lines if line.startswith("$ "))
        assert run(tmp_path, "sh", "-ec", commands) == "".join(lines[commands.count("\n") :])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
