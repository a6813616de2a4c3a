"""The settings that decide what a document is."""

from collections.abc import Iterable
from dataclasses import dataclass

from pipeline.core.keys import Settings
from pipeline.core.storage.input_file import InputFile

FORMATS = ("text", "csv", "tsv", "jsonl", "parquet")
_BY_EXTENSION = {name: name for name in FORMATS} | {
    "tab": "tsv",
    "ndjson": "jsonl",
    "json": "jsonl",
    "pq": "parquet",
}

# A table's record is held whole while it is parsed. Plain text has no such limit.
LONGEST_RECORD = 64 << 20
LONGEST_WORD = 16 << 20


@dataclass(frozen=True)
class Reading(Settings):
    unit: str = "line"
    format: str | None = None
    encoding: str = "utf-8"
    text_column: str | None = None
    id_column: str | None = None
    quotes: bool = True
    on_bad_record: str = "stop"

    def format_of(self, file: InputFile) -> str:
        return self.format or _BY_EXTENSION.get(file.extension, "text")


def default_unit(files: Iterable[InputFile], names_one_file: bool) -> str:
    is_hadoop_output = all(file.name.rpartition("/")[2].startswith("part-") for file in files)
    return "line" if names_one_file or is_hadoop_output else "file"
