import pyarrow as pa
import pytest

from pipeline.errors import StorageError
from pipeline.services.routes.delimiters import cut_parts
from pipeline.services.routes.matcher import Matcher
from tests.services.routes.helpers import learn


def test_each_application_has_its_own_routes():
    matcher = Matcher({"a": ["^/x/?$", "^/[^/?]+/?$", "^.*$"], "b": ["^/y/?$"]})
    applications = pa.array(["a", "a", "a", "b", "b", "c"]).dictionary_encode()
    places, _ = matcher.assign(applications, pa.array(["/x/", "/y", "/x/y", "/y", "/x", "/x"]))
    assert places.tolist() == [0, 1, 2, 0, -1, -1]


def test_only_choosing_parameters_are_reported():
    found = learn(["/index.php?action=pay", "/index.php?action=view", "/index.php", "/audit"])
    matcher = Matcher({"": [*(route.regex for route in found), "^.*$"]})
    urls = [
        "/index.php?id=7&action=pay#top",
        "/index.php?action=unheard",
        "/audit?action=pay",
        "/x?do=a",
    ]
    places, reported = matcher.assign(pa.array([""] * 4), pa.array(urls))
    assert reported.to_pylist() == ["/index.php?action=pay", "/index.php", "/audit", "/x"]
    assert [found[place].template for place in places[:3]] == reported.to_pylist()[:3]


def test_a_regex_from_elsewhere_is_refused():
    with pytest.raises(StorageError, match="run Services again"):
        Matcher({"": [r"^/(\d{3})$"]})


def test_parts():
    urls = pa.array(["/skipped", "/a/b.c.7.json", "//x/?do=y", "/"])[1:]
    assert cut_parts(urls, "/").to_pylist() == [["a", "b.c.7", "json"], ["x", "do", "y"], []]
    assert cut_parts(urls, ".").to_pylist()[0] == ["a", "b", "c", "7", "json"]
