import json
import math
import subprocess
import sys

import pytest
from scipy.sparse import load_npz

import pipeline
from pipeline.cli import COMMANDS, main
from tests.support.answers import TFIDF, scored, tfidf
from tests.support.jobs import build

TEXTS = {
    "pride_and_prejudice.txt": "darcy darcy bennet the",
    "emma.txt": "knightley bennet the",
    "red\x1b[31m": "the end",
    "blank": "?",
}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return scored(tmp_path_factory.mktemp("novels"), TEXTS)[1].out


@pytest.fixture
def ask(capfd):
    def run(*arguments):
        capfd.readouterr()
        return main(list(map(str, arguments))), *capfd.readouterr()

    return run


def test_a_first_search_prints_only_its_answer(tmp_path):
    scored(tmp_path, TEXTS)
    done = tfidf("search", "out", "Darcy", "--json", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    expected = [{"doc": "pride_and_prejudice.txt", "score": pytest.approx(math.log(4) / 2)}]
    assert json.loads(done.stdout) == expected


def test_a_search_imports_no_heavy_library(out):
    pipeline.load(out).search("darcy")
    code = "import sys, pipeline.cli; pipeline.cli.main(sys.argv[1:]); print(*sys.modules)"
    words = [sys.executable, "-c", code, "search", out, "darcy"]
    imported = subprocess.check_output(words, text=True).split()
    assert "pride_and_prejudice.txt" in imported
    assert not {"luigi", "numba", "scipy", "jinja2", "mrjob"} & set(imported)


def test_tables_are_readable(out, ask):
    assert ask("search", out, "darcy", "-k", "1", "bennet", "--explain")[1].splitlines() == [
        " score  doc",
        "0.8664  pride_and_prejudice.txt",
        "     score  weight  n  N  m  D  term",
        "    0.6931   1.000  2  4  1  4  darcy",
        "    0.1733   1.000  1  4  2  4  bennet",
        "",
    ]
    assert ask("keywords", out, "emma.txt", "-k", "1")[1] == " score  term\n0.4621  knightley\n"
    assert ask("keywords", out, "-k", "2")[1].splitlines() == [
        "pride_and_prejudice.txt\tdarcy, bennet",
        "emma.txt\tknightley, bennet",
        "red\ufffd[31m\tend, the",
    ]
    assert "red\ufffd[31m" in ask("similar", out, "emma.txt")[1]


def test_json_agrees_with_the_library(out, ask):
    results = pipeline.load(out)
    similar = json.loads(ask("similar", out, "emma.txt", "--json", "--explain")[1])
    assert [(row["doc"], row["score"]) for row in similar] == results.similar("emma.txt")
    assert [row["term"] for row in similar[0]["explain"]] == ["bennet", "the"]
    rows = json.loads(ask("keywords", out, "--json")[1])
    expected = [(doc, *each) for doc, terms in results.all_keywords() for each in terms]
    assert [tuple(row.values()) for row in rows] == expected
    (row,) = json.loads(ask("keywords", out, "emma.txt", "--json", "--explain", "-k1")[1])
    assert row["score"] == pytest.approx(row["n"] / row["N"] * math.log(row["D"] / row["m"]))


@pytest.mark.parametrize("name", ["search", "keywords", "similar"])
def test_no_answer_is_no_failure(out, ask, name):
    code, printed, said = ask(name, out, "blank", "--explain")
    assert (code, printed) == (0, "") and said
    assert json.loads(ask(name, out, "blank", "--json")[1]) == []


@pytest.mark.parametrize(
    "typed", ["pride", "Pride_and_predjudice.txt", "a/pride_and_prejudice.txt"]
)
def test_an_unknown_document_suggests_near_names(out, ask, typed):
    code, _, said = ask("similar", out, typed)
    assert code == 2
    assert said.endswith("Did you mean 'pride_and_prejudice.txt'?\n")


def test_folders_that_cannot_answer_are_refused(tmp_path, ask):
    assert ask("search", "", "x")[0] == 2
    assert "holds no results" in ask("search", tmp_path / "missing", "x")[2]
    published = scored(tmp_path, TEXTS)[1]
    assert "needs those of Services" in ask("route", published.out, "/a")[2]
    (published.out / "stats.json").write_text(json.dumps(published.stats | {"format": 2}))
    code, _, said = ask("search", published.out, "x")
    assert code == 5 and "format version 2" in said and "Upgrade" in said


def test_a_services_folder_routes_and_exports(tmp_path, ask):
    build(pipeline.Services(out=str(tmp_path)))
    assert pipeline.load(tmp_path).services == json.loads((tmp_path / "services.json").read_text())
    assert json.loads(ask("export", tmp_path, "openapi")[1])["paths"]
    assert "needs those of TFIDF" in ask("search", tmp_path, "x")[2]


def test_an_export_goes_to_a_file_but_never_over_the_results(out, tmp_path, ask):
    assert ask("export", out, "NPZ", "-o", tmp_path / "m.npz") == (0, "", "")
    assert load_npz(tmp_path / "m.npz").shape == (4, 5)
    assert ask("export", out, "npz", "--table", "terms", "-o", tmp_path / "m.npz")[0] == 2
    assert [path.name for path in tmp_path.iterdir()] == ["m.npz"]
    assert load_npz(tmp_path / "m.npz").nnz == 8
    for target in (out / "stats.json", tmp_path, tmp_path / "missing/x.csv", ""):
        assert ask("export", out, "csv", "-o", target)[0] == 2


@pytest.mark.parametrize("words", [["export", "csv"], ["export", "npz"], ["search", "the"]])
def test_a_closed_pipe_is_quiet(out, words):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([TFIDF, words[0], out, words[1]], **pipes) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert capsys.readouterr().out.startswith(f"usage: tfidf {name}")
