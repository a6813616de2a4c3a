"""An upgrade redoes what it changes, and nothing else. Here a copy of the package is edited."""

import ast
import gzip
import json
import re
import shutil
from dataclasses import asdict, replace

import pytest

import pipeline
from pipeline.core.keys import Settings, essence, modules_behind
from pipeline.tfidf.scoring.presets import PRESETS
from tests.support.jobs import REPOSITORY, build, command

SCORING = ["TermCounts", "DocumentLengths", "DocumentFrequencies", "Scores"]
LEARNING = ["Scores", "LearnRoutes", "AssignUrls", "MeasureRoutes", "Services"]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    shutil.copytree(REPOSITORY / "pipeline", folder / "pipeline")
    shutil.copytree(REPOSITORY / "data", folder / "data")
    return folder


@pytest.fixture(scope="module")
def run(installed):
    def run(*arguments):
        environment = {"PYTHONPATH": str(installed), "PYTHONDONTWRITEBYTECODE": "1"}
        done = command(*arguments, cwd=installed, env=environment)
        assert done.returncode == 0, done.stderr
        return done.stdout

    run("TFIDF")
    run("Services")
    return run


@pytest.fixture
def edit(installed, run):
    originals = {}

    def edit(name, change):
        file = installed / "pipeline" / name
        originals[file] = file.read_bytes()
        file.write_bytes(change(originals[file]))
        assert file.read_bytes() != originals[file]

    yield edit
    for file, data in originals.items():
        file.write_bytes(data)


def replacing(old, new):
    return lambda data: data.replace(old.encode(), new.encode())


def pending(run, job):
    said = run(job, "--dry-run").partition("\n")[0]
    return [] if said.startswith("Nothing to do") else said.removeprefix("Would run ").split(", ")


@pytest.mark.parametrize(
    ("name", "change", "tfidf", "services"),
    [
        ("services/routes/fitted/forest.npz", lambda data: data + b"\0", [], LEARNING),
        ("services/routes/siblings.py", lambda data: data + b"_NEW = 1\n", [], LEARNING),
        ("tfidf/scoring/formulas.py", replacing("0.5", "0.4"), ["Scores", "TFIDF"], LEARNING),
        ("tfidf/report/report.html", replacing("<h2>", "<h2 >"), ["Scores", "TFIDF"], []),
        ("tfidf/text/analysis.py", lambda data: data + b"    added: bool = False\n", [], []),
        ("inputs/reading.py", replacing("    quotes:", "    new: int = 0\n    quotes:"), [], []),
        ("tfidf/text/tally.py", replacing('"""Counting', '"""Reworded'), [], []),
        ("tfidf/steps/scores.py", lambda data: data + b"# A note.\n", [], []),
        ("core/engines/pool.py", replacing("0.1", "0.2"), [], []),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_an_edit_redoes(run, edit, name, change, tfidf, services):
    edit(name, change)
    assert (pending(run, "TFIDF"), pending(run, "Services")) == (tfidf, services)


def test_a_new_word_rule_counts_again_and_reads_no_log_again(run, edit):
    edit("tfidf/text/folding.py", lambda data: data + b"_NEW = 1\n")
    assert pending(run, "TFIDF") == [*SCORING, "TFIDF"]
    assert "ReadLogs" not in pending(run, "Services")


def test_a_new_route_model_is_used_except_on_nights_whose_input_is_gone(run, edit, installed):
    def night(day):
        return run("Services", "--date", day, "--logs", "{date}.log", "--out", "nights/{date}")

    def forget_words(data):
        lexicon = json.loads(gzip.decompress(data))
        return gzip.compress(json.dumps(lexicon | {"prose": {}}).encode())

    for day in ("2027-01-01", "2027-01-02"):
        shutil.copy(REPOSITORY / "data/access.log", installed / f"{day}.log")
        night(day)
    (installed / "2027-01-01.log").unlink()
    edit("services/routes/fitted/lexicon.json.gz", forget_words)
    assert night("2027-01-01").startswith("Nothing to do")
    assert night("2027-01-02").startswith("Requests: 2,000")


def test_a_finished_night_outlives_a_new_stop_list_and_word_rule(tmp_path, monkeypatch):
    (file := tmp_path / "2027-01-01.txt").write_text("le pain")

    def night(language):
        paths = {"corpus": f"{tmp_path}/{{date}}.txt", "out": f"{tmp_path}/{{date}}"}
        return pipeline.TFIDF(date="2027-01-01", stop_words=language, **paths)

    build(night("french"))
    file.unlink()
    monkeypatch.setattr("pipeline.tfidf.tasks.plan.stop_words_of", lambda _: ["la"])
    monkeypatch.setitem(PRESETS, "classic", replace(PRESETS["classic"], rule="spaces"))
    assert (night("french").complete(), night("german").complete()) == (True, False)
    monkeypatch.setattr("pipeline.tfidf.tasks.plan.stop_words_of", lambda _: ["der"])
    assert not night("french").complete()


def test_no_default_has_changed():
    """Keys leave defaults out, so a changed one would be taken for the old. Add rows only."""
    assert pipeline.Services
    assert {kind.__name__: list(asdict(kind()).values()) for kind in Settings.__subclasses__()} == {
        "Sizes": [32 << 20, None],
        "Reading": ["line", None, "utf-8", None, None, None, None, None, True, "stop", (), ()],
        "Analysis": ["unicode", None, None, False, (), None, (1, 1), None, False],
        "Weighting": ["relative", "plain", "none", "e", 1.5, 0.75],
        "Pruning": [1, 1.0, None],
        "LogReading": [None, "utf-8", None, None, None, None, None, None],
        "Timing": [None, None, None],
        "Detection": [0.2, None, "evidence", ()],
    }


def test_the_essence_of_a_module_keeps_all_that_runs():
    def tokens(source):
        """By the parser: every name and constant outside imports, docstrings and settings."""
        for node in ast.walk(tree := ast.parse(source)):
            if isinstance(getattr(node, "body", None), list):
                is_settings = "Settings" in map(ast.unparse, getattr(node, "bases", ()))
                idle = (ast.Import, ast.ImportFrom, *[ast.AnnAssign] * is_settings)
                node.body = [
                    each
                    for each in node.body
                    if not isinstance(each, idle)
                    and not (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant))
                ]
        leaves = (node for node in ast.walk(tree) if isinstance(node, ast.Name | ast.Constant))
        return {str(node.id if isinstance(node, ast.Name) else node.value) for node in leaves}

    keyed = set().union(
        *(modules_behind(f"pipeline.{j}.publication") for j in ("tfidf", "services"))
    )
    assert {"pipeline.services.logs.scan_keys", "pipeline.tfidf.text.words"} < keyed
    for module in keyed:
        source = (REPOSITORY / f"{module.replace('.', '/')}.py").read_text()
        # Where all that a block held is dropped, it needs a statement to be parsed again.
        opening = r"(?m)^( *)((?:class|def|if|try|with) ?.*:|\).*:)$(?!\n\1 )"
        kept = re.sub(opening, r"\1\2 pass", essence(source))
        assert tokens(kept) == tokens(source), module
