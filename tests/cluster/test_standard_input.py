import pipeline
from tests.services.support import SAMPLE
from tests.support.jobs import command


def test_standard_input_is_read_from_its_copy_on_hdfs(tmp_path, hdfs):
    out, log = hdfs.url, SAMPLE.read_text()
    done = command("Services", "--logs", "-", "--out", out, cwd=tmp_path, input=log)
    assert done.returncode == 0, done.stderr
    assert pipeline.load(out).stats["requests"] == log.count("\n")
