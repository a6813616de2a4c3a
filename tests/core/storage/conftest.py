import pytest

from pipeline import TFIDF, Services
from tests.services.support import SAMPLE


@pytest.fixture(params=[TFIDF, Services], ids=["TFIDF", "Services"])
def job(request, tmp_path, monkeypatch):
    """Makes either job's task, over in/a.log, which has a bad line."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.log").write_bytes(SAMPLE.read_bytes()[:20_000] + b"\n\xff\n")
    source = {"logs": "in"}
    if request.param is TFIDF:
        source = {"corpus": "in", "unit": "line", "on_bad_record": "skip"}
    return lambda **options: request.param(**{**source, "out": "out", **options})
