"""Jobs that are run from threads, from a pool's worker and from a notebook."""

import json
import subprocess
from random import Random

import pytest
from jupyter_client.manager import start_new_kernel

from tests.support import reference
from tests.support.jobs import Published, program, score

# Past 64 splits, the engine uses its workers however small the input is.
OPTIONS = {"split_size": 300, "cores": 2, "stem": "english"}
RUN = f"""
import luigi, pipeline, pipeline.core.engines
luigi.configuration.get_config().set("worker", "no_install_shutdown_handler", "true")

def run(out, corpus="a.txt", **options):
    task = pipeline.TFIDF(corpus=corpus, out=out, **{OPTIONS}, **options)
    return luigi.build([task], local_scheduler=True, log_level="CRITICAL")
"""


@pytest.fixture
def expected(tmp_path):
    random = Random(0)
    text = "".join(reference.random_text(random, 40) + "\n" for _ in range(400))
    (tmp_path / "a.txt").write_text(text)
    (tmp_path / "bad.txt").write_bytes(text.encode() + b"\xff\n" + text.encode())
    return score(tmp_path / "a.txt", tmp_path / "expected", **OPTIONS).contents()


def test_builds_in_threads_finish_and_one_failure_spares_the_rest(tmp_path, expected):
    source = """
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(3) as threads:
    for trial in range(2):
        corpora = {"a1": "a.txt", "b": "bad.txt", "a2": "a.txt"}
        jobs = [threads.submit(run, f"{trial}{out}", corpus) for out, corpus in corpora.items()]
        assert run(f"{trial}main")
        assert [job.result() for job in jobs] == [True, False, True]
"""
    program(RUN + source, tmp_path)
    outs = [*tmp_path.glob("?a?"), *tmp_path.glob("?main")]
    assert [Published(out).contents() for out in outs] == [expected] * 6


def test_a_job_and_a_first_search_in_a_pools_worker(tmp_path, expected):
    source = """
import json, multiprocessing
pipeline.core.engines.embedded._SMALL_STEP_BYTES = 0  # so that indexing wants workers too

def work(out):
    assert run(out)
    return pipeline.load(out).search("w1 w2", k=3)

with multiprocessing.Pool(2) as pool:
    print(json.dumps([*pool.map(work, ["one", "two"]), work("alone")]))
"""
    one, two, alone = json.loads(program(RUN + source, tmp_path))
    assert one == two == alone != []
    assert Published(tmp_path / "one").contents() == expected


def test_a_notebook_with_a_tokenizer_that_a_later_cell_redefines(tmp_path, expected):
    manager, client = start_new_kernel(cwd=str(tmp_path), stderr=subprocess.DEVNULL)

    def cell(source):
        reply = client.execute_interactive(source, timeout=120, output_hook=lambda _: None)
        assert reply["content"]["status"] == "ok", reply["content"]

    try:
        cell(RUN + "assert run('plain')")
        for word in ("first", "second"):
            cell(f"def words(text):\n    return ['{word}']")
            cell("assert run('own', tokenizer='__main__:words')")
            assert {term for _, term in Published(tmp_path / "own").counts} == {word}
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert Published(tmp_path / "plain").contents() == expected
