"""Each built-in format, against lines that were checked with its server or its documents."""

import tomllib
from pathlib import Path

import pytest

from pipeline.services.logs.formats import FORMAT_NAMES
from tests.services.logs.helpers import Request, read

SAMPLES = tomllib.loads(Path(__file__).with_name("samples.toml").read_text())["sample"]


@pytest.mark.parametrize("is_named", [False, True], ids=["recognised", "named"])
@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample["name"])
def test_a_sample(tmp_path, sample, is_named):
    requests, account = read(tmp_path, sample["log"], format=sample["format"] if is_named else None)
    assert requests == [Request(**{key: sample[key] for key in Request._fields if key in sample})]
    assert [odd.text for odd in account.samples if odd.reason != "no URL"] == []


def test_every_format_has_a_sample(tmp_path):
    found = {name for sample in SAMPLES for name in read(tmp_path, sample["log"])[1].formats}
    tested = found | {sample["format"] for sample in SAMPLES}
    assert set(FORMAT_NAMES) - tested == {"csv", "parquet", "list"}
